"""The times that could be offered to a patient."""

from datetime import datetime, timedelta

import pandas as pd

from hospflow_core.learning.task import Run
from hospflow_core.scheduling.drift import RECENT_RATE, recent_rates
from hospflow_core.scheduling.features import days
from hospflow_core.scheduling.published import DAYS_SHOWN
from hospflow_core.workspace.facts import Facts

SUGGESTED_DAYS = 56
USUAL_SHARE = 0.1  # of a clinic's busiest hour of the week

_SAME_TIME = """other.starts_at = time.starts_at AND other.clinic IS NOT DISTINCT FROM time.clinic
                AND other.provider IS NOT DISTINCT FROM time.provider"""
_RUNS_INTO_IT = """other.provider = time.provider AND other.clinic IS NOT DISTINCT FROM time.clinic
               AND other.starts_at < time.starts_at
               AND time.starts_at < other.starts_at + other.minutes * INTERVAL 1 MINUTE"""
_USUAL_MODES = """SELECT clinic, arg_max(mode, (visits, mode)) AS mode
                  FROM (SELECT clinic, mode, count(*) AS visits FROM appointments GROUP BY ALL) GROUP BY clinic"""


def slots(run: Run, now: datetime) -> pd.DataFrame:
    """Each open slot with all that the model needs of it; with no slots table, the usual days and hours."""
    facts = run.facts
    rows = _open_slots(facts) if facts.has("slots") else _usual_times(facts, now)
    rows["as_of"] = pd.Series(facts.moment, index=rows.index, dtype="datetime64[us]")
    rows = rows.join(days(run, rows["starts_at"], rows["as_of"]))
    rows[RECENT_RATE] = recent_rates(run, rows["clinic"], rows["as_of"])
    return rows[rows["slot_id"].notna() | (rows["holiday"] == 0)].drop(columns="as_of")


def without(open_slots: pd.DataFrame, booked: pd.DataFrame) -> pd.DataFrame:
    """Less the slots that these visits have taken."""
    taken = set(zip(booked["starts_at"], booked["clinic"], booked["provider"], strict=True))
    rows = open_slots[open_slots["starts_at"].isin(booked["starts_at"]) & open_slots["starts_at_has_clock"]]
    times = rows[["starts_at", "clinic", "provider"]].dropna()
    return open_slots.drop(index=[row for row, *time in times.itertuples() if tuple(time) in taken])


def gaps(facts: Facts, open_slots: pd.DataFrame, now: datetime) -> pd.DataFrame:
    """The next days' open slots; with no slots table, the cancellations that nobody has taken."""
    cancelled = "SELECT * FROM appointments WHERE status = 'cancelled' AND starts_at >= $today"
    if facts.has("slots"):
        times = f"""SELECT starts_at, starts_at_has_clock, clinic, provider, visit_type,
                           EXISTS (FROM ({cancelled}) other WHERE {_SAME_TIME}) AS freed
                    FROM offered time"""
    else:
        times = f"""WITH coming AS (FROM appointments WHERE status = 'booked' AND starts_at >= $today)
                    SELECT DISTINCT ON (starts_at, clinic, provider, if(starts_at_has_clock, '', appointment_id))
                           starts_at, starts_at_has_clock, clinic, provider, visit_type, true AS freed
                    FROM ({cancelled}) time WHERE NOT (starts_at_has_clock AND EXISTS (
                        FROM coming other WHERE {_SAME_TIME} OR {_RUNS_INTO_IT}))
                    ORDER BY appointment_id"""
    return facts.query(
        f"FROM ({times}) WHERE starts_at >= $today AND starts_at < $end ORDER BY ALL",
        offered=open_slots.astype(dict.fromkeys(["slot_id", "clinic", "provider", "visit_type"], "str")),
        today=now.date(),
        end=now.date() + timedelta(days=DAYS_SHOWN),
    )


def cancellations(facts: Facts, now: datetime) -> pd.DataFrame:
    """Who gave up each coming time, so that it is not offered back to them."""
    return facts.query(
        """SELECT patient_id, appointment_id, starts_at, clinic, provider FROM appointments
           WHERE status = 'cancelled' AND starts_at >= $today ORDER BY ALL""",
        today=now.date(),
    )


def _open_slots(facts: Facts) -> pd.DataFrame:
    """A slot does not say what kind of provider or visit it is, so the provider's bookings do."""
    return facts.query(
        f"""SELECT slot_id, starts_at, starts_at_has_clock, clinic, provider, visit_type, minutes,
                   provider_type, provider_years, mode
            FROM slots time
            LEFT JOIN (SELECT provider, arg_max(provider_type, (starts_at, appointment_id)) AS provider_type,
                              arg_max(provider_years, (starts_at, appointment_id)) AS provider_years
                       FROM appointments GROUP BY provider) USING (provider)
            LEFT JOIN ({_USUAL_MODES}) USING (clinic)
            WHERE starts_at >= $now::DATE AND NOT (starts_at_has_clock AND provider IS NOT NULL AND EXISTS (
                FROM appointments other WHERE status = 'booked' AND {_SAME_TIME}))
            ORDER BY starts_at, slot_id""",
        now=facts.moment,
    )


def _usual_times(facts: Facts, now: datetime) -> pd.DataFrame:
    return facts.query(
        f"""WITH usual AS (
                SELECT clinic, dayofweek(starts_at) AS weekday, hour(starts_at) AS hour, starts_at_has_clock
                FROM appointments WHERE starts_at > $today - INTERVAL 1 YEAR GROUP BY 1, 2, 3, 4
                QUALIFY count(*) >= {USUAL_SHARE} * max(count(*)) OVER (PARTITION BY clinic)
            ), coming AS (SELECT $today + range::INTEGER AS day FROM range(1, {SUGGESTED_DAYS + 1}))
            SELECT NULL::VARCHAR AS slot_id, day + to_hours(hour) AS starts_at, starts_at_has_clock, clinic,
                   NULL::VARCHAR AS provider, NULL::VARCHAR AS visit_type, mode
            FROM usual JOIN coming ON dayofweek(day) = weekday LEFT JOIN ({_USUAL_MODES}) USING (clinic)
            ORDER BY starts_at, clinic, starts_at_has_clock""",
        today=now.date(),
    )
