"""Labelled cases, and how they are split in time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hospflow_core.learning.sampling import in_sample, stable_hash

VALIDATION_SHARE = 0.2


@dataclass(frozen=True)
class Dataset:
    """Row for row: a case, its features as of its moment, and its outcome.

    `cases` holds the task's keys, a `group` (see `grouped`), and two times: `dated`, which places a case in a
    period, and `matured_at`, when its outcome became known. Cases that must stay together, such as a stay's
    days, share one `dated`. Undated cases have neither.
    """

    cases: pd.DataFrame
    features: pd.DataFrame
    outcome: np.ndarray
    weight: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.outcome)

    def __getitem__(self, chosen: np.ndarray) -> Dataset:
        cases, features = (table.iloc[chosen].reset_index(drop=True) for table in (self.cases, self.features))
        return Dataset(
            cases, features, self.outcome[chosen], None if self.weight is None else self.weight[chosen]
        )

    @property
    def groups(self) -> pd.Series:
        return self.cases["group"]

    def with_features(self, features: pd.DataFrame) -> Dataset:
        return replace(self, features=features)

    def sample(self, size: int) -> Dataset:
        return self if len(self) <= size else self[in_sample(self.groups, size)]

    def split(self) -> tuple[Dataset, Dataset]:
        """The training set and the latest validation period."""
        train, validation = next(self.periods(1))
        return self[train], self[validation]

    def periods(self, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Training and validation masks for each rolling period, the latest first.

        Every training outcome was known when its period began. Undated cases get grouped folds instead.
        """
        if "dated" not in self.cases:
            folds = stable_hash(self.groups) // VALIDATION_SHARE
            yield from ((folds != fold, folds == fold) for fold in range(count))
            return
        dated, end = self.cases["dated"], pd.Timestamp.max
        for back in range(1, count + 1):
            start = dated.quantile(1 - back * VALIDATION_SHARE, interpolation="lower")
            train = (dated < start) & (self.cases["matured_at"] <= start)
            yield train.to_numpy(), dated.between(start, end, "left").to_numpy()
            end = start


def grouped(cases: pd.DataFrame, key: str) -> pd.DataFrame:
    """Adds `group`, the unit of sampling and of noise: the patient, or failing that the case's `key`."""
    own = cases[key].astype("str")
    return cases.assign(group=cases["patient_id"].astype("str").fillna(own) if "patient_id" in cases else own)


def recency(dated: pd.Series, half_life_days: float) -> np.ndarray:
    """Weights, averaging one, that halve with age, so that a model follows drift."""
    weight = 0.5 ** ((dated.max() - dated).dt.days.to_numpy() / half_life_days)
    return weight / weight.mean()
