"""The default hazard: boosted trees that are also told how long such a stay usually lasts."""

from __future__ import annotations

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.learning.estimator import BASE, Blend, Estimator
from hospflow_core.learning.examples import Examples, stable_hash
from hospflow_core.learning.linear import Linear
from hospflow_core.learning.trees import Trees

FOLDS = 3
USUAL, OVERDUE = "usual_stay", "past_usual_stay"


class Hazard(Estimator):
    """Trees learn many small effects badly from one day's discharges. So a regression on whole stays first
    sums up the inputs that are fixed `at_admission`.
    """

    method = "Boosted hazard"

    def __init__(self, at_admission: list[str], directions: dict[str, int], quick: bool = False) -> None:
        self.at_admission, self.quick = at_admission, quick
        # One stay is in many examples. Random split points and large leaves keep a tree from learning it by heart.
        self.trees = Trees(
            directions=directions,
            learning_rate=0.25 if quick else 0.12,
            extra_trees=True,
            num_leaves=24,
            min_data_in_leaf=200,
            lambda_l2=200,
            feature_fraction=0.6,
        )

    def fit(self, examples: Examples, later: Examples | None = None) -> Self:
        ended = examples.only([*self.at_admission, "day_of_stay"])[examples.outcome]
        ended = ended[~ended.cases["stay_id"].duplicated().to_numpy()]
        stays = Examples(ended.cases, ended.inputs[self.at_admission], _log_days(ended.inputs))
        self.usual_stay = self._regression().fit(stays)
        shown = _with_usual(examples.inputs, self._usual_from_other_folds(examples, stays))
        check = None if later is None else replace(later, inputs=self._shown(later.inputs))
        self.trees.fit(replace(examples, inputs=shown), check)

        sample = shown.iloc[:: len(shown) // 500 + 1]
        design = np.column_stack([sample[USUAL], _log_days(sample), np.ones(len(sample))])
        self.pull = float(np.linalg.lstsq(design, _usual_share(self.trees.explain(sample)))[0][0])
        return self

    def score(self, inputs: pd.DataFrame) -> np.ndarray:
        return self.trees.score(self._shown(inputs))

    def explain(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """The usual stay's share goes back to the inputs behind it, and what is left to the day of stay."""
        shares = self.trees.explain(self._shown(inputs))
        behind = self.usual_stay.explain(inputs).drop(columns=BASE) * self.pull
        behind["day_of_stay"] = _usual_share(shares) - behind.sum(axis=1)
        return shares.drop(columns=[USUAL, OVERDUE], errors="ignore").add(behind, fill_value=0)

    def _regression(self) -> Estimator:
        linear = Linear("amount", penalty=20, knots=3)
        trees = Trees("amount", rounds=150, feature_fraction=0.5, min_data_in_leaf=10, extra_trees=True)
        return linear if self.quick else Blend("Usual stay", [linear, trees])

    def _shown(self, inputs: pd.DataFrame) -> pd.DataFrame:
        return _with_usual(inputs, self.usual_stay.score(inputs))

    def _usual_from_other_folds(self, examples: Examples, stays: Examples) -> np.ndarray:
        """A stay's own length must not reach its inputs."""
        places, _ = pd.factorize(examples.cases["stay_id"])
        firsts = examples.only(self.at_admission)[np.unique(places, return_index=True)[1]]
        usual, folds, stay_folds = np.full(len(firsts), stays.outcome.mean()), _folds(firsts), _folds(stays)
        for fold in range(FOLDS):
            if len(others := stays[stay_folds != fold]):
                usual[folds == fold] = self._regression().fit(others).score(firsts.inputs[folds == fold])
        return usual[places]


def _folds(examples: Examples) -> np.ndarray:
    return (stable_hash(examples.subjects, "fold") * FOLDS).astype(int)


def _log_days(inputs: pd.DataFrame) -> np.ndarray:
    return np.log(inputs["day_of_stay"].to_numpy(float).clip(0) + 2)


def _with_usual(inputs: pd.DataFrame, usual: np.ndarray) -> pd.DataFrame:
    return inputs.assign(**{USUAL: usual, OVERDUE: _log_days(inputs) - usual})


def _usual_share(shares: pd.DataFrame) -> pd.Series:
    return shares.filter([USUAL, OVERDUE]).sum(axis=1)
