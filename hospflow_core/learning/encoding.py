"""From a table of inputs to numbers. Types and categories are learned from the training rows alone."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from hospflow_core.learning.stored import Stored

if TYPE_CHECKING:
    from scipy import sparse

RAREST_CATEGORY = 5
MOST_CATEGORIES = 1000
NUMERIC_SHARE = 0.9


class Encoder(Stored):
    """One column for each useful input: its number, or its category's position. Anything new is missing.

    Text is a category, except in a local `extra_…` column where nearly all of it reads as numbers.
    """

    def fit(self, inputs: pd.DataFrame) -> Self:
        self.names: list[str] = []
        self.categories: dict[str, list[str]] = {}
        for name, column in inputs.items():
            if _is_numeric(name, column):
                numbers = _numbers(column)
                missing = np.isnan(numbers)
                if not missing.all() and (missing.any() or numbers.min() < numbers.max()):
                    self.names.append(name)
                continue
            counts = (
                column.value_counts().rename(str).sort_index().sort_values(ascending=False, kind="stable")
            )
            common = counts[counts >= RAREST_CATEGORY][:MOST_CATEGORIES]
            if len(common) and common.iloc[0] < len(column):
                self.names.append(name)
                self.categories[name] = common.index.tolist()
        return self

    def transform(self, inputs: pd.DataFrame) -> np.ndarray:
        matrix = np.full((len(inputs), len(self.names)), np.nan, dtype=np.float32, order="F")
        for position, name in enumerate(self.names):
            if name not in inputs:
                continue
            if name in self.categories:
                places = {category: place for place, category in enumerate(self.categories[name])}
                codes, distinct = pd.factorize(inputs[name].array)
                matrix[:, position] = np.array(
                    [*(places.get(str(one), np.nan) for one in distinct.tolist()), np.nan]
                )[codes]
            else:
                matrix[:, position] = _numbers(inputs[name])
        return matrix


class Indicators(Stored):
    """Inputs for linear models and networks: scaled numbers, one-hot categories and missingness flags.

    With `knots`, a number also bends at that many of its quantiles.
    """

    def __init__(self, knots: int = 0) -> None:
        self.knots = knots

    def fit(self, inputs: pd.DataFrame) -> Self:
        self.encoder = Encoder().fit(inputs)
        self.edges: dict[str, list[float]] = {}
        self.centres: dict[str, float] = {}
        self.owners: list[str] = []  # the input behind each column
        for name, values in zip(self.encoder.names, self.encoder.transform(inputs).T, strict=True):
            if name in self.encoder.categories:
                self.owners += [name] * (len(self.encoder.categories[name]) + 1)
                continue
            # Clipping at the outer quantiles keeps one mistyped value from deciding a prediction.
            edges = np.unique(
                np.nanquantile(values, np.linspace(0.005, 0.995, self.knots + 2), method="lower")
            )
            self.edges[name] = (
                edges if len(edges) > 1 else np.unique([np.nanmin(values), np.nanmax(values)])
            ).tolist()
            self.centres[name] = float(np.nanmedian(values))
            self.owners += [name] * len(self.edges[name])
        return self

    def transform(self, inputs: pd.DataFrame) -> sparse.csr_array:
        from scipy import sparse

        # Every row has the same number of entries: one for a category, and one for each column of a number.
        entries = [np.ones((len(inputs), 0), np.float32)]
        columns = [np.zeros((len(inputs), 0), np.int32)]
        for places, values in self._blocks(inputs):
            entries.append(values)
            columns.append(np.broadcast_to(places, values.shape))
        data = np.hstack(entries)
        starts = np.arange(len(inputs) + 1, dtype=np.int32) * data.shape[1]
        matrix = sparse.csr_array(
            (data.ravel(), np.hstack(columns).ravel(), starts), (len(inputs), len(self.owners))
        )
        matrix.eliminate_zeros()
        return matrix

    def times(self, inputs: pd.DataFrame, slopes: np.ndarray) -> np.ndarray:
        """`transform(inputs) @ slopes`, without building the matrix."""
        total = np.zeros(len(inputs))
        for places, values in self._blocks(inputs):
            total += values @ slopes[places] if places.ndim == 1 else slopes[places[:, 0]]
        return total

    def _blocks(self, inputs: pd.DataFrame) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each input, which columns it fills (row by row, for a category) and with what."""
        start = 0
        for name, values in zip(self.encoder.names, self.encoder.transform(inputs).T, strict=True):
            if name in self.encoder.categories:
                width = len(self.encoder.categories[name]) + 1
                places = np.where(np.isnan(values), width - 1, values).astype(np.int32)[:, None]
                yield start + places, np.ones(places.shape, np.float32)
            else:
                width = len(self.edges[name])
                yield start + np.arange(width, dtype=np.int32), self._ramps(name, values)
            start += width

    def by_input(self, columns: np.ndarray | sparse.sparray) -> pd.DataFrame:
        """Add up, for each input, the columns that were made from it."""
        owners, names = pd.factorize(pd.Index(self.owners))
        return pd.DataFrame(columns @ np.eye(len(names))[owners], columns=names)

    def _ramps(self, name: str, values: np.ndarray) -> np.ndarray:
        """How far each value is along each stretch between edges, less the median's; then whether it is missing."""
        edges, missing = np.array(self.edges[name]), np.isnan(values)
        columns = np.empty((len(values), len(edges)), np.float32, order="F")
        filled = np.where(missing, self.centres[name], values)
        for place, (low, high) in enumerate(pairwise(edges)):
            columns[:, place] = (filled.clip(low, high) - min(max(self.centres[name], low), high)) / (
                high - low
            )
        columns[:, -1] = missing
        return columns


def categorised(inputs: pd.DataFrame) -> pd.DataFrame:
    """With its text as categories, which each model then encodes many times faster."""
    return inputs.astype(dict.fromkeys(inputs.select_dtypes(["str", "object"]), "category"))


def _is_numeric(name: str, column: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(column):
        return True
    given = column.count()
    return name.startswith("extra_") and np.isfinite(_numbers(column)).sum() >= NUMERIC_SHARE * given > 0


def _numbers(column: pd.Series) -> np.ndarray:
    if not pd.api.types.is_numeric_dtype(column):
        codes, distinct = pd.factorize(column.array)
        parsed = pd.to_numeric(np.array([*map(str, distinct.tolist()), ""], dtype=object), errors="coerce")
        return np.where(np.abs(parsed) < 1e30, parsed, np.nan)[codes]
    return column.to_numpy(np.float32, na_value=np.nan)
