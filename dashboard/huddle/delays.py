"""Those who were expected out and are still here, the cause of each, and what the causes have cost."""

import streamlit as st

from dashboard import audit, markup, tables, takeaway
from dashboard.huddle import actions
from dashboard.tables import Column
from hospflow_core.inpatient.huddle import delays, ledger
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import dicts
from hospflow_core.inpatient.huddle.records import Cause
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.wording import counted

PERIODS = (7, 30, 90)


def show(board: Board) -> None:
    waiting, cost = st.columns([67, 33])
    with waiting:
        rows = delays.still_here(board)
        audit.shown("Still here", rows)
        markup.show(
            "huddle/still_here.html",
            on_action=actions.on_click,
            board=board,
            rows=dicts(rows),
            causes=list(Cause),
            can_work=actions.allowed(board),
        )
    if board.viewer.may(Permission.TOTALS):
        with cost:
            _ledger(board)


def _ledger(board: Board) -> None:
    st.subheader("Avoidable bed-days")
    with st.container(horizontal=True):
        days = st.segmented_control(
            "Period",
            PERIODS,
            default=30,
            required=True,
            format_func=lambda days: f"{days} days",
            key="huddle-ledger-days",
            label_visibility="collapsed",
            persist_state="session",
        )
        rows = board.in_unit(ledger.avoidable_bed_days(board.viewer, days))
        if len(rows):
            takeaway.export(board.viewer, "avoidable-bed-days", rows)
    if rows.empty:
        st.info(
            f"None in the last {days} days. This fills as you give reasons for the patients who are still here."
        )
    else:
        st.markdown(f"**{counted(rows['bed_days'].sum(), 'bed-day')}** in the last {days} days")
        columns = [
            Column("Reason", "cause"),
            Column("Unit", "unit"),
            Column("Bed-days", "bed_days", "number"),
        ]
        tables.table(rows, columns, title="Avoidable bed-days by reason and unit", height=340)
    st.caption(
        f"Every reason but “{Cause.CLINICAL}” adds one bed-day for each midnight, "
        "until the patient leaves or you give another."
    )
