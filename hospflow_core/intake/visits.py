"""Which rows under one appointment id are one visit that was moved, and which are visits of their own.

A group shares its id between patients, a series between days, and a miss with the visit that replaces it.
"""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime

from hospflow_core.intake.source import Scratch
from hospflow_core.intake.store import VISIT_KEY, timestamp

SETTLED = "status IN ('attended', 'no_show')"
FEWEST_IN_A_SERIES = 3


def _typed(rows: str, columns: Collection[str]) -> str:
    absent = {"patient_id": "VARCHAR", "booked_at": "TIMESTAMP"}
    added = [f"NULL::{sql} AS {name}" for name, sql in absent.items() if name not in columns]
    return f"(SELECT {', '.join(['*', *added])} FROM {rows})"


def old_times(rows: str, columns: Collection[str]) -> str:
    """SQL for the rows of one file that only say where a visit was before it was moved."""
    stands = "FILTER (status NOT LIKE '%cancelled') OVER visit"
    return f"""(FROM {_typed(rows, columns)}
        WINDOW visit AS (PARTITION BY appointment_id, patient_id)
        QUALIFY NOT {SETTLED}
            AND row_number() OVER (visit ORDER BY booked_at DESC NULLS LAST, status LIKE '%cancelled',
                                                  starts_at DESC) > 1
            AND count(*) {stands} < {FEWEST_IN_A_SERIES}
            AND NOT (count(*) {stands} = 2 AND coalesce(
                min(booked_at::DATE) {stands} = max(booked_at::DATE) {stands},
                date_diff('minute', min(starts_at) {stands}, max(starts_at) {stands}) % (7 * 1440) = 0)))"""


def with_stored_keys(
    scratch: Scratch, rows: str, columns: Collection[str], stored: str, moment: datetime
) -> str:
    """SQL for a file's rows, each with the key of the stored visit that it continues, as `_stored_<column>`."""
    exact = " AND ".join(f"new.{name} IS NOT DISTINCT FROM old.{name}" for name in VISIT_KEY)
    new, same_person = _typed(rows, columns), "true"
    if "patient_id" in columns:
        same_person = "new.person IS NOT DISTINCT FROM old.person"

    def unmatched(own: str, alias: str, other: str) -> str:
        return f"""(
            FROM (SELECT own.*, coalesce(survivor, own.patient_id) AS person,
                         count(*) OVER (PARTITION BY appointment_id) AS sharing,
                         count(*) FILTER (status = 'booked' AND withdrawn IS NULL)
                             OVER (PARTITION BY appointment_id, person) AS coming
                  FROM {own} own LEFT JOIN merged USING (patient_id)
                  WHERE appointment_id IN (FROM changed_visits)) {alias}
            ANTI JOIN {other} ON {exact})"""

    is_newer = f"coalesce(old.source_as_of <= {timestamp(moment)}, true)"
    scratch.database.execute(f"""
        CREATE OR REPLACE TEMP TABLE changed_visits AS
        SELECT DISTINCT appointment_id FROM {new} new ANTI JOIN {stored} old ON {exact}
        WHERE appointment_id IN (SELECT appointment_id FROM {stored});

        CREATE OR REPLACE TEMP TABLE continued AS
        WITH news AS {unmatched(f"(SELECT *, NULL AS withdrawn FROM {new})", "new", f"{stored} old")},
             olds AS {unmatched(stored, "old", f"{new} new")},
             pairs AS (
                -- the same time, under another record of the patient
                SELECT _row, old.appointment_id, old.patient_id, old.starts_at, 0 AS apart
                FROM news new JOIN olds old USING (appointment_id, starts_at)
                WHERE {same_person} OR new.person IS NULL OR old.person IS NULL
                      OR new.sharing = 1 AND old.sharing = 1 AND new.booked_at = old.booked_at
                UNION ALL
                -- withdrawn by its id alone, before it was ever seen
                SELECT _row, old.appointment_id, old.patient_id, old.starts_at, 0
                FROM news new JOIN olds old USING (appointment_id) WHERE old.starts_at IS NULL
                UNION ALL
                -- another time: moved, unless the first had an outcome or belongs to a series
                SELECT _row, old.appointment_id, old.patient_id, old.starts_at,
                       1 + abs(date_diff('second', old.starts_at, new.starts_at))
                FROM news new JOIN olds old ON new.appointment_id = old.appointment_id AND {same_person}
                WHERE old.starts_at NOTNULL AND if(new.starts_at::DATE = old.starts_at::DATE,
                    if({is_newer}, old.status, new.status) IS DISTINCT FROM 'no_show' OR new.status = old.status,
                    NOT coalesce(if({is_newer}, old.{SETTLED}, new.{SETTLED}), false)
                        AND new.coming < 2 AND old.coming < 2))
        FROM (FROM pairs QUALIFY row_number() OVER (PARTITION BY _row ORDER BY apart, starts_at, patient_id) = 1)
        QUALIFY row_number() OVER (PARTITION BY appointment_id, patient_id, starts_at ORDER BY apart, _row) = 1""")
    keys = [
        f"if(continued._row IS NULL, new.{name}, continued.{name}) AS _stored_{name}" for name in VISIT_KEY
    ]
    return f"(SELECT new.*, {', '.join(keys)} FROM {new} new LEFT JOIN continued USING (_row))"


def named_by(rows: str, columns: Collection[str], stored: str) -> str:
    """SQL for the stored visits that these withdrawn rows speak of. A row may give the id alone."""
    return f"""(
        SELECT old.*, new._reason, new._row FROM {_typed(rows, columns)} new JOIN {stored} old USING (appointment_id)
        WHERE coalesce(new.patient_id IN (old.patient_id, old.resolved_patient_id),
                       new.patient_id IS NULL OR old.patient_id IS NULL)
        QUALIFY coalesce(new.starts_at = old.starts_at, true)
            OR old.status = 'booked' AND count(*) FILTER (old.status = 'booked') OVER (PARTITION BY new._row) = 1
               AND NOT bool_or(new.starts_at = old.starts_at) OVER (PARTITION BY new._row)
               AND coalesce(old.booked_at <= new.booked_at, true))"""


def distinct_id(person: str = "patient_id") -> str:
    """SQL for an id that no other visit has. The patient's latest visit keeps the source's, except in a group."""
    return f"""appointment_id
        || if(count(DISTINCT {person}) OVER (PARTITION BY appointment_id) > 1,
              '~' || left(md5(coalesce({person}, '')), 8), '')
        || if(starts_at < max(starts_at) OVER (PARTITION BY appointment_id, {person}),
              strftime(starts_at, '~%Y%m%d-%H%M%S'), '')"""
