"""Filling gaps from the wait list."""

import pandas as pd

from hospflow_core.errors import HospFlowError
from hospflow_core.scheduling.clock import when
from hospflow_core.scheduling.desk import claims, gaps, visits
from hospflow_core.scheduling.desk.gaps import TOOK_IT
from hospflow_core.scheduling.desk.records import (
    desk_day,
    exclusively,
    gap_offers,
    in_every_clinic,
    published,
)
from hospflow_core.scheduling.published import WAITLIST
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.calls import DECLINED, MESSAGE, UNDO
from hospflow_core.workspace.viewer import Viewer

ANSWERS = (TOOK_IT, DECLINED, MESSAGE)

# The first that matches gives the rank. A bare number ranks as itself, 1 being the most urgent.
URGENCIES = [
    (r"routine|normal|standard|elective|^low|no[nt].?urgent", 3),
    (r"semi|soon|medium|moderate", 2),
    (r"\bstat\b|emergen|immediate|critical", 0),
    (r"urgent|high|asap|2.?w|two.week", 1),
]
ROUTINE = 3


def candidates(viewer: Viewer, gap: pd.Series) -> pd.DataFrame:
    """Who is waiting for such a visit, could come and would gain by it: by urgency, then by time waited."""
    waiting = published(viewer, WAITLIST)
    fits = (waiting["not_to_call"] == "") & ~waiting["patient_id"].isin(_ruled_out(viewer, gap).index)
    for name in ("clinic", "visit_type"):
        if pd.notna(gap[name]):
            fits &= (waiting[name] == gap[name]) | waiting[name].isna()
    rows, booked, answers = waiting[fits], visits.booked(viewer), gaps.answers(viewer)
    booked = booked[booked["patient_id"].isin(rows["patient_id"])]
    next_visits = booked.groupby(["patient_id", "clinic"])["starts_at"].min()
    answers = answers[answers["time"] == gap["time"]].set_index("patient_id").reindex(rows["patient_id"])
    rows = rows.assign(
        next_visit=next_visits.reindex(pd.MultiIndex.from_frame(rows[["patient_id", "clinic"]])).to_numpy(),
        wrong_number=claims.has_wrong_number(viewer, rows),
        rank=urgency_rank(rows["urgency"]),
        days_waited=(desk_day(viewer) - rows["added_at"].dt.normalize()).dt.days,
        answer=answers["action"].array,
        answer_by=answers["author"].array,
        answer_at=answers["recorded_at"].array,
    )
    rows = rows[~(rows["next_visit"].dt.normalize() <= gap["starts_at"])]
    return rows.sort_values(["rank", "added_at", "patient_id"]).drop_duplicates("patient_id")


def answer(viewer: Viewer, gap: pd.Series, patient_id: str, action: str) -> None:
    """Record a patient's answer to the offer of a gap, or undo it. The gap may come from a stale screen."""
    if action not in (*ANSWERS, UNDO):
        raise HospFlowError("That is not an answer to an offer.")
    with exclusively(viewer) as write:
        if action != UNDO:
            _check(viewer, gap, patient_id, action)
        write(gap_offers, [{**gap, "patient_id": patient_id, "action": action}])


@cached
def commitments(viewer: Viewer) -> pd.DataFrame:
    """Where patients are due, in any clinic: their booked visits, and the gaps that they have taken."""
    anywhere = in_every_clinic(viewer)
    columns = ["patient_id", "starts_at", "starts_at_has_clock", "clinic"]
    return pd.concat([visits.booked(anywhere)[columns], gaps.taken(anywhere)[columns]], ignore_index=True)


def _check(viewer: Viewer, gap: pd.Series, patient_id: str, action: str) -> None:
    places = gaps.gaps(viewer)
    places = places[places["time"] == gap["time"]]
    if len(theirs := places[places["patient_id"] == patient_id]):
        raise HospFlowError(f"{theirs['author'].iloc[0]} has already given this gap to this patient.")
    if action != TOOK_IT:
        return
    if places.empty:
        raise HospFlowError("This gap is no longer open.")
    if places["patient_id"].notna().all():
        raise HospFlowError("Another patient has taken this gap.")
    if reason := _ruled_out(viewer, gap).get(patient_id):
        raise HospFlowError(reason)


def _ruled_out(viewer: Viewer, gap: pd.Series) -> pd.Series:
    """Why not, for each patient who cannot have this gap."""
    due, cancelled, takes = commitments(viewer), gaps.cancellations(viewer), gaps.taken(viewer)
    reasons = dict.fromkeys(
        due.loc[visits.clashing(due, gap), "patient_id"], "This patient has another visit at about that time."
    )
    reasons |= dict.fromkeys(
        cancelled.loc[cancelled["starts_at"] == gap["starts_at"], "patient_id"],
        "This patient gave up that time.",
    )
    held = takes[(takes["status"] == gaps.FILLED) & (takes["clinic"].fillna("") == gap.fillna("")["clinic"])]
    for take in held.to_dict("records"):
        time = when(take["starts_at"], take["starts_at_has_clock"])
        reasons[take["patient_id"]] = f"{take['author']} has given this patient another gap: {time}."
    return pd.Series(reasons, dtype="str")


def urgency_rank(urgencies: pd.Series) -> pd.Series:
    words = urgencies.astype("str").str.lower()
    rank = pd.to_numeric(words.str.extract(r"^p?(\d)$", expand=False)).astype(float)
    for pattern, level in URGENCIES:
        rank = rank.mask(rank.isna() & words.str.contains(pattern), level)
    return rank.fillna(ROUTINE)
