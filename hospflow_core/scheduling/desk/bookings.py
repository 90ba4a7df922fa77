"""One patient's coming visits, for when they ring: what is booked, and what they now give up."""

import pandas as pd

from hospflow_core.errors import HospFlowError
from hospflow_core.scheduling.desk import claims, gaps, visits
from hospflow_core.workspace.calls import FREES_THE_SLOT, REMINDER, UNDO
from hospflow_core.workspace.viewer import Viewer

BOOKED, TO_BOOK = "Booked", "Took a gap"


def bookings(viewer: Viewer, patient_id: str) -> pd.DataFrame:
    """By time, each with its `status`, and the `actions` that apply to it."""
    coming, takes = visits.exported(viewer), viewer.limited(gaps.taken(viewer), "clinic")
    rows = claims.with_outcomes(viewer, coming[coming["patient_id"] == patient_id].assign(purpose=REMINDER))
    gone = rows["outcome"].isin(FREES_THE_SLOT)
    rows = gaps.with_time(rows.drop_duplicates(visits.VISIT)).assign(
        status=rows["outcome"].where(gone, BOOKED),
        actions=gone.map({True: (UNDO,), False: FREES_THE_SLOT}),
    )
    takes = takes[(takes["patient_id"] == patient_id) & (takes["status"] == gaps.FILLED)]
    takes = takes.assign(status=TO_BOOK, actions=[()] * len(takes))
    return pd.concat([rows, takes], ignore_index=True).sort_values("starts_at", kind="stable")


def act(viewer: Viewer, shown: pd.DataFrame, time: str, action: str) -> None:
    """Give up the visit at that `time`, even one that was confirmed, or undo that."""
    row = shown[(shown["time"] == time) & shown["actions"].map(lambda actions: action in actions)]
    if row.empty:
        raise HospFlowError("That visit has changed. Look again.")
    claims.act(viewer, row[:1], action, row[:0], refused_after=FREES_THE_SLOT)
