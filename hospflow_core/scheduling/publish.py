"""All that the scheduler's page shows, computed at a refresh and kept true through the day."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from hospflow_core.learning.sampling import stable_hash
from hospflow_core.learning.task import Run, numbered
from hospflow_core.scheduling import openings, people, published
from hospflow_core.scheduling.associations import associations
from hospflow_core.scheduling.clock import call_days_after, present
from hospflow_core.scheduling.features import days, describe, visit_features
from hospflow_core.scheduling.model import MAIN, NoShowModel
from hospflow_core.scheduling.reasons import reasons
from hospflow_core.scheduling.sessions import able_to_come, daily_swing, sessions
from hospflow_core.scheduling.settings import WeatherSettings
from hospflow_core.scheduling.weather import known
from hospflow_core.workspace.results import COMING_VISITS, Result, miss

BOOKING = [
    *("appointment_id", "patient_id", "starts_at", "starts_at_has_clock", "booked_at"),
    *("clinic", "provider", "visit_type", "mode", "distance_km"),
]
JUST_HOME = timedelta(days=15)  # a follow-up visit further off is listed with no reasons of its own
_VISIT = {"appointment_id": "str", "patient_id": "str", "clinic": "str", "starts_at": "datetime64[us]"}


def publish(run: Run, cases: pd.DataFrame) -> dict[Result, pd.DataFrame]:
    facts = run.facts
    now = present(run.workspace, facts.moment)
    patients, slots = people.patients(run), openings.slots(run, now)
    visits = people.with_contact(_scored(run, cases), patients)
    soon = visits[visits["starts_at"].dt.date < now.date() + timedelta(days=published.DAYS_SHOWN)]
    swing = daily_swing(run.model(NoShowModel).holdout(MAIN))
    return {
        COMING_VISITS: visits,
        published.PATIENTS: patients,
        published.CLINIC_PATIENTS: people.clinic_patients(facts),
        published.WAITLIST: people.waiting(facts, patients),
        published.SLOTS: slots,
        published.GAPS: openings.gaps(facts, slots, now),
        published.CANCELLATIONS: openings.cancellations(facts, now),
        published.DAYS: _days(run, now),
        published.SESSIONS: sessions(able_to_come(facts, soon), slots, swing),
        published.ASSOCIATIONS: _associations(run),
    }


def update(run: Run, cases: pd.DataFrame) -> dict[Result, pd.DataFrame]:
    """Bookings made, moved or cancelled, and who is not to be called. Other visits keep this morning's risks."""
    visits, waiting, slots = map(run.result, (COMING_VISITS, published.WAITLIST, published.SLOTS))
    if visits is None or waiting is None or slots is None:
        return {}
    facts, tables = run.facts, {}
    booked, listed = (stable_hash(rows[list(_VISIT)].astype(_VISIT)) for rows in (cases, visits))
    new, stands = numbered(cases[~np.isin(booked, listed)]), np.isin(listed, booked)
    if len(new) or not stands.all():
        visits = visits[stands]
        if len(new):
            new = people.with_contact(_scored(run, new), people.contacts(facts, new))
            visits = pd.concat([visits, new]).sort_values(["starts_at", "appointment_id"])
            slots = openings.without(slots, new)
        now = present(run.workspace, facts.moment)
        tables = {
            COMING_VISITS: visits,
            published.SLOTS: slots,
            published.GAPS: openings.gaps(facts, slots, now),
            published.CANCELLATIONS: openings.cancellations(facts, now),
        }
    # The wards may send their news all day where the clinics send theirs at night.
    wards_lead = max(facts.fresh_until("stays") - facts.fresh_until("appointments"), timedelta(0))
    reasons = people.not_to_call(facts.at(facts.moment + wards_lead))
    for result, rows in ((COMING_VISITS, visits), (published.WAITLIST, waiting)):
        if ((reason := people.looked_up(rows, reasons)) != rows["not_to_call"]).any():
            tables[result] = rows.assign(not_to_call=reason)
    return tables


def _scored(run: Run, cases: pd.DataFrame) -> pd.DataFrame:
    """`p_weather` is how much of a visit's risk would go on a dry, mild and calm day."""
    model = run.model(NoShowModel)
    visits = describe(run, cases)
    features = visit_features(visits.join(model.lookalikes.features(run, cases)))
    chances = model.chances(features)
    fair = model.chances(features.assign(**known.FAIR)) if run.facts.has("weather") else chances
    rows = visits.reindex(columns=[*BOOKING, "weather_source"]).join(chances)
    # Explaining a risk costs many times as much as scoring it.
    listed = rows[_may_be_called(run, rows)]
    why = reasons(model, features.loc[listed.index], listed, listed["weather_source"] == known.FORECAST)
    by_row = dict(zip(listed.index, why, strict=True))
    return rows.assign(
        p_weather=miss(chances) - miss(fair), reasons=[by_row.get(row, []) for row in rows.index]
    )


def _may_be_called(run: Run, visits: pd.DataFrame) -> pd.Series:
    """Whether each visit can be on a call list, today or, if a refresh is missed, on the next working day."""
    now, day = present(run.workspace, run.facts.moment), visits["starts_at"].dt.normalize()
    next_working_day = call_days_after(run.workspace, now.date())[0]
    storm_days = _days(run, now).query("storm != ''")["day"]
    just_home = run.facts.query(
        "SELECT DISTINCT patient_id FROM stays WHERE discharged_at > $since", since=now - JUST_HOME
    )
    may_follow_up = visits["patient_id"].isin(just_home["patient_id"]) & (day <= now + JUST_HOME)
    return (
        (day <= call_days_after(run.workspace, next_working_day)[-1]) | day.isin(storm_days) | may_follow_up
    )


def _associations(run: Run) -> pd.DataFrame:
    """One more day of visits changes nothing, so they are worked out anew monthly, and with a new model."""
    last, now = run.result(published.ASSOCIATIONS), run.facts.moment
    since = max(run.model(NoShowModel).trained_as_of, now - timedelta(days=30))
    if last is not None and last["as_of"].between(since, now).any():
        return last
    return associations(run).assign(as_of=now)


def _days(run: Run, now: datetime) -> pd.DataFrame:
    rows = pd.DataFrame(
        {"day": pd.date_range(now.date(), periods=published.DAYS_SHOWN), "as_of": run.facts.moment}
    )
    weather = days(run, rows["day"], rows["as_of"]).reindex(
        columns=["holiday", *known.FEATURES, "weather_source"]
    )
    storms = known.storms(run.workspace.settings(WeatherSettings), weather, "weather_")
    return (
        rows[["day"]]
        .join(weather)
        .assign(storm=storms.where(weather["weather_source"] == known.FORECAST, ""))
    )
