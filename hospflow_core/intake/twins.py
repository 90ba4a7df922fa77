"""An export seldom shares its ids, spellings or seconds with the feed, so its rows replace their twins."""

from datetime import datetime

from hospflow_core.intake.dating import LONG_AGO
from hospflow_core.intake.store import LAST_MESSAGE, Store, hashed_key, main_time, same_key, timestamp
from hospflow_core.intake.validation import Validated
from hospflow_core.tables import EXPECTED_DISCHARGE, Table

_STAY = "new.stay_id = old.stay_id"
_MINUTE = "date_trunc('minute', new.{time}) = date_trunc('minute', old.{time})"
_HOUR = "abs(date_diff('minute', new.{time}, old.{time})) <= 60"
_DAY = "NOT new.{time}_has_clock AND new.{time}::DATE = old.{time}::DATE"
_NAME = "lower(new.name) = lower(old.name)"
_VALUE = "(new.value = old.value OR try_cast(new.value AS DOUBLE) = try_cast(old.value AS DOUBLE))"
TWINS = {  # SQL for each way in which a file's `new` row is the feed's `old` one, the surest first
    "moves": (
        f"{_STAY} AND {_MINUTE}",
        f"{_STAY} AND new.unit = old.unit AND coalesce(new.bed = old.bed, true) AND ({_HOUR} OR {_DAY})",
    ),
    "events": (
        f"{_STAY} AND new.kind = old.kind AND {_NAME} AND ({_MINUTE} OR {_DAY})",
        f"{_STAY} AND {_NAME} AND old.name = '{EXPECTED_DISCHARGE}' AND new.value = old.value AND {_HOUR}",
        f"{_STAY} AND new.kind = old.kind AND {_MINUTE} AND {_VALUE}",
    ),
    "notes": (f"{_STAY} AND new.text = old.text AND ({_HOUR} OR {_DAY})", f"{_STAY} AND {_MINUTE}"),
    "bed_requests": (f"{_STAY} AND {_HOUR}", f"new.patient_id = old.patient_id AND {_HOUR}"),
}
CHECKED_ON_ARRIVAL = ("events", "notes")  # a late message's rows are compared with the exports already stored


def find(table: Table, exported: str, fed: str, where: str = "true") -> str:
    """SQL for the `_id` of each `fed` row that is `exported` under another key.

    An exported row stands only for its surest twins: a pulse of 98 does not also replace a saturation of 98.
    """
    same, time = same_key(table, table.stored), main_time(table)
    old, new = (
        f"(FROM {fed} old ANTI JOIN {exported} new ON {same})",
        f"(FROM {exported} new ANTI JOIN {fed} old ON {same})",
    )
    pairs = " UNION ALL ".join(
        f"""SELECT old._id, {hashed_key(table, "new.")} AS twin, {rank} AS rank
            FROM {old} old JOIN {new} new ON {way.format(time=time)} WHERE {where}"""
        for rank, way in enumerate(TWINS[table.name])
    )
    return f"SELECT _id FROM ({pairs}) QUALIFY rank = min(rank) OVER (PARTITION BY twin)"


def remove_from_feed(store: Store, file: Validated, moment: datetime) -> None:
    """Delete the rows that only the feed has had, where this file has them under another key.

    One with no twin stays, as the export may not hold its kind at all.
    """
    table, scratch = store.table, store.scratch
    messaged = [part for part in store.parts if part.get("messaged")]
    fed = f"""SELECT *, {hashed_key(table)} AS _id, {LAST_MESSAGE} AS _sent_at FROM {store.rows(messaged)}
              WHERE source_as_of = {timestamp(LONG_AGO)} AND withdrawn IS NULL AND _sent_at <= {timestamp(moment)}"""
    if table.name not in TWINS or not messaged or not scratch.create("fed", fed):
        return
    recent = f"{main_time(table)} >= (SELECT min({main_time(table)}) - INTERVAL 1 DAY FROM fed)"
    exported = f"""
        SELECT new.*, old.source_as_of AS _stored_at
        FROM (FROM {store.rows([])} UNION ALL BY NAME FROM {file.kept} WHERE {recent}) new
        LEFT JOIN (FROM {store.rows()} WHERE {recent}) old ON {same_key(table, table.stored)}
        WHERE old.message_as_of IS NULL OR {hashed_key(table, "old.")} IN (SELECT _id FROM fed)"""
    scratch.create("exported", exported)
    # A full extract repeats rows that have already had their twins, and must not take further ones.
    not_yet_compared = "coalesce(old._sent_at > new._stored_at, true)"
    where = not_yet_compared if table.name in CHECKED_ON_ARRIVAL else "true"
    if scratch.create("twins", find(table, "exported", "fed", where)):
        store.remove(f"message_as_of NOTNULL AND {hashed_key(table)} IN (FROM twins)")
