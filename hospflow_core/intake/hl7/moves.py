"""Where the patient of a stay lies."""

from __future__ import annotations

from hospflow_core.intake.hl7 import bed_requests
from hospflow_core.intake.hl7.message import DELETE, Part, iso
from hospflow_core.intake.hl7.records import Records, Row, columns_of, same_minute, time_of
from hospflow_core.intake.names import squeezed


def place_of(part: Part) -> Row:
    """The unit and bed. Empty if the message names none, or the emergency department, which is no ward."""
    if not (unit := bed_requests.unit_of(part)) or bed_requests.waiting_area(part) == "emergency":
        return {}
    room, bed = (part.components(name, 1)[0].replace(DELETE, "") for name in ("room", "bed"))
    if bed.startswith(f"{room}-"):
        room = ""
    return {"unit": unit, "bed": "-".join(filter(None, (room, bed)))} if room or bed else {"unit": unit}


def is_same(place: Row, other: Row) -> bool:
    """Whether two places agree as far as both go."""
    pairs = ((place.get(name), other.get(name)) for name in ("unit", "bed"))
    return bool(other.get("unit")) and all(squeezed(a) == squeezed(b) for a, b in pairs if a and b)


def arrive(part: Part, records: Records, stay: Row, moment: str) -> None:
    """Record a move, unless the patient was there already. `stay` is as it stood before this message."""
    stay_id, place = part.required("stay_id"), place_of(part)
    moves = records.rows("moves", stay_id)
    earlier = [move for move in moves if time_of(move, "moved_at")[:16] <= moment[:16]]
    later = moves[len(earlier) :]
    before = earlier[-1] if earlier else {} if moves else stay
    if is_same(place, before) and (before.get("bed") or not place.get("bed")):
        return
    if before is stay and stay.get("unit") and time_of(stay, "admitted_at") < moment:
        began = {"moved_at": stay["admitted_at"], "unit": stay["unit"], "bed": stay.get("bed")}
        records.put("moves", {"stay_id": stay_id, **began})  # or the first unit would be lost
    if earlier and is_same(place, before):  # the bed was not known
        records.amend("moves", before, bed=place["bed"])
        return
    if later and is_same(place, later[0]):  # an update told of this move before its own message came
        records.withdraw("moves", later[0], "the move was made earlier")
    records.put("moves", {"stay_id": stay_id, "moved_at": moment, "bed": None, **place})
    if not bed_requests.waiting_area(part):
        bed_requests.close(part, records, "placed_at", moment)


def cancel(part: Part, records: Records) -> None:
    """Take back the last move, unless it is to the place that the message says the patient never left."""
    stay_id, place, now = part.required("stay_id"), place_of(part), iso(part.message.at)
    moves = [move for move in records.rows("moves", stay_id) if time_of(move, "moved_at") <= now]
    if moves and not (place and is_same(place, moves[-1])):
        records.withdraw("moves", moves[-1], "the transfer was cancelled")
        bed_requests.reopen(records, stay_id, moves[-1]["moved_at"])


def follow_admission(records: Records, stay_id: str, old: str | None, new: str) -> None:
    """The first move goes with a corrected time of admission."""
    first, *others = records.rows("moves", stay_id) or [{}]
    is_overtaken = others and time_of(others[0], "moved_at") <= new
    if same_minute(first.get("moved_at"), old) and not same_minute(old, new) and not is_overtaken:
        records.withdraw("moves", first, "the time of admission was corrected")
        records.put("moves", columns_of("moves", first) | {"moved_at": new})
