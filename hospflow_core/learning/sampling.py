"""Samples and folds by a stable hash, so that the same data gives the same rows in any order."""

import numpy as np
import pandas as pd


def stable_hash(keys: pd.Series | pd.DataFrame, salt: str = "") -> np.ndarray:
    """A number in [0, 1) for each key, whatever other rows there are."""
    hashed = pd.util.hash_pandas_object(keys, index=False).to_numpy()
    salted = hashed ^ pd.util.hash_array(np.array([salt], dtype=object))
    return (pd.util.hash_array(salted) >> np.uint64(11)) / 2.0**53


def in_sample(keys: pd.Series | pd.DataFrame, size: float, costs: np.ndarray | None = None) -> np.ndarray:
    """A mask of at most `size` rows, or of that total of their `costs`. Rows that share a key stay together."""
    if (len(keys) if costs is None else costs.sum()) <= size:
        return np.ones(len(keys), bool)
    rank = np.unique(stable_hash(keys, "sample"), return_inverse=True)[1]
    totals = np.bincount(rank, costs)
    fits = totals <= size  # one huge group, such as a placeholder patient, must not end the sample
    return (fits & (np.cumsum(totals * fits) <= size))[rank]


def grouped_folds(groups: pd.Series, count: int) -> np.ndarray:
    """Each row's fold. Unlike scikit-learn's `GroupKFold`, a group's fold depends on no other group."""
    return (stable_hash(groups, "fold") * count).astype(int)
