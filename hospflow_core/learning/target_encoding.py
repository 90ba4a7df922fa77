"""Categories as the average outcome of their training rows."""

from __future__ import annotations

from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.learning.encoding import Encoder
from hospflow_core.learning.examples import Examples, stable_hash
from hospflow_core.learning.stored import Stored

FOLDS, PRIOR_CASES = 5, 20


class TargetEncoder(Stored):
    """A matrix with a column for each of `names`: numbers as they are, categories as shrunken averages."""

    def fit_transform(self, examples: Examples) -> np.ndarray:
        """A training row's averages come from the other folds, so that it never sees its own outcome."""
        self.fit(examples)
        matrix = self.encoder.transform(examples.inputs)
        folds = (stable_hash(examples.subjects, "fold") * FOLDS).astype(int)
        for name in self.averages:
            column = matrix[:, self.names.index(name)]
            places = self._places(name, column)
            for fold in range(FOLDS):
                inside = folds == fold
                column[inside] = self._averages(name, places[~inside], examples.outcome[~inside])[
                    places[inside]
                ]
        return matrix

    def fit(self, examples: Examples) -> Self:
        self.encoder = Encoder().fit(examples.inputs)
        self.names, self.overall = self.encoder.names, float(examples.outcome.mean())
        columns = dict(zip(self.names, self.encoder.transform(examples.inputs).T, strict=True))
        self.averages = {
            name: self._averages(name, self._places(name, columns[name]), examples.outcome).tolist()
            for name in self.encoder.categories
        }
        return self

    def transform(self, inputs: pd.DataFrame) -> np.ndarray:
        matrix = self.encoder.transform(inputs)
        for name, averages in self.averages.items():
            column = matrix[:, self.names.index(name)]
            column[:] = np.array(averages)[self._places(name, column)]
        return matrix

    def _places(self, name: str, column: np.ndarray) -> np.ndarray:
        return np.nan_to_num(column, nan=len(self.encoder.categories[name])).astype(int)

    def _averages(self, name: str, places: np.ndarray, outcome: np.ndarray) -> np.ndarray:
        width = len(self.encoder.categories[name]) + 1
        totals, cases = np.bincount(places, outcome, width), np.bincount(places, minlength=width)
        return (totals + PRIOR_CASES * self.overall) / (cases + PRIOR_CASES)
