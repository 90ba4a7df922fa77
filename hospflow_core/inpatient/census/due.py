"""Forecasts laid out by day, so that each morning learns only from the errors that have come due by then."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from hospflow_core.inpatient.census.published import HORIZON

DAYS_AHEAD = np.arange(1, HORIZON + 1)


class Timetable:
    """Its arrays are by day, days ahead and unit. `forecasts` has a `made_on`, `days_ahead` and `unit` in each row."""

    def __init__(self, forecasts: pd.DataFrame) -> None:
        day = (forecasts["made_on"] - forecasts["made_on"].min()).dt.days.to_numpy()
        ahead, (unit, units) = forecasts["days_ahead"].to_numpy(), pd.factorize(forecasts["unit"])
        self._made, self._due = (day, ahead - 1, unit), (day + ahead, ahead - 1, unit)
        self._shape = (day.max() + HORIZON + 1, HORIZON, len(units))

    def when_due(self, values: np.ndarray) -> np.ndarray:
        """Each row's values on the day that it forecast. Those that are missing are zero."""
        table = np.zeros(self._shape + values.shape[1:])
        table[self._due] = np.nan_to_num(values)
        return table

    def when_made(self, table: np.ndarray) -> np.ndarray:
        """Row for row, what the table held on the morning of the forecast."""
        return table[self._made]

    def sum_due(
        self,
        values: np.ndarray,
        half_life: float,
        pooling: np.ndarray | None = None,
        *,
        with_own: bool = False,
    ) -> np.ndarray:
        """Row for row, the fading sum of its unit's values, for as many days ahead, that were due when it was made.

        `with_own` takes the sum when the row itself came due instead.
        """
        table = fading_sums(self.when_due(values), half_life)
        if pooling is not None:
            table = (pooling @ table.reshape(len(table), HORIZON, -1)).reshape(table.shape)
        return table[self._due if with_own else self._made]


def fading_sums(by_day: np.ndarray, half_life: float) -> np.ndarray:
    """On each day, the sum of it and the days before, each halved for every `half_life` days of its age."""
    return lfilter([1], [1, -(0.5 ** (1 / half_life))], by_day, axis=0)


def neighbours(bandwidth: float) -> np.ndarray:
    """For each day ahead, weights on those that look about as far: a Gaussian kernel on their logarithms."""
    weights = np.exp(-0.5 * (np.log(DAYS_AHEAD / DAYS_AHEAD[:, None]) / bandwidth) ** 2)
    return weights / weights.sum(axis=1, keepdims=True)
