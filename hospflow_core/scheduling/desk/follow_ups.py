"""The Priority calls: patients just home from hospital, whose follow-up visit is in doubt or not booked."""

import pandas as pd

from hospflow_core.scheduling.desk import patients, visits
from hospflow_core.scheduling.desk.records import desk_day, in_every_clinic, published
from hospflow_core.scheduling.people import with_contact
from hospflow_core.scheduling.published import PATIENTS
from hospflow_core.workspace import wording
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.calls import BOOKED, CANCELLED, DECLINED, FOLLOW_UP, follow_up_outcomes
from hospflow_core.workspace.results import FOLLOW_UP_NEEDED, OVERDUE_DAYS
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer


@cached
def follow_ups(viewer: Viewer) -> tuple[pd.DataFrame, int]:
    """The viewer's, those with no visit first; and how many more have no visit, and belong to other clinics."""
    needed = in_every_clinic(viewer).read(FOLLOW_UP_NEEDED)
    if needed is None or needed.empty:
        return visits.exported(viewer)[:0].assign(purpose=FOLLOW_UP), 0
    today = desk_day(viewer)
    needed = needed[needed["due_by"] >= today - pd.Timedelta(days=OVERDUE_DAYS)]
    needed = visits.with_subject(needed.sort_values(["discharged_at", "patient_id"]))
    has_visit = needed.pop("appointment_id").notna()

    in_doubt = _with_visit(viewer, needed[has_visit])
    # From the day after a patient cancels the visit, they need another.
    calls = visits.about(in_doubt, visits.given_up(viewer))
    lost = calls.loc[(calls["action"] == CANCELLED) & (calls["recorded_at"] < today), "subject"]
    in_doubt = in_doubt[~in_doubt["subject"].isin(lost)]
    unbooked = needed[~has_visit | needed["subject"].isin(lost)].drop(columns="clinic")
    unbooked = with_contact(unbooked, published(viewer, PATIENTS))

    mine = patients.are_mine(viewer, unbooked["patient_id"])
    rows = pd.concat([unbooked[mine], in_doubt], ignore_index=True)
    elsewhere = _unanswered(viewer, unbooked[~mine & (unbooked["not_to_call"] == "")])
    return rows.assign(purpose=FOLLOW_UP, reasons=_reasons(rows)), elsewhere


def _with_visit(viewer: Viewer, needed: pd.DataFrame) -> pd.DataFrame:
    """By risk, each patient's next visit to that clinic. Its id may have changed since the list was made."""
    rows = needed.merge(visits.exported(viewer), on=["subject", "patient_id", "clinic"])
    rows = rows[rows["starts_at"].dt.normalize() <= rows["due_by"]].sort_values("starts_at", kind="stable")
    return rows.drop_duplicates("subject").sort_values("p_miss", ascending=False, kind="stable")


def _reasons(rows: pd.DataFrame) -> pd.Series:
    reasons = [
        [f"Left hospital {wording.day(left)}", *(["No follow-up booked"] if pd.isna(visit) else why[:2])]
        for left, visit, why in zip(rows["discharged_at"], rows["starts_at"], rows["reasons"], strict=True)
    ]
    return pd.Series(reasons, rows.index, object)


def _unanswered(viewer: Viewer, unbooked: pd.DataFrame) -> int:
    if unbooked.empty:
        return 0
    actions = follow_up_outcomes(viewer, Permission.SCHEDULE, unbooked)["action"]
    return int((~actions.isin([BOOKED, DECLINED])).sum())
