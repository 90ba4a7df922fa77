"""The interface behind every model, and the plainest ones."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import partial
from typing import Literal, Self

import numpy as np
import pandas as pd

from hospflow_core.learning.examples import Examples
from hospflow_core.learning.stored import Stored
from hospflow_core.learning.threads import side_by_side

BASE = "(base)"
Target = Literal["chance", "amount"]


def logit(chance: np.ndarray) -> np.ndarray:
    chance = np.clip(chance, 1e-7, 1 - 1e-7)
    return np.log(chance / (1 - chance))


def expit(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(log_odds, -40, 40)))


class Estimator(Stored, ABC):
    """The constructor stores settings and `fit` learns. A chance is scored in log odds, an amount as itself."""

    method: str
    target: Target = "chance"

    @abstractmethod
    def fit(self, examples: Examples, later: Examples | None = None) -> Self:
        """Learn from `examples`. With `later` ones, also settle how long to train, and remember it."""

    @abstractmethod
    def score(self, inputs: pd.DataFrame) -> np.ndarray: ...

    @abstractmethod
    def explain(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """Each input's share of each score, with `BASE`. A row adds up to its score."""

    def predict(self, inputs: pd.DataFrame) -> np.ndarray:
        scores = self.score(inputs)
        return expit(scores) if self.target == "chance" else scores

    def _to_score(self, prediction: np.ndarray) -> np.ndarray:
        return logit(prediction) if self.target == "chance" else prediction


class GroupAverage(Estimator):
    """A baseline: the average outcome of like cases, shrunk toward the overall one where they are few."""

    PRIOR_CASES = 10

    def __init__(self, method: str, by: list[str], target: Target = "chance") -> None:
        self.method, self.by, self.target = method, by, target

    def fit(self, examples: Examples, later: Examples | None = None) -> Self:
        weight = np.ones(len(examples)) if examples.weight is None else examples.weight
        sums = pd.DataFrame({"total": examples.outcome * weight, "cases": weight})
        half = 0.5 * (self.target == "chance")  # no chance is exactly 0 or 1
        self.overall = float((sums["total"].sum() + half) / max(weight.sum() + 2 * half, 1e-9))
        groups = sums.groupby(self._groups(examples.inputs)).sum()
        shrunk = (groups["total"] + self.PRIOR_CASES * self.overall) / (groups["cases"] + self.PRIOR_CASES)
        self.averages: dict[str, float] = shrunk.to_dict()
        return self

    def score(self, inputs: pd.DataFrame) -> np.ndarray:
        return self._to_score(
            pd.Series(self.averages, dtype=float)
            .reindex(self._groups(inputs))
            .fillna(self.overall)
            .to_numpy()
        )

    def explain(self, inputs: pd.DataFrame) -> pd.DataFrame:
        base = self._to_score(np.full(len(inputs), self.overall))
        return pd.DataFrame({self.by[0]: self.score(inputs) - base, BASE: base})

    def _groups(self, inputs: pd.DataFrame) -> np.ndarray:
        labels = np.full(len(inputs), "", dtype=object)
        for _, column in inputs.reindex(columns=self.by).items():
            codes, distinct = pd.factorize(column)
            # 2 and 2.0 are one group, whichever type a column comes in.
            names = [
                f"{value:g}|" if isinstance(value, float | int | np.number) else f"{value}|"
                for value in distinct
            ]
            labels += np.array([*names, "|"], dtype=object)[codes]
        return labels


class Blend(Estimator):
    """The average of several estimators' scores. With `at_once`, two that use a core each learn side by side."""

    def __init__(self, method: str, parts: list[Estimator], *, at_once: bool = False) -> None:
        self.method, self.parts, self.target = method, parts, parts[0].target
        self._at_once = at_once

    def fit(self, examples: Examples, later: Examples | None = None) -> Self:
        fits = [partial(part.fit, examples, later) for part in self.parts]
        if self._at_once:
            side_by_side(*fits)
        else:
            for fit in fits:
                fit()
        return self

    def score(self, inputs: pd.DataFrame) -> np.ndarray:
        return np.mean([part.score(inputs) for part in self.parts], axis=0)

    def explain(self, inputs: pd.DataFrame) -> pd.DataFrame:
        shares = pd.concat([part.explain(inputs) for part in self.parts], axis=1)
        return shares.T.groupby(level=0, sort=False).sum().T / len(self.parts)
