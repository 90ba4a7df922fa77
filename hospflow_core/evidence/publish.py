"""Working out the evidence at a refresh."""

import logging
from datetime import datetime

import numpy as np
import pandas as pd

from hospflow_core.evidence import comparison, explanations, groups, published
from hospflow_core.evidence.evaluation import Evaluation, evaluate, vendors_stamp
from hospflow_core.evidence.monitoring import EXPLAINED_CASES, Monitored
from hospflow_core.learning.estimator import BASE
from hospflow_core.learning.sampling import in_sample
from hospflow_core.learning.selection import ModelSelection
from hospflow_core.learning.task import Outcome, Run, Task, numbered
from hospflow_core.workspace import Change, results
from hospflow_core.workspace.manifest import Version

log = logging.getLogger(__name__)


def publish_evidence(change: Change, run: Run, task: Task, version: Version, monitored: Monitored) -> None:
    for outcome in task.outcomes:
        if outcome.name != task.name and outcome.name not in run.models[task.name].selections:
            continue  # the export cannot tell this outcome
        _publish_monitoring(change, run, outcome, version, monitored.get(outcome, {}))
        _publish_evaluation(change, run, task, outcome, version)


def _publish_monitoring(
    change: Change, run: Run, outcome: Outcome, version: Version, tables: dict[str, pd.DataFrame]
) -> None:
    place = published.monitoring(outcome).task
    named = {published.monitoring(outcome, name): rows for name, rows in tables.items()}
    results.publish(change, place, run.facts.moment, version, named)
    del change.manifest["publications"][place][:-1]  # each looks back over the earlier ones


def _publish_evaluation(change: Change, run: Run, task: Task, outcome: Outcome, version: Version) -> None:
    """It stands until the model changes, or the vendors' scores from before the model was trained do."""
    stamp = published.evaluation(outcome, "vendors")
    vendors = vendors_stamp(run.facts.at(datetime.fromisoformat(version["as_of"])), task, outcome)
    last, stamped = results.current(run.workspace, stamp.task), run.result(stamp)
    if last and last["model"] == version["folder"] and stamped is not None and stamped["stamp"][0] == vendors:
        return
    log.info("Evaluating %s", outcome.name)
    tables = _tables(run, task, outcome, version) | {stamp.name: pd.DataFrame({"stamp": [vendors]})}
    named = {published.evaluation(outcome, name): rows for name, rows in tables.items()}
    results.publish(change, stamp.task, run.facts.moment, version, named, ["scores"])


def _tables(run: Run, task: Task, outcome: Outcome, version: Version) -> dict[str, pd.DataFrame]:
    model = run.models[task.name]
    tables = {"held_back": pd.DataFrame(model.held_back.items(), columns=["feature", "why"])}
    holdout = model.holdout(outcome.name)
    evaluation = holdout and evaluate(run.facts, task, outcome, holdout)
    if not (holdout and evaluation):
        return tables
    dated = evaluation.rows.get("dated", pd.Series(dtype="datetime64[us]"))
    about = {
        "verdict": comparison.verdict(evaluation),
        "in_use": evaluation.in_use,
        "is_baseline": "(baseline" in holdout.label,
        "cases": len(evaluation.rows),
        "usual": evaluation.rows["outcome"].mean(),
        "first": dated.min(),
        "last": dated.max(),
        "tables": [table for table in version["tables"] if run.facts.has(table)],
        "extras": list(extras := model.extra_evidence()),
    }
    tables |= {
        "about": pd.DataFrame([about]),
        "periods": holdout.losses,
        "measures": comparison.measures(evaluation),
        "differences": comparison.differences(evaluation),
        "calibration": comparison.calibration(evaluation),
        **{f"extra-{place}": rows for place, rows in enumerate(extras.values())},
    }
    if evaluation.is_classification:
        tables["thresholds"] = comparison.thresholds(evaluation)
    if outcome.of_patients:
        tables["groups"] = groups.by_group(
            evaluation, groups.attributes(run.facts, evaluation.rows, task.key)
        )
    if outcome.name in model.selections:
        tables |= _explained(run, task, model.selections[outcome.name], evaluation)
    return tables


def _explained(
    run: Run, task: Task, selection: ModelSelection, evaluation: Evaluation
) -> dict[str, pd.DataFrame]:
    rows = evaluation.rows
    features = task.features(
        run, numbered(rows[in_sample(rows.filter([task.key, "as_of"]), EXPLAINED_CASES)])
    )
    features = features.iloc[np.argsort(selection.decision_function(features), kind="stable")].reset_index(
        drop=True
    )
    names = selection.explain(features[:1]).columns.drop(BASE)
    shap = explanations.shap_values(selection, features, task.free_text)
    return {
        "features": pd.DataFrame(
            {"feature": names, "label": [task.feature_label(run, name) for name in names]}
        ),
        "shap": shap,
        "lime": explanations.second_opinions(selection, features, list(shap["feature"].unique())),
    }
