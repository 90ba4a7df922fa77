"""What ADT messages say of the days ahead: the expected discharge, a pending one, and leave."""

from __future__ import annotations

from hospflow_core.intake.hl7.message import Part, Value, iso
from hospflow_core.intake.hl7.records import NEVER, Records, Row, same_minute, time_of
from hospflow_core.tables import DISCHARGE_ORDER, EXPECTED_DISCHARGE, LEAVE


def _until(records: Records, stay_id: str, kind: str, name: str, moment: str) -> list[Row]:
    events = records.rows("events", stay_id, kind=kind, name=name)
    return [event for event in events if time_of(event, "occurred_at") <= moment]


def _begin(records: Records, stay_id: str, kind: str, name: str, moment: str, **values: Value) -> None:
    records.put("events", {"stay_id": stay_id, "occurred_at": moment, "kind": kind, "name": name, **values})


def expect_discharge(part: Part, records: Records, stay_id: str, due: Value) -> None:
    """Every update repeats the date, so only a change is an event. None takes the date back."""
    if due == "":
        return
    now, day = iso(part.message.at), due and due[:10]
    earlier = _until(records, stay_id, "plan", EXPECTED_DISCHARGE, now)
    if (day or "") != (time_of(earlier[-1], "value")[:10] if earlier else ""):
        _begin(records, stay_id, "plan", EXPECTED_DISCHARGE, now, value=day)


def pending_discharge(part: Part, records: Records, stay_id: str) -> None:
    """One for today counts as the order. One for a later day is an expected date."""
    now = min(part.message.happened_at, iso(part.message.at))
    due = part.time("expected_discharge") or part.time("planned_for") or part.time("discharged_at") or ""
    expect_discharge(part, records, stay_id, due)
    orders = _until(records, stay_id, "order", DISCHARGE_ORDER, now)
    if due[:10] <= now[:10] and not any((order.get("ended_at") or NEVER) > now for order in orders):
        _begin(records, stay_id, "order", DISCHARGE_ORDER, now)


def cancel_pending_discharge(part: Part, records: Records, stay_id: str) -> None:
    now = iso(part.message.at)
    for order in _until(records, stay_id, "order", DISCHARGE_ORDER, now):
        if not order.get("ended_at"):
            records.amend("events", order, ended_at=now)
    expect_discharge(part, records, stay_id, None)


def leave(part: Part, records: Records, stay_id: str) -> None:
    now = part.message.happened_at
    if not any(same_minute(one["occurred_at"], now) for one in _until(records, stay_id, "plan", LEAVE, now)):
        _begin(records, stay_id, "plan", LEAVE, now)


def change_leave(part: Part, records: Records, stay_id: str) -> None:
    """The return from the last leave (A22), or the cancelling of that leave (A52) or of the return (A53)."""
    event, now = part.message.event, part.message.happened_at
    leaves = _until(records, stay_id, "plan", LEAVE, max(now, iso(part.message.at)))
    if not leaves or (event == "A52" and leaves[-1].get("ended_at")):
        part.message.remark("its leave of absence is not on record")
    elif event == "A52":
        records.withdraw("events", leaves[-1], "the leave was cancelled")
    else:
        records.amend("events", leaves[-1], ended_at=now if event == "A22" else None)
