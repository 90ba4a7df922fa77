"""A tree small enough to read: the few questions that best separate short stays from long ones."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from hospflow_core.inpatient.case_mix.published import BIRTH_WEIGHT, FEATURES, FEWEST_SHOWN, title

DEPTH, NAMED = 3, 3
SMALLEST_SHARE = 0.005


def readable_tree(features: pd.DataFrame, nights: np.ndarray) -> pd.DataFrame:
    fewest = max(FEWEST_SHOWN, SMALLEST_SHARE * len(nights))
    nodes = _nodes("All stays", features, nights, 0, fewest)
    return pd.DataFrame(nodes, columns=["depth", "rule", "stays", "mean_nights"])


def _nodes(
    rule: str, features: pd.DataFrame, nights: np.ndarray, depth: int, fewest: float
) -> Iterator[tuple]:
    yield depth, rule, len(nights), nights.mean()
    if depth == DEPTH:
        return
    splits = {name: _best_split(features[name], nights, fewest) for name in features}
    name = max(splits, key=lambda name: splits[name][0])
    gain, chosen = splits[name]
    if gain > 12 * nights.var():  # less than that can be found in noise
        inside = features[name].isin(chosen).to_numpy()
        for words, own in zip(_rules(features[name], inside), (inside, ~inside), strict=True):
            yield from _nodes(words, features[own], nights[own], depth + 1, fewest)


def _best_split(column: pd.Series, nights: np.ndarray, fewest: float) -> tuple[float, list]:
    """The best cut, among numbers in order or categories by their mean: its gain, and the values before it."""
    groups = pd.Series(nights - nights.mean(), column.index).groupby(column).agg(["sum", "size"])
    if not is_numeric_dtype(column):
        groups = groups[groups["size"] >= FEWEST_SHOWN]
        groups = groups.iloc[np.argsort(-groups["sum"] / groups["size"], kind="stable")]
    total, size = groups.cumsum().to_numpy(float).T
    rest = len(nights) - size
    gains = np.where(np.minimum(size, rest) >= fewest, total**2 * len(nights) / np.maximum(size * rest, 1), 0)
    return (gains.max(), groups.index[: gains.argmax() + 1].tolist()) if gains.any() else (0, [])


def _rules(column: pd.Series, inside: np.ndarray) -> list[str]:
    """In words, the rows `inside` and the rest."""
    if column.name == BIRTH_WEIGHT:
        return [f"Birth weight up to {column[inside].max():,.0f} g", "Heavier, or no birth weight"]
    name = title(str(column.name))
    if is_numeric_dtype(column):
        most, blank = f"{column[inside].max():,g}", ", or not given" * column.hasnans
        return [f"{name} up to {most}", f"{name} over {most}{blank}"]
    return [f"{name}: {_listed(column[own])}" for own in (inside, ~inside)]


def _listed(values: pd.Series) -> str:
    counts = values.astype("str").fillna("not given").value_counts().sort_index()
    # A local column's rare value could be one patient's.
    fewest = 1 if values.name in FEATURES else FEWEST_SHOWN
    named = counts[counts >= fewest].sort_values(ascending=False, kind="stable").index[:NAMED]
    more = f" and {len(counts) - len(named)} more" if len(counts) > len(named) else ""
    return "; ".join(named) + more if len(named) else "any other"
