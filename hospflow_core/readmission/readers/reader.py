"""What every model of notes can do."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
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

    def _explain(self, features: pd.DataFrame) -> pd.DataFrame:
        attributions = np.array(
            [sum(span.attribution for span in self.spans(text)) for text in texts_in(features)], float
        )
        return pd.DataFrame({NOTES: attributions, BASE: self._score(features) - attributions})


def texts_in(features: pd.DataFrame) -> list[str]:
    return features[NOTES].fillna("").tolist() if NOTES in features else [""] * len(features)
