"""How many will be admitted and need a bed at midnight: the calendar's share times the recent level."""

from __future__ import annotations

from itertools import product
from typing import Self

import numpy as np
import pandas as pd
from sklearn.linear_model import PoissonRegressor

from hospflow_core.inpatient.census.due import fading_sums
from hospflow_core.inpatient.census.handover import Handover
from hospflow_core.inpatient.census.history import STREAMS, History
from hospflow_core.inpatient.census.published import HORIZON
from hospflow_core.inpatient.days import DAY, YEAR
from hospflow_core.workspace.calendar import is_holiday
from hospflow_core.workspace.settings import Site

HARMONICS, PENALTY = 2, 2
HALF_LIFE, LONG_HALF_LIFE = 30, 180  # days
WARM_UP = 28  # days before a level is worth judging
# How a busy or quiet spell carries on: the half-life of its memory, and its weight today, which fades daily.
SPELLS, FADING = list(product((2, 4), (0, 0.2, 0.4))), 0.75
PRIOR_ARRIVALS = 5


class Stream:
    """The hospital's daily arrivals of one kind."""

    def fit(self, counts: np.ndarray, days: pd.DatetimeIndex, site: Site) -> Self:
        self.effects = _calendar_effects(counts, days, site)
        self.spell: tuple[float, float] = (2, 0.4)
        self.own_excess = self.shared_excess = 0.0
        if len(counts) > 2 * (WARM_UP + HORIZON) and counts.any():
            self._fit_spells(counts, self._calendar(days, site))
        return self

    def rates(self, counts: np.ndarray, design: np.ndarray) -> np.ndarray:
        """Expected arrivals today and on each coming day. `design` is of the days of `counts`, and then of those."""
        calendar = np.exp(design @ self.effects)
        return _levels(counts, calendar[:-HORIZON], *self.spell)[-1] * calendar[-HORIZON:]

    def day_ahead(self, counts: np.ndarray, days: pd.DatetimeIndex, site: Site) -> np.ndarray:
        """What `rates` would have expected on the morning of each of these days but the first."""
        calendar = self._calendar(days, site)
        return _levels(counts, calendar, *self.spell)[:-1, 0] * calendar[1:]

    def excess(self, beds: np.ndarray) -> np.ndarray:
        """Variance beyond Poisson of the `beds` that each day's arrivals fill, summed over the first axis."""
        return self.own_excess * (beds**2).sum(axis=0) + self.shared_excess * beds.sum(axis=0) ** 2

    def _calendar(self, days: pd.DatetimeIndex, site: Site) -> np.ndarray:
        return np.exp(calendar_design(days, site) @ self.effects)

    def _fit_spells(self, counts: np.ndarray, calendar: np.ndarray) -> None:
        coming = np.arange(WARM_UP, len(counts) - HORIZON)[:, None] + 1 + np.arange(HORIZON)

        def expected(spell: tuple[float, float]) -> np.ndarray:
            return _levels(counts, calendar, *spell)[WARM_UP:-HORIZON] * calendar[coming]

        # Errors pile up in the beds, so a spell is judged on the running total.
        weights = 1 / np.arange(1, HORIZON + 1) ** 2
        self.spell = min(
            SPELLS, key=lambda s: ((counts[coming] - expected(s)).cumsum(1) ** 2 @ weights).sum()
        )
        rates = expected(self.spell)
        errors = counts[coming] - rates
        squares, rate_squares = (errors**2).sum(), max((rates**2).sum(), 1e-9)
        shared = ((errors.sum(1) ** 2).sum() - squares) / max((rates.sum(1) ** 2).sum() - rate_squares, 1e-9)
        self.shared_excess = float(np.clip(shared, 0, 1))
        self.own_excess = float(np.clip((squares - rates.sum()) / rate_squares - self.shared_excess, 0, 1))


