"""What hard weather adds to the log odds: learned from the weather as it was, applied to the forecast.

Few sites keep old forecasts, and most visits are booked before there is one, so a model that learned
from forecasts alone would never meet a storm.
"""

from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.learning.challengers.variants import Without
from hospflow_core.learning.estimator import Estimator
from hospflow_core.learning.examples import Examples
from hospflow_core.learning.logistic import Logistic, log_likelihoods
from hospflow_core.learning.metrics import total_error
from hospflow_core.scheduling.features import in_person
from hospflow_core.scheduling.weather.known import INPUTS, OBSERVED

# For each hardship: its input, the value at which it begins, and the one at which it is at its worst.
HARDSHIPS = [
    ("weather_snow_cm", 0, 15),
    ("weather_rain_mm", 2, 35),
    ("weather_wind_ms", 7, 16),
    ("weather_temperature_c", 0, -15),
    ("weather_temperature_c", 27, 37),
]
OWNERS = [*(name for name, _, _ in HARDSHIPS), "weather_snow_cm", "weather_rain_mm"]
USUAL_KM = 10
PRECISION = 2.0
STRETCHES = 6
LEAST_GAIN = 3.0  # in log likelihood: twenty to one


class WithWeather(Without):
    """`inner` learns without the weather. `slopes` are zero unless the weather helped on later months."""

    def __init__(self, inner: Estimator) -> None:
        super().__init__(inner.method, inner, "weather_")

    def fit(self, examples: Examples, later: Examples | None = None) -> Self:
        super().fit(examples, later)
        self.slopes, self.usual = np.zeros(len(OWNERS)), np.zeros(len(OWNERS))
        if OBSERVED[0] not in examples.cases:
            return self
        as_it_was = {name: examples.cases[seen] for name, seen in zip(INPUTS, OBSERVED, strict=True)}
        terms, offset = _terms(examples.inputs.assign(**as_it_was)), super().score(examples.inputs)
        self.usual = terms.mean(axis=0)
        if _helps_later(terms - self.usual, offset, examples):
            self.slopes = Logistic(terms - self.usual, examples.outcome, PRECISION, offset).slopes()
        return self

    def score(self, inputs: pd.DataFrame) -> np.ndarray:
        scores = super().score(inputs)
        return scores + self._shares(inputs).sum(axis=1) if self.slopes.any() else scores

    def explain(self, inputs: pd.DataFrame) -> pd.DataFrame:
        shares = super().explain(inputs)
        if self.slopes.any():
            for name, share in zip(OWNERS, self._shares(inputs).T, strict=True):
                shares[name] = shares.get(name, 0) + share
        return shares

    def _shares(self, inputs: pd.DataFrame) -> np.ndarray:
        return (_terms(inputs) - self.usual) * self.slopes


def _terms(inputs: pd.DataFrame) -> np.ndarray:
    """Each hardship from 0 to 1, then snow and rain by distance. None touches a visit made from home."""
    given = inputs.reindex(columns=[*INPUTS, "distance_km", "mode"])
    hardships = [
        ((given[name].to_numpy(float) - begins) / (worst - begins)).clip(0, 1)
        for name, begins, worst in HARDSHIPS
    ]
    far = np.log((1 + given["distance_km"].to_numpy(float)) / (1 + USUAL_KM)).clip(-2, 2) / 4
    terms = np.nan_to_num(np.column_stack([*hardships, hardships[0] * far, hardships[1] * far]))
    return terms * in_person(given["mode"]).to_numpy()[:, None]


def _helps_later(terms: np.ndarray, offset: np.ndarray, examples: Examples) -> bool:
    """Whether slopes from earlier months improve each next stretch, by more than chance and odd days do.

    Every stretch but the first is tested, because the last alone may be a summer.
    """
    days, outcome = examples.cases["dated"], examples.outcome
    stretch = ((days.rank(method="min") - 1) * STRETCHES // len(days)).to_numpy()
    gains = np.zeros(len(days))
    for number in np.unique(stretch)[1:]:
        before, now = stretch < number, stretch == number
        slopes = Logistic(terms[before], outcome[before], PRECISION, offset[before]).slopes()
        gains[now] = log_likelihoods(offset[now] + terms[now] @ slopes, outcome[now])
        gains[now] -= log_likelihoods(offset[now], outcome[now])
    return bool(gains.sum() > max(LEAST_GAIN, 1.5 * total_error(gains, days)))
