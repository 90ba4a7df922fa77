"""From a table of features to numbers. Everything is learned from the training rows alone."""

from __future__ import annotations

from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, TargetEncoder

from hospflow_core.errors import StaleModelError
from hospflow_core.learning.estimator import BASE
from hospflow_core.tables import EXTRA_PREFIX

RAREST_CATEGORY, MOST_CATEGORIES = 5, 1000
NUMERIC_SHARE = 0.9
CATEGORIES, NUMBERS = (make_column_selector(dtype_include=kind) for kind in ("int32", "float32"))


def column(X: pd.DataFrame, name: str) -> pd.Series:
    """A feature that has gone must never pass for a missing value."""
    if name not in X:
        raise StaleModelError(f"Its feature {name} no longer exists.")
    return X[name]


class ColumnTypes(TransformerMixin, BaseEstimator):
    """Learns which features vary, and which are categories. Gives float32 numbers and int32 category codes.

    Text is a category, except in a local `extra_…` column where nearly all of it reads as numbers. A rare or
    new category is missing, which is -1. The encoders that follow are far faster on codes than on text.
    """

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        self.names_: list[str] = []
        self.categories_: dict[str, list[str]] = {}
        for name, values in X.items():
            if _is_numeric(name, values):
                numbers = _numbers(values)
                missing = np.isnan(numbers)
                if not missing.all() and (missing.any() or numbers.min() < numbers.max()):
                    self.names_.append(name)
                continue
            counts = (
                values.value_counts().rename(str).sort_index().sort_values(ascending=False, kind="stable")
            )
            common = counts[counts >= RAREST_CATEGORY][:MOST_CATEGORIES]
            if len(common) and common.iloc[0] < len(values):
                self.names_.append(name)
                self.categories_[name] = common.index.tolist()
        return self

    @property
    def columns(self) -> list[str]:
        """Where no feature varies there is one constant column, since estimators need one."""
        return self.names_ or [BASE]

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        table = pd.DataFrame(self.matrix(X), columns=self.columns, copy=False)
        return table.assign(**{name: table[name].fillna(-1).astype("int32") for name in self.categories_})

    def matrix(self, X: pd.DataFrame) -> np.ndarray:
        """The same as one array, with NaN for whatever is missing."""
        matrix = np.zeros((len(X), len(self.columns)), np.float32, order="F")
        for place, name in enumerate(self.names_):
            if name in self.categories_:
                codes, distinct = pd.factorize(column(X, name).array)
                known = {category: code for code, category in enumerate(self.categories_[name])}
                matrix[:, place] = np.array(
                    [*(known.get(str(one), np.nan) for one in distinct.tolist()), np.nan]
                )[codes]
            else:
                matrix[:, place] = _numbers(column(X, name))
        return matrix


class PiecewiseLinear(TransformerMixin, BaseEstimator):
    """Each number as ramps between `knots` of its quantiles, zero at its median, and then a missing indicator.

    A penalty on ramps keeps the line smooth. `SplineTransformer` would penalise its levels instead, and
    cannot give each feature as many knots as it has distinct quantiles.
    """

    def __init__(self, knots: int = 0) -> None:
        self.knots = knots

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        self.edges_: dict[str, np.ndarray] = {}
        self.medians_ = X.median().to_dict()
        for name, values in X.items():
            # Clipping at the outer quantiles keeps one mistyped value from deciding a prediction.
            edges = np.unique(
                np.nanquantile(values, np.linspace(0.005, 0.995, self.knots + 2), method="lower")
            )
            self.edges_[name] = (edges if len(edges) > 1 else np.unique([values.min(), values.max()])).astype(
                float
            )
        return self

    def transform(self, X: pd.DataFrame) -> sparse.csr_array:
        columns = []
        for name, edges in self.edges_.items():
            median = self.medians_[name]
            filled = X[name].fillna(median).to_numpy(float)
            for low, high in pairwise(edges):
                columns.append(
                    ((filled.clip(low, high) - np.clip(median, low, high)) / (high - low)).astype("float32")
                )
            columns.append(X[name].isna().to_numpy("float32"))
        return sparse.csr_array(np.column_stack(columns), dtype=float)


def design_matrix(knots: int = 0) -> Pipeline:
    """For linear models and networks: one-hot categories and piecewise-linear numbers, as a sparse matrix."""
    parts = [
        ("categories", OneHotEncoder(handle_unknown="ignore"), CATEGORIES),
        ("numbers", PiecewiseLinear(knots), NUMBERS),
    ]
    return make_pipeline(ColumnTypes(), ColumnTransformer(parts, sparse_threshold=1))


def sources(design: Pipeline) -> list[str]:
    """The feature behind each column of a fitted `design_matrix`."""
    parts = design[-1].named_transformers_
    widths = dict(zip(design[0].categories_, getattr(parts["categories"], "categories_", ()), strict=True))
    widths |= getattr(parts["numbers"], "edges_", {})
    return [name for name, columns in widths.items() for _ in columns]


def target_encoding() -> Pipeline:
    """Numbers as they are, and categories as their shrunken mean outcome, cross-fitted on the training rows."""
    encoder = TargetEncoder(target_type="continuous", smooth=20, cv=KFold(5, shuffle=True, random_state=0))
    parts = ColumnTransformer(
        [("categories", encoder, CATEGORIES)], remainder="passthrough", verbose_feature_names_out=False
    )
    return make_pipeline(ColumnTypes(), parts.set_output(transform="pandas"))


def categorised(features: pd.DataFrame) -> pd.DataFrame:
    """With its text as categories, which each model then encodes many times faster."""
    return features.astype(dict.fromkeys(features.select_dtypes(["str", "object"]), "category"))


def _is_numeric(name: str, values: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(values):
        return True
    return (
        name.startswith(EXTRA_PREFIX)
        and np.isfinite(_numbers(values)).sum() >= NUMERIC_SHARE * values.count() > 0
    )


def _numbers(values: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(values):
        return values.to_numpy(np.float32, na_value=np.nan)
    codes, distinct = pd.factorize(values.array)
    parsed = pd.to_numeric(np.array([*map(str, distinct.tolist()), ""], dtype=object), errors="coerce")
    return np.where(np.abs(parsed) < 1e30, parsed, np.nan)[codes]
