"""The next two weeks, by day and by session."""

import pandas as pd

from hospflow_core.scheduling.desk.records import desk_day, published
from hospflow_core.scheduling.published import DAYS, SESSIONS, SLOTS
from hospflow_core.scheduling.sessions import known_capacity
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.results import COMING_VISITS, miss
from hospflow_core.workspace.viewer import Viewer

Clinics = tuple[str, ...]  # none: every clinic


@cached
def coming_days(viewer: Viewer, clinics: Clinics = ()) -> pd.DataFrame:
    """Each day's weather, visits `booked`, expected `misses`, and how many of those are `from_weather`."""
    visits, days = in_clinics(published(viewer, COMING_VISITS), clinics), published(viewer, DAYS)
    amounts = pd.DataFrame({"booked": 1, "misses": miss(visits), "from_weather": visits["p_weather"]})
    by_day = amounts.groupby(visits["starts_at"].dt.normalize()).sum()
    days = days[days["day"] >= desk_day(viewer)]
    return days.join(by_day.reindex(days["day"], fill_value=0), on="day")


def storm_days(viewer: Viewer, clinics: Clinics = ()) -> pd.DataFrame:
    days = coming_days(viewer, clinics)
    return days[(days["storm"] != "") & (days["booked"] > 0)]


def storms(viewer: Viewer) -> dict[pd.Timestamp, str]:
    """The kind of storm on each day that has one, whether or not anything is booked."""
    days = published(viewer, DAYS)
    return {day: storm for day, storm in zip(days["day"], days["storm"], strict=True) if storm}


@cached
def coming_sessions(viewer: Viewer, clinics: Clinics = ()) -> pd.DataFrame:
    """Capacity is checked here too, as format 1 published a guess where it had no slots."""
    rows = known_capacity(in_clinics(published(viewer, SESSIONS), clinics), published(viewer, SLOTS))
    return rows[rows["day"] >= desk_day(viewer)]


def in_clinics(rows: pd.DataFrame, clinics: Clinics) -> pd.DataFrame:
    return rows[rows["clinic"].isin(clinics)] if clinics else rows
