"""Penalised linear models, whose SHAP values are exact."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from hospflow_core.learning.encoding import Indicators
from hospflow_core.learning.estimator import BASE, Estimator, Target, expit
from hospflow_core.learning.examples import Examples

if TYPE_CHECKING:
    from scipy import sparse

MOST_STEPS, STEP_ERROR, ROUNDING = 30, 0.03, 1e-5


class Linear(Estimator):
    """Logistic or least-squares regression. With `knots`, each number's effect is a bent line.

    Fitting stops at the first step that lowers the loss by less than the share `enough`.
    """

    def __init__(
        self,
        target: Target = "chance",
        *,
        method: str = "Linear",
        penalty: float = 10,
        knots: int = 0,
        enough: float = 1e-5,
    ) -> None:
        self.method, self.target, self.penalty, self.knots = method, target, penalty, knots
        self._enough = enough

    def fit(self, examples: Examples, later: Examples | None = None) -> Self:
        self.indicators = Indicators(self.knots).fit(examples.inputs)
        matrix = self.indicators.transform(examples.inputs).astype(float)
        self.means = np.asarray(matrix.mean(axis=0))
        if matrix.shape[1] and examples.outcome.std():
            weight = np.ones(len(examples)) if examples.weight is None else examples.weight
            self.slopes, self.intercept = self._solve(matrix, examples.outcome.astype(float), weight)
        else:
            self.slopes, self.intercept = (
                np.zeros(matrix.shape[1]),
                float(self._to_score(examples.outcome.mean())),
            )
        return self

    def score(self, inputs: pd.DataFrame) -> np.ndarray:
        return self.indicators.times(inputs, self.slopes) + self.intercept

    def explain(self, inputs: pd.DataFrame) -> pd.DataFrame:
        usual = self.indicators.by_input((self.means * self.slopes)[None]).iloc[0]
        shares = self.indicators.by_input(self.indicators.transform(inputs) * self.slopes) - usual
        return shares.assign(**{BASE: self.intercept + usual.sum()})

    def _solve(
        self, matrix: sparse.csr_array, outcome: np.ndarray, weight: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """Newton's method. scikit-learn gives the same answer, but takes longer to import than this takes to run."""
        from scipy import sparse

        design = sparse.hstack([matrix, sparse.csr_array(np.ones((len(outcome), 1)))], format="csr")
        squares, penalty = design.power(2), np.append(np.full(matrix.shape[1], float(self.penalty)), 0)
        terms = np.append(np.zeros(matrix.shape[1]), self._to_score(np.average(outcome, weights=weight)))
        is_chance = self.target == "chance"

        def loss(terms: np.ndarray) -> float:
            scores = design @ terms
            losses = np.logaddexp(0, scores) - outcome * scores if is_chance else (scores - outcome) ** 2 / 2
            return weight @ losses + penalty @ terms**2 / 2

        best = loss(terms)
        for _ in range(MOST_STEPS):
            fitted = expit(design @ terms) if is_chance else design @ terms
            curvature = weight * fitted * (1 - fitted) if is_chance else weight
            gradient = (weight * (fitted - outcome)) @ design + penalty * terms
            step = _newton_step(design, curvature, penalty, gradient, 1 / (curvature @ squares + penalty))
            while (tried := loss(terms - step)) > best + ROUNDING:
                step /= 2
            terms, gained, best = terms - step, best - tried, tried
            if gained < self._enough * max(best, 1):
                break
        return terms[:-1], float(terms[-1])


def _newton_step(
    design: sparse.csr_array,
    curvature: np.ndarray,
    penalty: np.ndarray,
    gradient: np.ndarray,
    scales: np.ndarray,
) -> np.ndarray:
    """Conjugate gradients, preconditioned by `scales`. SciPy's, too, is slower to import than this is to run."""
    step, way, left, last = np.zeros(len(gradient)), np.zeros(len(gradient)), gradient, 1.0
    for _ in range(10 * len(gradient)):
        if np.linalg.norm(left) <= STEP_ERROR * np.linalg.norm(gradient):
            break
        size = left @ (scaled := scales * left)
        way = way * (size / last) + scaled
        bend = (curvature * (design @ way)) @ design + penalty * way
        length = size / (way @ bend)
        step, left, last = step + length * way, left - length * bend, size
    return step
