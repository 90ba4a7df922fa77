"""What was known of each patient's other visits and conditions at a case's moment."""

import numpy as np
import pandas as pd

from hospflow_core.learning.task import Run, numbered
from hospflow_core.scheduling.comorbidity import comorbidities
from hospflow_core.scheduling.outcomes import ATTENDED, LATE_CANCEL, NO_SHOW, outcome

SPAN_DAYS = 1096  # three years
MOST_BOOKINGS = 160  # weekly for three years; it keeps a placeholder id with thousands from being quadratic
PRIOR_VISITS, PRIOR_RATE = 2, 0.1  # one missed visit out of one is not a rate of 100%


def _rate(happened: str, among: str = "true") -> str:
    return f"""(count(ended) FILTER (ended = '{happened}' AND {among}) + {PRIOR_VISITS * PRIOR_RATE})
               / (count(ended) FILTER ({among}) + {PRIOR_VISITS})"""


# Each feature's SQL over the patient's known visits, and its value for a new patient. `ended` is how a past visit
# ended, and is null for any other.
OF_ALL_VISITS: dict[str, tuple[str, object]] = {
    "past_visits": ("count(ended)", 0.0),
    "past_no_shows": (f"count(*) FILTER (ended = '{NO_SHOW}')", 0.0),
    "past_late_cancels": (f"count(*) FILTER (ended = '{LATE_CANCEL}')", 0.0),
    "no_show_rate": (_rate(NO_SHOW), PRIOR_RATE),
    "late_cancel_rate": (_rate(LATE_CANCEL), PRIOR_RATE),
    "no_show_rate_ahead": (_rate(NO_SHOW, "booked_ahead"), PRIOR_RATE),
    "last_outcome": ("arg_max(ended, (starts_at, appointment_id))", np.nan),
    "days_since_visit": ("floor(epoch(min(as_of - starts_at) FILTER (ended IS NOT NULL)) / 86400)", np.nan),
    "first_visit": (f"count(*) FILTER (ended = '{ATTENDED}') = 0", 1.0),
    "coming_visits": ("count(*) FILTER (status_known_at IS NULL AND starts_at >= as_of::DATE)", 0.0),
    "booked_together": ("count(*) FILTER (known_at > as_of - INTERVAL 1 HOUR)", 0.0),
}
# Continuity of care, over each provider's attended `visits`, of which some were `repeats` of the one before.
OF_PROVIDERS = {
    "upc": "max(visits) / nullif(sum(visits), 1)",
    "coci": "sum(visits * (visits - 1)) / nullif(sum(visits) * (sum(visits) - 1), 0)",
    "secoc": "sum(repeats) / nullif(sum(visits) - 1, 0)",
    "usual_provider": "arg_max(provider, (visits, first_seen, provider))",  # a tie goes to the one met later
}
NO_HISTORY = {name: new for name, (_, new) in OF_ALL_VISITS.items()} | dict.fromkeys(OF_PROVIDERS, np.nan)
_TYPES = dict.fromkeys(NO_HISTORY, "float") | {"last_outcome": "str", "usual_provider": "str"}


def history(run: Run, cases: pd.DataFrame) -> pd.DataFrame:
    """Row for row. A case has `as_of`, `patient_id` and its own `appointment_id`; either id may be null."""
    cases = numbered(cases[["appointment_id", "patient_id", "as_of"]])
    cases = cases.astype({"appointment_id": "str", "patient_id": "str"}).rename(
        columns={"appointment_id": "own"}
    )
    found = run.facts.query(
        f"""WITH known AS (
                SELECT case_id, as_of, appointment_id, provider, starts_at, known_at, status_known_at,
                       if(starts_at > as_of - INTERVAL {SPAN_DAYS} DAY, {outcome(run)}, NULL) AS ended,
                       (starts_at::DATE > booked_at::DATE) IS NOT FALSE AS booked_ahead
                FROM {run.facts.seen("appointments", "patient_id", latest=MOST_BOOKINGS)}
                JOIN (SELECT case_id, own FROM cases) USING (case_id) WHERE appointment_id IS DISTINCT FROM own),
            attended AS (
                SELECT case_id, provider, starts_at,
                       provider = lag(provider) OVER (PARTITION BY case_id ORDER BY starts_at, appointment_id) AS again
                FROM known WHERE ended = '{ATTENDED}' AND provider IS NOT NULL),
            providers AS (
                SELECT case_id, provider, count(*) AS visits, count(*) FILTER (again) AS repeats,
                       min(starts_at) AS first_seen FROM attended GROUP BY ALL)
            FROM (SELECT case_id, {", ".join(f"{sql} AS {name}" for name, (sql, _) in OF_ALL_VISITS.items())}
                  FROM known GROUP BY case_id)
            LEFT JOIN (SELECT case_id, {", ".join(f"{sql} AS {name}" for name, sql in OF_PROVIDERS.items())}
                       FROM providers GROUP BY case_id) USING (case_id)""",
        cases=cases,
    )
    rows = found.set_index("case_id").astype(_TYPES).reindex(cases.index).fillna(NO_HISTORY)
    if run.facts.has("codes"):
        rows["comorbidities"] = comorbidities(run.facts, cases)
    return rows.where(cases["patient_id"].notna(), axis=0)
