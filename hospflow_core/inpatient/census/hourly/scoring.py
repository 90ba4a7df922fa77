"""The hourly forecast's track record, beside two rules: "as now" and "this hour last week".

What was published is kept only until it has been scored, and the scores only as sums for each day.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import ndtri

from hospflow_core.inpatient.census.distribution import whole_beds
from hospflow_core.inpatient.census.hourly.position import Position
from hospflow_core.inpatient.census.hourly.published import HOSPITAL, PLACE, RULES, times_shown
from hospflow_core.inpatient.census.hourly.timeline import Timeline
from hospflow_core.inpatient.days import DAY

MEETINGS = (7, 11, 14)  # hours
WEEK = 7 * DAY
EDGE = ndtri(0.9)  # of an 80% range, in standard deviations
HALF_LIFE, PRIOR_FORECASTS, WILDEST = 28, 40, 4  # days; forecasts of the right spread; standard deviations
SUMS = ["forecasts", "error", *RULES, "held", "squares"]


def ranges(mean: pd.Series, sd: pd.Series) -> dict[str, np.ndarray]:
    """p10, p50 and p90, in whole beds."""
    middle, edge = mean.to_numpy(float), EDGE * sd.to_numpy(float)
    return whole_beds(middle - edge, middle, middle + edge)


def stretch(scores: pd.DataFrame, scopes: pd.Series) -> np.ndarray:
    """Row for row, the factor on the model's spread that its past errors call for.

    Wards and levels share one, so that a level of one ward has that ward's range.
    """
    if scores.empty:
        return np.ones(len(scopes))
    weight = 0.5 ** ((scores["day"].max() - scores["day"]) / DAY / HALF_LIFE)
    sums = (
        scores[["squares", "forecasts"]].mul(weight, axis=0).groupby(scores["scope"] == HOSPITAL).sum()
        + PRIOR_FORECASTS
    )
    return np.sqrt(sums["squares"] / sums["forecasts"]).reindex(scopes == HOSPITAL, fill_value=1).to_numpy()


def needed(position: Position) -> pd.DataFrame:
    rows, members = position.timeline.places
    return rows.assign(needed=(position.needed @ members).round())


def to_score(hourly: pd.DataFrame, position: Position, scores: pd.DataFrame) -> pd.DataFrame:
    """Rows of `UNSCORED`: the times that the page shows, with the ranges that it shows."""
    moment = position.timeline.moment
    rows = hourly.loc[hourly["at"].isin(times_shown(moment)), [*PLACE, "at", "mean", "sd"]]
    rows = rows.merge(needed(position).rename(columns={"needed": "as_now"}))
    return rows.assign(made_at=moment, **ranges(rows["mean"], rows["sd"] * stretch(scores, rows["scope"])))


def meeting_of(moment: pd.Timestamp) -> pd.Timestamp:
    """The latest meeting's time, or midnight before the first. The first forecast after each is scored."""
    return moment.normalize() + pd.Timedelta(hours=max(one for one in (0, *MEETINGS) if one <= moment.hour))


def outcomes(timeline: Timeline, times: Iterable[pd.Timestamp]) -> pd.DataFrame:
    """The beds that were `needed` `at` each of these times, and a week before."""
    moments = sorted({moment for one in times for moment in (one, one - WEEK)})
    return pd.concat(needed(Position.of(timeline.at(moment))).assign(at=moment) for moment in moments)


def score(forecasts: pd.DataFrame, happened: pd.DataFrame, source: str) -> pd.DataFrame:
    """Rows of `SCORES`. A ward that stood empty throughout is left out, since every method gets it right."""
    week_before = happened.assign(at=happened["at"] + WEEK).rename(columns={"needed": "last_week"})
    rows = forecasts.merge(happened).merge(week_before, "left").fillna({"last_week": 0})
    rows = rows[rows[["p50", "needed", *RULES]].any(axis=1)]
    standard = (rows["needed"] - rows["mean"]) / rows["sd"].clip(lower=0.3)
    errors = rows[["p50", *RULES]].sub(rows["needed"], axis=0).abs().rename(columns={"p50": "error"})
    errors = errors.assign(
        source=source,
        day=rows["at"].dt.normalize(),
        scope=rows["scope"],
        hour=rows["at"].dt.hour,
        forecasts=1,
        held=rows["needed"].between(rows["p10"], rows["p90"]),
        squares=standard.clip(-WILDEST, WILDEST) ** 2,
    )
    return by_day(errors)


def by_day(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.groupby(["source", "day", "scope", "hour"], as_index=False)[SUMS].sum()


def track_record(scores: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Mean errors in beds and how often the range held, with the `first` and `last` of the `days`."""
    groups = scores.groupby(by)
    sums = groups[SUMS].sum()
    means = sums[["error", *RULES, "held"]].div(sums["forecasts"], axis=0)
    span = groups["day"].agg(days="nunique", first="min", last="max")
    return span.assign(forecasts=sums["forecasts"].astype(int)).join(means).reset_index()
