"""What the model is shown of a visit, whether it is booked or only a slot on offer."""

import re

import pandas as pd

from hospflow_core.learning.task import Run
from hospflow_core.scheduling import lookalikes
from hospflow_core.scheduling.clock import present
from hospflow_core.scheduling.drift import RECENT_RATE, recent_rates
from hospflow_core.scheduling.history import NO_HISTORY, history
from hospflow_core.scheduling.weather import known
from hospflow_core.tables import EXTRA_PREFIX
from hospflow_core.workspace.calendar import WEEKDAYS, is_holiday
from hospflow_core.workspace.facts import Facts, age_on, identifier
from hospflow_core.workspace.settings import Site

REMOTE = r"(?i)video|tele|virtual|phone|remote|online"

OF_THE_SLOT = ["clinic", "provider", "provider_type", "provider_years", "visit_type", "minutes", "mode"]
_OF_THE_HOME = ["distance_km", "rural", "deprivation_index"]
# SQL over a row of `appointments`, named `visit`, and one of `patients`.
OF_THE_PATIENT = {
    "age": age_on("{when}", "visit.age") + "::DOUBLE",
    "sex": "coalesce(visit.sex, patients.sex)",
    "payer": "payer",
    **{name: f"{name}::DOUBLE" for name in _OF_THE_HOME},
    **{f"{name}_missing": f"{name}_missing" for name in _OF_THE_HOME},
}
OF_THE_DAY = ["holiday", "beside_holiday", *known.FEATURES]
# Missing where they do not apply, as for a slot offered to a new patient.
OPTIONAL = [RECENT_RATE, "comorbidities", *lookalikes.FEATURES]
LABELS = {
    RECENT_RATE: "The clinic's recent no-show rate",
    "coci": "Continuity of care index",
    "comorbidities": "Number of long-term conditions",
    "held_until_close": "Still booked close to the day",
    "lead_days": "Days from booking to visit",
    "lookalike_no_shows": "No-shows among visits like it",
    "lookalike_no_shows_lately": "No-shows among visits like it, lately",
    "lookalike_visits": "Earlier visits like it",
    "no_show_rate": "Past no-show rate",
    "no_show_rate_ahead": "Past no-show rate, booked ahead",
    "own_provider": "With their usual provider",
    "secoc": "Sequential continuity of care",
    "upc": "Share of visits with one provider",
}


def describe(run: Run, cases: pd.DataFrame) -> pd.DataFrame:
    """Row for row, all that was known of each case's booking, patient and day."""
    cases = cases.reset_index(drop=True)
    visits, past = _bookings(run.facts, cases), history(run, cases)
    own = cases[["appointment_id", "patient_id", "as_of"]]
    own[RECENT_RATE] = recent_rates(run, visits["clinic"], cases["as_of"])
    return pd.concat([own, visits, past, days(run, visits["starts_at"], cases["as_of"])], axis=1)


def _bookings(facts: Facts, cases: pd.DataFrame) -> pd.DataFrame:
    return facts.query(
        f"""SELECT starts_at, starts_at_has_clock, booked_at, booked_at_has_clock,
                   {", ".join(OF_THE_SLOT)}, {patient_columns(facts, "starts_at")}
            FROM cases JOIN {facts.own("appointments")} visit USING (appointment_id)
            LEFT JOIN patients USING (patient_id) ORDER BY case_id""",
        cases=cases[["case_id", "appointment_id"]],
    )


def patient_columns(facts: Facts, when: str) -> str:
    """SQL for `OF_THE_PATIENT` as of `when`, the local features, and two columns that are no features themselves."""
    features = (f"{sql.format(when=when)} AS {name}" for name, sql in OF_THE_PATIENT.items())
    return ", ".join(
        [*features, *map(identifier, facts.extras("appointments")), "primary_provider", "language"]
    )


def days(run: Run, starts_at: pd.Series, as_of: pd.Series) -> pd.DataFrame:
    """Row for row, each day's holidays and its weather as known at `as_of`."""
    facts = run.facts
    calendar = _holidays(facts.site, starts_at.reset_index(drop=True))
    if not facts.has("weather"):
        return calendar
    if facts.moment == facts.exported:  # this morning's forecast is newer than last night's export
        now = present(run.workspace, facts.moment)
        facts, as_of = facts.at(now), as_of.mask(as_of == facts.moment, now)
    return calendar.join(known.expected(facts, starts_at, as_of))


def visit_features(visits: pd.DataFrame) -> pd.DataFrame:
    """From described visits to the model's features. No id, name, race, ethnicity or language is among them."""
    starts_at, booked_at = visits["starts_at"], visits["booked_at"]
    day, provider = starts_at.dt.normalize(), visits["provider"].astype("str")
    today = visits["as_of"].dt.normalize()
    own = visits[["primary_provider", "usual_provider"]].astype("str")
    given = {*OF_THE_SLOT, *OF_THE_PATIENT, *NO_HISTORY, *OF_THE_DAY} - {"usual_provider"}
    return visits[sorted(name for name in visits if name in given or name.startswith(EXTRA_PREFIX))].assign(
        **visits.reindex(columns=OPTIONAL).astype(float),
        lead_days=(day - booked_at.dt.normalize()).dt.days.astype(float).clip(lower=0),
        # A visit still booked on its eve, or on its day, has less time left to be cancelled in.
        held_until_close=(2.0 - (day - today).dt.days).clip(0, 2).mask(booked_at >= today, 0),
        booking_hour=_hour(booked_at, visits["booked_at_has_clock"]),
        hour=_hour(starts_at, visits["starts_at_has_clock"]),
        weekday=pd.Index(WEEKDAYS).take(starts_at.dt.day_of_week),
        own_provider=own.eq(provider, axis=0)
        .any(axis=1)
        .astype(float)
        .where(provider.notna() & own.notna().any(axis=1)),
    )


def in_person(modes: pd.Series) -> pd.Series:
    return ~modes.isin([mode for mode in modes.dropna().unique() if re.search(REMOTE, mode)])


def _hour(times: pd.Series, has_clock: pd.Series) -> pd.Series:
    return (times.dt.hour + times.dt.minute / 60).where(has_clock.fillna(False).astype(bool))


def _holidays(site: Site, starts_at: pd.Series) -> pd.DataFrame:
    after, before = (is_holiday(site, starts_at + pd.Timedelta(days=days)) for days in (-1, 1))
    return pd.DataFrame(
        {"holiday": is_holiday(site, starts_at), "beside_holiday": before | after}, dtype=float
    )
