"""`appointment-book`: the risk that a proposed visit is missed, and open times more likely to be kept."""

from dataclasses import replace
from datetime import datetime

import pandas as pd

from dashboard.server.cds_hooks.card import Card, card
from dashboard.server.cds_hooks.requests import Appointment, BookingContext, Named, Period
from hospflow_core.scheduling.clock import when
from hospflow_core.scheduling.desk.patients import patient
from hospflow_core.scheduling.desk.slots import CHOICES, SlotRequest, open_slots, rank_slots, really_lower
from hospflow_core.scheduling.published import TASK
from hospflow_core.workspace import results
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.settings import Site
from hospflow_core.workspace.viewer import Viewer
from hospflow_core.workspace.wording import chance

NEAR = pd.Timedelta(days=7)  # an open slot further from the proposed time says little about it


def cards(viewer: Viewer, patient_id: str, context: BookingContext) -> list[Card]:
    viewer.require(Permission.SCHEDULE)
    if results.current(viewer.workspace, TASK) is None:
        return []
    known, slots = patient(viewer, patient_id), open_slots(viewer)
    who, zone = known.iloc[0] if len(known) else pd.Series(), viewer.workspace.settings(Site).time_zone
    advice = []
    for appointment in context.appointments:
        if request := _request(slots, patient_id, appointment):
            start = appointment.start and appointment.start.astimezone(zone).replace(tzinfo=None)
            advice.append(_about_time(viewer, request, start) if start else _open_times(viewer, request))
    return [card(viewer.workspace, TASK, who, *one) for one in advice if one]


def _request(slots: pd.DataFrame, patient_id: str, appointment: Appointment) -> SlotRequest | None:
    """None when the clinic cannot be told, as another clinic's slots would be no help."""
    place = [
        *appointment.actors("Location", "HealthcareService"),
        *appointment.service_type,
        *appointment.specialty,
    ]
    slot = slots[slots["slot_id"] == _match(slots["slot_id"], appointment.slot)]
    clinic = slot["clinic"].iloc[0] if len(slot) else _match(slots["clinic"], place)
    if clinic is None and slots["clinic"].notna().any():
        return None
    period = next(iter(appointment.requested_period), Period())
    return SlotRequest(
        patient_id,
        clinic,
        _match(slots["visit_type"], [appointment.appointment_type]),
        _match(slots["provider"], appointment.actors("Practitioner", "PractitionerRole")),
        not_before=period.start,
        due_by=period.end,
    )


def _match(names: pd.Series, given: list[Named]) -> str | None:
    by_word = {name.casefold(): name for name in names.dropna().unique()}
    return next(
        (by_word[key] for one in given for word in one.words() if (key := word.casefold()) in by_word), None
    )


def _about_time(viewer: Viewer, request: SlotRequest, start: datetime) -> tuple[str, list[str]] | None:
    around = replace(request, not_before=(start - NEAR).date(), due_by=(start + NEAR).date())
    slots = rank_slots(viewer, around).slots
    distance = (slots["starts_at"] - start).abs()
    if not (distance <= NEAR).any():
        return None
    proposed = slots.loc[distance.idxmin()]
    # With no due date given, a later day may be clinically too late, so none is offered.
    offer = rank_slots(viewer, replace(request, due_by=request.due_by or start.date()))
    better = offer.slots[really_lower(offer.slots["p_miss"], proposed["p_miss"]) & (not offer.past_due)]
    better = better.sort_values("p_miss", kind="stable")
    better = better[~better["starts_at"].dt.normalize().duplicated()][:CHOICES].sort_values("starts_at")
    summary = f"{chance(proposed['p_miss'])} chance that a visit on {when(start, True)} is missed"
    points = [f"Lower risk: {line}" for line in _lines(better)] or [
        "No open time is clearly more likely to be kept."
    ]
    if distance.min():
        points.append(f"The chance is that of the nearest open time, {_time(proposed)}.")
    return summary + ("; other times are more likely to be kept" if len(better) else ""), points


def _open_times(viewer: Viewer, request: SlotRequest) -> tuple[str, list[str]]:
    offer = rank_slots(viewer, request)
    return offer.verdict, _lines(offer.choices)


def _lines(slots: pd.DataFrame) -> list[str]:
    return [f"{_time(slot)}, {chance(slot['p_miss'])} chance of a miss" for _, slot in slots.iterrows()]


def _time(slot: pd.Series) -> str:
    provider = f" with {slot['provider']}" if pd.notna(slot["provider"]) else ""
    return when(slot["starts_at"], slot["starts_at_has_clock"]) + provider
