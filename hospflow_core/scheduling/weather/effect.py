"""What the weather adds to the log odds: learned from the weather as it was, applied to the forecast.

Few sites keep old forecasts, and most visits are booked before there is one, so a model that learned
from forecasts alone would never meet a storm.
"""

from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.ensemble import Subset, added
from hospflow_core.learning.estimator import Estimator, attributions, expit
from hospflow_core.learning.holdout import in_periods
from hospflow_core.learning.logistic import FIXED, logistic_with_prior
from hospflow_core.learning.metrics import clustered_error, log_losses
from hospflow_core.scheduling.features import in_person
from hospflow_core.scheduling.weather.known import FEATURES, OBSERVED

# For each hardship: its feature, the value at which it begins, and the one at which it is at its worst.
HARDSHIPS = [
    ("weather_snow_cm", 0, 15),
    ("weather_rain_mm", 2, 35),
    ("weather_wind_ms", 7, 16),
    ("weather_temperature_c", 0, -15),
    ("weather_temperature_c", 27, 37),
]
# For the air: how far from the site's usual value, either way, counts in full. Pressure depends on altitude.
AIR = {"weather_humidity_pct": 30, "weather_pressure_hpa": 20}
OWNERS = [*(name for name, _, _ in HARDSHIPS), "weather_snow_cm", "weather_rain_mm", *AIR]
# The terms that stay or go together, in the order that they are tried.
FAMILIES = [~np.isin(OWNERS, list(AIR)), *(np.equal(OWNERS, name) for name in AIR)]
USUAL_KM = 10
NOT_WEATHER = "^(?!weather_)"
SLOPE_SPREAD = 0.7
PERIODS = 6
LEAST_GAIN = 3.0  # in log likelihood: twenty to one


class WithWeather(Subset):
    """`estimator` learns without the weather. A slope is zero unless its family helped in later periods."""

    def __init__(self, estimator: Estimator) -> None:
        super().__init__(estimator.method, estimator, NOT_WEATHER)

    def learn(self, train: Dataset, validation: Dataset | None = None) -> Self:
        super().learn(train, validation)
        self.slopes_, self.means_ = np.zeros(len(OWNERS)), np.zeros(len(OWNERS))
        if OBSERVED[0] not in train.cases:
            return self
        as_it_was = {name: train.cases[seen] for name, seen in zip(FEATURES, OBSERVED, strict=True)}
        features, offset = train.features.assign(**as_it_was), super()._score(train.features)
        self.usual_air_ = features[list(AIR)].mean().to_numpy(float)
        terms = _terms(features, self.usual_air_)
        self.means_ = terms.mean(axis=0)
        terms -= self.means_
        for family in FAMILIES:
            so_far = offset + terms @ self.slopes_
            if terms[:, family].any() and _helps_later(terms[:, family], so_far, train):
                self.slopes_[family] = _slopes(terms[:, family], so_far, train.outcome)
        return self

    def _score(self, X: pd.DataFrame) -> np.ndarray:
        return super()._score(X) + (self._effects(X).sum(axis=1) if self.slopes_.any() else 0)

    def _explain(self, X: pd.DataFrame) -> pd.DataFrame:
        own = super()._explain(X)
        return added([own, attributions(self._effects(X), OWNERS, 0)]) if self.slopes_.any() else own

    def _effects(self, X: pd.DataFrame) -> np.ndarray:
        return (_terms(X, self.usual_air_) - self.means_) * self.slopes_


def _terms(features: pd.DataFrame, usual_air: np.ndarray) -> np.ndarray:
    """Each hardship from 0 to 1, snow and rain by distance, then the air. None touches a visit made from home."""
    given = features.reindex(columns=[*FEATURES, "distance_km", "mode"])
    hardships = [
        ((given[name].to_numpy(float) - begins) / (worst - begins)).clip(0, 1)
        for name, begins, worst in HARDSHIPS
    ]
    far = np.log((1 + given["distance_km"].to_numpy(float)) / (1 + USUAL_KM)).clip(-2, 2) / 4
    air = ((given[list(AIR)].to_numpy(float) - usual_air) / list(AIR.values())).clip(-1, 1)
    terms = np.nan_to_num(np.column_stack([*hardships, hardships[0] * far, hardships[1] * far, air]))
    return terms * in_person(given["mode"]).to_numpy()[:, None]


def _slopes(terms: np.ndarray, offset: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    count = terms.shape[1]
    design = np.column_stack([offset, terms])
    return logistic_with_prior(design, outcome, [1, *[0] * count], [FIXED, *[SLOPE_SPREAD] * count])[1:]


def _helps_later(terms: np.ndarray, offset: np.ndarray, train: Dataset) -> bool:
    """Whether slopes from earlier months improve each next period, by more than chance and odd days do.

    Every period but the first is tested, because the last alone may be a summer.
    """
    days, outcome = train.cases["dated"], train.outcome
    period, gains = in_periods(days, PERIODS), np.zeros(len(days))
    for number in np.unique(period)[1:]:
        before, now = period < number, period == number
        effects = terms[now] @ _slopes(terms[before], offset[before], outcome[before])
        gains[now] = log_losses(outcome[now], expit(offset[now])) - log_losses(
            outcome[now], expit(offset[now] + effects)
        )
    return bool(gains.sum() > max(LEAST_GAIN, 1.5 * clustered_error(gains, days)))
