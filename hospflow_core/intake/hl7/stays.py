"""A stay's life: admission, updates, discharge, and the cancelling of each."""

from __future__ import annotations

from hospflow_core.intake.hl7 import bed_requests, moves, patients, plans
from hospflow_core.intake.hl7.message import Part, iso
from hospflow_core.intake.hl7.records import NEVER, Records, Row, columns_of, same_minute, time_of
from hospflow_core.tables import ADMISSION_TYPES, DISPOSITIONS, PATIENT_CLASSES

CANCELLED = "the admission was cancelled"
NO_STAY = "its visit is not a stay"
ANOTHERS = "its visit number belongs to another patient's stay"
ADMITS = ("A01", "A04", "A06")
CLASSES = (*PATIENT_CLASSES, "emergency", "outpatient", "preadmit")


def class_of(part: Part) -> str:
    """Many sites send an observation stay as an outpatient's, and say the rest in the patient type."""
    said = part.choice("patient_class", "class", CLASSES) or ""
    is_observed = said != "inpatient" and part.meaning("patient_type", "class") == "observation"
    return "observation" if is_observed else said


def is_anothers(part: Part, records: Records) -> bool:
    """Whether the stay that it names is another patient's, which is then noted.

    As for files: with the very same time of admission, it is the same stay, put right.
    """
    stay, patient_id = records.row("stays", part.text("stay_id")), part.required("patient_id")
    if not stay or stay["patient_id"] == patient_id:
        return False
    owners = patients.ids_of(records, stay["patient_id"]) | {stay.get("survivor")}
    is_put_right = same_minute(part.time("admitted_at"), stay["admitted_at"])
    if is_put_right or patients.ids_of(records, patient_id) & owners:
        return False
    part.message.remark(ANOTHERS)
    return True


def update(part: Part, records: Records) -> Row | None:
    """Store what the message says of its visit, if that is a stay, and return the stay."""
    event, patient_class = part.message.event, class_of(part)
    if event == "A01" and patient_class in ("", "preadmit"):
        patient_class = "inpatient"
    is_admitted = patient_class in PATIENT_CLASSES
    stay_id = part.required("stay_id") if is_admitted else part.text("stay_id")
    stay = records.row("stays", stay_id)
    if not stay_id or not (stay or is_admitted):
        if event == "A08" and records.row("planned_admissions", part.text("planned_id")):
            bed_requests.plan(part, records)
        else:
            part.message.remark(NO_STAY)
        return None
    if event not in ADMITS and records.latest("stays", {"stay_id": stay_id}).get("withdrawn") == CANCELLED:
        part.message.remark("its admission was cancelled")
        return None
    ending = _ending(part, stay or {})
    if (left_at := ending.get("discharged_at", "")) == "":
        left_at = (stay or {}).get("discharged_at")
    has_left = event == "A03" or bool(left_at and left_at <= part.message.happened_at)
    if is_admitted and bed_requests.waiting_area(part) == "emergency" and not has_left:
        _board(part, records, stay_id)
        if not stay:
            return None
    admitted_at = part.time("admitted_at") if is_admitted else ""
    if not (admitted_at or stay or event in ADMITS or bed_requests.of_visit(part, records)):
        where = part.message.dialect.where("admitted_at")
        part.message.remark(f"its stay is not on record, and {where} does not say when that began")
        return None
    values = _described(part) | ending | {"stay_id": stay_id, "patient_id": part.required("patient_id")}
    values["patient_class"] = patient_class if is_admitted else ""
    values["admitted_at"] = admitted_at = (
        admitted_at or (stay or {}).get("admitted_at") or part.message.happened_at
    )
    if stay:
        moves.follow_admission(records, stay_id, stay["admitted_at"], admitted_at)
    else:
        values |= patients.age_and_sex(part, admitted_at)
    values |= _record_place(part, records, stay or {}, admitted_at, values.get("discharged_at"))
    records.put("stays", values)
    bed_requests.admitted(part, records, stay_id)
    plans.expect_discharge(part, records, stay_id, part.time("expected_discharge"))
    return records.row("stays", stay_id)


def _described(part: Part) -> Row:
    return {
        "admission_type": part.choice("admission_type", "priority", ADMISSION_TYPES, "ub04-type"),
        "service": part.label("service"),
        "procedure": part.label("procedure"),
        "attending": part.person("attending"),
        "payer": part.text("payer"),
    }


def _ending(part: Part, stay: Row) -> Row:
    """The discharge. Before it, some senders put the expected time and destination in the same fields."""
    event, ended = part.message.event, part.time("discharged_at")
    if event == "A13" or (ended is None and event != "A03"):
        is_taken_back = event == "A13" or stay.get("discharged_at")
        return {"discharged_at": None, "disposition": None} if is_taken_back else {}
    if event == "A03":
        ended = ended or part.message.happened_at
    elif event in ("A16", "A25") or f"{ended} 23:59"[:16] > iso(part.message.at)[:16]:
        # It is still to come. A bare date is over only at its end.
        ended = ""
    if not (ended or stay.get("discharged_at")):
        return {}
    disposition = part.choice("disposition", "disposition", DISPOSITIONS, "ub04-status")
    return {"discharged_at": ended, "disposition": disposition}


