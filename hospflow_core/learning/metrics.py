"""What scikit-learn's metrics lack: each case's loss, and intervals and tests that count each patient once."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from sklearn import metrics

from hospflow_core.learning.estimator import Objective

FOLDS = 25
# One-sided, about 2.5 standard errors: stricter than usual, since several rivals get a try
CONFIDENCE = 0.994
Loss = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of each case, from its outcome and its prediction


def log_losses(outcome: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return -np.log(np.clip(np.where(outcome, predicted, 1 - predicted), 1e-9, None))


def squared_errors(outcome: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return (predicted - outcome) ** 2


def absolute_errors(outcome: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.abs(predicted - outcome)


LOSSES: dict[Objective, Loss] = {"classification": log_losses, "regression": squared_errors}


def flagged(outcome: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """True positives and false positives at or above each threshold, and those thresholds, the highest first."""
    _, false_positives, _, true_positives, thresholds = metrics.confusion_matrix_at_thresholds(
        outcome, scores
    )
    return true_positives, false_positives, thresholds


def balanced_threshold(outcome: np.ndarray, scores: np.ndarray) -> float:
    """Where sensitivity equals positive predictive value: as many are flagged as have the outcome."""
    hits, misses, thresholds = flagged(outcome, scores)
    return float(thresholds[np.argmin(np.abs(hits + misses - hits[-1]))])


def with_intervals(
    objective: Objective, outcome: np.ndarray, predicted: np.ndarray, groups: pd.Series
) -> pd.DataFrame:
    """A row for each `measure`: its `value`, and a 95% interval from `low` to `high`.

    The interval is a delete-a-group jackknife's, which leaves out each of a few folds of whole groups in turn.
    """
    cases = pd.DataFrame({"outcome": outcome, "predicted": predicted})
    measure = _regression_measures
    if objective == "classification":
        measure, cases["flag"] = _classification_measures, predicted >= balanced_threshold(outcome, predicted)
    fold = pd.factorize(groups, sort=True)[0] % FOLDS
    count, values = fold.max() + 1, pd.Series(measure(cases))
    left_out = pd.DataFrame(
        [measure(cases[fold != one]) for one in range(count) if count > 1], columns=values.index
    )
    reach = stdtrit(count - 1, 0.975) * left_out.astype(float).std(ddof=0) * math.sqrt(count - 1)
    table = pd.DataFrame({"value": values, "low": values - reach, "high": values + reach})
    return table.rename_axis("measure").reset_index()


def _classification_measures(cases: pd.DataFrame) -> dict[str, float]:
    outcome, scores, flag = cases[["outcome", "predicted", "flag"]].to_numpy(float).T
    if not 0 < outcome.mean() < 1:
        return {}
    no, yes = metrics.f1_score(outcome, flag, average=None)
    is_probability = scores.min() >= 0 and scores.max() <= 1  # a vendor's score may be on any scale
    return {
        "AUROC": metrics.roc_auc_score(outcome, scores),
        "AUPRC": metrics.average_precision_score(outcome, scores),
        **({"Brier": metrics.brier_score_loss(outcome, scores)} if is_probability else {}),
        "F1 (yes)": yes,
        "F1 (no)": no,
    }


def _regression_measures(cases: pd.DataFrame) -> dict[str, float]:
    both = cases["outcome"], cases["predicted"]
    return {"R²": metrics.r2_score(*both), "Mean error": metrics.mean_absolute_error(*both)}


def placements(outcome: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """DeLong's placement values: for each case, the share of the other class that it is rightly ordered against."""
    happened, ranks = outcome.astype(bool), pd.Series(scores).rank().to_numpy()
    others_below = ranks - pd.Series(scores).groupby(happened).rank().to_numpy()
    return np.where(happened, others_below / (~happened).sum(), 1 - others_below / happened.sum())


def auroc_error(outcome: np.ndarray, placed: np.ndarray, groups: pd.Series | None = None) -> float:
    """DeLong's standard error of the mean of `placed`; with `groups`, Obuchowski's form for clusters."""
    happened = outcome.astype(bool)
    influence = np.zeros(len(placed))
    for side in (happened, ~happened):
        influence[side] = (placed[side] - placed[side].mean()) / math.sqrt(
            side.sum() * max(side.sum() - 1, 1)
        )
    return math.sqrt(influence @ influence) if groups is None else clustered_error(influence, groups)


def delong(
    outcome: np.ndarray, first: np.ndarray, second: np.ndarray, groups: pd.Series | None = None
) -> tuple[float, float]:
    """The first AUROC less the second, on the same cases, and the two-sided p-value of that."""
    gaps = placements(outcome, first) - placements(outcome, second)
    difference, error = float(gaps[outcome.astype(bool)].mean()), auroc_error(outcome, gaps, groups)
    return difference, p_value(difference, error)


def clustered_error(values: np.ndarray, groups: pd.Series) -> float:
    """The standard error of the sum of `values`, counting each group once."""
    by_group = np.bincount(pd.factorize(groups)[0], values - values.mean())
    return math.sqrt(by_group @ by_group)


def beyond_noise(gains: np.ndarray, groups: pd.Series) -> bool:
    """Whether the mean gain is above zero, by a t-test over the groups."""
    count = groups.nunique()
    return count > 1 and bool(gains.sum() > stdtrit(count - 1, CONFIDENCE) * clustered_error(gains, groups))


def p_value(difference: float, error: float) -> float:
    return math.erfc(abs(difference) / error / math.sqrt(2)) if error else float(difference == 0)
