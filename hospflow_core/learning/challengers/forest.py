"""A random forest, with attributions from tree SHAP."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.estimator import Estimator, Objective, attributions
from hospflow_core.learning.preprocessing import target_encoding

MOST_ROWS_FOR_A_TREE = 40_000


class Forest(Estimator):
    method = "Random forest"

    def __init__(self, objective: Objective = "classification", n_estimators: int = 100) -> None:
        self.objective, self.n_estimators = objective, n_estimators

    def learn(self, train: Dataset, validation: Dataset | None = None) -> Self:
        # On a 0/1 outcome, squared error splits exactly as Gini does, so one forest serves both objectives.
        forest = RandomForestRegressor(
            self.n_estimators,
            max_features=0.3,
            min_samples_leaf=15,
            max_leaf_nodes=256,  # keeps SHAP quick enough for a nightly refresh
            max_samples=min(len(train), MOST_ROWS_FOR_A_TREE),
            n_jobs=-1,
            random_state=0,
        )
        lowest = SimpleImputer(strategy="constant", fill_value=-1e9)  # missing values sort below all others
        self.pipeline_ = make_pipeline(target_encoding(), lowest, forest).fit(
            train.features, train.outcome.astype(float), randomforestregressor__sample_weight=train.weight
        )
        forest.n_jobs = 1  # threads would add the trees up in varying order
        return self

    def _score(self, X: pd.DataFrame) -> np.ndarray:
        return self._link(self.pipeline_.predict(X))

    def _explain(self, X: pd.DataFrame) -> pd.DataFrame:
        import shap

        explainer = shap.TreeExplainer(self.pipeline_[-1])
        values = explainer.shap_values(self.pipeline_[:-1].transform(X), check_additivity=False)
        base, total = self._link(np.ravel(explainer.expected_value))[0], values.sum(axis=1)
        # The forest averages probabilities, so its attributions are scaled to add up in log odds.
        scale = np.divide(self._score(X) - base, total, out=np.ones(len(X)), where=np.abs(total) > 1e-12)
        return attributions(values * scale[:, None], self.pipeline_[1].feature_names_in_, base)
