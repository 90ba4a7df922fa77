"""The Priority calls: patients just home from hospital, whose follow-up visit is in doubt or not booked."""

import pandas as pd

from hospflow_core.scheduling.desk import patients, visits
from hospflow_core.scheduling.desk.records import desk_time, in_every_clinic, published
from hospflow_core.scheduling.people import with_contact
from hospflow_core.scheduling.published import PATIENTS
from hospflow_core.workspace import wording
from hospflow_core.workspace.calls import BOOKED, CANCELLED, DECLINED, FOLLOW_UP, follow_up_outcomes
from hospflow_core.workspace.results import FOLLOW_UP_NEEDED
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer


def follow_ups(viewer: Viewer) -> tuple[pd.DataFrame, int]:
    """The viewer's, those with no visit first; and how many more have no visit, and belong to other clinics."""
    needed = in_every_clinic(viewer).read(FOLLOW_UP_NEEDED)
    if needed is None or needed.empty:
        return visits.exported(viewer)[:0].assign(purpose=FOLLOW_UP), 0
    today = pd.Timestamp(desk_time(viewer).date())
    needed = visits.with_subject(needed[needed["due_by"] >= today]).sort_values(
        ["discharged_at", "patient_id"]
    )
    has_visit = needed["appointment_id"].notna()
    needed = needed[["subject", "patient_id", "clinic", "discharged_at", "due_by"]]

    in_doubt = needed[has_visit].merge(visits.exported(viewer))
    in_doubt = in_doubt[in_doubt["starts_at"].dt.normalize() <= in_doubt["due_by"]]
    in_doubt = in_doubt.sort_values("starts_at", kind="stable").drop_duplicates("subject")
    # From the day after a patient cancels the visit, they need another.
    calls = visits.about(in_doubt, visits.given_up(viewer))
    lost = in_doubt["subject"].isin(
        calls.loc[(calls["action"] == CANCELLED) & (calls["recorded_at"] < today), "subject"]
    )
    unbooked = needed[~has_visit | needed["subject"].isin(in_doubt.loc[lost, "subject"])]
    unbooked = with_contact(unbooked.drop(columns="clinic"), published(viewer, PATIENTS))
    mine = patients.are_mine(viewer, unbooked["patient_id"])

    in_doubt = in_doubt[~lost].sort_values("p_miss", ascending=False, kind="stable")
    rows = pd.concat([unbooked[mine], in_doubt], ignore_index=True)
    reasons = [
        [f"Left hospital {wording.day(left)}", *(["No follow-up booked"] if pd.isna(visit) else why[:2])]
        for left, visit, why in zip(rows["discharged_at"], rows["starts_at"], rows["reasons"], strict=True)
    ]
    others = unbooked[~mine & (unbooked["not_to_call"] == "")]
    answered = follow_up_outcomes(viewer, Permission.SCHEDULE, others)["action"].isin([BOOKED, DECLINED])
    return rows.assign(purpose=FOLLOW_UP, reasons=pd.Series(reasons, dtype=object)), int((~answered).sum())
