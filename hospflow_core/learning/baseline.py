"""The rule of thumb that most models must beat."""

from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.estimator import BASE, Estimator, Objective
from hospflow_core.learning.preprocessing import column

PRIOR_CASES = 10


class GroupAverage(Estimator):
    """The mean outcome for each value of one feature, shrunk toward the overall mean where cases are few."""

    def __init__(self, method: str, by: str, objective: Objective = "classification") -> None:
        self.method, self.by, self.objective = method, by, objective

    def learn(self, train: Dataset, validation: Dataset | None = None) -> Self:
        weight = np.ones(len(train)) if train.weight is None else train.weight
        sums = pd.DataFrame({"total": train.outcome * weight, "cases": weight})
        half = 0.5 * self.is_classifier  # no probability is exactly 0 or 1
        self.overall_ = float((sums["total"].sum() + half) / (weight.sum() + 2 * half))
        sums = sums.groupby(self._labels(train.features)).sum()
        self.means_ = (
            (sums["total"] + PRIOR_CASES * self.overall_) / (sums["cases"] + PRIOR_CASES)
        ).to_dict()
        return self

    def _score(self, X: pd.DataFrame) -> np.ndarray:
        return self._link(pd.Series(self.means_).reindex(self._labels(X)).fillna(self.overall_).to_numpy())

    def _explain(self, X: pd.DataFrame) -> pd.DataFrame:
        base = self._link(np.full(len(X), self.overall_))
        return pd.DataFrame({self.by: self._score(X) - base, BASE: base})

    def _labels(self, X: pd.DataFrame) -> np.ndarray:
        """2 and 2.0 are one value, whichever type the column comes in."""
        codes, values = pd.factorize(column(X, self.by))
        labels = [
            f"{value:g}" if isinstance(value, float | int | np.number) else str(value) for value in values
        ]
        return np.array([*labels, ""], dtype=object)[codes]