def _board(part: Part, records: Records, stay_id: str) -> None:
    """An admitted patient who is still in the emergency department is waiting for a bed."""
    now = part.message.happened_at
    if not any(time_of(move, "moved_at") <= now for move in records.rows("moves", stay_id)):
        since = part.time("admitted_at") if part.message.event != "A06" else ""
        requests = bed_requests.of_visit(part, records)
        if since and any(since < time_of(row, "cancelled_at") <= now for row in requests):
            since = ""
        target = bed_requests.unit_of(part, "target_unit")
        bed_requests.request(part, records, "emergency", min(since or now, now), target)


def _record_place(part: Part, records: Records, stay: Row, admitted_at: str, ended: str | None) -> Row:
    """Record any move that the message shows, and return the stay's unit and bed."""
    if not (place := moves.place_of(part)):
        return {}
    stay_id, event, now = part.required("stay_id"), part.message.event, part.message.happened_at
    waits = (row for row in bed_requests.of_visit(part, records) if row.get("source") == "emergency")
    has_waited = any(
        (row.get("placed_at") or row.get("cancelled_at") or NEVER) > admitted_at for row in waits
    )
    was_placed = bool(stay.get("unit") or records.rows("moves", stay_id))
    is_first = event == "A01" or not (was_placed or event in ("A02", "A06", "A17"))
    moment = admitted_at if is_first and not (has_waited and now > admitted_at) else max(now, admitted_at)
    ended = ended or (ended is not None and stay.get("discharged_at")) or None
    is_left_from = event == "A03" and was_placed  # its location is often a discharge lounge, or stale
    if not is_left_from and (not ended or moment < ended or same_minute(moment, admitted_at)):
        moves.arrive(part, records, stay, moment)
    latest = (records.rows("moves", stay_id) or [place])[-1]  # a transfer may be entered after a later one
    if latest is place:
        return {} if is_left_from else place
    return {"unit": latest["unit"], "bed": latest.get("bed")}


def discharge(part: Part, records: Records) -> None:
    stay = update(part, records) or {}
    if stay or class_of(part) != "outpatient":
        ended = stay.get("discharged_at") or part.time("discharged_at") or part.message.happened_at
        bed_requests.close(part, records, "cancelled_at", ended)


def cancel_discharge(part: Part, records: Records) -> None:
    had_died = (records.row("stays", part.text("stay_id")) or {}).get("disposition") == "died"
    if update(part, records) and had_died and part.text("deceased") != "Y":
        records.put("patients", {"patient_id": part.required("patient_id"), "deceased_at": None})


def cancel_transfer(part: Part, records: Records) -> None:
    stay = records.row("stays", stay_id := part.required("stay_id"))
    if stay:
        moves.cancel(part, records)
    if not stay or records.rows("moves", stay_id) or moves.place_of(part):
        update(part, records)
    else:  # back in the emergency department
        records.withdraw("stays", stay, "the patient has not reached a ward")


def cancel_admission(part: Part, records: Records) -> None:
    _withdraw(part, records, CANCELLED)


def to_outpatient(part: Part, records: Records) -> None:
    if class_of(part) == "observation":
        update(part, records)
    else:
        _withdraw(part, records, "the patient became an outpatient")


def _withdraw(part: Part, records: Records, reason: str) -> None:
    stay_id = part.text("prior_stay_id") or part.required("stay_id")
    was_waiting = bed_requests.close(part, records, "cancelled_at", iso(part.message.at))
    if stay := records.row("stays", stay_id):
        for move in records.rows("moves", stay_id):  # or they would return with a new admission
            records.withdraw("moves", move, reason)
        records.withdraw("stays", stay, reason)
        bed_requests.admitted(part, records, None)
    elif not was_waiting:
        part.message.remark(NO_STAY)


def renumber(part: Part, records: Records) -> None:
    """A visit gets another number, or is merged into another, and its chart goes with it."""
    old, new = part.required("prior_stay_id"), part.required("stay_id")
    if old != new:
        reason = "the visit was given another number"
        if stay := records.row("stays", old):
            records.withdraw("stays", stay, reason)
            if not records.row("stays", new):
                records.put("stays", columns_of("stays", stay) | {"stay_id": new})
        for table in ("moves", "events", "notes", "bed_requests"):
            for row in records.rows(table, old):
                if table == "moves" or (table == "events" and not row.get("event_id")):
                    records.withdraw(table, row, reason)
                records.put(table, columns_of(table, row) | {"stay_id": new})
    update(part, records)


def to_inpatient(part: Part, records: Records) -> None:
    (renumber if part.text("prior_stay_id") else update)(part, records)


def to_other_patient(part: Part, records: Records) -> None:
    """The visit was entered under the wrong patient."""
    for visit in part.groups("MRG") or [part]:
        if stay := records.row("stays", visit.text("prior_stay_id") or visit.text("stay_id")):
            records.amend(
                "stays", stay, patient_id=part.required("patient_id"), admitted_at=stay["admitted_at"]
            )
        else:
            part.message.remark(NO_STAY)


def charted_on(part: Part, records: Records, moment: str) -> str | None:
    """The stay that a result, order or note belongs to: the one it names, else the patient's at the time."""
    patient_id = part.required("patient_id")
    if is_anothers(part, records):
        return None
    if stay_id := part.text("stay_id"):
        found = [stay] if (stay := records.row("stays", stay_id)) else []
    else:
        found = [
            stay
            for stay in records.stays_of(patient_id)
            if time_of(stay, "admitted_at") <= moment <= f"{stay.get('discharged_at') or NEVER}~"
        ]
    if not found:
        part.message.remark(NO_STAY)
        return None
    return max(found, key=lambda stay: time_of(stay, "admitted_at"))["stay_id"]
