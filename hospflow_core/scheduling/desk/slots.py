"""Ranking open slots for one patient. This is scored live, from published tables and the stored model."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd

from hospflow_core.errors import HospFlowError
from hospflow_core.learning import versions
from hospflow_core.scheduling.clock import when
from hospflow_core.scheduling.desk import gaps, visits
from hospflow_core.scheduling.desk.patients import patient
from hospflow_core.scheduling.desk.records import (
    desk_day,
    desk_time,
    nulled,
    published,
    slot_offers,
    still_ahead,
)
from hospflow_core.scheduling.desk.waitlist import commitments
from hospflow_core.scheduling.features import visit_features
from hospflow_core.scheduling.history import NO_HISTORY
from hospflow_core.scheduling.model import NoShowModel
from hospflow_core.scheduling.people import DIED
from hospflow_core.scheduling.published import SLOTS
from hospflow_core.workspace import wording
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.results import miss
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer

EARLIEST, LOWER_RISK, ALTERNATIVE = "Earliest", "Lower risk", "Alternative"
CHOICES = 3
MOST_SLOTS, MOST_WEEKS = 3000, 8  # from the earliest that suits
REAL_POINTS, REAL_SHARE = 0.03, 0.15  # a real difference is both
SHOWN = ["slot_id", "starts_at", "starts_at_has_clock", "clinic", "provider", "visit_type", "weather_source"]


@dataclass(frozen=True)
class SlotRequest:
    """Whatever is left out does not narrow the search. An unknown patient is scored as a new one."""

    patient_id: str | None = None
    clinic: str | None = None
    visit_type: str | None = None
    provider: str | None = None
    not_before: date | None = None
    due_by: date | None = None
    weekdays: frozenset[int] = frozenset()  # Monday is 0
    hours: tuple[float, float] = (0, 24)  # a slot starts from the first, and before the second


@dataclass(frozen=True)
class Offer:
    slots: pd.DataFrame  # all that suit, by time: `SHOWN`, p_no_show, p_late_cancel and p_miss
    choices: pd.DataFrame  # the few to read out, the earliest first, each with `label` and `recommended`
    verdict: str
    past_due: bool = False  # nothing is open by the due date, so these are simply the next ones


def rank_slots(viewer: Viewer, request: SlotRequest) -> Offer:
    now, who = desk_time(viewer), patient(viewer, request.patient_id)
    if (who["not_to_call"] == DIED).any():
        raise HospFlowError("This patient is recorded as having died.")
    slots, past_due = _in_reach(viewer, request, now)
    scored = _scored(viewer, slots, who, request, now)
    choices = _choices(scored, by_risk=not past_due)
    return Offer(scored, choices, _verdict(choices, request, past_due), past_due)


def earliest_slots(viewer: Viewer, request: SlotRequest) -> Offer:
    """With no risks, for while there is no model to score them."""
    slots, past_due = _in_reach(viewer, request, desk_time(viewer))
    slots = slots.reindex(columns=[*SHOWN, "p_no_show", "p_late_cancel", "p_miss"])
    choices = _choices(slots, by_risk=False)
    verdict = _verdict(choices, request, past_due) if past_due or choices.empty else "The earliest that suit."
    return Offer(slots, choices, verdict, past_due)


def record_offer(viewer: Viewer, request: SlotRequest, offer: Offer) -> None:
    """Keep how far off the offer was, so that the Evidence page can show who is offered later slots."""
    if request.patient_id is None or offer.choices.empty:
        return
    days = (offer.choices["starts_at"] - desk_day(viewer)).dt.days
    values = {
        "patient_id": request.patient_id,
        "clinic": offer.choices["clinic"].iloc[0],
        "days_to_earliest": int(days.iloc[0]),
        "days_to_recommended": int(days[offer.choices["recommended"]].iloc[0]),
    }
    viewer.record(Permission.SCHEDULE, slot_offers, **nulled(values))


@cached
def open_slots(viewer: Viewer) -> pd.DataFrame:
    """Without those given to the wait list since the export."""
    slots = still_ahead(viewer, published(viewer, SLOTS))
    return gaps.untaken(viewer, slots) if gaps.has_slots(viewer) else slots


def _in_reach(viewer: Viewer, request: SlotRequest, now: datetime) -> tuple[pd.DataFrame, bool]:
    """The slots to choose from, and whether all of them are past the due date."""
    slots = _suiting(viewer, request, now)[:MOST_SLOTS]
    days = slots["starts_at"].dt.normalize()
    in_time = days <= pd.Timestamp(request.due_by or date.max)
    past_due = len(slots) > 0 and not in_time.any()
    slots = slots[(in_time | past_due) & (days < days.min() + pd.Timedelta(weeks=MOST_WEEKS))]
    return slots.reset_index(drop=True), past_due


def _suiting(viewer: Viewer, request: SlotRequest, now: datetime) -> pd.DataFrame:
    slots = open_slots(viewer)
    for name in ("clinic", "visit_type", "provider"):
        if wanted := getattr(request, name):
            slots = slots[(slots[name] == wanted) | slots[name].isna()]
    starts_at, timed = slots["starts_at"], slots["starts_at_has_clock"]
    suits = (starts_at.dt.hour + starts_at.dt.minute / 60).between(*request.hours, inclusive="left") | ~timed
    suits &= starts_at.dt.day_of_week.isin(request.weekdays or range(7))
    suits &= starts_at >= pd.Timestamp(request.not_before or now.date())
    if request.patient_id:
        due = commitments(viewer)
        for _, visit in due[due["patient_id"] == request.patient_id].iterrows():
            suits &= ~visits.clashing(slots, visit)
    return slots[suits]


def _scored(
    viewer: Viewer, slots: pd.DataFrame, who: pd.DataFrame, request: SlotRequest, now: datetime
) -> pd.DataFrame:
    model = versions.in_use(viewer.workspace, NoShowModel)
    known = who.iloc[0].to_dict() if len(who) else dict.fromkeys(who) | NO_HISTORY
    booking = known | {"as_of": now, "booked_at": now, "booked_at_has_clock": True}
    if request.visit_type:
        slots = slots.assign(visit_type=request.visit_type)
    bookings = slots.join(pd.DataFrame(booking, index=slots.index))
    chances = model.chances(visit_features(bookings))
    return slots.reindex(columns=SHOWN).join(chances).assign(p_miss=miss(chances))


def _choices(slots: pd.DataFrame, *, by_risk: bool) -> pd.DataFrame:
    """The earliest, then the best of other days. Between risks that are much the same, the sooner wins."""
    risk = slots["p_miss"].to_numpy() * by_risk
    day = slots["starts_at"].to_numpy("datetime64[D]")
    labels = {0: EARLIEST} if len(slots) else {}
    left = np.arange(1, len(slots))
    while len(labels) < CHOICES and len(left):
        better = left[really_lower(risk[left], risk[0])]
        if len(better):
            pick = better[~really_lower(risk[better].min(), risk[better])][0]
        else:
            fresh = left[~np.isin(day[left], day[list(labels)])]
            no_worse = fresh[~really_lower(risk[0], risk[fresh])]
            pick = next(pool[0] for pool in (no_worse, fresh, left) if len(pool))
        labels[pick] = LOWER_RISK if len(better) else ALTERNATIVE
        other_days = left[day[left] != day[pick]]
        left = other_days if len(other_days) else left[left != pick]
    best, picks = next((pick for pick, label in labels.items() if label == LOWER_RISK), 0), sorted(labels)
    return slots.iloc[picks].assign(label=[labels[pick] for pick in picks], recommended=np.equal(picks, best))


def really_lower(risk: Any, than: Any) -> Any:
    """For single risks or arrays of them."""
    return (than - risk >= REAL_POINTS) & (than - risk >= REAL_SHARE * than)


def _verdict(choices: pd.DataFrame, request: SlotRequest, past_due: bool) -> str:
    if choices.empty:
        return "No open slot fits. Try other days, hours or providers."
    if past_due and request.due_by:
        return f"Nothing fits by {wording.day(request.due_by)}. These are later: ask the clinician first."
    earliest, best = choices.iloc[0], choices[choices["recommended"]].iloc[0]
    if earliest["recommended"]:
        if really_lower(earliest["p_miss"], choices["p_miss"].iloc[1:]).all():
            return "Offer the earliest. No later slot is more likely to be kept."
        return "No real difference: offer the earliest, or whichever suits."
    return (
        f"{when(best['starts_at'], best['starts_at_has_clock'])} is more likely to be kept than the earliest."
    )
