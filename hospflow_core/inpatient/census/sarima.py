"""The challenger: a seasonal ARIMA of the hospital's census."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.published import HORIZON

FITTED_DAYS, FILTERED_DAYS = 730, 180


class Sarima:
    def fit(self, census: pd.Series) -> Self:
        with warnings.catch_warnings(action="ignore"):  # a poor fit simply is not selected
            self.parameters = np.asarray(_sarima(census.iloc[-FITTED_DAYS:]).fit(disp=False).params)
        return self

    def forecast(self, census: pd.Series) -> np.ndarray:
        """The midnights that follow the last one in `census`."""
        filtered = _sarima(census.iloc[-FILTERED_DAYS:]).filter(self.parameters, cov_type="none")
        return np.maximum(filtered.forecast(HORIZON), 0)


def _sarima(census: pd.Series) -> Any:
    from statsmodels.tsa.statespace.sarimax import SARIMAX

    return SARIMAX(census.to_numpy(float), order=(1, 0, 1), seasonal_order=(0, 1, 1, 7))
