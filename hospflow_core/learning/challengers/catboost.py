"""CatBoost, where that extra is installed."""

import importlib.util
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.estimator import Estimator, attributions
from hospflow_core.learning.preprocessing import ColumnTypes

PARAMS = {"learning_rate": 0.12, "max_ctr_complexity": 1, "verbose": 0, "allow_writing_files": False}


def is_installed() -> bool:
    return importlib.util.find_spec("catboost") is not None


class CatBoost(Estimator):
    method, objective = "CatBoost", "regression"

    def __init__(self, n_estimators: int = 400) -> None:
        self.n_estimators = n_estimators

    def learn(self, train: Dataset, validation: Dataset | None = None) -> Self:
        import catboost

        self.types_ = ColumnTypes().fit(train.features)
        check = self._pool(validation.features, validation.outcome) if validation else None
        fitted = catboost.CatBoostRegressor(iterations=self.n_estimators, early_stopping_rounds=30, **PARAMS)
        fitted.fit(self._pool(train.features, train.outcome), eval_set=check)
        with tempfile.TemporaryDirectory() as folder:  # it saves only to a file
            fitted.save_model(file := str(Path(folder, "model.cbm")))
            self.trees_ = Path(file).read_bytes()
        self._fitted = fitted
        return self

    def tuned(self) -> Self:
        return super().tuned().set_params(n_estimators=self._fitted.tree_count_)

    def _score(self, X: pd.DataFrame) -> np.ndarray:
        return self._fitted.predict(self._pool(X))

    def _explain(self, X: pd.DataFrame) -> pd.DataFrame:
        values = self._fitted.get_feature_importance(self._pool(X), "ShapValues")
        return attributions(values[:, :-1], self.types_.columns, values[:, -1])

    def _pool(self, X: pd.DataFrame, outcome: np.ndarray | None = None) -> Any:
        import catboost

        return catboost.Pool(self.types_.transform(X), outcome, cat_features=list(self.types_.categories_))

    @cached_property
    def _fitted(self) -> Any:
        import catboost

        return catboost.CatBoostRegressor().load_model(blob=self.trees_)
