"""Predictions as they were published, beside the outcomes that have become known since."""

from collections.abc import Callable

import pandas as pd

from hospflow_core.evidence.subjects import Subject
from hospflow_core.inpatient.census.published import FORECAST
from hospflow_core.inpatient.huddle.published import PATIENTS
from hospflow_core.inpatient.stay.published import EXPECTED_STAYS
from hospflow_core.learning.task import Run
from hospflow_core.readmission.labels import index_stays
from hospflow_core.readmission.published import RISKS
from hospflow_core.scheduling.outcomes import LATE_CANCEL, NO_SHOW, outcome
from hospflow_core.workspace import results
from hospflow_core.workspace.results import ALL_UNITS, COMING_VISITS, Result

DAYS = 120
COLUMNS = ["dated", "subject", "predicted", "outcome"]


def matured(run: Run, subject: Subject) -> pd.DataFrame:
    """`COLUMNS`, for the last `DAYS` days of publications. Coded abstracts have no live predictions."""
    if subject.name not in _PAIRINGS:
        return pd.DataFrame(columns=COLUMNS)
    result, pair = _PAIRINGS[subject.name]
    published = results.mornings_sql(run.workspace, result, DAYS)
    return pair(run, published).dropna() if published else pd.DataFrame(columns=COLUMNS)


def _discharge(run: Run, published: str) -> pd.DataFrame:
    return run.facts.query(
        f"""SELECT published_as_of::DATE AS dated, stays.patient_id AS subject, p_discharge AS predicted,
                   (discharged_at::DATE IS NOT DISTINCT FROM dated AND disposition IS DISTINCT FROM 'died')::DOUBLE
                       AS outcome
            FROM (SELECT stay_id, p_discharge, published_as_of FROM {published}) JOIN stays USING (stay_id)
            WHERE dated < $now::DATE""",
        now=run.facts.moment,
    )


def _stay(run: Run, published: str) -> pd.DataFrame:
    """Stays first published on their first morning, and old enough that the long ones have ended too."""
    return run.facts.query(
        f"""SELECT admitted_at::DATE AS dated, stays.patient_id AS subject, predicted,
                   date_diff('day', admitted_at, coalesce(discharged_at, $now))::DOUBLE AS outcome
            FROM (SELECT stay_id, min(published_as_of) AS first_seen,
                         arg_min(expected_nights, published_as_of) AS predicted FROM {published} GROUP BY stay_id)
            JOIN stays USING (stay_id)
            WHERE first_seen::DATE <= dated + 1 AND dated < $now::DATE - 30""",
        now=run.facts.moment,
    )


def _census(run: Run, published: str) -> pd.DataFrame:
    """Tomorrow's forecast for the hospital."""
    return run.facts.query(
        f"""SELECT date::DATE AS dated, dated::TEXT AS subject, mean AS predicted,
                   (SELECT count(*) FROM stays WHERE known_at <= date
                    AND coalesce(discharged_at_known_at > date, true))::DOUBLE AS outcome
            FROM {published} WHERE unit = $all AND days_ahead = 1 AND date <= $now""",
        all=ALL_UNITS,
        now=run.facts.moment,
    )


def _visits(chance: str, ended: str) -> Callable[[Run, str], pd.DataFrame]:
    """The last prediction published before each visit's day."""

    def pair(run: Run, published: str) -> pd.DataFrame:
        return run.facts.query(
            f"""SELECT starts_at::DATE AS dated, coalesce(patient_id, appointment_id) AS subject, predicted,
                       ({outcome(run)} = '{ended}')::DOUBLE AS outcome
                FROM (SELECT appointment_id, arg_max({chance}, published_as_of) AS predicted FROM {published}
                      WHERE published_as_of::DATE < starts_at::DATE GROUP BY appointment_id)
                JOIN appointments USING (appointment_id) WHERE dated < $now::DATE""",
            now=run.facts.moment,
        )

    return pair


def _readmission(run: Run, published: str) -> pd.DataFrame:
    return run.facts.query(
        f"""SELECT discharged_at::DATE AS dated, patient_id AS subject, predicted, readmitted::DOUBLE AS outcome
            FROM (SELECT stay_id, arg_min(p_readmit, published_as_of) AS predicted FROM {published}
                  WHERE NOT in_bed GROUP BY stay_id)
            JOIN followed USING (stay_id)""",
        followed=index_stays(run.facts),
    )


_PAIRINGS: dict[str, tuple[Result, Callable[[Run, str], pd.DataFrame]]] = {
    "discharge": (PATIENTS, _discharge),
    "stay": (EXPECTED_STAYS, _stay),
    "census": (FORECAST, _census),
    "no-show": (COMING_VISITS, _visits("p_no_show", NO_SHOW)),
    "late-cancellation": (COMING_VISITS, _visits("p_late_cancel", LATE_CANCEL)),
    "readmission": (RISKS, _readmission),
}
