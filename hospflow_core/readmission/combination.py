"""Models added up in log odds, each weighted by what it adds on the later months."""

from __future__ import annotations

from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.learning.estimator import BASE, Estimator, expit, logit
from hospflow_core.learning.examples import Examples
from hospflow_core.readmission.readers.reader import Reader, Span

WEIGHT_SPREAD = 0.5  # how far from 1 a model's weight is expected to lie
WORTHWHILE_GAIN = 1.0  # in log likelihood: Akaike's price for one more parameter


class Combination(Reader):
    """The first part is structured, for patients with no note. Any other that adds nothing is left out."""

    def __init__(self, method: str, parts: list[Estimator]) -> None:
        self.method, self.parts = method, parts
        self.weights, self.bias = [1 / len(parts)] * len(parts), 0.0

    def fit(self, examples: Examples, later: Examples | None = None) -> Self:
        if later is None:
            for part, _ in self.in_use():
                part.fit(examples)
            return self
        scores = np.column_stack([part.fit(examples, later).score(later.inputs) for part in self.parts])
        kept = _worthwhile(scores, later.outcome)
        weights = np.zeros(len(self.parts))
        weights[kept], self.bias, _ = _weigh(scores[:, kept], later.outcome)
        self.weights = weights.tolist()
        return self

    def in_use(self) -> list[tuple[Estimator, float]]:
        return [(part, weight) for part, weight in zip(self.parts, self.weights, strict=True) if weight]

    def score(self, inputs: pd.DataFrame) -> np.ndarray:
        return sum(
            (weight * part.score(inputs) for part, weight in self.in_use()), np.full(len(inputs), self.bias)
        )

    def explain(self, inputs: pd.DataFrame) -> pd.DataFrame:
        shares = pd.DataFrame({BASE: np.full(len(inputs), self.bias)})
        for part, weight in self.in_use():
            shares = shares.add(weight * part.explain(inputs), fill_value=0)
        return shares

    def spans(self, notes: str) -> list[Span]:
        readers = [(part, weight) for part, weight in self.in_use() if isinstance(part, Reader)]
        return [
            one._replace(attribution=weight * one.attribution)
            for part, weight in readers
            for one in part.spans(notes)
        ]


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
    """Weights that are never negative, so that no reason is turned round; the bias; and their log loss."""
    from scipy.optimize import minimize

    centres = scores.mean(axis=0)
    design = np.column_stack([scores - centres, np.ones(len(scores))])
    prior = np.append(np.ones(len(centres)), logit(outcome.mean()))

    def log_loss(terms: np.ndarray) -> float:
        return float((np.logaddexp(0, design @ terms) - outcome * (design @ terms)).sum())

    def penalised(terms: np.ndarray) -> tuple[float, np.ndarray]:
        strayed = (terms - prior) / WEIGHT_SPREAD
        gradient = design.T @ (expit(design @ terms) - outcome) + strayed / WEIGHT_SPREAD
        return log_loss(terms) + strayed @ strayed / 2, gradient

    terms = minimize(penalised, prior, jac=True, bounds=[(0, None)] * len(centres) + [(None, None)]).x
    return terms[:-1], float(terms[-1] - terms[:-1] @ centres), log_loss(terms)
