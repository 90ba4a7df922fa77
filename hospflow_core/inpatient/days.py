"""Spans of time."""

from collections.abc import Iterator

import pandas as pd

HOUR, DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
YEAR = 365 * DAY


def years(first: pd.Timestamp, last: pd.Timestamp) -> Iterator[tuple[pd.Timestamp, pd.Timestamp]]:
    """The first and last day of each year or less, since more of a large hospital's patient-days fill memory."""
    for start in pd.date_range(first.normalize(), last, freq=YEAR):
        yield start, min(start + YEAR - DAY, last)
