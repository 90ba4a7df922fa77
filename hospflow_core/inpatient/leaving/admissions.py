"""What the tasks that predict a whole stay share: their cases, and how they are followed up."""

from datetime import date, timedelta

import pandas as pd

from hospflow_core.inpatient.leaving.pairs import LAST_DAY
from hospflow_core.learning.task import Run, numbered

DAYS_TO_MATURE = LAST_DAY + 1


def admissions_between(run: Run, first: date, last: date) -> pd.DataFrame:
    return run.facts.query(
        """SELECT stay_id, patient_id, admitted_at AS as_of FROM stays
           WHERE as_of >= $first AND as_of < $end ORDER BY as_of, stay_id""",
        first=first,
        end=last + timedelta(days=1),
    )


def admissions_of(run: Run, stays: pd.DataFrame) -> pd.DataFrame:
    return run.facts.query(
        "SELECT case_id, stay_id, admitted_at AS as_of FROM chosen JOIN stays USING (stay_id) ORDER BY case_id",
        chosen=numbered(stays[["stay_id"]]),
    )


def observed(outcome: str, run: Run, rows: pd.DataFrame) -> pd.DataFrame:
    """`outcome` is SQL on a stay. It counts only once the long stays of that day have ended too."""
    return run.facts.query(
        f"""SELECT date_trunc('day', admitted_at) AS dated, patient_id AS "group",
                   if(dated < $now::DATE - {LAST_DAY}, {outcome}, NULL)::DOUBLE AS outcome
            FROM asked LEFT JOIN stays USING (stay_id) ORDER BY case_id""",
        asked=numbered(rows[["stay_id"]]),
        now=run.facts.moment,
    )


def on_first_morning(column: str) -> str:
    """SQL for each stay's first published prediction, where that came by the day after its admission."""
    return f"""SELECT stay_id, arg_min({column}, published_as_of) AS {column}
               FROM mornings JOIN stays USING (stay_id) GROUP BY stay_id
               HAVING min(published_as_of)::DATE <= min(admitted_at)::DATE + 1"""
