"""What to expect of a case: indirect standardisation on the hospital's own baseline year.

One baseline serves every month, so that a gain stays in view instead of becoming what is expected.
"""

from collections.abc import Sequence
from datetime import datetime

import numpy as np
import pandas as pd

BASELINE_MONTHS, YEARS_BACK = 12, 2
PRIOR = 20  # stays' worth of nights, or events, at which a factor is shrunk halfway to 1
FEWEST_CASES = 100


def full_months(rows: pd.DataFrame, through: datetime) -> pd.DatetimeIndex:
    """The finished months with at least half of the recent months' cases. Stray old rows make no history."""
    cases = rows.groupby("month")["cases"].sum()
    cases = cases[cases.index + pd.offsets.MonthBegin() <= through]
    return pd.DatetimeIndex(cases.index[cases >= cases.tail(BASELINE_MONTHS).median() / 2])


def baseline_months(rows: pd.DataFrame, through: datetime) -> pd.DatetimeIndex:
    """The calendar year before last, or the earliest twelve months since. It moves on once a year.

    The history's first month is left out, since it lacks the long stays that began before it.
    """
    months = full_months(rows, through)[1:]
    return months[months.year >= months.year.max() - YEARS_BACK][:BASELINE_MONTHS]


def expected(rows: pd.DataFrame, factors: Sequence[str | list[str]], through: datetime) -> pd.Series:
    """Row for row, the `total` expected of its `cases`; NaN with too little to learn from.

    A month within the baseline is measured against the rest of it, so no row sets its own expectation.
    """
    baseline = baseline_months(rows, through)
    levels = np.array([rows.groupby(factor, dropna=False).ngroup() for factor in factors], np.intp)
    cases, total = rows["cases"].to_numpy(float), rows["total"].to_numpy(float)
    left_out = baseline.get_indexer(rows["month"])  # -1 outside the baseline
    found = np.full(len(rows), np.nan)
    for fold in np.unique(left_out):
        own, train = left_out == fold, (left_out != fold) & (left_out >= 0)
        if cases[train].sum() >= FEWEST_CASES and total[train].any():
            found[own] = cases[own] * _rates(levels[:, train], cases[train], total[train], levels[:, own])
    return pd.Series(found, rows.index)


def _rates(levels: np.ndarray, cases: np.ndarray, total: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """The overall rate, times each factor's observed over expected, given the factors before it."""
    overall = total.sum() / cases.sum()
    prior = PRIOR * max(overall, 1)
    fitted, rates = cases * overall, np.full(asked.shape[1], overall)
    for own, theirs in zip(levels, asked, strict=True):
        size = max(own.max(), theirs.max()) + 1
        effect = (np.bincount(own, total, size) + prior) / (np.bincount(own, fitted, size) + prior)
        fitted, rates = fitted * effect[own], rates * effect[theirs]
    return rates * total.sum() / fitted.sum()
