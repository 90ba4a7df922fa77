"""The expected stay of an abstract, and how stays like it are spread."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd

from hospflow_core.inpatient.case_mix.effects import Effects
from hospflow_core.inpatient.case_mix.published import BIRTH_WEIGHT
from hospflow_core.inpatient.case_mix.spread import Spread
from hospflow_core.learning.challengers import catboost
from hospflow_core.learning.challengers.classes import five_classes
from hospflow_core.learning.challengers.classical import TargetLinear
from hospflow_core.learning.challengers.forest import Forest
from hospflow_core.learning.contest import Contest
from hospflow_core.learning.estimator import Blend, Estimator, GroupAverage
from hospflow_core.learning.examples import Examples
from hospflow_core.learning.linear import Linear
from hospflow_core.learning.task import Model, Run
from hospflow_core.learning.trees import Trees

BASELINE = "Mean by DRG"
FEWEST_APART = 1000  # of newborns and of others; with fewer, one model for both errs less
TREES: dict[str, Any] = {
    "rounds": 60,
    "learning_rate": 0.15,
    "feature_fraction": 0.5,
    "max_bin": 255,
    "min_data_in_leaf": 20,
    "min_data_per_group": 20,
    "cat_smooth": 20,
    "cat_l2": 20,
}


class CaseMixModel(Model):
    def fit(self, run: Run, examples: Examples) -> Self:
        baseline, challengers = (
            GroupAverage(BASELINE, ["drg"], "amount"),
            _challengers() if run.compare else [],
        )
        contest = Contest(baseline, NewbornsApart(), challengers).fit(examples)
        compared = run.compare and not contest.provisional
        self.five_classes = five_classes(examples, _classifiers()) if compared else None
        self.contests = {"nights": contest}
        if contest.held_out is None:
            judged, expected = examples, contest.predict(examples.inputs)
        else:
            judged, expected = examples.split()[1], contest.held_out[contest.winner.method].to_numpy()
        self.spreads = [
            Spread().fit(expected[own], judged.outcome[own]) for own in self._groups(judged.inputs)
        ]
        self.fingerprint = f"{contest.methods} {len(examples)} {expected.sum()!r}"
        return self

    @property
    def newborns_apart(self) -> bool:
        winner = self.contests["nights"].winner
        return isinstance(winner, NewbornsApart) and len(winner.parts) > 1

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """Row for row: `expected_nights`, `median_nights`, p10, p90 and the chance of each of `CLASSES`."""
        expected = pd.Series(self.contests["nights"].predict(inputs)).clip(lower=0)
        groups = zip(self.spreads, self._groups(inputs), strict=True)
        described = pd.concat(spread.describe(expected[own]) for spread, own in groups)
        return expected.to_frame("expected_nights").join(described)

    def _groups(self, inputs: pd.DataFrame) -> list[np.ndarray]:
        return _groups(inputs, apart=self.newborns_apart)


class NewbornsApart(Estimator):
    """One model for newborns, with their birth weight, and one for the rest, when there are enough of each."""

    method = "Effects and trees"
    target = "amount"

    def fit(self, examples: Examples, later: Examples | None = None) -> Self:
        apart = min(own.sum() for own in _groups(examples.inputs, apart=True)) >= FEWEST_APART
        groups = [examples[own] for own in _groups(examples.inputs, apart=True)] if apart else [examples]
        self.parts = [_blend(len(group)).fit(group) for group in groups]
        return self

    def score(self, inputs: pd.DataFrame) -> np.ndarray:
        nights = np.empty(len(inputs))
        for part, own in zip(self.parts, _groups(inputs, apart=len(self.parts) > 1), strict=True):
            nights[own] = part.score(inputs[own])
        return nights

    def explain(self, inputs: pd.DataFrame) -> pd.DataFrame:
        groups = zip(self.parts, _groups(inputs, apart=len(self.parts) > 1), strict=True)
        shares = [part.explain(inputs[own]).set_axis(np.flatnonzero(own)) for part, own in groups]
        return pd.concat(shares).sort_index().fillna(0)


def _blend(stays: int) -> Blend:
    """The effects are sure of rare categories, and the trees find what takes several inputs to see."""
    leaves = int(np.clip(np.sqrt(stays) / 13, 4, 96))
    return Blend(NewbornsApart.method, [Effects(), Trees("amount", num_leaves=leaves, **TREES)])


def _challengers() -> list[Estimator]:
    one_hot = Linear("amount", method="Linear, one-hot encoding")
    return [TargetLinear(), one_hot, Forest("amount"), *_catboost()]


def _classifiers() -> list[Estimator]:
    return [GroupAverage(BASELINE, ["drg"]), Linear(method="Logistic"), Forest(), Trees(), *_catboost()]


def _catboost() -> list[Estimator]:
    return [catboost.CatBoost()] if catboost.is_installed() else []


def _groups(inputs: pd.DataFrame, *, apart: bool) -> list[np.ndarray]:
    if not apart:
        return [np.ones(len(inputs), bool)]
    newborn = ((inputs["admission_type"] == "newborn") | (inputs[BIRTH_WEIGHT] > 0)).to_numpy(bool)
    return [~newborn, newborn]
