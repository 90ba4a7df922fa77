"""A sparse linear model: each of a few phrases adds a fixed amount, however often it is written."""

from __future__ import annotations

from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.estimator import logit
from hospflow_core.readmission.combination import WORTHWHILE_GAIN, fitted_loss
from hospflow_core.readmission.readers.phrases import Phrases, association
from hospflow_core.readmission.readers.reader import Reader, Span, texts_in

STRICTNESS = (5.0, 4.0, 3.2, 2.5, 2.0, 1.5)  # about how many standard errors a phrase must show to be kept
MOST_CANDIDATES, PASSES = 5000, 3
RARE_CASES = 100  # a phrase in fewer cases than this is held to a higher bar
LONGER_PHRASE_BONUS = 0.02  # where "overload" and "fluid overload" say the same, the longer one is kept


class PhraseModel(Reader):
    """A reweighted lasso: each pass eases the penalty on strong phrases, which then crowd out their bystanders."""

    method = "Sparse phrase model"

    def __init__(self, strictness: float = STRICTNESS[2]) -> None:
        self.strictness = strictness

    def learn(self, train: Dataset, validation: Dataset | None = None) -> Self:
        phrases, counts = Phrases.common_in(train)
        present, outcome = counts.sign(), train.outcome
        candidates = np.sort(np.argsort(-association(present, outcome), kind="stable")[:MOST_CANDIDATES])
        phrases, present = phrases.only(candidates), present[:, candidates]
        self.strictness_ = self.strictness
        if validation is None:
            weights, self.bias_ = _regression(present, outcome, phrases.lengths, self.strictness)
        else:
            check, best = phrases.counts(texts_in(validation.features)).sign(), np.inf
            for place, strictness in enumerate(STRICTNESS):
                tried = _regression(present, outcome, phrases.lengths, strictness)
                loss = fitted_loss(check @ tried[0], validation.outcome)
                if loss < best - WORTHWHILE_GAIN:
                    best, self.strictness_, (weights, self.bias_) = loss, strictness, tried
                elif place > STRICTNESS.index(self.strictness_) + 1:
                    break
        kept = np.flatnonzero(weights)
        self.phrases_, self.weights_ = phrases.only(kept), weights[kept]
        return self

    def tuned(self) -> Self:
        return type(self)(self.strictness_)

    def spans(self, notes: str) -> list[Span]:
        return self.phrases_.spans(notes, self.weights_)

    def _score(self, X: pd.DataFrame) -> np.ndarray:
        return self.phrases_.counts(texts_in(X)).sign() @ self.weights_ + self.bias_


def _regression(
    present: sparse.csr_array, outcome: np.ndarray, lengths: np.ndarray, strictness: float
) -> tuple[np.ndarray, float]:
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
