"""Labelled cases, and how they are split in time."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

LATER_SHARE = 0.2


@dataclass(frozen=True)
class Examples:
    """Row for row: a case, its inputs as of its moment, and how it turned out.

    `cases` holds the task's keys, `patient_id` where there is one, and two times: `dated`, which places
    a case among the earlier or the later months, and `matured_at`, when its outcome became known. Cases
    that must stay together, such as a stay's days, share one `dated`. Undated cases have neither.
    """

    cases: pd.DataFrame
    inputs: pd.DataFrame
    outcome: np.ndarray
    weight: np.ndarray | None = None
    drawn_share: float = 1.0  # what `at_most` has kept so far, which a second sample must allow for

    def __len__(self) -> int:
        return len(self.outcome)

    def __getitem__(self, chosen: np.ndarray) -> Examples:
        weight = None if self.weight is None else self.weight[chosen]
        cases, inputs = (table.iloc[chosen].reset_index(drop=True) for table in (self.cases, self.inputs))
        return replace(self, cases=cases, inputs=inputs, outcome=self.outcome[chosen], weight=weight)

    def only(self, columns: list[str]) -> Examples:
        return replace(self, inputs=self.inputs[columns])

    @property
    def subjects(self) -> pd.Series:
        return subjects_of(self.cases)

    def split(self) -> tuple[Examples, Examples]:
        """The earlier and the later months. An earlier case had matured before the later ones begin."""
        if "dated" not in self.cases:
            later = stable_hash(self.subjects) < LATER_SHARE
            return self[~later], self[later]
        dated = self.cases["dated"]
        cut = dated.quantile(1 - LATER_SHARE, interpolation="lower")
        earlier = (dated < cut) & (self.cases["matured_at"] <= cut)
        return self[earlier.to_numpy()], self[(dated >= cut).to_numpy()]

    def at_most(self, size: int) -> Examples:
        if len(self) <= size:
            return self
        share = self.drawn_share * size / len(self)
        return replace(self[stable_hash(self.subjects, "sample") < share], drawn_share=share)


def subjects_of(cases: pd.DataFrame) -> pd.Series:
    """Whom each case is about: the patient, or failing that the case's own key."""
    key = cases.iloc[:, 0].astype("str")
    return cases["patient_id"].astype("str").fillna(key) if "patient_id" in cases else key


def stable_hash(keys: pd.Series | pd.DataFrame, draw: str = "") -> np.ndarray:
    """A number in [0, 1) for each key: the same whatever other rows there are, and in whatever order."""
    hashed = pd.util.hash_pandas_object(keys, index=False).to_numpy()
    salt = pd.util.hash_array(np.array([draw], dtype=object))
    return (pd.util.hash_array(hashed ^ salt) >> np.uint64(11)) / 2.0**53


def recency(dated: pd.Series, half_life_days: float) -> np.ndarray:
    """Weights, averaging one, that halve with age, so that a model follows drift."""
    weight = 0.5 ** ((dated.max() - dated).dt.days.to_numpy() / half_life_days)
    return weight / weight.mean()
