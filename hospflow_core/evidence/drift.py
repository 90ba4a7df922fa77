"""Tests for drift since a model was trained: in its features, its calibration or its outcome."""

import math

import numpy as np
import pandas as pd
from scipy.special import chdtri
from sklearn.metrics import mean_absolute_error, roc_auc_score

from hospflow_core.learning import metrics
from hospflow_core.learning.estimator import Objective
from hospflow_core.learning.preprocessing import ColumnTypes

LARGE_SHIFT, LARGE_MISS, LARGE_CHANGE = 0.25, 0.15, 0.25
FALSE_ALARM_RATE = 0.001  # low, because every check looks again
RECENT_WEEKS, FEWEST_DAYS, FEWEST_PATIENTS = 8, 14, 100
# These follow the calendar or the last weeks' outcomes, so they differ between any two periods.
SEASONAL = r"weather_|recent_|.*holiday|weekday|month|season"


def feature_drift(before: pd.DataFrame, since: pd.DataFrame, patients: list[int]) -> pd.DataFrame:
    """Each feature's population stability index, and whether it has `drifted` a lot and beyond noise."""
    both = pd.concat([before, since])[before.columns.intersection(since.columns)]
    types = ColumnTypes().fit(both.loc[:, ~both.columns.str.match(SEASONAL)])
    found = []
    for name, old, new in zip(types.names_, types.matrix(before).T, types.matrix(since).T, strict=False):
        categories = types.categories_.get(name)
        edges = np.arange(min(len(categories), 9)) if categories else _deciles(np.append(old, new))
        old_shares, new_shares = _shares(old, edges), _shares(new, edges)
        index = (new_shares - old_shares) @ np.log(new_shares / old_shares)
        noise = chdtri(len(edges) + 1, FALSE_ALARM_RATE / len(types.names_)) * sum(
            1 / count for count in patients
        )
        usual = (_usual(values, categories) for values in (old, new))
        found.append((name, index, index > max(LARGE_SHIFT, noise), *usual))
    table = pd.DataFrame(found, columns=["feature", "index", "drifted", "before", "since"])
    return table.sort_values("index", ascending=False, ignore_index=True)


def _deciles(values: np.ndarray) -> np.ndarray:
    return np.unique(np.nanquantile(values, np.arange(1, 10) / 10, method="lower"))


def _shares(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    bins = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
    shares = (
        np.bincount(bins, minlength=len(edges) + 2) / len(values) + 0.002
    )  # an empty bin has no logarithm
    return shares / shares.sum()


def _usual(values: np.ndarray, categories: list[str] | None) -> str:
    given = values[~np.isnan(values)]
    if not len(given):
        return "always missing"
    if categories:
        counts = np.bincount(given.astype(int))
        words = f"{categories[counts.argmax()][:40]} {counts.max() / len(values):.0%}"
    else:
        words = f"mean {given.mean():,.4g}"
    return words + (f", {1 - len(given) / len(values):.0%} missing" if len(given) < len(values) else "")


def weeks(matured: pd.DataFrame, objective: Objective) -> pd.DataFrame:
    """Published predictions against outcomes, by week. `matured` has dated, group, predicted and outcome."""
    lines = []
    for week, rows in matured.groupby(matured["dated"].dt.to_period("W").dt.start_time):
        outcome, predicted = rows["outcome"].to_numpy(float), rows["predicted"].to_numpy(float)
        if objective == "regression":
            skill = mean_absolute_error(outcome, predicted)
        else:
            skill = roc_auc_score(outcome, predicted) if 0 < outcome.mean() < 1 else np.nan
        lines.append((week, len(rows), predicted.mean(), outcome.mean(), skill))
    return pd.DataFrame(lines, columns=["week", "cases", "predicted", "observed", "skill"])


def calibration_drift(matured: pd.DataFrame) -> float | None:
    """Recent outcomes as a multiple of the predictions, if they are far off and beyond noise."""
    recent = _recent(matured)
    if recent is None or not recent["predicted"].sum():
        return None
    missed = recent["outcome"] - recent["predicted"]
    ratio = recent["outcome"].sum() / recent["predicted"].sum()
    p = metrics.p_value(missed.mean(), _error(missed, recent))
    return ratio if abs(ratio - 1) > LARGE_MISS and p < FALSE_ALARM_RATE else None


def outcome_drift(matured: pd.DataFrame, judged: pd.DataFrame) -> float | None:
    """Likewise as a multiple of the outcomes in the months that the model was `judged` on.

    A model may keep its level right through such a change, but what it learned is from another time.
    """
    recent = _recent(matured)
    if recent is None or not judged["outcome"].sum():
        return None
    now, then = recent["outcome"].mean(), judged["outcome"].mean()
    p = metrics.p_value(now - then, math.hypot(*(_error(rows["outcome"], rows) for rows in (recent, judged))))
    return now / then if abs(now / then - 1) > LARGE_CHANGE and p < FALSE_ALARM_RATE else None


def _recent(matured: pd.DataFrame) -> pd.DataFrame | None:
    recent = matured[matured["dated"] > matured["dated"].max() - pd.Timedelta(weeks=RECENT_WEEKS)]
    return (
        recent
        if recent["group"].nunique() >= FEWEST_PATIENTS and recent["dated"].nunique() >= FEWEST_DAYS
        else None
    )


def _error(values: pd.Series, rows: pd.DataFrame) -> float:
    """Of the mean. One storm or holiday moves a whole day's outcomes together, so days are units of noise too."""
    units = (rows["group"], rows["dated"].dt.normalize())
    return max(metrics.clustered_error(values.to_numpy(float), unit) for unit in units) / len(values)
