"""Time-series forecasts of each unit's census, which know nothing of patients."""

from __future__ import annotations

from typing import Self

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from hospflow_core.inpatient.census.handover import Handover
from hospflow_core.inpatient.census.history import History, with_total
from hospflow_core.inpatient.census.published import HORIZON
from hospflow_core.inpatient.days import DAY
from hospflow_core.workspace.calendar import is_holiday
from hospflow_core.workspace.settings import Site

PERSISTENCE, RECENT_LEVEL, YEARLY_LEVEL = LEVELS = ("persistence", "recent_level", "yearly_level")
TIME_OF_YEAR = "time_of_year"
RECENT_DAYS = 56
WEEK_HALF_LIFE = 16  # weeks
FILLING_UP = 56  # days; an export's first weeks lack those who were admitted before it
HOLIDAY_NIGHTS, PRIOR_HOLIDAYS = 6, 2
NOISE = 1.5  # of a date's deviation, this many median deviations are put down to chance
FADING = 0.85  # by the day, of today's own deviation


class Series:
    """Learns what holidays and dates of the year do to the census. The rest is worked out afresh each morning."""

    def fit(self, history: History, start: pd.Timestamp, handover: Handover, site: Site) -> Self:
        self.start, self.units = start.to_pydatetime(), handover.units
        self.after_holiday = np.zeros((HOLIDAY_NIGHTS, len(self.units)))
        self.by_date = np.zeros((366, len(self.units) + 1))
        census = pd.DataFrame(with_total(handover.carry(history.counts)), history.census.index)
        census = census.loc[start + FILLING_UP * DAY :]
        deviation = (
            census - census.rolling(RECENT_DAYS + 1, min_periods=RECENT_DAYS // 2, center=True).median()
        ).dropna()
        if len(deviation) > RECENT_DAYS:
            deviation -= deviation.groupby(deviation.index.day_of_week).transform("median")
            holidays = _holidays(deviation.index, site)
            effects = Ridge(PRIOR_HOLIDAYS, fit_intercept=False).fit(holidays, deviation).coef_.T
            self.after_holiday, self.by_date = effects[:, :-1], _by_date(deviation - holidays @ effects)
        return self

    def forecasts(
        self, history: History, today: pd.Timestamp, handover: Handover, site: Site
    ) -> dict[str, np.ndarray]:
        """By coming midnight and unit, with the hospital last: each of `LEVELS`, and what `TIME_OF_YEAR` adds."""
        census = last_year(history, today, handover, pd.Timestamp(self.start))
        days = pd.date_range(today - (len(census) - 1) * DAY, today + HORIZON * DAY)
        inherited = handover.matrix(self.units)
        holidays = with_total(_holidays(days, site) @ self.after_holiday @ inherited)
        level, week = without_weekdays(with_total(census) - holidays[:-HORIZON])
        levels = level[-1], np.median(level[-RECENT_DAYS:], axis=0), np.median(level, axis=0)
        dates = self.by_date[_date_of_year(days[-HORIZON - 1 :])]
        dates = np.column_stack([dates[:, :-1] @ inherited, dates[:, -1]])
        time_of_year = dates[1:] - FADING ** np.arange(1, HORIZON + 1)[:, None] * dates[0]
        calendar = week[1:] + holidays[-HORIZON:]
        return {name: one + calendar for name, one in zip(LEVELS, levels, strict=True)} | {
            TIME_OF_YEAR: time_of_year
        }


def last_year(history: History, today: pd.Timestamp, handover: Handover, start: pd.Timestamp) -> np.ndarray:
    """The census of today's units. Before a unit opened, it is given its median since."""
    census = handover.carry(history.counts[history.year_to(today, start)])
    opened = (census > 0).argmax(axis=0)
    for unit in np.flatnonzero(opened):
        census[: opened[unit], unit] = np.median(census[opened[unit] :, unit])
    return census


def without_weekdays(census: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each midnight's census less its weekday's effect, and that effect on the last midnight and the coming ones."""
    weekday = (np.arange(len(census)) - len(census) + 1) % 7
    effect = np.zeros((7, census.shape[1]))
    if len(census) >= 3 * 7:
        summed = np.cumsum(np.insert(census, 0, 0, axis=0), axis=0)
        deviation = census[3:-3] - (summed[7:] - summed[:-7]) / 7
        weights = np.eye(7)[weekday[3:-3]].T * 0.5 ** (np.arange(len(deviation))[::-1] / 7 / WEEK_HALF_LIFE)
        effect = weights @ deviation / weights.sum(axis=1, keepdims=True)
        effect -= effect.mean(axis=0)
    return census - effect[weekday], effect[np.arange(HORIZON + 1) % 7]


def _holidays(midnights: pd.DatetimeIndex, site: Site) -> np.ndarray:
    """For each of consecutive midnights, whether a holiday begins at it, began a day before, and so on."""
    days = pd.date_range(midnights[0] - (HOLIDAY_NIGHTS - 1) * DAY, midnights[-1])
    return np.lib.stride_tricks.sliding_window_view(is_holiday(site, days), HOLIDAY_NIGHTS)[:, ::-1] * 1.0


def _by_date(deviation: pd.DataFrame) -> np.ndarray:
    """Each date's mean deviation, such as the lull at the year's end, shrunk the more the fewer years show it.

    One year cannot tell a date's effect from a busy spell, so it gives none.
    """
    smooth = deviation.rolling(3, center=True, min_periods=1).mean()
    by_date = smooth.groupby(_date_of_year(smooth.index))
    mean, years = (part.reindex(range(366), fill_value=0) for part in (by_date.mean(), by_date.count()))
    noise = NOISE * smooth.abs().median() / np.sqrt(years.clip(lower=1))
    return ((mean - mean.clip(-noise, noise)) * years / (years + 1) * (years > 1)).to_numpy()


def _date_of_year(days: pd.DatetimeIndex) -> np.ndarray:
    """From 0, with a place for 29 February in every year."""
    return days.day_of_year.to_numpy() - 1 + ((days.month > 2) & ~days.is_leap_year)
