"""What the model knows of a stay at a case's moment. A case that is `leaving` also sees its own disposition."""

import pandas as pd

from hospflow_core.readmission.lace import charlson, lace_points
from hospflow_core.readmission.notes import NOTES, note_text
from hospflow_core.readmission.planned import BARE_CODE, DIAGNOSIS_SYSTEMS
from hospflow_core.workspace.facts import Facts, age_on, identifier

LAB = "lab:"
DAYS_SINCE = "days_since_discharge"
MOST_LABS = 12


def readmission_features(facts: Facts, cases: pd.DataFrame, labs: list[str]) -> pd.DataFrame:
    asked = cases[["case_id", "stay_id", "patient_id", "as_of", "leaving"]]
    parts = [_stay(facts, asked), charlson(_diagnoses(facts, asked), len(asked))]
    if facts.has("events"):
        parts.append(_chart(facts, asked, labs))
    features = pd.concat(parts, axis=1)
    features["lace"] = lace_points(features)
    if facts.has("notes"):
        features[NOTES] = note_text(facts, asked)
    return features


def commonest_labs(facts: Facts) -> list[str]:
    names = facts.query(
        f"""SELECT name FROM events WHERE kind = 'lab' AND try_cast(value AS DOUBLE) IS NOT NULL
            GROUP BY name ORDER BY count(*) DESC, name LIMIT {MOST_LABS}"""
    )
    return names["name"].tolist()


def _stay(facts: Facts, cases: pd.DataFrame) -> pd.DataFrame:
    extras = "".join(f", stay.{identifier(name)}" for name in facts.extras("stays"))
    return facts.query(
        f"""WITH earlier AS (
                SELECT case_id, past.* EXCLUDE (case_id),
                       date_diff('day', past.discharged_at, own.admitted_at) AS days_ago,
                       past.admission_type IN ('emergency', 'urgent') AS acute
                FROM {facts.seen("stays", "patient_id")} past JOIN cases USING (case_id)
                JOIN {facts.own("stays")} own ON own.stay_id = cases.stay_id
                WHERE past.admitted_at < own.admitted_at AND days_ago <= 365),
            history AS (
                SELECT case_id, count(*) AS year, count(*) FILTER (days_ago <= 90) AS quarter,
                       count(*) FILTER (acute AND days_ago <= 183) AS acute, greatest(min(days_ago), 0) AS days_ago,
                       sum(date_diff('day', admitted_at, discharged_at))::INT AS nights
                FROM earlier GROUP BY case_id),
            ended AS (SELECT case_id, disposition, discharged_at AS left_at
                      FROM cases JOIN stays USING (stay_id) WHERE leaving)
            SELECT date_diff('day', admitted_at, coalesce(left_at, as_of)) AS nights,
                   coalesce(date_diff('day', left_at, as_of), 0) AS {DAYS_SINCE},
                   disposition, admission_type, service, procedure, payer,
                   {age_on("admitted_at")} AS age,
                   coalesce(stay.sex, patients.sex) AS sex, distance_km, deprivation_index,
                   coalesce(history.year, 0) AS stays_12_months, coalesce(history.quarter, 0) AS stays_3_months,
                   coalesce(history.acute, 0) AS emergency_stays_6_months,
                   coalesce(history.nights, 0) AS nights_12_months,
                   if(history.case_id IS NULL, NULL, history.days_ago) AS days_since_last_stay {extras}
            FROM cases JOIN {facts.own("stays")} stay USING (stay_id) LEFT JOIN ended USING (case_id)
            LEFT JOIN history USING (case_id) LEFT JOIN patients ON patients.patient_id = cases.patient_id
            ORDER BY cases.case_id""",
        cases=cases,
    )


def _diagnoses(facts: Facts, cases: pd.DataFrame) -> pd.DataFrame:
    """The codes known so far, of this stay and of those in the two years before."""
    return facts.query(
        f"""WITH recent AS (
                SELECT case_id, as_of, stay_id FROM {facts.seen("stays", "patient_id")}
                WHERE admitted_at >= as_of - INTERVAL 2 YEAR
                UNION SELECT case_id, as_of, stay_id FROM cases)
            SELECT DISTINCT case_id, system, {BARE_CODE} AS code FROM {facts.seen("codes", "stay_id", "recent")}
            WHERE system IN {DIAGNOSIS_SYSTEMS}""",
        cases=cases,
    )


def _chart(facts: Facts, cases: pd.DataFrame, labs: list[str]) -> pd.DataFrame:
    """How many medicines the stay has needed, and the last value of each common lab."""
    latest = "".join(
        f", arg_max(number, (occurred_at, number)) FILTER (kind = 'lab' AND name = $lab{place})"
        for place in range(len(labs))
    )
    chart = facts.query(
        f"""SELECT count(DISTINCT name) FILTER (kind = 'medication') {latest}
            FROM cases LEFT JOIN (
                SELECT case_id, kind, name, occurred_at,
                       try_cast(value AS DOUBLE) AS parsed, if(abs(parsed) < 1e30, parsed, NULL) AS number
                FROM {facts.seen("events", "stay_id")} WHERE kind IN ('lab', 'medication')) USING (case_id)
            GROUP BY case_id ORDER BY case_id""",
        cases=cases,
        **{f"lab{place}": name for place, name in enumerate(labs)},
    )
    return chart.set_axis(["medicines", *(LAB + name for name in labs)], axis=1)
