"""The base of every estimator: scikit-learn's interface, with a validation set and attributions."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy import special
from scipy.special import expit
from sklearn.base import BaseEstimator, clone
from sklearn.utils import ClassifierTags, RegressorTags, Tags

from hospflow_core.learning.dataset import Dataset

__all__ = ["BASE", "Estimator", "Objective", "attributions", "expit", "logit"]

BASE = "(base)"
Objective = Literal["classification", "regression"]


def logit(probability: np.ndarray) -> np.ndarray:
    return special.logit(np.clip(probability, 1e-7, 1 - 1e-7))


def attributions(values: np.ndarray, names: Sequence[str], base: np.ndarray | float) -> pd.DataFrame:
    """Columns with one name are added up."""
    owners, distinct = pd.factorize(pd.Index(names))
    return pd.DataFrame(values @ np.eye(len(distinct))[owners], columns=distinct).assign(**{BASE: base})


class Estimator(BaseEstimator, ABC):
    """A binary classifier or a regressor over a data frame. Its score is log odds, or the outcome itself.

    A subclass stores its parameters, and implements `learn`, `_score` and `_explain`.
    """

    method: str  # its name on the pages
    objective: Objective = "classification"
    classes_ = np.array([0, 1])

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        """`learn` from independent, undated rows."""
        cases = pd.DataFrame({"group": np.arange(len(X))})
        return self.learn(Dataset(cases, X.reset_index(drop=True), np.asarray(y), sample_weight))

    @abstractmethod
    def learn(self, train: Dataset, validation: Dataset | None = None) -> Self:
        """Fit. With a validation set, also choose such hyperparameters as how long to train."""

    def tuned(self) -> Self:
        """An unfitted copy with the hyperparameters that the validation set chose."""
        return clone(self)

    def decision_function(self, X: pd.DataFrame) -> np.ndarray:
        return self._score(X) if len(X) else np.empty(0)

    def explain(self, X: pd.DataFrame) -> pd.DataFrame:
        """Each feature's attribution, with `BASE`. A row adds up to its score."""
        return self._explain(X) if len(X) else pd.DataFrame({BASE: np.empty(0)})

    def offsets(self, X: pd.DataFrame) -> pd.DataFrame:
        """The attributions that are given rather than learned, and which calibration must not scale."""
        return pd.DataFrame(index=range(len(X)))

    def predict_mean(self, X: pd.DataFrame) -> np.ndarray:
        """The expected outcome: for a classifier, its probability."""
        scores = self.decision_function(X)
        return expit(scores) if self.is_classifier else scores

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        probability = self.predict_mean(X)
        return np.column_stack([1 - probability, probability])

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        scores = self.decision_function(X)
        return (scores > 0).astype(int) if self.is_classifier else scores

    @property
    def is_classifier(self) -> bool:
        return self.objective == "classification"

    @abstractmethod
    def _score(self, X: pd.DataFrame) -> np.ndarray: ...

    @abstractmethod
    def _explain(self, X: pd.DataFrame) -> pd.DataFrame: ...

    def _link(self, mean: np.ndarray) -> np.ndarray:
        return logit(mean) if self.is_classifier else mean

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.is_classifier:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags(multi_class=False)
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags
