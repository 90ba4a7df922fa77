"""The default hazard: boosted trees that correct the life table, and are told how long such a stay usually lasts."""

from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.inpatient.leaving.life_table import OF_PROCEDURE, PACE, SIMILAR
from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.ensemble import Blend
from hospflow_core.learning.estimator import BASE, Estimator, logit
from hospflow_core.learning.linear import Linear
from hospflow_core.learning.sampling import grouped_folds, stable_hash
from hospflow_core.learning.trees import BoostedTrees

FOLDS, MOST_STAYS = 3, 15_000
MANY_STAYS = 12_000
USUAL, OVERDUE = "usual_stay", "past_usual_stay"
TREES = {"min_data_in_leaf": 200, "lambda_l2": 200, "feature_fraction": 0.6}
# One stay is in many rows. Where stays are few, random split points keep a tree from learning them by heart.
WITH_FEW_STAYS, WITH_MANY_STAYS = {"extra_trees": True, "num_leaves": 24}, {"num_leaves": 48}
USUAL_STAY_TREES = {"extra_trees": True, "min_data_in_leaf": 10, "feature_fraction": 0.5}


class Hazard(Estimator):
    """Trees learn many small effects badly from one day's discharges. So a regression on whole stays first
    sums up the features that are fixed `at_admission`.
    """

    method = "Boosted hazard"

    def __init__(
        self,
        at_admission: list[str],
        monotone_constraints: dict[str, int],
        quick: bool = False,
        n_estimators: int = 100,
    ) -> None:
        self.at_admission, self.monotone_constraints = at_admission, monotone_constraints
        self.quick, self.n_estimators = quick, n_estimators

    def learn(self, train: Dataset, validation: Dataset | None = None) -> Self:
        ended = train.with_features(train.features[[*self.at_admission, "day_of_stay"]])[train.outcome]
        ended = ended[~ended.cases["stay_id"].duplicated().to_numpy()]
        capacity = WITH_MANY_STAYS if len(ended) >= MANY_STAYS else WITH_FEW_STAYS
        ended = ended.sample(MOST_STAYS)
        stays = Dataset(ended.cases, ended.features[self.at_admission], _log_days(ended.features))
        self.usual_stay_ = self._regression().learn(stays)
        shown = _with_usual(train.features, self._cross_fitted_usual(train, stays))
        self.trees_ = BoostedTrees(
            n_estimators=self.n_estimators,
            monotone_constraints=self.monotone_constraints,
            params=TREES | capacity | {"learning_rate": 0.25 if self.quick else 0.12},
            offset=SIMILAR,
        ).learn(
            train.with_features(shown),
            validation and validation.with_features(self._shown(validation.features)),
        )

        some = shown.iloc[:: len(shown) // 200 + 1]
        design = np.column_stack([some[USUAL], _log_days(some), np.ones(len(some))])
        self.usual_slope_ = float(
            np.linalg.lstsq(design, _usual_attribution(self.trees_.explain(some)))[0][0]
        )
        return self

    def tuned(self) -> Self:
        return super().tuned().set_params(n_estimators=self.trees_.tuned().n_estimators)

    def _score(self, X: pd.DataFrame) -> np.ndarray:
        return self.trees_.decision_function(self._shown(X))

    def _explain(self, X: pd.DataFrame) -> pd.DataFrame:
        """The usual stay's attribution goes back to the features behind it, and what is left to the day of stay.

        The life table's parts are told as one.
        """
        attributions = self.trees_.explain(self._shown(X))
        behind = self.usual_stay_.explain(X).drop(columns=BASE) * self.usual_slope_
        behind["day_of_stay"] = _usual_attribution(attributions) - behind.sum(axis=1)
        behind[SIMILAR] = attributions.filter([OF_PROCEDURE, PACE]).sum(axis=1)
        return attributions.drop(columns=[USUAL, OVERDUE, OF_PROCEDURE, PACE], errors="ignore").add(
            behind, fill_value=0
        )

    def _regression(self) -> Estimator:
        linear = Linear("regression", alpha=20, knots=3)
        trees = BoostedTrees("regression", n_estimators=150, params=USUAL_STAY_TREES)
        return linear if self.quick else Blend("Usual stay", [linear, trees])

    def _shown(self, X: pd.DataFrame) -> pd.DataFrame:
        """A stay is asked about many days, and its usual length is worked out once."""
        fixed = X.filter(self.at_admission)
        _, firsts, stay = np.unique(stable_hash(fixed), return_index=True, return_inverse=True)
        return _with_usual(X, self.usual_stay_.decision_function(fixed.iloc[firsts])[stay])

    def _cross_fitted_usual(self, train: Dataset, stays: Dataset) -> np.ndarray:
        """A stay's own length must not reach its features."""
        places, _ = pd.factorize(train.cases["stay_id"])
        firsts = train.with_features(train.features[self.at_admission])[
            np.unique(places, return_index=True)[1]
        ]
        usual = np.full(len(firsts), stays.outcome.mean())
        folds, stay_folds = grouped_folds(firsts.groups, FOLDS), grouped_folds(stays.groups, FOLDS)
        for fold in range(FOLDS):
            if len(others := stays[stay_folds != fold]):
                usual[folds == fold] = (
                    self._regression().learn(others).predict(firsts.features[folds == fold])
                )
        return usual[places]


def _log_days(features: pd.DataFrame) -> np.ndarray:
    return np.log(features["day_of_stay"].to_numpy(float).clip(0) + 2)


def _with_usual(features: pd.DataFrame, usual: np.ndarray) -> pd.DataFrame:
    overdue, log_odds = _log_days(features) - usual, logit(features[SIMILAR].to_numpy(float))
    return features.assign(**{USUAL: usual, OVERDUE: overdue, SIMILAR: log_odds})


def _usual_attribution(attributions: pd.DataFrame) -> pd.Series:
    return attributions.filter([USUAL, OVERDUE]).sum(axis=1)
