"""A sparse linear model: each of a few phrases adds a fixed amount, however often it is written."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from hospflow_core.learning.estimator import logit
from hospflow_core.learning.examples import Examples
from hospflow_core.readmission.combination import WORTHWHILE_GAIN, fitted_loss
from hospflow_core.readmission.readers.phrases import Phrases, association
from hospflow_core.readmission.readers.reader import Reader, Span, texts_in

if TYPE_CHECKING:
    from scipy import sparse

STRICTNESS = (5.0, 4.0, 3.2, 2.5, 2.0, 1.5)  # about how many standard errors a phrase must show to be kept
MOST_CANDIDATES, PASSES = 5000, 3
RARE_CASES = 100  # a phrase in fewer cases than this is held to a higher bar
LONGER_PHRASE_BONUS = 0.02  # where "overload" and "fluid overload" say the same, the longer one is kept


class PhraseModel(Reader):
    """A reweighted lasso: each pass eases the penalty on strong phrases, which then crowd out their bystanders."""

    method = "Sparse phrase model"

    def __init__(self) -> None:
        self.strictness = STRICTNESS[2]

    def fit(self, examples: Examples, later: Examples | None = None) -> Self:
        phrases, counts = Phrases.common_in(examples)
        present, outcome = counts.sign(), examples.outcome
        candidates = np.sort(np.argsort(-association(present, outcome), kind="stable")[:MOST_CANDIDATES])
        phrases, present = phrases.only(candidates), present[:, candidates]
        if later is None:
            weights, self.bias = _regression(present, outcome, phrases.lengths, self.strictness)
        else:
            check, best = phrases.counts(texts_in(later.inputs)).sign(), np.inf
            for place, strictness in enumerate(STRICTNESS):
                tried = _regression(present, outcome, phrases.lengths, strictness)
                loss = fitted_loss(check @ tried[0], later.outcome)
                if loss < best - WORTHWHILE_GAIN:
                    best, self.strictness, (weights, self.bias) = loss, strictness, tried
                elif place > STRICTNESS.index(self.strictness) + 1:
                    break
        kept = np.flatnonzero(weights)
        self.phrases, self.weights = phrases.only(kept), weights[kept]
        return self

    def score(self, inputs: pd.DataFrame) -> np.ndarray:
        return self.phrases.counts(texts_in(inputs)).sign() @ self.weights + self.bias

    def spans(self, notes: str) -> list[Span]:
        return self.phrases.spans(notes, self.weights)


def _regression(
    present: sparse.csr_array, outcome: np.ndarray, lengths: np.ndarray, strictness: float
) -> tuple[np.ndarray, float]:
    from sklearn.linear_model import LogisticRegression

    rate, cases = outcome.mean(), np.asarray(present.sum(axis=0))
    spread = np.sqrt((cases * (1 - cases / len(outcome)) + RARE_CASES) * rate * (1 - rate))
    weights, bias = np.zeros(len(cases)), float(logit(rate))
    kept = np.flatnonzero(association(present, outcome) > strictness / 2)
    lasso = LogisticRegression(
        C=1 / strictness, l1_ratio=1, solver="liblinear", intercept_scaling=10, random_state=0
    )
    for _ in range(PASSES):
        if not len(kept):
            break
        trust = 1 + np.abs(weights * spread) / strictness
        scale = (trust * (1 + LONGER_PHRASE_BONUS * lengths) / spread)[kept]
        lasso.fit((present[:, kept] * scale).tocsr(), outcome)
        weights[kept], bias = lasso.coef_[0] * scale, float(lasso.intercept_[0])
        kept = np.flatnonzero(weights)
    return weights, bias
