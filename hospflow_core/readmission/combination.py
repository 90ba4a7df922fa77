"""Stacking: estimators added up in log odds, each weighted by what it adds on the validation set."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.ensemble import added
from hospflow_core.learning.estimator import BASE, Estimator, expit, logit
from hospflow_core.learning.logistic import logistic_with_prior
from hospflow_core.learning.metrics import log_losses
from hospflow_core.readmission.readers.reader import Reader, Span

WEIGHT_SPREAD = 0.5  # how far from 1 an estimator's weight is expected to lie
WORTHWHILE_GAIN = 1.0  # in log likelihood: Akaike's price for one more parameter


class Combination(Reader):
    """The first estimator is structured, for patients with no note. Any other that adds nothing is left out."""

    def __init__(
        self, method: str, estimators: list[Estimator], weights: list[float] | None = None, bias: float = 0
    ) -> None:
        self.method, self.estimators, self.weights, self.bias = method, estimators, weights, bias

    def learn(self, train: Dataset, validation: Dataset | None = None) -> Self:
        self.estimators_ = [clone(one).learn(train, validation) for one in self.estimators]
        self.weights_ = self.weights or [1 / len(self.estimators)] * len(self.estimators)
        self.bias_ = self.bias
        if validation:
            scores = np.column_stack([one.decision_function(validation.features) for one in self.estimators_])
            kept, weights = _worthwhile(scores, validation.outcome), np.zeros(len(self.estimators))
            weights[kept], self.bias_, _ = _weigh(scores[:, kept], validation.outcome)
            self.weights_ = weights.tolist()
        return self

    def tuned(self) -> Self:
        kept = self.in_use() or [(self.estimators_[0], 0.0)]
        return type(self)(
            self.method, [one.tuned() for one, _ in kept], [weight for _, weight in kept], self.bias_
        )

    def in_use(self) -> list[tuple[Estimator, float]]:
        return [(one, weight) for one, weight in zip(self.estimators_, self.weights_, strict=True) if weight]

    def spans(self, notes: str) -> list[Span]:
        return [
            span._replace(attribution=weight * span.attribution)
            for one, weight in self.in_use()
            if isinstance(one, Reader)
            for span in one.spans(notes)
        ]

    def _score(self, X: pd.DataFrame) -> np.ndarray:
        return sum(
            (weight * one.decision_function(X) for one, weight in self.in_use()), np.full(len(X), self.bias_)
        )

    def _explain(self, X: pd.DataFrame) -> pd.DataFrame:
        bias = pd.DataFrame({BASE: np.full(len(X), self.bias_)})
        return added([bias, *(weight * one.explain(X) for one, weight in self.in_use())])


def fitted_loss(scores: np.ndarray, outcome: np.ndarray) -> float:
    """The log loss of scores once they are calibrated: how well they tell the outcomes apart."""
    return _weigh(scores[:, None], outcome)[2]


def _worthwhile(scores: np.ndarray, outcome: np.ndarray) -> list[int]:
    """Drop, one at a time, the part whose loss costs least, while that cost is within noise."""
    kept = list(range(scores.shape[1]))
    while len(kept) > 1:
        fewer = [[other for other in kept if other != part] for part in kept[1:]]
        losses = [_weigh(scores[:, parts], outcome)[2] for parts in fewer]
        if min(losses) - _weigh(scores[:, kept], outcome)[2] > WORTHWHILE_GAIN:
            break
        kept = fewer[int(np.argmin(losses))]
    return kept


def _weigh(scores: np.ndarray, outcome: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The weights, the bias and their log loss. A negative weight would turn reasons round, so it becomes 0."""
    centres, kept = scores.mean(axis=0), np.ones(scores.shape[1], bool)
    while True:
        design = np.column_stack([(scores - centres)[:, kept], np.ones(len(scores))])
        means = [*[1.0] * kept.sum(), float(logit(outcome.mean()))]
        fitted = logistic_with_prior(design, outcome, means, [WEIGHT_SPREAD] * len(means))
        weights = np.zeros(len(kept))
        weights[kept] = fitted[:-1]
        if weights.min() >= 0:
            return (
                weights,
                float(fitted[-1] - weights @ centres),
                float(log_losses(outcome, expit(design @ fitted)).sum()),
            )
        kept[weights.argmin()] = False
