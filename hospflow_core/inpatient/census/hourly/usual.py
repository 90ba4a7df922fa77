"""What the same hours brought on earlier days: admissions, and moves between wards.

Recent days count for more, and so do days of the same kind.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.hourly.timeline import HOUR, LOOK_BACK, NEVER, Timeline
from hospflow_core.inpatient.days import DAY
from hospflow_core.workspace.calendar import is_holiday
from hospflow_core.workspace.settings import Site

HOURS = 36
HALF_LIFE = 28  # days
PRIOR_STAYS = 2  # patients who stay put, for a ward with little history
QUIET, FEWEST_MISSED = 4 * DAY, 10  # before an empty ward that takes nobody counts as shut


def coming_hours(moment: pd.Timestamp) -> pd.DatetimeIndex:
    return pd.date_range(moment.floor("h") + HOUR, periods=HOURS, freq="h", unit="us")


@dataclass(frozen=True)
class Usual:
    """A stream is unplanned (0) or planned (1), and an hour is one of `coming_hours`."""

    arrivals: np.ndarray  # by stream, hour and ward: those who come after now, and still need a bed then
    routes: np.ndarray  # by ward now, hour and ward then: where a patient is, given still in hospital
    staying: np.ndarray  # by stream and whole hours since arrival: the chance of still needing a bed

    @classmethod
    def learn(cls, timeline: Timeline, site: Site) -> Usual:
        needs, width = timeline.needs, len(timeline.wards)
        days_ago, weights = _earlier_days(timeline, site)
        counts = _whereabouts(needs, width, timeline.moment, days_ago, weights)
        is_open = ~_is_shut(needs, width, timeline.moment)
        routes = counts[:width] * is_open + PRIOR_STAYS * np.eye(width)[:, None]
        arrivals = counts[width:] / max(weights.sum(), 1e-12)
        lost = (arrivals * ~is_open).sum(axis=2, keepdims=True)
        return cls(
            arrivals * is_open + lost * _gainers(needs, is_open, timeline.moment),
            routes / routes.sum(axis=2, keepdims=True),
            _staying(needs, timeline.moment),
        )


def _earlier_days(timeline: Timeline, site: Site) -> tuple[np.ndarray, np.ndarray]:
    """How long ago each was, and its weight. Before the first discharge, an export holds only the long stays."""
    first = min([timeline.moment, *timeline.spells["gone"].nsmallest(1)])
    known = min((timeline.moment - first).days, LOOK_BACK.days - 1)
    days_ago = np.arange(2, known + 1)  # yesterday's hours are not over yet
    days = pd.date_range(end=timeline.moment + DAY, periods=known + 2)[::-1]  # from tomorrow, backward
    is_working = (days.day_of_week < 5) & ~is_holiday(site, days)
    like_today, like_tomorrow = (
        is_working[days_ago + 1] == is_working[1],
        is_working[days_ago] == is_working[0],
    )
    likeness = (
        np.where(like_today, 1, 0.1) * np.where(like_tomorrow, 1, 0.25) * np.where(days_ago % 7, 0.5, 1)
    )
    return days_ago, likeness * 0.5 ** (days_ago / HALF_LIFE)


def _whereabouts(
    needs: pd.DataFrame, width: int, moment: pd.Timestamp, days_ago: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Weighted counts by origin, hour and ward. An origin is the ward at this time of day, or else the stream."""
    since, until, stay, ward, planned = (
        needs[name].to_numpy() for name in ("since", "until", "stay", "ward", "planned")
    )
    changes, hours = np.zeros((width + 2, HOURS + 1, width)), coming_hours(moment).to_numpy()
    for back, weight in zip(days_ago.astype("timedelta64[D]"), weights, strict=True):
        start, then = moment.to_datetime64() - back, hours - back
        own = np.flatnonzero((until > start) & (since <= then[-1]))
        first = own[np.searchsorted(stay[own], stay[own])]  # each stay's earliest spell in these hours
        origin = np.where(since[first] <= start, ward[first], width + planned[first])
        np.add.at(changes, (origin, np.searchsorted(then, since[own]), ward[own]), weight)
        np.add.at(changes, (origin, np.searchsorted(then, until[own]), ward[own]), -weight)
    return np.maximum(changes.cumsum(axis=1)[:, :HOURS], 0)


def _is_shut(needs: pd.DataFrame, width: int, moment: pd.Timestamp) -> np.ndarray:
    """Empty, and without a new patient for too long to be chance or a weekend."""
    wards = needs.groupby("ward").agg(
        entries=("since", "size"), last=("since", "max"), until=("until", "max")
    )
    quiet = moment - wards["last"]
    missed = wards["entries"] * (quiet / (LOOK_BACK - quiet).clip(lower=DAY))
    is_shut = (wards["until"] < NEVER) & (quiet >= QUIET) & (missed >= FEWEST_MISSED)
    return is_shut.reindex(range(width), fill_value=False).to_numpy(bool)


def _gainers(needs: pd.DataFrame, is_open: np.ndarray, moment: pd.Timestamp) -> np.ndarray:
    """Each open ward's share of a shut one's admissions: how much its share has grown in the last days."""
    came = needs[needs["is_first"]]
    lately, always = (
        np.bincount(wards, minlength=len(is_open)) / max(len(wards), 1)
        for wards in (came.loc[came["since"] > moment - QUIET, "ward"], came["ward"])
    )
    gain = np.maximum(lately - always, 1e-9) * is_open
    return gain / max(gain.sum(), 1e-12)


def _staying(needs: pd.DataFrame, moment: pd.Timestamp) -> np.ndarray:
    came = needs[needs["is_first"] & needs["since"].between(moment - LOOK_BACK, moment - HOURS * HOUR)]
    lasted = ((came["gone"] - came["since"]) / HOUR).to_numpy()[:, None] > np.arange(HOURS) + 0.5
    streams = np.array([~came["planned"], came["planned"]], float)
    return (streams @ lasted + 1) / (streams.sum(axis=1, keepdims=True) + 1)
