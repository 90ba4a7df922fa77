"""Bookings (SIU)."""

from __future__ import annotations

import re
from datetime import datetime

from hospflow_core.intake.hl7 import patients
from hospflow_core.intake.hl7.message import Message, Part, iso
from hospflow_core.intake.hl7.records import Records, Row, columns_of, same_minute
from hospflow_core.tables import STATUSES

BY_EVENT = {"S13": "booked", "S15": "cancelled", "S16": "cancelled", "S17": "deleted", "S26": "no_show"}
MINUTES_IN = {"s": 1 / 60, "m": 1, "h": 60}


def translate(message: Message, records: Records) -> None:
    if message.event in ("S23", "S24") or not message.has("PID"):
        message.remark("it is about a schedule, and no patient")
        return
    for part in message.each("PID"):  # a group has several
        patients.update(part, records)
        _book(part, records)


def _book(part: Part, records: Records) -> None:
    appointment_id, patient_id = part.required("appointment_id"), part.required("patient_id")
    starts_at, status, now = part.time("starts_at"), _status(part), iso(part.message.at)
    visits = records.rows("appointments", appointment_id)
    visits = [visit for visit in visits if visit.get("patient_id") in (patient_id, None)]
    known = next((visit for visit in visits if same_minute(visit["starts_at"], starts_at)), None)
    if not known and visits and (not starts_at or visits[-1].get("status") == "booked"):
        known = visits[-1]
    if status == "deleted" or not (starts_at or known):
        if known:
            records.withdraw("appointments", known, "the booking was deleted")
        elif part.message.event == "S12":
            raise part.lacks("starts_at")
        else:
            part.message.remark("its booking is not on record")
        return
    row: Row = {"appointment_id": appointment_id, "patient_id": patient_id, "starts_at": starts_at}
    if known and starts_at and not same_minute(known["starts_at"], starts_at):
        records.withdraw("appointments", known, "the visit was moved")
        row = columns_of("appointments", known) | row
    elif known:
        row |= {"patient_id": known.get("patient_id"), "starts_at": known["starts_at"]}
    else:
        row |= patients.age_and_sex(part, starts_at or now)
    known = known or {}
    if part.message.event in ("S12", "S13") and not known.get("booked_at"):
        row["booked_at"] = now
    row["status"] = status = status or known.get("status") or "booked"
    row["cancelled_at"] = (known.get("cancelled_at") or now) if status.endswith("cancelled") else None
    said = {
        "clinic": part.text("clinic"),
        "provider": part.person("provider"),
        "provider_type": part.label("provider_type"),
        "visit_type": part.label("visit_type"),
        "minutes": _minutes(part),
        "payer": part.text("payer"),
    }
    records.put("appointments", row | {name: value for name, value in said.items() if value != ""})


def _status(part: Part) -> str:
    """The event decides, but only the status can say that it was the clinic that cancelled."""
    said = part.choice("appointment_status", "appointment", (*STATUSES, "deleted")) or ""
    by_event = BY_EVENT.get(part.message.event, said)
    return said if by_event == "cancelled" and said == "clinic_cancelled" else by_event


def _minutes(part: Part) -> str:
    duration, start, end = part.text("duration") or "", part.time("starts_at"), part.time("ends_at")
    minutes = 0.0
    if re.fullmatch(r"\d{1,6}(\.\d+)?", duration):
        minutes = float(duration) * MINUTES_IN.get((part.text("duration_unit") or "m")[0].lower(), 0)
    elif start and end:
        minutes = (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds() / 60
    return f"{minutes:g}" if 0 < minutes <= 1440 else ""
