"""Stretching the forecast's spread by its earlier errors, so that an 80% range holds 80% of the time."""

from __future__ import annotations

from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.distribution import whole_beds
from hospflow_core.inpatient.census.published import HORIZON

HELD = 0.8
PRIOR_ERRORS = 4  # the weight of the wider group's factor, in independent errors
SHARED_DAYS = 5  # about one stay
NEIGHBOURS = 0.5  # horizons within this much, in logarithms, pool their errors
DAYS_AHEAD = np.arange(1, HORIZON + 1)


class Ranges:
    """For each unit and each day ahead, a factor on the spread. It is 1 until errors say otherwise."""

    def __init__(self) -> None:
        self.overall = np.ones(HORIZON)
        self.by_unit: dict[str, list[float]] = {}

    def fit(self, forecasts: pd.DataFrame, method: str) -> Self:
        """`forecasts` has the `actual`, the method's mean, and the unstretched range `below` and `above` it."""
        used = forecasts[forecasts[method] >= 1]  # an empty unit is always right, and teaches nothing
        error = used["actual"] - used[method]
        needed = (
            error.abs() / used["above"].where(error > 0, used["below"]).abs().clip(lower=0.25)
        ).to_numpy()
        ahead, made_on = used["days_ahead"].to_numpy(), used["made_on"].to_numpy()
        self.overall = _stretch(needed, ahead, made_on, np.ones(HORIZON))
        self.by_unit = {
            unit: _stretch(needed[own], ahead[own], made_on[own], self.overall).tolist()
            for unit, own in used.groupby("unit").indices.items()
        }
        return self

    def stretch(self, forecasts: pd.DataFrame) -> np.ndarray:
        factors = np.array([*self.by_unit.values(), self.overall])
        unit = pd.Index(list(self.by_unit), dtype="str").get_indexer(forecasts["unit"])
        return factors[unit, forecasts["days_ahead"] - 1]

    def around(self, forecasts: pd.DataFrame, method: str) -> pd.DataFrame:
        """Row for row, p10, p50 and p90 around the method's mean."""
        mean, stretch = forecasts[method].to_numpy(), self.stretch(forecasts)
        edges = (mean + stretch * forecasts[edge].to_numpy() for edge in ("below", "middle", "above"))
        return pd.DataFrame(whole_beds(*edges), index=forecasts.index)


def near(ahead: np.ndarray) -> np.ndarray:
    """For each of `DAYS_AHEAD`, which of these forecasts looked about as far."""
    return np.abs(np.log(ahead / DAYS_AHEAD[:, None])) <= NEIGHBOURS


def _stretch(needed: np.ndarray, ahead: np.ndarray, made_on: np.ndarray, prior: np.ndarray) -> np.ndarray:
    if not len(needed):
        return prior
    found = [
        np.quantile(needed[own], HELD) if own.any() else usual
        for own, usual in zip(near(ahead), prior, strict=True)
    ]
    # Forecasts made on neighbouring days share most of their error, and more so the further they look.
    days = (made_on.max() - made_on.min()) / np.timedelta64(1, "D") + 1
    errors = np.minimum(days / np.minimum(DAYS_AHEAD, SHARED_DAYS), len(np.unique(made_on)))
    return (errors * np.array(found) + PRIOR_ERRORS * prior) / (errors + PRIOR_ERRORS)
