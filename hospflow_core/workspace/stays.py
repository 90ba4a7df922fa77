"""Who is in a bed, and where: the one definition behind the huddle, the census and the call list."""

from datetime import date, datetime, time

import pandas as pd

from hospflow_core.workspace.facts import Facts, age_on

NO_UNIT = "No unit given"


def in_bed(facts: Facts) -> pd.DataFrame:
    """Everyone in a bed at `facts.moment`, with who and where they are. Each fills one bed."""
    open_stays = facts.query(
        f"""SELECT stay_id, patient_id, admitted_at, admitted_at_has_clock, known_at, admission_type, service,
                   procedure, {age_on("admitted_at")} AS age,
                   coalesce(stays.sex, who.sex) AS sex, name, record_number, language
            FROM stays JOIN ({identities("stays")}) who USING (patient_id)
            WHERE discharged_at IS NULL
            QUALIFY row_number() OVER (PARTITION BY patient_id ORDER BY admitted_at, stay_id) = 1 ORDER BY stay_id"""
    )
    cases = open_stays[["stay_id"]].assign(case_id=range(len(open_stays)), as_of=facts.moment)
    return open_stays.join(whereabouts(facts, cases)[["unit", "bed"]])


def identities(table: str) -> str:
    """SQL for `patients`' columns for everyone in `table`; the id stands in for a missing name or number."""
    return f"""SELECT patient_id, patients.* EXCLUDE (patient_id, known_at, name, record_number),
                      coalesce(name, 'Patient ' || patient_id) AS name,
                      coalesce(record_number, patient_id) AS record_number
               FROM (SELECT DISTINCT patient_id FROM {table}) LEFT JOIN patients USING (patient_id)"""


def whereabouts(facts: Facts, cases: pd.DataFrame) -> pd.DataFrame:
    """Row for row, each case's `unit` and `bed` at its `as_of`, and `moved_to`.

    A stay's own unit is often its last, which gives its end away. It stands in only where no move is
    known yet, so a model must take `moved_to`, which comes from moves alone.
    """
    return facts.query(
        f"""SELECT coalesce(move.unit, stay.unit, $none) AS unit, if(move.unit IS NULL, stay.bed, move.bed) AS bed,
                   move.unit AS moved_to
            FROM cases JOIN {facts.own("stays")} stay USING (stay_id)
            LEFT JOIN (SELECT case_id, arg_max(unit, moved_at) AS unit, arg_max_null(bed, moved_at) AS bed
                       FROM {facts.seen("moves", "stay_id")} GROUP BY case_id) move USING (case_id)
            ORDER BY case_id""",
        cases=cases[["case_id", "stay_id", "as_of"]],
        none=NO_UNIT,
    )


def patient_days(
    facts: Facts, first: date, last: date, at: time = time(), *, beds: bool = False
) -> pd.DataFrame:
    """`stay_id`, `patient_id` and `as_of` for each stay that was open at that time on each of these days.

    With `beds`, a patient whose stays overlap counts once, under the later.
    """
    once = "QUALIFY row_number() OVER (PARTITION BY patient_id, as_of ORDER BY known_at DESC, stay_id) = 1"
    return facts.query(
        f"""SELECT stay_id, patient_id, as_of FROM (
               SELECT stay_id, patient_id, known_at, discharged_at_known_at AS gone_at, unnest(generate_series(
                   greatest($first, known_at::DATE + $at), least($last, discharged_at_known_at), INTERVAL 1 DAY
               )) AS as_of FROM stays)
           WHERE as_of >= known_at AND (as_of < gone_at OR gone_at IS NULL) {once * beds} ORDER BY as_of, stay_id""",
        first=datetime.combine(first, at),
        last=datetime.combine(last, at),
        at=at,
    )
