"""Length of stay as a product of effects: of each category, each pair, and some threes."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from math import comb, prod
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.inpatient.case_mix.published import BIRTH_WEIGHT, FEATURES
from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.estimator import BASE, Estimator
from hospflow_core.learning.preprocessing import ColumnTypes

PRIOR_STAYS = {1: 10, 2: 120, 3: 150}  # by a term's features: the stays at which its effect is shrunk by half
IN_THREES = {"drg", "diagnosis_group", "procedure_group", "severity", "facility"}
WITH_LOCAL = {"drg", "severity"}  # a site may bring dozens of columns, so each is paired with these alone
MOST_CELLS_PER_STAY = 8  # a three that is emptier than this has nothing to learn from
LONGEST_COUNTED = 6  # times the expected stay, so that one freak stay cannot set an effect
FREAK = 30  # times the expected stay, past which it does not raise the overall level either
PASSES = 3
WEIGHT_BANDS = np.arange(750, 3001, 250)  # birth weight matters below 3 kg
QUANTILES = [0.03, 0.1, 0.25, 0.4, 0.6, 0.75, 0.9, 0.97]  # where any other number is cut


class Effects(Estimator):
    """Each effect is shrunk toward none, so a rare category takes after the wider groups that it is in."""

    method = "Shrunken effects"
    objective = "regression"

    def learn(self, train: Dataset, validation: Dataset | None = None) -> Self:
        self.types_ = ColumnTypes().fit(train.features)
        names, categories = self.types_.columns, self.types_.categories_
        numbers = zip(names, self.types_.matrix(train.features).T, strict=True)
        self.edges_ = {name: _edges(name, values) for name, values in numbers if name not in categories}
        # The last place of each feature is for anything else.
        self.sizes_ = [
            1 + (len(categories[name]) if name in categories else len(self.edges_[name]) + 1)
            for name in names
        ]
        pairs = [
            pair for pair in combinations(range(len(names)), 2) if _go_together({names[one] for one in pair})
        ]
        key = [place for place, name in enumerate(names) if name in IN_THREES]
        threes = [t for t in combinations(key, 3) if prod(self._shape(t)) <= MOST_CELLS_PER_STAY * len(train)]
        self.terms_ = [*combinations(range(len(names)), 1), *pairs, *threes]
        self.effects_ = np.zeros(sum(prod(self._shape(term)) for term in self.terms_), np.float32)
        places = self._places(train.features)
        self.frequencies_ = [
            (np.bincount(own, minlength=size) / len(own)).tolist()
            for own, size in zip(places, self.sizes_, strict=True)
        ]
        self._fit_effects(places, train.outcome)
        return self

    def _score(self, features: pd.DataFrame) -> np.ndarray:
        places, total = self._places(features), np.zeros(len(features))
        for term, table in self._tables():
            total += table[tuple(places[one] for one in term)]
        return self.overall_ * np.exp(total)

    def _explain(self, features: pd.DataFrame) -> pd.DataFrame:
        """Exact SHAP values of the logarithm, with the features taken as independent, scaled to add up in nights."""
        places = self._places(features)
        logs, base = np.zeros(places.shape), self.overall_
        for term, table in self._tables():
            size = len(term)
            for known in (some for count in range(size + 1) for some in combinations(term, count)):
                value = self._averaged(term, table, known)[tuple(places[one] for one in known)]
                base *= 1 if known else np.exp(value)
                for one in term:  # Shapley's weight, for the coalition with this feature or without it
                    joined = one in known
                    logs[one] += (value if joined else -value) / (size * comb(size - 1, len(known) - joined))
        total = logs.sum(axis=0)
        scale = np.divide(np.expm1(total), total, out=np.ones_like(total), where=total != 0)
        return pd.DataFrame((base * scale * logs).T, columns=self.types_.columns).assign(**{BASE: base})

    def _fit_effects(self, places: np.ndarray, nights: np.ndarray) -> None:
        """One term at a time, a Newton step on what the others leave unexplained; single features go first."""
        mean, terms = max(nights.mean(), 1e-9), []
        for term, table in self._tables():
            cells, filled = pd.factorize(np.ravel_multi_index([places[one] for one in term], table.shape))
            terms.append((table.ravel(), filled, cells.astype(np.int32), PRIOR_STAYS[len(term)]))
        expected = np.full(len(nights), mean)
        for chosen in [terms[: len(places)]] * PASSES + [terms] * PASSES:
            # Long stays vary more, so they count for less than their nights.
            weight = np.sqrt(expected / mean)
            counted = weight * np.minimum(nights, LONGEST_COUNTED * expected)
            for effects, filled, cells, prior in chosen:
                seen, due = np.bincount(cells, counted / expected), np.bincount(cells, weight)
                step = (seen - due - prior * effects[filled]) / ((seen + due) / 2 + prior)
                effects[filled] += step
                expected *= np.exp(step).take(cells)
        self.overall_ = float(mean * np.minimum(nights, FREAK * expected).mean() / expected.mean())

    def _averaged(self, term: tuple[int, ...], table: np.ndarray, known: tuple[int, ...]) -> np.ndarray:
        """A term's table with its other features averaged out."""
        for axis in reversed(range(len(term))):
            if term[axis] not in known:
                table = np.tensordot(table, self.frequencies_[term[axis]], (axis, 0))
        return table

    def _shape(self, term: tuple[int, ...]) -> list[int]:
        return [self.sizes_[one] for one in term]

    def _tables(self) -> Iterator[tuple[tuple[int, ...], np.ndarray]]:
        """Each term with its log effects: a view of `effects` with an axis for each of its features."""
        end = 0
        for term in self.terms_:
            start, end = end, end + prod(self._shape(term))
            yield term, self.effects_[start:end].reshape(self._shape(term))

    def _places(self, features: pd.DataFrame) -> np.ndarray:
        columns = self.types_.matrix(features).T
        for name, column, size in zip(self.types_.columns, columns, self.sizes_, strict=True):
            known = column if name in self.types_.categories_ else np.digitize(column, self.edges_[name])
            column[:] = np.where(np.isnan(column), size - 1, known)
        return columns.astype(np.intp)


def _edges(name: str, values: np.ndarray) -> np.ndarray:
    """The least value of each band but the first. A flag or a short scale has a band for each value."""
    if name == BIRTH_WEIGHT:
        return WEIGHT_BANDS
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) <= len(QUANTILES) + 1:
        return distinct[1:]
    return np.unique(np.nanquantile(values, QUANTILES, method="higher"))


def _go_together(pair: set[str]) -> bool:
    return pair <= FEATURES.keys() or bool(pair & WITH_LOCAL)
