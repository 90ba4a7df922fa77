"""Time in the made-up hospital: minutes since 00:00 on the first day, and NaN for never."""

from datetime import date, datetime, time, timedelta
from typing import Any

import holidays
import numpy as np

HOUR, DAY = 60, 1440
EXPORT_TIME = 5 * HOUR + 30
MARGIN_DAYS = 1200  # the calendar reaches this far on either side of the export


def day_of(minutes: Any) -> np.ndarray:
    return (np.asarray(minutes) / DAY + MARGIN_DAYS).astype(np.int64) - MARGIN_DAYS


def midnight(minutes: Any) -> np.ndarray:
    return np.floor(np.asarray(minutes) / DAY) * DAY


class Clock:
    """No draw may depend on `now`, so that exports at different moments are of the same hospital."""

    def __init__(self, today: date, days: int, exported: datetime | None = None) -> None:
        self.today = days
        self.morning = days * DAY + EXPORT_TIME
        self.horizon = self.morning + DAY  # the chart is written this far
        self.now = self.morning
        if exported is not None:
            self.now = days * DAY + (exported - datetime.combine(today, time())) // timedelta(minutes=1)
        self.dates = np.datetime64(today) + np.arange(-days - MARGIN_DAYS, MARGIN_DAYS)
        years = range(self.dates[0].item().year, self.dates[-1].item().year + 1)
        self._open = np.is_busday(self.dates, holidays=list(holidays.country_holidays("US", years=years)))
        self._last_open = np.maximum.accumulate(np.where(self._open, np.arange(len(self.dates)), 0))

    def date(self, day: Any) -> np.ndarray:
        return self.dates[day + MARGIN_DAYS]

    def weekday(self, day: Any) -> np.ndarray:
        """Monday is 0."""
        return (self.date(day).astype(np.int64) + 3) % 7

    def is_workday(self, day: Any) -> np.ndarray:
        return self._open[day + MARGIN_DAYS]

    def workday_until(self, day: Any) -> np.ndarray:
        """The day itself, or the last working day before it."""
        return self._last_open[day + MARGIN_DAYS] - MARGIN_DAYS

    def winter(self, day: Any) -> np.ndarray:
        """1 in mid-January, -1 in mid-July."""
        return np.cos(2 * np.pi * (self.date(day).astype(np.int64) - 15) / 365.25)

    def office_hours(self, rng: np.random.Generator, day: np.ndarray) -> np.ndarray:
        """A moment when the booking office is open, on each day or shortly before."""
        return self.workday_until(day) * DAY + rng.integers(8 * HOUR, 17 * HOUR, len(day)).astype(float)