class Arrivals:
    def fit(self, history: History, site: Site) -> Self:
        came = history.arrivals
        # An export often reaches back, thinly, to the first days of its longest stays.
        start = came["day"].quantile(0.005, interpolation="lower") if len(came) else history.last - DAY
        self.start = start.to_pydatetime()
        days, counts = self._observed(history, history.first - DAY, history.last)
        self.streams = [Stream().fit(counts[:, one].sum(axis=1), days, site) for one in range(STREAMS)]
        hours = [came.loc[came["stream"] == one, "hour"].dropna() for one in range(STREAMS)]
        self.by_hour = np.array([np.histogram(some, 24, (0, 24))[0] + 1 / 24 for some in hours])
        return self

    def rates(self, history: History, today: pd.Timestamp, handover: Handover, site: Site) -> np.ndarray:
        """Expected arrivals by stream, day from today and first unit."""
        days, counts = self._observed(history, today - YEAR, today)
        by_unit = handover.carry(counts)
        design = calendar_design(days.append(pd.date_range(today, periods=HORIZON)), site)
        past_weekdays, weekdays = design[:-HORIZON, :7], design[-HORIZON:, :7]
        return np.array(
            [
                stream.rates(by_unit[:, one].sum(axis=1), design)[:, None]
                * (weekdays @ _unit_shares(by_unit[:, one], past_weekdays))
                for one, stream in enumerate(self.streams)
            ]
        )

    def shortfalls(self, history: History, site: Site) -> np.ndarray:
        """By midnight and unit, how many fewer came in the next day than were expected."""
        days, counts = self._observed(history, history.first, history.last)
        found = np.zeros_like(history.counts)
        for one, stream in enumerate(self.streams):
            recent = fading_sums(counts[:, one], HALF_LIFE)[:-1] + 1e-12
            expected = stream.day_ahead(counts[:, one].sum(axis=1), days, site) / recent.sum(axis=1)
            found[(days[1:] - history.first).days] += expected[:, None] * recent - counts[1:, one]
        return found

    def still_to_come(self, hour: float) -> np.ndarray:
        """For each stream, the share of a day's arrivals that come after this hour."""
        return self.by_hour @ np.clip(np.arange(1, 25) - hour, 0, 1) / self.by_hour.sum(axis=1)

    def _observed(
        self, history: History, first: pd.Timestamp, today: pd.Timestamp
    ) -> tuple[pd.DatetimeIndex, np.ndarray]:
        """Whole days and their arrivals. Days after the last arrival may lie past the export's end."""
        first = max(first, pd.Timestamp(self.start), history.first - DAY)
        days = pd.date_range(min(first, today - DAY), today - DAY)
        counts = history.daily_arrivals(days)
        kept = np.flatnonzero(counts.any(axis=(1, 2))).max(initial=0) + 1
        return days[:kept], counts[:kept]


def calendar_design(days: pd.DatetimeIndex, site: Site) -> np.ndarray:
    """A column for each weekday, then one for holidays, then the season's."""
    angles = 2 * np.pi * np.outer(days.day_of_year.to_numpy() / 365.25, np.arange(1, HARMONICS + 1))
    return np.column_stack(
        [np.eye(7)[days.day_of_week], is_holiday(site, days), np.sin(angles), np.cos(angles)]
    )


def _calendar_effects(counts: np.ndarray, days: pd.DatetimeIndex, site: Site) -> np.ndarray:
    """Log effects of weekday, holiday and season, by Poisson regression beside a trend."""
    years, seasonal = len(days) / 365, slice(8, 8 + 2 * HARMONICS)
    design = np.column_stack([calendar_design(days, site), np.linspace(-0.5, 0.5, len(days))])
    design[:, seasonal] *= years >= 1
    if not counts.any():
        return np.zeros(design.shape[1] - 1)
    regression = PoissonRegressor(
        alpha=PENALTY / counts.sum(), fit_intercept=False, solver="newton-cholesky", tol=1e-8
    )
    effects = regression.fit(design, counts / counts.mean()).coef_
    effects[seasonal] *= max(1 - 1 / years, 0)  # one year cannot tell a season from a busy spell
    return effects[:-1]


def _levels(counts: np.ndarray, calendar: np.ndarray, half_life: float, weight: float) -> np.ndarray:
    """After each day, the level to expect on each of the next: the usual one, plus a fading spell."""
    recent, long_run, spell = (
        np.divide(*fading_sums(np.column_stack([counts, calendar]), days).T)[:, None]
        for days in (HALF_LIFE, LONG_HALF_LIFE, half_life)
    )
    usual = (recent + long_run) / 2
    return usual + weight * FADING ** np.arange(HORIZON) * (spell - usual)


def _unit_shares(counts: np.ndarray, weekdays: np.ndarray) -> np.ndarray:
    """By weekday, each unit's share of arrivals: its recent share, tilted by its own week."""
    recent = 0.5 ** (np.arange(len(counts))[::-1] / HALF_LIFE) @ counts + 1e-12
    by_weekday = weekdays.T @ counts
    even = np.outer(by_weekday.sum(axis=1), by_weekday.sum(axis=0)) / max(counts.sum(), 1)
    shares = recent * (by_weekday + PRIOR_ARRIVALS) / (even + PRIOR_ARRIVALS)
    return shares / shares.sum(axis=1, keepdims=True)
