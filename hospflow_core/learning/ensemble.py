"""Estimators made of others."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin, clone

from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.estimator import Estimator, expit
from hospflow_core.learning.metrics import LOSSES


class Blend(Estimator):
    """The mean of several estimators' scores."""

    def __init__(self, method: str, estimators: list[Estimator]) -> None:
        self.method, self.estimators, self.objective = method, estimators, estimators[0].objective

    def learn(self, train: Dataset, validation: Dataset | None = None) -> Self:
        self.estimators_ = [clone(one).learn(train, validation) for one in self.estimators]
        return self

    def tuned(self) -> Self:
        return super().tuned().set_params(estimators=[one.tuned() for one in self.estimators_])

    def _score(self, X: pd.DataFrame) -> np.ndarray:
        return np.mean([one.decision_function(X) for one in self.estimators_], axis=0)

    def _explain(self, X: pd.DataFrame) -> pd.DataFrame:
        return added([one.explain(X) for one in self.estimators_]) / len(self.estimators_)


class TunedBlend(Blend):
    """Of two estimators, with the first one's `share` chosen on the validation set. Neither is ever left out."""

    def __init__(self, method: str, estimators: list[Estimator], share: float = 0.5) -> None:
        super().__init__(method, estimators)
        self.share = share

    def learn(self, train: Dataset, validation: Dataset | None = None) -> Self:
        super().learn(train, validation)
        self.share_ = self.share
        if validation:
            first, second = (one.decision_function(validation.features) for one in self.estimators_)
            self.share_ = min(
                (0.5, 0.3, 0.7, 0.9),
                key=lambda share: self._loss(share * first + (1 - share) * second, validation),
            )
        return self

    def tuned(self) -> Self:
        return super().tuned().set_params(share=self.share_)

    def _loss(self, scores: np.ndarray, cases: Dataset) -> float:
        losses = LOSSES[self.objective](cases.outcome, expit(scores) if self.is_classifier else scores)
        return float(np.average(losses, weights=cases.weight))

    def _score(self, X: pd.DataFrame) -> np.ndarray:
        first, second = (one.decision_function(X) for one in self.estimators_)
        return self.share_ * first + (1 - self.share_) * second

    def _explain(self, X: pd.DataFrame) -> pd.DataFrame:
        first, second = (one.explain(X) for one in self.estimators_)
        return added([self.share_ * first, (1 - self.share_) * second])


class Wrapper(Estimator):
    """Another estimator, shown what `_transform` makes of the features."""

    def __init__(self, method: str, estimator: Estimator) -> None:
        self.method, self.estimator, self.objective = method, estimator, estimator.objective

    def learn(self, train: Dataset, validation: Dataset | None = None) -> Self:
        train = train.with_features(self._fit_transform(train))
        validation = validation and validation.with_features(self._transform(validation.features))
        self.estimator_: Estimator = clone(self.estimator).learn(train, validation)
        return self

    def tuned(self) -> Self:
        return super().tuned().set_params(estimator=self.estimator_.tuned())

    def offsets(self, X: pd.DataFrame) -> pd.DataFrame:
        return self.estimator_.offsets(X)

    def _score(self, X: pd.DataFrame) -> np.ndarray:
        return self.estimator_.decision_function(self._transform(X))

    def _explain(self, X: pd.DataFrame) -> pd.DataFrame:
        return self.estimator_.explain(self._transform(X))

    def _fit_transform(self, train: Dataset) -> pd.DataFrame:
        return self._transform(train.features)

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X


class Subset(Wrapper):
    """Shown only the features whose names match the regular expression `keep`."""

    def __init__(self, method: str, estimator: Estimator, keep: str) -> None:
        super().__init__(method, estimator)
        self.keep = keep

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.filter(regex=self.keep)


class Preprocessed(Wrapper):
    """Behind a scikit-learn transformer that keeps the features' names. Unlike a `Pipeline`, it explains."""

    def __init__(self, method: str, estimator: Estimator, transformer: TransformerMixin) -> None:
        super().__init__(method, estimator)
        self.transformer = transformer

    def _fit_transform(self, train: Dataset) -> pd.DataFrame:
        self.transformer_ = clone(self.transformer)
        return self.transformer_.fit_transform(train.features, train.outcome.astype(float))

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self.transformer_.transform(X)


def added(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """The sum of several estimators' attributions, whichever features each has."""
    return pd.concat(parts, axis=1).T.groupby(level=0, sort=False).sum().T
