"""Every method's record on the holdout, side by side."""

import numpy as np
import pandas as pd

from hospflow_core.evidence.evaluation import Evaluation
from hospflow_core.learning import metrics

CURVE_POINTS = 100


def measures(evaluation: Evaluation) -> pd.DataFrame:
    """A row for each method and measure. A method is judged on the cases that it scored."""
    tables = []
    for method, role in evaluation.roles.items():
        rows = evaluation.scored_by(method)
        outcome, predicted = rows[["outcome", method]].to_numpy(float).T
        table = metrics.with_intervals(evaluation.outcome.objective, outcome, predicted, rows["group"])
        tables.append(table.assign(method=method, role=role, cases=len(rows)))
    return pd.concat(tables, ignore_index=True)


def differences(evaluation: Evaluation) -> pd.DataFrame:
    """For each pair of methods, on the cases that both scored: the gap in AUROC (DeLong) or in mean error."""
    found = []
    for place, first in enumerate(methods := list(evaluation.roles)):
        for second in methods[place + 1 :]:
            rows = evaluation.scored_by(first, second)
            if rows["outcome"].nunique() > 1:
                found.append((first, second, *_difference(evaluation, rows, first, second)))
    table = pd.DataFrame(found, columns=["method", "other", "difference", "p"])
    mirrored = table.assign(method=table["other"], other=table["method"], difference=-table["difference"])
    return pd.concat([table, mirrored], ignore_index=True)


def _difference(evaluation: Evaluation, rows: pd.DataFrame, first: str, second: str) -> tuple[float, float]:
    outcome, one, other = rows[["outcome", first, second]].to_numpy(float).T
    if evaluation.is_classification:
        return metrics.delong(outcome, one, other, rows["group"])
    gaps = np.abs(one - outcome) - np.abs(other - outcome)
    return gaps.mean(), metrics.p_value(gaps.sum(), metrics.clustered_error(gaps, rows["group"]))


def thresholds(evaluation: Evaluation) -> pd.DataFrame:
    """Each method's ROC and precision-recall curves, as what happens when a share of cases is flagged."""
    tables = []
    for method in evaluation.roles:
        rows = evaluation.scored_by(method)
        share = np.linspace(0, 1, CURVE_POINTS + 1)[1:]
        hits, threshold = _hits(rows, method, share * len(rows))
        happened = rows["outcome"].sum()
        curve = {
            "flagged": share,
            "threshold": threshold,
            "sensitivity": hits / happened,
            "false_alarms": (share * len(rows) - hits) / (len(rows) - happened),
            "precision": hits / (share * len(rows)),
        }
        tables.append(pd.DataFrame(curve).assign(method=method))
    return pd.concat(tables, ignore_index=True)


def _hits(rows: pd.DataFrame, method: str, flagged: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """True positives among the top `flagged`, with ties shared fairly, and the score where that cuts."""
    hits, misses, scores = metrics.flagged(rows["outcome"].to_numpy(), rows[method].to_numpy(float))
    cut = np.searchsorted(hits + misses, flagged - 1e-9)
    return np.interp(flagged, np.append(0, hits + misses), np.append(0, hits)), scores[cut]


def calibration(evaluation: Evaluation) -> pd.DataFrame:
    """Predicted against observed in each tenth of each candidate's predictions."""
    tables = []
    for method in evaluation.candidates:
        predicted = evaluation.rows[method]
        tenths = np.ceil(predicted.rank(method="max", pct=True) * 10)
        table = evaluation.rows.groupby(tenths).agg(
            predicted=(method, "mean"), observed=("outcome", "mean"), cases=("outcome", "size")
        )
        tables.append(table.assign(method=method))
    return pd.concat(tables, ignore_index=True)


def verdict(evaluation: Evaluation) -> str:
    """The result in one plain sentence: the model in use against its baseline, or the best that lost to it."""
    outcome, rows = evaluation.outcome, evaluation.rows
    other = next(method for method in evaluation.candidates if method != evaluation.in_use)
    if not evaluation.is_classification:
        ours, theirs = (
            (rows[method] - rows["outcome"]).abs().mean() for method in (evaluation.in_use, other)
        )
        return (
            f"The method in use is off by {ours:.1f} {outcome.wording} on average; “{other}” by {theirs:.1f}."
        )
    happened = rows["outcome"].sum()
    ours, theirs = (
        _hits(rows, method, np.array([happened]))[0][0] / happened for method in (evaluation.in_use, other)
    )
    of = 10 if round(10 * ours) != round(10 * theirs) and ours > 0.3 else 100
    return (
        f"Of {of} {outcome.cases} flagged, {of * ours:.0f} {outcome.wording}; "
        f"“{other}” gets {of * theirs:.0f}, and a random pick {of * happened / len(rows):.0f}."
    )
