"""What every model of notes can do."""

from abc import abstractmethod
from typing import NamedTuple

import pandas as pd

from hospflow_core.learning.estimator import BASE, Estimator
from hospflow_core.readmission.notes import NOTES


class Span(NamedTuple):
    """What the terms from `first` up to `end`, as `vocabulary.read` gives them, add to the log odds."""

    first: int
    end: int
    attribution: float


class Reader(Estimator):
    """A model that can trace its score to words. The `NOTES` feature's attribution is the sum of its spans'."""

    @abstractmethod
    def spans(self, notes: str) -> list[Span]: ...

    def _explain(self, X: pd.DataFrame) -> pd.DataFrame:
        """Where a score is a bias plus its spans, they come to whatever the notes add to an empty one."""
        bias = self._score(pd.DataFrame({NOTES: [""]}))[0]
        return pd.DataFrame({NOTES: self._score(X) - bias, BASE: bias})


def texts_in(features: pd.DataFrame) -> list[str]:
    return features[NOTES].fillna("").tolist() if NOTES in features else [""] * len(features)
