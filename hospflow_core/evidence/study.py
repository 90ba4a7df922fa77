"""Working the evidence out, at refresh, as tables with no patient's id in them."""

import logging
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from hospflow_core.evidence import comparison, drift, explanations, groups
from hospflow_core.evidence.matured import matured
from hospflow_core.evidence.offers import later_slots
from hospflow_core.evidence.subjects import SUBJECTS, Subject
from hospflow_core.evidence.trial import Trial, contest_of, judged_cases, trial_of
from hospflow_core.learning.contest import Contest
from hospflow_core.learning.estimator import BASE
from hospflow_core.learning.examples import stable_hash, subjects_of
from hospflow_core.learning.task import Run, Task, numbered
from hospflow_core.readmission.readers.vocabulary import reading_each_note_once
from hospflow_core.workspace import Change, results
from hospflow_core.workspace.manifest import Version
from hospflow_core.workspace.results import Result

log = logging.getLogger(__name__)

EXPLAINED_CASES, DRIFT_CASES = 300, 2000
BEFORE, SINCE, FEWEST_SINCE = timedelta(weeks=8), timedelta(weeks=4), timedelta(weeks=1)


def publish(change: Change, run: Run, task: Task, version: Version) -> None:
    model = run.model(task.name)
    for subject in SUBJECTS.values():
        if subject.task != task.name or (subject.contest and not contest_of(subject, model)):
            continue
        tables = _watched(run, task, subject, version)
        results.publish(change, subject.watches, run.facts.moment, version, tables)
        del change.manifest["publications"][subject.watches][:-1]  # it looks back over the earlier ones
        last = results.current(run.workspace, subject.studies)
        vendors_may_have_scored = subject.is_main_chance and run.facts.has("scores")
        if last is None or last["model"] != version["folder"] or vendors_may_have_scored:
            log.info("Studying %s", subject.name)
            with reading_each_note_once():
                tables = _studied(run, task, subject, model)
            results.publish(change, subject.studies, run.facts.moment, version, tables)


def _studied(run: Run, task: Task, subject: Subject, model: Any) -> dict[Result, pd.DataFrame]:
    tables = {"held_back": pd.DataFrame(model.held_back.items(), columns=["input", "why"])}
    trial = trial_of(subject, model, run.facts)
    if trial is None:
        return {subject.study("held_back"): tables["held_back"]}
    tables |= {
        "about": _about(trial, task, run),
        "measures": comparison.measures(trial),
        "differences": comparison.differences(trial),
        "calibration": comparison.calibration(trial),
    }
    if subject.target == "chance":
        tables["thresholds"] = comparison.thresholds(trial)
    if subject.of_patients:
        tables["groups"] = groups.by_group(trial, groups.attributes(run.facts, trial.rows))
    if (classes := getattr(model, "five_classes", None)) is not None:
        tables["five_classes"] = classes
    if contest := contest_of(subject, model):
        cases = _drawn(trial.rows, EXPLAINED_CASES)
        inputs = task.inputs(run, cases)
        inputs = inputs.iloc[np.argsort(contest.score(inputs), kind="stable")].reset_index(drop=True)
        tables["inputs"] = pd.DataFrame({"input": contest.explain(inputs[:1]).columns.drop(BASE)})
        tables["shap"] = explanations.shap_values(contest, inputs)
        tables["lime"] = explanations.second_opinions(contest, inputs, list(tables["shap"]["input"].unique()))
    return {subject.study(name): table for name, table in tables.items()}


def _about(trial: Trial, task: Task, run: Run) -> pd.DataFrame:
    rows = trial.rows
    dated = rows.get("dated", pd.Series(dtype="datetime64[us]"))
    about = {
        "verdict": comparison.verdict(trial),
        "in_use": trial.in_use,
        "cases": len(rows),
        "subjects": rows["subject"].nunique(),
        "usual": rows["outcome"].mean(),
        "first": dated.min(),
        "last": dated.max(),
        "tables": [table for table in task.reads if run.facts.has(table)],
    }
    return pd.DataFrame([about])


def _watched(run: Run, task: Task, subject: Subject, version: Version) -> dict[Result, pd.DataFrame]:
    trained, contest = datetime.fromisoformat(version["as_of"]), contest_of(subject, run.model(task.name))
    paired = matured(run, subject)
    tables, alarms = {}, {}
    if len(paired):
        since = paired[paired["dated"] >= trained]
        tables["weeks"] = drift.weeks(paired, subject.target == "chance")
        alarms["strayed"] = drift.strayed(since)
        if contest and contest.held_out is not None:
            alarms["moved"] = drift.moved(since, judged_cases(contest.held_out))
    if contest and subject.is_main_chance:
        tables["shifts"] = _shifts(run, task, contest, trained)
    if subject.offers_slots:
        tables["offers"] = later_slots(run)
    tables["alarms"] = pd.DataFrame(alarms.items(), columns=["alarm", "ratio"]).dropna()
    return {subject.watch(name): table for name, table in tables.items() if table is not None}


def _shifts(run: Run, task: Task, contest: Contest, trained: datetime) -> pd.DataFrame | None:
    """The last weeks' inputs against those of the weeks before the training cut, and how far each `moves` the score."""
    cut, today = trained.date(), run.facts.moment.date()
    if today - cut < FEWEST_SINCE:
        return None
    periods = ((cut - BEFORE, cut), (max(cut, today - SINCE), today))
    cases = [
        _drawn(task.past_cases(run, first, end - timedelta(days=1)), DRIFT_CASES) for first, end in periods
    ]
    if any(own.empty for own in cases):
        return None
    before, since = (task.inputs(run, own) for own in cases)
    found = drift.shifts(before, since, (subjects_of(cases[0]).nunique(), subjects_of(cases[1]).nunique()))
    old, new = (
        contest.explain(rows[:: len(rows) // EXPLAINED_CASES + 1].reset_index(drop=True))
        for rows in (before, since)
    )
    return found.assign(moves=found["input"].map(new.mean() - old.mean()).fillna(0))


def _drawn(cases: pd.DataFrame, size: int) -> pd.DataFrame:
    keys = cases.filter([cases.columns[0], "as_of"])
    return numbered(cases.iloc[np.sort(np.argsort(stable_hash(keys, "drawn"))[:size])])
