"""A model in use: its published predictions against the outcomes since, drift in its features, and the alarms."""

from datetime import datetime, timedelta

import pandas as pd

from hospflow_core.evidence import drift, published
from hospflow_core.evidence.offers import later_slots
from hospflow_core.learning.dataset import grouped
from hospflow_core.learning.sampling import in_sample
from hospflow_core.learning.selection import ModelSelection
from hospflow_core.learning.task import Outcome, Run, Task, numbered
from hospflow_core.workspace import results
from hospflow_core.workspace.manifest import Version

DAYS = 120
DRIFT_CASES, EXPLAINED_CASES = 2000, 300
WEEK = timedelta(weeks=1)
BEFORE, SINCE = 8 * WEEK, 4 * WEEK
TABLES = ("weeks", "drift", "offers", "alarms")
LARGE_EFFECT = 0.15  # on the mean log odds; a feature that drifts with less is shown, but raises no alarm
Monitored = dict[Outcome, dict[str, pd.DataFrame]]


def monitor(run: Run, task: Task, version: Version) -> Monitored:
    """Nightly in a model's first week, and then weekly: one more day moves little in weeks of outcomes."""
    trained = datetime.fromisoformat(version["as_of"])
    return {
        outcome: _of_this_week(run, outcome, version) or _tables(run, task, outcome, trained)
        for outcome in task.outcomes
    }


def alarms(monitored: Monitored) -> list[str]:
    return list(dict.fromkeys(alarm for tables in monitored.values() for alarm in tables["alarms"]["alarm"]))


def _of_this_week(run: Run, outcome: Outcome, version: Version) -> dict[str, pd.DataFrame]:
    """The tables as they were last published, if that was for this model and in the same week of its life."""
    last = results.current(run.workspace, published.monitoring(outcome).task)
    if last is None or last["model"] != version["folder"]:
        return {}
    trained, checked = (datetime.fromisoformat(one["as_of"]) for one in (version, last))
    week, now = (checked - trained) // WEEK, run.facts.moment
    if not week or now < checked or (now - trained) // WEEK != week:
        return {}
    tables = {name: run.result(published.monitoring(outcome, name)) for name in TABLES}
    kept = {name: rows for name, rows in tables.items() if rows is not None}
    return kept if "alarms" in kept else {}


def _tables(run: Run, task: Task, outcome: Outcome, trained: datetime) -> dict[str, pd.DataFrame]:
    model, tables, raised = run.models[task.name], {}, []
    if len(matured := _matured(run, task, outcome)):
        tables["weeks"] = drift.weeks(matured, outcome.objective)
        since, holdout = matured[matured["dated"] >= trained], model.holdout(outcome.name)
        ratios = {
            "the published predictions": drift.calibration_drift(since),
            "those of the months it was judged on": drift.outcome_drift(since, holdout.rows)
            if holdout
            else None,
        }
        raised += [
            f"Recent outcomes ran {abs(ratio - 1):.0%} {'above' if ratio > 1 else 'below'} {against}."
            for against, ratio in ratios.items()
            if ratio is not None
        ]
    if outcome.name == task.name:
        if outcome.observe and (selection := model.selections.get(task.name)):
            tables["drift"] = features = _feature_drift(run, task, selection, trained)
            if names := features.loc[
                features["drifted"] & (features["effect"].abs() > LARGE_EFFECT), "label"
            ].tolist():
                more = f" and {len(names) - 4} more" if len(names) > 4 else ""
                raised.append(f"These inputs have shifted since training: {', '.join(names[:4])}{more}.")
        if task.table == "appointments":
            tables["offers"] = later_slots(run)
    return tables | {"alarms": pd.DataFrame({"alarm": raised}, dtype="str")}


def _matured(run: Run, task: Task, outcome: Outcome) -> pd.DataFrame:
    """`dated`, `group`, `outcome` and `predicted`, for the published predictions whose outcome is now known."""
    mornings = results.mornings_sql(run.workspace, task.served, DAYS)
    if not (mornings and outcome.observe):
        return pd.DataFrame()
    rows = run.facts.query(f"WITH mornings AS {mornings} {outcome.followed}")
    return outcome.observe(run, rows).assign(predicted=rows[outcome.column]).dropna() if len(rows) else rows


def _feature_drift(run: Run, task: Task, selection: ModelSelection, trained: datetime) -> pd.DataFrame:
    """The last weeks' features against those before the training cut, with each one's `effect` on the mean score."""
    cut, today = trained.date(), run.facts.moment.date()
    nothing = pd.DataFrame({"label": [], "drifted": [], "effect": []}).astype({"drifted": bool})
    if today - cut < WEEK:
        return nothing
    periods = ((cut - BEFORE, cut), (max(cut, today - SINCE), today))
    every = (task.past_cases(run, first, end - timedelta(days=1)) for first, end in periods)
    cases = [numbered(own[in_sample(own[[task.key, "as_of"]], DRIFT_CASES)]) for own in every]
    if any(own.empty for own in cases):
        return nothing
    before, since = (task.features(run, own) for own in cases)
    patients = [grouped(own, task.key)["group"].nunique() for own in cases]
    found = drift.feature_drift(before.drop(columns=list(task.free_text), errors="ignore"), since, patients)
    old, new = (
        selection.explain(rows[:: len(rows) // EXPLAINED_CASES + 1].reset_index(drop=True)).mean()
        for rows in (before, since)
    )
    labels = [task.feature_label(run, name) for name in found["feature"]]
    return found.assign(label=labels, effect=(new - old).reindex(found["feature"], fill_value=0).to_numpy())
