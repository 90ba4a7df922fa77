"""Gradient-boosted trees, with exact tree SHAP."""

from typing import Any, Self

import lightgbm
import numpy as np
import pandas as pd

from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.estimator import Estimator, Objective, attributions
from hospflow_core.learning.preprocessing import ColumnTypes, column

MOST_TREES = 600
DEFAULTS = {
    "learning_rate": 0.08,
    "num_leaves": 15,
    "min_data_in_leaf": 50,
    "lambda_l2": 10,
    "feature_fraction": 0.7,
    "max_bin": 63,
    "cat_smooth": 50,
    "cat_l2": 50,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


class BoostedTrees(Estimator):
    """`monotone_constraints` names features that may only raise (1) or lower (-1) the score.

    `params` are LightGBM's. `offset` names a feature that is itself a score, which the trees then only correct.
    """

    method = "Boosted trees"

    def __init__(
        self,
        objective: Objective = "classification",
        *,
        n_estimators: int = 100,
        patience: int = 20,
        monotone_constraints: dict[str, int] | None = None,
        params: dict[str, Any] | None = None,
        offset: str | None = None,
    ) -> None:
        self.objective, self.n_estimators, self.patience = objective, n_estimators, patience
        self.monotone_constraints, self.params, self.offset = monotone_constraints, params, offset

    def learn(self, train: Dataset, validation: Dataset | None = None) -> Self:
        self.types_ = types = ColumnTypes().fit(train.features)
        params = DEFAULTS | {"objective": "binary" if self.is_classifier else "l2"} | (self.params or {})
        if any(signs := [(self.monotone_constraints or {}).get(name, 0) for name in types.columns]):
            params["monotone_constraints"] = signs
        categories = [place for place, name in enumerate(types.columns) if name in types.categories_]
        rows = lightgbm.Dataset(
            types.matrix(train.features),
            train.outcome,
            weight=train.weight,
            init_score=self._offsets(train.features) if self.offset else None,
            categorical_feature=categories,
        )
        self.mean_offset_ = float(self._offsets(train.features).mean())
        if validation is None:
            self.booster_ = lightgbm.train(params, rows, self.n_estimators)
        else:
            check = rows.create_valid(
                types.matrix(validation.features),
                validation.outcome,
                validation.weight,
                init_score=self._offsets(validation.features) if self.offset else None,
            )
            stop = lightgbm.early_stopping(self.patience, verbose=False)
            self.booster_ = lightgbm.train(params, rows, MOST_TREES, valid_sets=[check], callbacks=[stop])
        return self

    def tuned(self) -> Self:
        return super().tuned().set_params(n_estimators=self.booster_.best_iteration or self.n_estimators)

    def _score(self, X: pd.DataFrame) -> np.ndarray:
        return self._offsets(X) + np.asarray(self.booster_.predict(self.types_.matrix(X), raw_score=True))

    def _explain(self, X: pd.DataFrame) -> pd.DataFrame:
        values = np.asarray(self.booster_.predict(self.types_.matrix(X), pred_contrib=True))
        shares, names, base = values[:, :-1], self.types_.columns, values[:, -1] + self.mean_offset_
        if self.offset:
            shares = np.column_stack([shares, self._offsets(X) - self.mean_offset_])
            names = [*names, self.offset]
        return attributions(shares, names, base)

    def _offsets(self, X: pd.DataFrame) -> np.ndarray:
        return column(X, self.offset).to_numpy(float) if self.offset else np.zeros(len(X))
