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
    """A model that can trace its score to words. The share of the `NOTES` input is the sum of its spans."""

    @abstractmethod
    def spans(self, notes: str) -> list[Span]: ...

    def explain(self, inputs: pd.DataFrame) -> pd.DataFrame:
        shares = np.array(
            [sum(span.attribution for span in self.spans(text)) for text in texts_in(inputs)], float
        )
        return pd.DataFrame({NOTES: shares, BASE: self.score(inputs) - shares})


def texts_in(inputs: pd.DataFrame) -> list[str]:
    return inputs[NOTES].fillna("").tolist() if NOTES in inputs else [""] * len(inputs)
