"""Orders (ORM, OML, OMG, OMD): tests, consults, devices, diets and discharge orders."""

from __future__ import annotations

import re

from hospflow_core.intake.hl7 import stays
from hospflow_core.intake.hl7.message import Part, iso
from hospflow_core.intake.hl7.records import NEVER, Records, Row, same_minute, time_of
from hospflow_core.tables import COMFORT_CARE, DISCHARGE_ORDER

CANCELS = ("CA", "OC", "CR")  # ORC-1, and the first also ORC-5
STOPS = ("DC", "OD", "DR", "RP", "RU", *CANCELS)
# Not "discharge planning", "discharge medications" or "discharge to assess".
_DISCHARGE = re.compile(
    r"(patient )?discharge( patient| order)*( (home|today|now|from|when|after|to(?! assess))\b.*| [-(].*)?",
    re.I,
)


def translate(patient: Part, records: Records) -> None:
    if not (parts := patient.groups("ORC", "OBR")):
        raise patient.lacks("order_control")
    for part in parts:
        now = iso(part.message.at)
        entered = min(part.time("order_changed_at") or now, now)
        control, status = part.text("order_control"), part.text("order_status")
        kind, name = _named(part)
        if not (name or part.text("order_id")):
            raise part.lacks("order_name")
        if not (stay_id := stays.charted_on(part, records, entered)):
            continue
        if control in STOPS or status in (*STOPS, "CM", "ER"):
            _end(part, records, stay_id, kind, name)
        elif name:
            _place(part, records, {"stay_id": stay_id, "kind": kind, "name": name}, entered)


def _named(part: Part) -> tuple[str, str]:
    if diets := [diet for one in part.each("ODS") if (diet := one.label("diet"))]:
        return "diet", ", ".join(diets)
    for kind in ("order", "device", "plan"):
        if name := part.meaning("order_name", kind):
            return kind, name
    name, category = part.label("order_name") or "", (part.coded("category", "category") or "").lower()
    if _DISCHARGE.fullmatch(name):
        return "order", DISCHARGE_ORDER
    if category in ("device", "diet", "procedure"):
        return category, name
    return "diet" if re.match(r"diet\b(?! (consult|education|teaching))", name, re.I) else "order", name


def _place(part: Part, records: Records, row: Row, entered: str) -> None:
    # An order is a fact from when it is written, even if it is for later.
    start = min(part.time("order_starts_at") or entered, entered)
    known = _numbered(part, records, row["stay_id"]) or _twin(records, row, start)
    if known and part.text("order_control") != "NW":
        records.amend("events", known, **({"name": row["name"]} if known.get("event_id") else {}))
    elif known and known.get("event_id") != part.text("order_id"):
        records.amend("events", known)
    else:
        row |= {"occurred_at": start, "recorded_at": if_later(entered, start)}
        records.put("events", row | {"event_id": part.text("order_id") or ""})


def _end(part: Part, records: Records, stay_id: str, kind: str, name: str) -> None:
    now, codes = iso(part.message.at), {part.text("order_control"), part.text("order_status")}
    ended = min(part.time("order_effective_at") or now, now)
    if not (
        order := _numbered(part, records, stay_id) or _standing(part, records, stay_id, kind, name, ended)
    ):
        part.message.remark("it ends an order that is not on record")
    elif "ER" in codes or (order["kind"] in ("diet", "procedure") and codes & {*CANCELS}):
        records.withdraw("events", order, "the order was cancelled")
    elif order["name"] == COMFORT_CARE and codes & {*STOPS}:
        row = {"stay_id": stay_id, "occurred_at": ended, "kind": "plan", "name": COMFORT_CARE, "value": "no"}
        records.put("events", row)
    elif order["name"] != DISCHARGE_ORDER:
        records.amend("events", order, ended_at=max(ended, time_of(order, "occurred_at")))
    elif codes & {*STOPS}:  # a completed one stands: to end it would say that it was cancelled
        for one in records.rows("events", stay_id, kind="order", name=DISCHARGE_ORDER):
            is_pending = (
                not (one.get("event_id") or one.get("ended_at")) and time_of(one, "occurred_at") <= ended
            )
            if one is order or is_pending:
                records.amend("events", one, ended_at=max(ended, time_of(one, "occurred_at")))


def complete(report: Part, records: Records) -> None:
    """A final result ends the order that asked for it."""
    at = report.time("reported_at") or iso(report.message.at)
    stay_id = report.text("order_id") and stays.charted_on(report, records, report.time("result_at") or at)
    order = stay_id and _numbered(report, records, stay_id)
    if order and order["kind"] == "order" and order["name"] != DISCHARGE_ORDER and not order.get("ended_at"):
        records.amend("events", order, ended_at=max(at, time_of(order, "occurred_at")))


def _numbered(part: Part, records: Records, stay_id: str | None) -> Row | None:
    number = part.text("order_id")
    return next(iter(records.rows("events", stay_id, event_id=number)), None) if number else None


def _namesakes(records: Records, stay_id: str | None, kind: str | None, name: str | None) -> list[Row]:
    rows = records.rows("events", stay_id, kind=kind)
    return [row for row in rows if (row["name"] or "").lower() == (name or "").lower()]


def _twin(records: Records, row: Row, start: str) -> Row | None:
    """The same order, as an export or a message without its number had it."""
    rows = _namesakes(records, row["stay_id"], row["kind"], row["name"])
    return next((one for one in rows if same_minute(one["occurred_at"], start)), None)


def _standing(part: Part, records: Records, stay_id: str, kind: str, name: str, ended: str) -> Row | None:
    """With no number to go by: the one of that name and start, else the last that was running."""
    rows = _namesakes(records, stay_id, kind, name)
    start = part.time("order_starts_at")
    running = [
        row
        for row in rows
        if time_of(row, "occurred_at") <= ended and (row.get("ended_at") or NEVER) >= ended
    ]
    same = [row for row in rows if same_minute(row["occurred_at"], start)]
    again = [row for row in running if row.get("ended_at") == ended]
    return next(reversed(same or again or running), None)


def if_later(recorded: str, occurred: str) -> str:
    """The time of recording, where it says more than the time of the event does."""
    return recorded if recorded[:16] > occurred[:16] else ""
