"""Models earn their place: each is fitted on the earlier months and judged on the later ones."""

from __future__ import annotations

import copy
import logging
from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.errors import NoHistoryError
from hospflow_core.learning.calibration import Calibration
from hospflow_core.learning.estimator import BASE, Estimator, expit
from hospflow_core.learning.examples import Examples, stable_hash
from hospflow_core.learning.metrics import total_error

log = logging.getLogger(__name__)

FEWEST_CASES, FEWEST_OUTCOMES = 100, 15  # on each side of the split


class Contest(Estimator):
    """Serves the default if it beats the baseline, and a challenger only if it wins by more than noise.

    The winner is calibrated and fitted again on all the months. `held_out` keeps the later cases with
    their `outcome` and, under each method's name, what that method predicted for them.
    """

    def __init__(
        self, baseline: Estimator, default: Estimator, challengers: Sequence[Estimator] = ()
    ) -> None:
        self._entrants = [baseline, default, *challengers]
        self.target = baseline.target
        self.methods = [entrant.method for entrant in self._entrants]

    @property
    def provisional(self) -> bool:
        """Whether the baseline serves for want of history."""
        return self.held_out is None

    def fit(self, examples: Examples, later: Examples | None = None) -> Self:
        if not len(examples):
            raise NoHistoryError("No outcome is known yet to learn from.")
        self.calibration = Calibration()
        self.held_out: pd.DataFrame | None = None
        earlier, later = examples.split()
        if not (self._enough(earlier) and self._enough(later)):
            self.winner = self._entrants[0].fit(examples)
            self.method = f"{self.winner.method} (baseline: too little history)"
            return self

        scores = {}
        for entrant in self._entrants:
            log.info("Trying: %s", entrant.method)
            scores[entrant.method] = entrant.fit(earlier, later).score(later.inputs)
        predictions = {method: self._fairly_calibrated(score, later) for method, score in scores.items()}
        self.held_out = later.cases.assign(outcome=later.outcome, **predictions)
        self.winner = self._best(predictions, later)
        self._judged = copy.deepcopy(self.winner)
        self.winner.fit(examples)
        self.method = self.winner.method + (" (baseline)" if self.winner is self._entrants[0] else "")
        if self.target == "chance":
            self.calibration.fit(scores[self.winner.method], later.outcome)
            # The refitted winner has absorbed part of any drift, so its level is set afresh.
            self.calibration.fit(self.winner.score(later.inputs), later.outcome, keep_slope=True)
        return self

    @property
    def judged(self) -> Estimator:
        """Just after `fit`: the winner as it was before it saw the later months."""
        return self.winner if self.provisional else self._judged

    def score(self, inputs: pd.DataFrame) -> np.ndarray:
        return self.calibration(self.winner.score(inputs))

    def explain(self, inputs: pd.DataFrame) -> pd.DataFrame:
        shares = self.winner.explain(inputs) * self.calibration.slope
        return shares.assign(**{BASE: shares[BASE] + self.calibration.intercept})

    def _enough(self, examples: Examples) -> bool:
        rarer = min(examples.outcome.sum(), len(examples) - examples.outcome.sum())
        return len(examples) >= FEWEST_CASES and (self.target == "amount" or rarer >= FEWEST_OUTCOMES)

    def _fairly_calibrated(self, scores: np.ndarray, later: Examples) -> np.ndarray:
        """Each half of the patients is calibrated on the other half."""
        if self.target == "amount":
            return scores
        first, chances = stable_hash(later.subjects, "half") < 0.5, expit(scores)
        for half in (first, ~first):
            if not half.all():
                chances[half] = expit(Calibration().fit(scores[~half], later.outcome[~half])(scores[half]))
        return chances

    def _best(self, predictions: dict[str, np.ndarray], later: Examples) -> Estimator:
        losses = {method: self._losses(predicted, later.outcome) for method, predicted in predictions.items()}
        holder = min(self._entrants[:2], key=lambda entrant: losses[entrant.method].mean())
        winners = [
            challenger
            for challenger in self._entrants[2:]
            if beyond_noise(losses[holder.method] - losses[challenger.method], later.subjects)
        ]
        return min(winners, key=lambda entrant: losses[entrant.method].mean(), default=holder)

    def _losses(self, predicted: np.ndarray, outcome: np.ndarray) -> np.ndarray:
        if self.target == "amount":
            return (predicted - outcome) ** 2
        return -np.log(np.clip(np.where(outcome, predicted, 1 - predicted), 1e-9, None))


def beyond_noise(gains: np.ndarray, subjects: pd.Series) -> bool:
    """Whether the mean gain is positive by over 2.5 standard errors, counting each patient once.

    That is stricter than the usual 2, because several challengers each get a try.
    """
    return bool(gains.sum() > 2.5 * total_error(gains, subjects))
