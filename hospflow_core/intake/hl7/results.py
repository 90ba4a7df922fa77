"""Results (ORU) and doses given (RAS)."""

from __future__ import annotations

from hospflow_core.intake.hl7 import orders, stays
from hospflow_core.intake.hl7.message import DELETE, Part, Value, iso
from hospflow_core.intake.hl7.records import Records, Row, key_of
from hospflow_core.tables import EVENT_KINDS

LONGEST_VALUE = 1000  # anything longer is a written report
IN_ERROR, NO_RESULT = ("D", "W"), ("I", "O", "X", "N", "U")  # OBX-11; U only confirms what was sent
MAY_LACK_VALUE = ("plan", "procedure", "device")


def translate_results(patient: Part, records: Records) -> None:
    for order in patient.groups("ORC", "OBR") or [patient]:
        found: dict[tuple, Row] = {}
        for part in order.each("OBX"):
            if not (row := _result(part, records)):
                continue
            if part.text("result_status") in IN_ERROR:
                records.withdraw("events", row, "the result was entered in error")
            elif earlier := found.get(key := key_of("events", row)):  # a further line, or a second organism
                earlier["value"] = "\n".join(dict.fromkeys(filter(None, (earlier["value"], row["value"]))))
            else:
                found[key] = row
        for row in found.values():
            if len(row["value"] or "") > LONGEST_VALUE:
                patient.message.remark("a written report is read only as a note, from MDM")
            else:
                records.put("events", row)
        if order.text("report_status") in ("F", "C", "X"):
            orders.complete(order, records)


def _result(part: Part, records: Records) -> Row | None:
    status = part.text("result_status")
    if part.text("result_type") in ("ED", "RP"):
        part.message.remark("a result that is an attachment is not read")
        return None
    if status in NO_RESULT:
        return None
    kind, name = _named(part)
    occurred_at, value = part.time("result_at") or iso(part.message.at), _value(part)
    if not (value or kind in MAY_LACK_VALUE or status in IN_ERROR):
        part.message.remark("a result has no value")
        return None
    if not (stay_id := stays.charted_on(part, records, occurred_at)):
        return None
    return {
        "stay_id": stay_id,
        "occurred_at": occurred_at,
        "kind": kind,
        "name": name,
        "value": value,
        "value_unit": _unit(part, "result_unit"),
        "recorded_at": part.time("reported_at") or orders.if_later(iso(part.message.at), occurred_at),
    }


def _named(part: Part) -> tuple[str, str]:
    """The kind of event and its name: by the result's own code, else by the department that reports it."""
    category = (part.coded("category", "category") or "").lower()
    for kind in ("vital", "lab", "assessment", "device", "plan"):
        if name := part.meaning("result_name", kind):
            return kind, name
    if not (name := part.label("result_name")):
        raise part.lacks("result_name")
    return category if category in EVENT_KINDS else "lab", name


def _value(part: Part) -> Value:
    match part.text("result_type"):
        case "SN":  # as in >^90 and ^120^/^80
            return "".join(part.components("result_value", 4))
        case "CE" | "CWE" | "CNE":
            return part.label("result_value")
        case "DT" | "DTM" | "TS":
            return part.time("result_value")
    return None if (text := part.prose("result_value")) == DELETE else text


def _unit(part: Part, name: str) -> Value:
    """The code is the unit's symbol, which the words only spell out."""
    meaning = part.meaning(name, "unit")
    return (part.text(name) or part.label(name)) if meaning is None else meaning


def translate_doses(patient: Part, records: Records) -> None:
    for order in patient.groups("ORC") or [patient]:
        route = order.coded("route", "route")  # one RXR may follow several doses
        for part in order.groups("RXA"):
            if not (given_at := part.time("given_at")):
                raise part.lacks("given_at")
            if not (name := part.label("medication")):
                raise part.lacks("medication")
            if not (stay_id := stays.charted_on(part, records, given_at)):
                continue
            row: Row = {"stay_id": stay_id, "occurred_at": given_at, "kind": "medication", "name": name}
            if part.text("dose_action") == "D" or order.text("order_control") in orders.CANCELS:
                records.withdraw("events", row, "the dose was entered in error")
            elif part.text("dose_status") in ("RE", "NA"):
                part.message.remark("the dose was not given")
            else:
                row |= {"value": part.text("dose"), "value_unit": _unit(part, "dose_unit")}
                row["route"] = part.coded("route", "route") or route
                row["recorded_at"] = part.time("dose_recorded_at") or orders.if_later(
                    iso(part.message.at), given_at
                )
                records.put("events", row)
