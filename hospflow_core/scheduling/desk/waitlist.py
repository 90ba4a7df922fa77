"""Filling gaps from the wait list."""

import pandas as pd

from hospflow_core.errors import HospFlowError
from hospflow_core.scheduling.desk import claims
from hospflow_core.scheduling.desk.records import (
    desk_time,
    gap_offers,
    lately,
    published,
    still_ahead,
    take_turn,
)
from hospflow_core.scheduling.published import GAPS, WAITLIST
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.results import COMING_VISITS
from hospflow_core.workspace.viewer import Viewer

TOOK_IT, DECLINED, OFFERED, UNDO = "Took it", "Declined", "Left message", claims.UNDO
ANSWERS = (TOOK_IT, DECLINED, OFFERED)

# The first that matches gives the rank. A bare number ranks as itself, 1 being the most urgent.
URGENCIES = [
    (r"routine|normal|standard|elective|^low|no[nt].?urgent", 3),
    (r"semi|soon|medium|moderate", 2),
    (r"\bstat\b|emergen|immediate|critical", 0),
    (r"urgent|high|asap|2.?w|two.week", 1),
]
ROUTINE = 3


@cached
def gaps(viewer: Viewer) -> pd.DataFrame:
    """Coming gaps by time, with those that today's calls opened. `taken_by` is a patient's id."""
    visits = published(viewer, COMING_VISITS)
    freed = visits[visits["appointment_id"].isin(claims.called_off(viewer)["appointment_id"])]
    known = published(viewer, GAPS)
    freed = freed.assign(gap_id="visit " + freed["appointment_id"], freed=True)[known.columns]
    rows = still_ahead(pd.concat([known, freed], ignore_index=True), desk_time(viewer))
    taken = _taken(lately(viewer, gap_offers)).set_index("subject")["patient_id"]
    rows = rows.assign(taken_by=taken.reindex(rows["gap_id"]).set_axis(rows.index))
    return rows.sort_values(["starts_at", "gap_id"], ignore_index=True)


def filled_gaps(viewer: Viewer) -> pd.Series:
    return _taken(lately(viewer, gap_offers))["subject"]


def candidates(viewer: Viewer, gap: pd.Series) -> pd.DataFrame:
    """Who is waiting for such a visit and would gain by it: by urgency, then by time waited."""
    waiting, offers = published(viewer, WAITLIST), lately(viewer, gap_offers)
    taken = _taken(offers[offers["subject"] != gap["gap_id"]])
    if pd.notna(gap["clinic"]):
        taken = taken[taken["clinic"] == gap["clinic"]]
    fits = (waiting["not_to_call"] == "") & ~(waiting["next_visit"].dt.normalize() <= gap["starts_at"])
    for name in ("clinic", "visit_type"):
        if pd.notna(gap[name]):
            fits &= (waiting[name] == gap[name]) | waiting[name].isna()
    rows = waiting[fits & ~waiting["patient_id"].isin(taken["patient_id"])]
    answers = _standing(offers[offers["subject"] == gap["gap_id"]]).set_index("patient_id")["action"]
    rows = rows.assign(
        rank=urgency_rank(rows["urgency"]),
        days_waited=(pd.Timestamp(desk_time(viewer).date()) - rows["added_at"].dt.normalize()).dt.days,
        answer=answers.reindex(rows["patient_id"]).set_axis(rows.index),
    )
    return rows.sort_values(["rank", "added_at", "patient_id"]).drop_duplicates("patient_id")


def answer(viewer: Viewer, gap: pd.Series, patient_id: str, action: str) -> None:
    """Record a patient's answer to the offer of a gap. Only one patient can take it."""
    if action not in (*ANSWERS, UNDO):
        raise HospFlowError("That is not an answer to an offer.")

    def check(earlier: pd.DataFrame) -> None:
        if action == TOOK_IT and (_taken(earlier)["patient_id"] != patient_id).any():
            raise HospFlowError("Another patient has taken this gap.")

    take_turn(
        viewer, gap_offers, gap["gap_id"], check, patient_id=patient_id, clinic=gap["clinic"], action=action
    )


def urgency_rank(urgencies: pd.Series) -> pd.Series:
    words = urgencies.astype("str").str.lower()
    rank = pd.to_numeric(words.str.extract(r"^p?(\d)$", expand=False)).astype(float)
    for pattern, level in URGENCIES:
        rank = rank.mask(rank.isna() & words.str.contains(pattern), level)
    return rank.fillna(ROUTINE)


def _standing(offers: pd.DataFrame) -> pd.DataFrame:
    last = offers.drop_duplicates(["subject", "patient_id"], keep="last")
    return last[last["action"] != UNDO]


def _taken(offers: pd.DataFrame) -> pd.DataFrame:
    return _standing(offers).loc[lambda rows: rows["action"] == TOOK_IT]
