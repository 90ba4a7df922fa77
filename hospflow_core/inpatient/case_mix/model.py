"""The expected stay of an abstract, and how stays like it are spread."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd

from hospflow_core.inpatient.case_mix.effects import Effects
from hospflow_core.inpatient.case_mix.features import labelled_abstracts
from hospflow_core.inpatient.case_mix.published import BIRTH_WEIGHT
from hospflow_core.inpatient.case_mix.spread import Spread
from hospflow_core.learning.baseline import GroupAverage
from hospflow_core.learning.challengers import catboost
from hospflow_core.learning.challengers.classes import five_classes
from hospflow_core.learning.challengers.classical import target_encoded_linear
from hospflow_core.learning.challengers.forest import Forest
from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.ensemble import Blend, Preprocessed
from hospflow_core.learning.estimator import Estimator
from hospflow_core.learning.linear import Linear
from hospflow_core.learning.preprocessing import ColumnTypes, target_encoding
from hospflow_core.learning.selection import ModelSelection
from hospflow_core.learning.task import Model, Run
from hospflow_core.learning.trees import BoostedTrees

BASELINE = "Mean by DRG"
MOST_LEARNED, MOST_COMPARED = 1_000_000, 400_000
FEWEST_APART = 1000  # of newborns and of others; with fewer, one model for both errs less
FEW_STAYS = 50_000
TREES: dict[str, Any] = {
    "learning_rate": 0.15,
    "feature_fraction": 0.5,
    "max_bin": 255,
    "min_data_in_leaf": 20,
    "min_data_per_group": 20,
    "cat_smooth": 20,
    "cat_l2": 20,
}


class CaseMixModel(Model):
    task = "case-mix"

    def fit(self, run: Run) -> Self:
        dataset = labelled_abstracts(run.facts).sample(MOST_COMPARED if run.compare else MOST_LEARNED)
        compared = run.compare and bool(ColumnTypes().fit(dataset.features).names_)
        baseline = GroupAverage(BASELINE, "drg", "regression")
        challengers = _challengers() if compared else []
        selection = ModelSelection(baseline, NewbornsApart(), challengers, run.periods).learn(dataset)
        self.selections, holdout = {self.task: selection}, selection.holdout_
        self.five_classes = five_classes(dataset, _classifiers()) if compared and holdout else None
        judged = dataset.split()[1] if holdout else dataset
        expected = holdout.predicted.to_numpy() if holdout else selection.predict(dataset.features)
        self.spreads = [
            Spread().fit(expected[own], judged.outcome[own]) for own in self._groups(judged.features)
        ]
        self.fingerprint = f"{self.method} {len(challengers)} {len(dataset)} {expected.sum()!r}"
        return self

    def extra_evidence(self) -> dict[str, pd.DataFrame]:
        return {} if self.five_classes is None else {"As five classes of stay": self.five_classes}

    @property
    def estimator(self) -> ModelSelection:
        return self.selections[self.task]

    @property
    def newborns_apart(self) -> bool:
        return isinstance(self.estimator.best_, NewbornsApart) and len(self.estimator.best_.parts_) > 1

    def predict(self, features: pd.DataFrame) -> pd.DataFrame:
        """Row for row: `expected_nights`, `median_nights`, p10, p90 and the chance of each of `CLASSES`."""
        expected = pd.Series(self.estimator.predict(features)).clip(lower=0)
        groups = zip(self.spreads, self._groups(features), strict=True)
        described = pd.concat(spread.describe(expected[own]) for spread, own in groups)
        return expected.to_frame("expected_nights").join(described)

    def _groups(self, features: pd.DataFrame) -> list[np.ndarray]:
        return _groups(features, apart=self.newborns_apart)


class NewbornsApart(Estimator):
    """One model for newborns, with their birth weight, and one for the rest, when there are enough of each."""

    method = "Effects and trees"
    objective = "regression"

    def learn(self, train: Dataset, validation: Dataset | None = None) -> Self:
        apart = min(own.sum() for own in _groups(train.features, apart=True)) >= FEWEST_APART
        groups = [train[own] for own in _groups(train.features, apart=True)] if apart else [train]
        self.parts_ = [_blend(len(group)).learn(group) for group in groups]
        return self

    def _score(self, features: pd.DataFrame) -> np.ndarray:
        nights = np.empty(len(features))
        for part, own in zip(self.parts_, _groups(features, apart=len(self.parts_) > 1), strict=True):
            nights[own] = part.predict(features[own])
        return nights

    def _explain(self, features: pd.DataFrame) -> pd.DataFrame:
        groups = zip(self.parts_, _groups(features, apart=len(self.parts_) > 1), strict=True)
        attributions = [part.explain(features[own]).set_axis(np.flatnonzero(own)) for part, own in groups]
        return pd.concat(attributions).sort_index().fillna(0)


def _blend(stays: int) -> Blend:
    """The effects are sure of rare categories, and the trees find what takes several features to see."""
    leaves = int(np.clip(np.sqrt(stays) / 13, 4, 96))
    trees: Estimator = BoostedTrees("regression", n_estimators=60, params=TREES | {"num_leaves": leaves})
    if stays < FEW_STAYS:
        # Trees that group rare codes themselves overfit, so others see each code's mean stay.
        params = {"num_leaves": leaves, "learning_rate": 0.08}
        encoded = Preprocessed("", BoostedTrees("regression", params=TREES | params), target_encoding())
        trees = Blend(trees.method, [trees, encoded])
    return Blend(NewbornsApart.method, [Effects(), trees])


def _challengers() -> list[Estimator]:
    one_hot = Linear("regression", method="Linear, one-hot encoding")
    return [target_encoded_linear(), one_hot, Forest("regression"), *_catboost()]


def _classifiers() -> list[Estimator]:
    return [GroupAverage(BASELINE, "drg"), Linear(method="Logistic"), Forest(), BoostedTrees(), *_catboost()]


def _catboost() -> list[Estimator]:
    return [catboost.CatBoost()] if catboost.is_installed() else []


def _groups(features: pd.DataFrame, *, apart: bool) -> list[np.ndarray]:
    if not apart:
        return [np.ones(len(features), bool)]
    newborn = ((features["admission_type"] == "newborn") | (features[BIRTH_WEIGHT] > 0)).to_numpy(bool)
    return [~newborn, newborn]
