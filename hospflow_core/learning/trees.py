"""Gradient-boosted trees, with exact tree SHAP."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from hospflow_core.learning.encoding import Encoder
from hospflow_core.learning.estimator import BASE, Estimator, Target
from hospflow_core.learning.examples import Examples

if TYPE_CHECKING:
    import lightgbm

MOST_ROUNDS = 600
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


class Trees(Estimator):
    """`directions` holds inputs that may only raise (1) or lower (-1) the score; `settings` are LightGBM's."""

    def __init__(
        self,
        target: Target = "chance",
        *,
        method: str = "Boosted trees",
        directions: dict[str, int] | None = None,
        rounds: int = 100,
        patience: int = 20,
        **settings: Any,
    ) -> None:
        self.method, self.target, self.rounds = method, target, rounds
        self.directions, self.settings = directions or {}, settings
        self._patience = patience

    def fit(self, examples: Examples, later: Examples | None = None) -> Self:
        import lightgbm

        self.encoder = Encoder().fit(examples.inputs)
        names = self.encoder.names
        settings = DEFAULTS | {"objective": "binary" if self.target == "chance" else "l2"} | self.settings
        if any(name in self.directions for name in names):
            settings["monotone_constraints"] = [self.directions.get(name, 0) for name in names]
        categories = [place for place, name in enumerate(names) if name in self.encoder.categories]
        training = lightgbm.Dataset(
            self._matrix(examples.inputs),
            examples.outcome,
            weight=examples.weight,
            categorical_feature=categories,
        )
        if later is None:
            booster = lightgbm.train(settings, training, self.rounds)
        else:
            check = training.create_valid(self._matrix(later.inputs), later.outcome, later.weight)
            stop = lightgbm.early_stopping(self._patience, verbose=False)
            booster = lightgbm.train(settings, training, MOST_ROUNDS, valid_sets=[check], callbacks=[stop])
            self.rounds = booster.best_iteration
        self.trees = booster.model_to_string().encode()
        vars(self).pop("_booster", None)
        return self

    def score(self, inputs: pd.DataFrame) -> np.ndarray:
        return self._predict(inputs, raw_score=True) if len(inputs) else np.empty(0)

    def explain(self, inputs: pd.DataFrame) -> pd.DataFrame:
        columns = [*self.encoder.names, BASE]
        shares = self._predict(inputs, pred_contrib=True) if len(inputs) else np.empty((0, len(columns)))
        return pd.DataFrame(shares[:, -len(columns) :], columns=columns)

    def _predict(self, inputs: pd.DataFrame, **kind: Any) -> np.ndarray:
        return np.asarray(self._booster.predict(self._matrix(inputs), **kind))

    def _matrix(self, inputs: pd.DataFrame) -> np.ndarray:
        # LightGBM needs a column even when no input varies.
        return self.encoder.transform(inputs) if self.encoder.names else np.zeros((len(inputs), 1))

    @cached_property
    def _booster(self) -> lightgbm.Booster:
        import lightgbm

        return lightgbm.Booster(model_str=self.trees.decode())
