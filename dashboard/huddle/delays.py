"""Those who were expected out and are still here, and the reason for each."""

import streamlit as st

from dashboard import audit, live, markup
from dashboard.huddle import actions
from hospflow_core.inpatient.delays import still_here
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import dicts
from hospflow_core.inpatient.huddle.records import Cause

HAVE_LEFT = "huddle-have-left"


def show(board: Board) -> None:
    rows = still_here.delays(board)
    have_left, with_left = rows["stay_id"][rows["has_left"]].nunique(), st.session_state.get(HAVE_LEFT, False)
    rows = rows[with_left | ~rows["has_left"]]
    audit.shown("Still here", rows)
    # Not by its day, which accepting a proposal can move.
    rows["row"] = rows["stay_id"] + " " + rows.groupby("stay_id").cumcount().astype("str")
    markup.show(
        "huddle/still_here.html",
        on_action=actions.on_click,
        board=board,
        rows=[
            row
            | {
                "on_accepting": [
                    [stay, day.isoformat(), cause] for stay, day, cause in still_here.proposed(row)
                ]
            }
            for row in dicts(live.steady(f"Still here, {board.unit}, {with_left}", rows, "row"))
        ],
        causes=list(Cause),
        can_work=actions.allowed(board),
    )
    if have_left:
        st.toggle("Also those who have left this week, later than expected", key=HAVE_LEFT)
