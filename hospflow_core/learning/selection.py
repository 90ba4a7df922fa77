"""Model selection: each candidate learns from the months before each of several rolling periods, and predicts it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from hospflow_core.errors import NoHistoryError
from hospflow_core.learning.calibration import Calibration
from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.estimator import BASE, Estimator, expit
from hospflow_core.learning.holdout import PERIODS, Holdout, select, unjudged
from hospflow_core.learning.metrics import LOSSES
from hospflow_core.learning.sampling import in_sample, stable_hash

log = logging.getLogger(__name__)

FEWEST_CASES, FEWEST_OUTCOMES = 100, 15  # on each side of a split
MOST_EARLIER = 30_000  # cases on each side of an earlier period, which serves only to choose


class ModelSelection(Estimator):
    """Serves the candidate that `holdout.select` chooses, refitted on all cases and calibrated.

    The latest period also tunes each candidate and calibrates the winner, and its cases are those of `holdout_`.
    That is None while there is too little history to judge by, and then the baseline serves.
    """

    def __init__(
        self,
        baseline: Estimator,
        default: Estimator,
        challengers: Sequence[Estimator] = (),
        periods: int = PERIODS,
    ) -> None:
        self.baseline, self.default, self.challengers, self.periods = baseline, default, challengers, periods
        self.objective = baseline.objective

    def learn(self, train: Dataset, validation: Dataset | None = None) -> Self:
        if not len(train):
            raise NoHistoryError("No outcome is known yet to learn from.")
        self.feature_names_in_ = list(train.features)
        self.calibration_ = Calibration()
        self.holdout_: Holdout | None = None
        self._validated: dict[str, Estimator] = {}
        latest, *earlier = train.periods(self.periods)
        before, validation = (train[side] for side in latest)
        if not self._enough(before, validation):
            self.best_: Estimator = clone(self.baseline).learn(train)
            self.method = unjudged(self.baseline.method)
            return self

        for candidate in (self.baseline, self.default, *self.challengers):
            log.info("Trying: %s", candidate.method)
            self._validated[candidate.method] = clone(candidate).learn(before, validation)
        rows = self._predictions(self._validated, validation).assign(period=self.periods)
        baseline, default, *challengers = self._validated
        every_period = pd.concat([*self._earlier_predictions(train, earlier), rows], ignore_index=True)
        holdout = select(every_period, LOSSES[self.objective], [baseline], default, challengers)
        self.holdout_, self.method = replace(holdout, rows=rows), holdout.label

        winner = self._validated[holdout.winner]
        self.best_ = winner.tuned().learn(train)
        if self.is_classifier:
            slope = _calibration(winner, validation).slope
            # The refitted winner has absorbed part of any drift, so its level is set afresh.
            self.calibration_ = _calibration(self.best_, validation, slope)
        return self

    def validated(self, method: str | None = None) -> Estimator:
        """Just after fitting: a candidate, by default the winner, as it was before it saw the latest period."""
        return self._validated[method or self.holdout_.winner] if self.holdout_ else self.best_

    def _score(self, X: pd.DataFrame) -> np.ndarray:
        return self.calibration_(self.best_.decision_function(X), _offset(self.best_, X))

    def _explain(self, X: pd.DataFrame) -> pd.DataFrame:
        scaled = self.best_.explain(X) * self.calibration_.slope
        return scaled.assign(**{BASE: scaled[BASE] + self.calibration_.intercept}, **self.best_.offsets(X))

    def _enough(self, *sides: Dataset) -> bool:
        rarer = (min(side.outcome.sum(), len(side) - side.outcome.sum()) for side in sides)
        return min(map(len, sides)) >= FEWEST_CASES and (
            not self.is_classifier or min(rarer) >= FEWEST_OUTCOMES
        )

    def _earlier_predictions(
        self, cases: Dataset, splits: list[tuple[np.ndarray, np.ndarray]]
    ) -> list[pd.DataFrame]:
        tables = []
        for back, split in enumerate(splits, 1):
            train, validation = (
                cases[np.flatnonzero(side)[in_sample(cases.groups[side], MOST_EARLIER)]] for side in split
            )
            if self._enough(train, validation):
                fitted = {method: one.tuned().learn(train) for method, one in self._validated.items()}
                tables.append(self._predictions(fitted, validation).assign(period=self.periods - back))
        return tables

    def _predictions(self, fitted: dict[str, Estimator], validation: Dataset) -> pd.DataFrame:
        scores = {method: one.decision_function(validation.features) for method, one in fitted.items()}
        if self.is_classifier:
            first = stable_hash(validation.groups, "half") < 0.5
            scores = {
                method: _cross_calibrated(
                    own, _offset(fitted[method], validation.features), validation.outcome, first
                )
                for method, own in scores.items()
            }
        return validation.cases.assign(outcome=validation.outcome.astype(float), **scores)


def _offset(estimator: Estimator, X: pd.DataFrame) -> np.ndarray:
    return estimator.offsets(X).to_numpy(float).sum(axis=1)


def _calibration(estimator: Estimator, cases: Dataset, slope: float | None = None) -> Calibration:
    scores = estimator.decision_function(cases.features)
    return Calibration.fit(scores, cases.outcome, slope, _offset(estimator, cases.features))


def _cross_calibrated(
    scores: np.ndarray, offset: np.ndarray, outcome: np.ndarray, first: np.ndarray
) -> np.ndarray:
    """Probabilities, with each half of the groups calibrated on the other half."""
    calibrated = scores.astype(float)
    for half in (first, ~first):
        if not half.all():
            calibration = Calibration.fit(scores[~half], outcome[~half], offset=offset[~half])
            calibrated[half] = calibration(scores[half], offset[half])
    return expit(calibrated)
