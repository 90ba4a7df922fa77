"""Penalised linear models, whose SHAP values are exact."""

from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge

from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.estimator import Estimator, Objective, attributions
from hospflow_core.learning.preprocessing import design_matrix, sources


class Linear(Estimator):
    """Logistic or ridge regression with the penalty `alpha`. With `knots`, a number's effect is piecewise linear."""

    def __init__(
        self,
        objective: Objective = "classification",
        *,
        method: str = "Linear",
        alpha: float = 10,
        knots: int = 0,
    ) -> None:
        self.objective, self.method, self.alpha, self.knots = objective, method, alpha, knots

    def learn(self, train: Dataset, validation: Dataset | None = None) -> Self:
        self.design_ = design_matrix(self.knots)
        matrix = sparse.csr_array(self.design_.fit_transform(train.features))
        fitted = self._regression().fit(matrix, train.outcome, sample_weight=train.weight)
        self.coef_, self.intercept_ = np.ravel(fitted.coef_), np.ravel(fitted.intercept_).item()
        self.means_ = matrix.mean(axis=0)
        return self

    def _regression(self) -> LogisticRegression | Ridge:
        if self.is_classifier:
            return LogisticRegression(C=1 / self.alpha, solver="newton-cg", tol=1e-4)
        return Ridge(self.alpha, solver="sparse_cg", tol=1e-5)

    def _score(self, X: pd.DataFrame) -> np.ndarray:
        return self.design_.transform(X) @ self.coef_ + self.intercept_

    def _explain(self, X: pd.DataFrame) -> pd.DataFrame:
        names, usual = sources(self.design_), self.means_ * self.coef_
        own = attributions(sparse.csr_array(self.design_.transform(X)) * self.coef_, names, self.intercept_)
        return own - attributions(usual[None], names, -usual.sum()).iloc[0]
