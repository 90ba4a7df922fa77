"""Sums over the days before a case, among the rows that are like it. They cannot see the case's own outcome."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

_DAYS = 2**24  # more than any date's number


def day_numbers(times: pd.Series) -> np.ndarray:
    """Days since the first of January of the year 1, which was a Monday."""
    return (times.to_numpy("datetime64[D]") - np.datetime64("0001-01-01")).astype(np.int64)


def group_codes(past: pd.DataFrame, asked: pd.DataFrame, by: Sequence[str]) -> list[np.ndarray]:
    """For each table, a number for each row's values of `by`. Being blank is a value like any other."""
    codes = np.zeros(len(past) + len(asked), np.int64)
    for name in by:
        own, values = pd.factorize(pd.concat([past[name], asked[name]]), use_na_sentinel=False)
        codes = pd.factorize(codes * len(values) + own)[0]
    return np.split(codes, [len(past)])


class TrailingSums:
    """`values` has a row for each of `groups` and `days`, and a column for each thing to add up."""

    def __init__(self, groups: np.ndarray, days: np.ndarray, values: np.ndarray) -> None:
        places = groups * _DAYS + days
        order = np.argsort(places)
        self._places = places[order]
        self._totals = np.pad(values[order].T.cumsum(axis=1), ((0, 0), (1, 0)))

    def before(self, groups: np.ndarray, days: np.ndarray, span: int) -> np.ndarray:
        """For each column of `values`, each group's sum over the `span` days before its day."""
        ends = groups * _DAYS + days
        first, last = (np.searchsorted(self._places, edge) for edge in (ends - span, ends))
        return self._totals[:, last] - self._totals[:, first]
