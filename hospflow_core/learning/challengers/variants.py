"""Another estimator, shown different inputs."""

from __future__ import annotations

import warnings
from abc import abstractmethod
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.learning.encoding import Encoder
from hospflow_core.learning.estimator import Estimator
from hospflow_core.learning.examples import Examples


class _Variant(Estimator):
    def __init__(self, method: str, inner: Estimator) -> None:
        self.method, self.inner, self.target = method, inner, inner.target

    def fit(self, examples: Examples, later: Examples | None = None) -> Self:
        shown = (replace(one, inputs=self._shown(one.inputs)) for one in (examples, later) if one is not None)
        self.inner.fit(*shown)
        return self

    def score(self, inputs: pd.DataFrame) -> np.ndarray:
        return self.inner.score(self._shown(inputs))

    def explain(self, inputs: pd.DataFrame) -> pd.DataFrame:
        return self.inner.explain(self._shown(inputs))

    @abstractmethod
    def _shown(self, inputs: pd.DataFrame) -> pd.DataFrame: ...


class Without(_Variant):
    """Without the inputs whose names start with `prefix`."""

    def __init__(self, method: str, inner: Estimator, prefix: str) -> None:
        super().__init__(method, inner)
        self.prefix = prefix

    def _shown(self, inputs: pd.DataFrame) -> pd.DataFrame:
        return inputs.loc[:, ~inputs.columns.str.startswith(self.prefix)]


class Imputed(_Variant):
    """With missing numbers filled in by chained equations, and missing categories by the commonest."""

    def fit(self, examples: Examples, later: Examples | None = None) -> Self:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.experimental import enable_iterative_imputer  # noqa: F401
        from sklearn.impute import IterativeImputer

        self.encoder = Encoder().fit(examples.inputs)
        self.imputer = IterativeImputer(
            max_iter=5, skip_complete=True, keep_empty_features=True, random_state=0
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.imputer.fit(self._numbers(examples.at_most(20_000).inputs))
        return super().fit(examples, later)

    def _shown(self, inputs: pd.DataFrame) -> pd.DataFrame:
        numbers = self._numbers(inputs)
        filled = pd.DataFrame(
            self.imputer.transform(numbers) if len(numbers) else numbers, columns=numbers.columns
        )
        for name, categories in self.encoder.categories.items():
            filled[name] = inputs.reindex(columns=[name])[name].astype("str").fillna(categories[0]).to_numpy()
        return filled

    def _numbers(self, inputs: pd.DataFrame) -> pd.DataFrame:
        encoded = pd.DataFrame(self.encoder.transform(inputs), columns=self.encoder.names, dtype=float)
        return encoded.drop(columns=list(self.encoder.categories)).assign(constant=0.0)
