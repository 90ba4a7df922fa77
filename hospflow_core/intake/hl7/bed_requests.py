"""Patients who wait for a bed, and admissions planned for a later day."""

from __future__ import annotations

import re
from datetime import datetime, timedelta

from hospflow_core.intake.hl7.message import Part, Value
from hospflow_core.intake.hl7.records import NEVER, Records, Row, same_minute, time_of

PLANNED_AHEAD = timedelta(hours=12)  # a pending admission further off than this is not waiting yet


def unit_of(part: Part, name: str = "unit") -> Value:
    return part.coded(name, "ward")


def waiting_area(part: Part) -> str:
    """`emergency` or `recovery`, where the patient is in such a place."""
    for name in ("unit", "location_type"):
        if (meaning := part.meaning(name, "location")) in ("emergency", "recovery"):
            return meaning
    return ""


def pending_admission(part: Part, records: Records) -> None:
    source = waiting_area(part) or (
        "emergency" if part.meaning("patient_class", "class") == "emergency" else ""
    )
    due = part.time("planned_for")
    if not source and due and datetime.fromisoformat(due) > part.message.at + PLANNED_AHEAD:
        plan(part, records)
    else:  # the assigned location of a patient who has not come is the bed that is meant for them
        target = unit_of(part, "target_unit") or ("" if waiting_area(part) else unit_of(part))
        request(part, records, source or "outside", part.message.happened_at, target)


def pending_transfer(part: Part, records: Records) -> None:
    source = waiting_area(part) or "step_down"
    request(part, records, source, part.message.happened_at, unit_of(part, "target_unit"))


def of_visit(part: Part, records: Records) -> list[Row]:
    """An export's request often has no stay yet, and is then known by its own id or by its patient."""
    stay_id, own_id, patient_id = (part.text(name) for name in ("stay_id", "request_id", "patient_id"))
    unlinked = [
        row
        for row in records.rows("bed_requests", None)
        if row["request_id"] == own_id or row.get("patient_id") == patient_id
    ]
    return unlinked + (records.rows("bed_requests", stay_id) if stay_id else [])


def request(part: Part, records: Records, source: str, since: str, target: Value) -> None:
    """Open a request, or add to the one that the patient is already waiting on."""
    said = {"target_unit": target, "level_of_care": part.label("level_of_care")}
    for row in reversed(of_visit(part, records)):
        if _is_open(row, part.message.happened_at) or same_minute(row["requested_at"], since):
            records.amend("bed_requests", row, **said)
            return
    stay_id, patient_id = part.text("stay_id") or "", part.required("patient_id")
    records.put(
        "bed_requests",
        {
            "request_id": part.text("request_id")
            or f"{stay_id or patient_id}-{re.sub('[^0-9]', '', since)[:12]}",
            "requested_at": since,
            "patient_id": patient_id,
            "stay_id": stay_id,
            "source": source,
            **said,
        },
    )


def _is_open(row: Row, moment: str) -> bool:
    ended = row.get("placed_at") or row.get("cancelled_at") or NEVER
    return time_of(row, "requested_at")[:16] <= moment[:16] and moment < ended


def close(part: Part, records: Records, column: str, moment: str) -> bool:
    """Set `placed_at` or `cancelled_at` of what was waited for at that moment. Says whether anything was."""
    waiting = [row for row in of_visit(part, records) if _is_open(row, moment)]
    for row in waiting:
        said: Row = {
            "placed_at": None,
            "cancelled_at": None,
            column: max(moment, time_of(row, "requested_at")),
        }
        if column == "placed_at":
            said["stay_id"] = part.text("stay_id")
        records.amend("bed_requests", row, **said)
    return bool(waiting)


def reopen(records: Records, stay_id: str, placed_at: str | None) -> None:
    """The move that ended the wait did not happen."""
    for row in records.rows("bed_requests", stay_id):
        if same_minute(row.get("placed_at"), placed_at):
            records.amend("bed_requests", row, placed_at=None)


def cancel_pending(part: Part, records: Records) -> None:
    closed = close(part, records, "cancelled_at", part.message.happened_at)
    if not closed and part.message.event == "A27":
        cancel_plan(part, records)
    elif not closed:
        part.message.remark("it cancels a pending move that is not on record")


def plan(part: Part, records: Records) -> None:
    planned_id, due = part.required("planned_id"), part.time("planned_for") or part.time("admitted_at")
    known = records.row("planned_admissions", planned_id) or {}
    if part.meaning("patient_class", "class") in ("emergency", "outpatient"):
        part.message.remark("it plans a visit that is not a stay")
    elif not (due or known):
        part.message.remark(f"{part.message.dialect.where('planned_for')} gives no day for the admission")
    else:
        records.put(
            "planned_admissions",
            {
                "planned_id": planned_id,
                "planned_for": due or "",
                "booked_at": known.get("booked_at") or part.message.happened_at,
                "cancelled_at": None if known.get("cancelled_at") and part.message.event != "A08" else "",
                "unit": unit_of(part, "target_unit") or unit_of(part),
                "service": part.label("service"),
                "procedure": part.label("procedure"),
            },
        )


def cancel_plan(part: Part, records: Records) -> None:
    if planned := records.row("planned_admissions", part.text("planned_id")):
        records.amend("planned_admissions", planned, cancelled_at=part.message.happened_at)
    else:
        part.message.remark("it cancels an admission that is not on record")


def admitted(part: Part, records: Records, stay_id: str | None) -> None:
    """Tie a planned admission to its stay, or with None part them."""
    planned = records.row("planned_admissions", part.text("planned_id"))
    if planned and planned.get("stay_id") != stay_id:
        records.amend("planned_admissions", planned, stay_id=stay_id)
