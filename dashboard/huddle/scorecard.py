"""How the mornings' predictions turned out: the model's, the team's and the median-stay rule's."""

import pandas as pd
import streamlit as st

from dashboard import tables, takeaway
from dashboard.tables import Column
from hospflow_core.inpatient.huddle import looking_back
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.published import DAYS_SCORED
from hospflow_core.workspace import wording

_CARD = [
    Column("Who said “today”", "judge", "strong"),
    Column("Named", "named", "number"),
    Column("Left that day", "right", "number"),
    Column("Right, of those named", "ppv", "number", spec=".0%"),
    Column("Discharges foreseen", "sensitivity", "number", spec=".0%"),
    Column("Missed", "missed", "number"),
]


def show(board: Board) -> None:
    mornings = looking_back.mornings(board, DAYS_SCORED)
    is_over = mornings["day"] < board.day
    past, today = st.columns([55, 45], gap="medium")
    with past:
        _past(board, mornings[is_over])
    with today:
        _today(board, mornings[~is_over & (mornings["expected_by"] != "") & ~mornings["comfort_care"]])


def _past(board: Board, mornings: pd.DataFrame) -> None:
    if mornings.empty:
        st.info(
            "The scorecard starts tomorrow, when this morning's list can be checked against what happened."
        )
        return
    card = looking_back.scorecard(mornings)
    st.subheader(f"The last {wording.counted(mornings['day'].nunique(), 'morning')}")
    st.markdown(f"Of {len(mornings):,} patient-days, **{mornings['left'].sum():,}** ended in a discharge.")
    tables.table(card, _CARD, title="Scorecard")
    st.caption(
        "Each is judged as it stood that morning: the model at its usual line, the team by its last date given "
        f"by noon (it gave one on {mornings['team_date'].notna().mean():.0%} of these days). "
        "The rule names everyone who has reached the median stay for their procedure."
    )
    takeaway.export(board.viewer, "huddle-scorecard", card)


def _today(board: Board, promised: pd.DataFrame) -> None:
    rows = promised.sort_values("p_discharge", ascending=False)
    st.subheader("Today so far" if board.day == board.today else f"{wording.day(board.day)}, so far")
    st.markdown(
        f"The model or the team expected {len(rows):,} out. **{rows['left'].sum():,}** had left by the last refresh."
    )
    if rows.empty:
        return
    state = pd.Series("Still here", rows.index).mask(rows["discharged_at"].notna(), "Stay ended")
    columns = [
        Column("Bed", "bed", "tight", below=None if board.unit else "unit"),
        Column("Patient", "name", "strong", below="record_number"),
        Column("Expected by", "expected_by", spare=True),
        Column("Now", "state", "chips", tones={"Left": "good"}),
    ]
    tables.table(
        rows.assign(state=state.mask(rows["left"], "Left")), columns, title="Expected out today", height=430
    )
