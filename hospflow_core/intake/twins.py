"""An export seldom shares its ids, spellings or seconds with the feed, so its rows replace their twins."""

from datetime import datetime

from hospflow_core.intake.dating import LONG_AGO
from hospflow_core.intake.store import LAST_MESSAGE, Store, hashed_key, main_time, same_key, timestamp
from hospflow_core.intake.validation import Validated
from hospflow_core.tables import EXPECTED_DISCHARGE

_STAY = "new.stay_id = old.stay_id"
_MINUTE = "date_trunc('minute', new.{time}) = date_trunc('minute', old.{time})"
_HOUR = "abs(date_diff('minute', new.{time}, old.{time})) <= 60"
_DAY = "NOT new.{time}_has_clock AND new.{time}::DATE = old.{time}::DATE"
_NAME = "lower(new.name) = lower(old.name)"
_VALUE = "(new.value = old.value OR try_cast(new.value AS DOUBLE) = try_cast(old.value AS DOUBLE))"
TWINS = {  # SQL for each way in which a file's `new` row is the same happening as the feed's `old` one
    "moves": (
        f"{_STAY} AND {_MINUTE}",
        f"{_STAY} AND new.unit = old.unit AND coalesce(new.bed = old.bed, true) AND ({_HOUR} OR {_DAY})",
    ),
    "events": (
        f"{_STAY} AND new.kind = old.kind AND {_MINUTE} AND ({_NAME} OR {_VALUE})",
        f"{_STAY} AND new.kind = old.kind AND {_NAME} AND {_DAY}",
        f"{_STAY} AND {_NAME} AND old.name = '{EXPECTED_DISCHARGE}' AND new.value = old.value AND {_HOUR}",
    ),
    "notes": (f"{_STAY} AND {_MINUTE}", f"{_STAY} AND new.text = old.text AND ({_HOUR} OR {_DAY})"),
    "bed_requests": (f"{_STAY} AND {_HOUR}", f"new.patient_id = old.patient_id AND {_HOUR}"),
}


def remove_from_feed(store: Store, file: Validated, moment: datetime) -> None:
    """Delete the rows that only the feed has had, where this file has them under another key.

    One with no twin stays, as the export may not hold its kind at all.
    """
    table, messaged = store.table, [part for part in store.parts if part.get("messaged")]
    if table.name not in TWINS or not messaged:
        return
    time = main_time(table)
    store.scratch.database.execute(f"""
        CREATE OR REPLACE TEMP TABLE feeds_own AS FROM {store.rows(messaged)}
        WHERE source_as_of = {timestamp(LONG_AGO)} AND withdrawn IS NULL AND {LAST_MESSAGE} <= {timestamp(moment)};

        CREATE OR REPLACE TEMP TABLE brought AS
        FROM {store.rows([])} UNION ALL BY NAME
        FROM {file.kept} WHERE {time} >= (SELECT min({time}) - INTERVAL 1 DAY FROM feeds_own)""")
    same = same_key(table, table.stored)
    # A row that the file has under its own key is no other row's twin.
    old = f"(FROM feeds_own old ANTI JOIN brought new ON {same})"
    new = f"(FROM brought new ANTI JOIN {store.rows(messaged)} old ON {same} AND old.message_as_of NOTNULL)"
    twins = " UNION ".join(
        f"SELECT {hashed_key(table, 'old.')} FROM {old} old SEMI JOIN {new} new ON {way.format(time=time)}"
        for way in TWINS[table.name]
    )
    store.scratch.database.execute(f"CREATE OR REPLACE TEMP TABLE twins AS {twins}")
    if store.scratch.count("twins"):
        store.remove(f"message_as_of NOTNULL AND {hashed_key(table)} IN (FROM twins)")
