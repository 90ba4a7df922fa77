"""Who may need a facility or home care, and has no referral yet."""

import streamlit as st

from dashboard import live, tables, widgets
from dashboard.delays import panel, parts
from dashboard.huddle import actions
from dashboard.tables import Column
from hospflow_core.inpatient.delays import waiting
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.placement.published import PLACEMENT_NEEDS
from hospflow_core.workspace import results, wording

PICKED = "delays-placement"
_COLUMNS = [
    parts.PATIENT,
    Column("May need", "need", below="basis"),
    Column("Leaving", "leaving", "tight", below="whose", sort_by="leaves_on"),
    Column("Stay", "stay", "tight", sort_by="day_of_stay", minor=True),
    Column("Why", "why", spare=True),
]
_EXPORTED = [*parts.WHO, "need", "p_placement", "leaves_on", "payer", "why"]


def show(board: Board) -> None:
    with parts.toolbar():
        unit = parts.unit_of(board)
        rows = parts.leaving(board, parts.placed(parts.on_unit(waiting.to_start(board.viewer), unit)))
        rows = rows.assign(
            basis=[
                "by the chart" if by_chart else f"{wording.chance(chance)} chance of either"
                for by_chart, chance in zip(rows["by_chart"], rows["p_placement"], strict=True)
            ],
            stay="Day " + rows["day_of_stay"].astype(int).astype("str"),
        )
        st.markdown(
            f"**{len(rows):,} may need a facility or home care**, with no referral charted.", width="stretch"
        )
        parts.take_away(board, "placement", "Start placement", unit, rows, _EXPORTED)
    listing, side = st.columns([68, 32])
    with listing:
        rows = live.steady(f"placement {unit}", rows, "stay_id")
        if len(rows):
            title = ", ".join(filter(None, ["Start placement", unit]))
            tables.worklist(rows, _COLUMNS, title=title, ids="stay_id", key=PICKED)
        else:
            st.info("Nobody here is known to need a referral.")
    picked = panel.picked(board, PICKED)
    with side, widgets.side_panel(actions.token(picked)):
        if picked:
            panel.show(board, picked, PICKED)
            return
        st.markdown("Pick a patient. **Referred**, or a destination of **Home**, takes them off this list.")
        if results.current(board.viewer.workspace, PLACEMENT_NEEDS.task):
            rule = results.rule_of_thumb(board.viewer.workspace, PLACEMENT_NEEDS.task)
            st.caption(
                f"The chances come from where past patients went. They prompt an assessment, no more. {rule}"
            )
        else:
            st.caption(
                "This list is from the chart alone. Predictions need past stays with their dispositions."
            )
