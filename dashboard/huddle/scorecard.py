"""For the analyst: how the mornings' predictions turned out, and so what the team's calls weigh."""

import numpy as np
import streamlit as st

from dashboard import tables, takeaway
from dashboard.tables import Column
from hospflow_core.inpatient.huddle.track_record import CALL_WEIGHTS, SCORECARD
from hospflow_core.workspace.viewer import Viewer
from hospflow_core.workspace.wording import counted

EXAMPLE = 0.3  # a chance on which each weight is shown at work
_CARD = [
    Column("Who said “today”", "judge", "strong"),
    Column("Named", "named", "number"),
    Column("Left that day", "right", "number"),
    Column("Right, of those named", "ppv", "number", spec=".0%"),
    Column("Discharges foreseen", "sensitivity", "number", spec=".0%"),
    Column("Missed", "missed", "number"),
]
_WORDS = {
    "called_today": "Called for that day",
    "called_later": "Called for a later day",
    "charted_today": "Charted for that day",
    "charted_later": "Charted for a later day",
    "not_called": "No call, while others on the unit were called",
}
_WEIGHTS = [
    Column("The team’s word", "word", "strong"),
    Column("Patient-days", "patient_days", "number"),
    Column("The model expected", "expected", "number"),
    Column("Left that day", "left", "number"),
    Column(f"So {EXAMPLE:.0%} becomes", "becomes", "number", spec=".0%"),
]


def show(viewer: Viewer) -> None:
    card, weights = viewer.read(SCORECARD), viewer.read(CALL_WEIGHTS)
    if card is None or weights is None:
        st.info("The scorecard starts at the next morning’s refresh, which checks this one’s list.")
        return
    mornings, patient_days = card[["mornings", "patient_days"]].iloc[0]
    st.subheader(f"The last {counted(mornings, 'morning')}: {counted(patient_days, 'patient-day')}")
    tables.table(card, _CARD, title="Scorecard")
    st.caption(
        "Each is judged as it stood that morning: the model by its “Review first” group, the team by its last date "
        "given by noon and before any discharge order. The rule names everyone who has reached the median stay."
    )
    st.subheader("What the team’s word counts for in today’s discharges")
    odds = np.exp(weights["weight"]) * EXAMPLE / (1 - EXAMPLE)
    weights = weights.assign(word=weights["word"].map(_WORDS), becomes=odds / (1 + odds))
    tables.table(weights, _WEIGHTS, title="Weights of the team’s word")
    takeaway.export(viewer, "huddle-scorecard", card)
