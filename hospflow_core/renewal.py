"""Ongoing learning: a model is retrained when it is a month old or has drifted, and replaced unless that is worse."""

import logging
from dataclasses import replace
from datetime import datetime, timedelta

import pandas as pd

from hospflow_core.errors import NoHistoryError
from hospflow_core.learning.metrics import LOSSES, beyond_noise
from hospflow_core.learning.sampling import in_sample
from hospflow_core.learning.task import Model, Task, numbered
from hospflow_core.training import Models

log = logging.getLogger(__name__)

MONTH, WEEK = timedelta(days=30), timedelta(days=7)
RECENT = timedelta(days=14)
MOST_CASES = 20_000
WORSE = "It did worse on recent outcomes than the version in use."


def reason_to_renew(models: Models, task: Task, alarms: list[str]) -> str:
    """Nothing while a rollback holds, nor within a week of the last try."""
    version, now = models.version(task), models.run(task).facts.moment
    age = now - datetime.fromisoformat(version["as_of"])
    tries = [
        datetime.fromisoformat(one["as_of"])
        for one in models.manifest["models"][task.name]
        if one["rejected"]
    ]
    if version["held"] or age < WEEK or any(now - WEEK < tried <= now for tried in tries):
        return ""
    return " ".join(alarms) or ("The version before was a month old." if age >= MONTH else "")


def renew(models: Models, task: Task, reason: str) -> None:
    """A candidate learns from all but the last two weeks, so that neither it nor the model in use has seen them.

    Unless it then predicts them worse, beyond noise, the task is trained on everything.
    """
    log.warning("Retraining %s. %s", task.name, reason)
    version, now = models.version(task), models.run(task).facts.moment
    cut = max(now - RECENT, datetime.fromisoformat(version["as_of"])) if task.outcomes[0].observe else now
    try:
        candidate = models.fit(task, cut, compare=version["compared"])
    except NoHistoryError as error:
        log.warning("%s The version in use stays.", error)
        return
    if _is_worse(models, task, candidate, cut):
        log.warning("The new %s model is rejected. %s", task.name, WORSE)
        models.store(task, candidate, now, WORSE)["rejected"] = True
    else:
        models.train(task, reason, compare=version["compared"])


def _is_worse(models: Models, task: Task, candidate: Model, cut: datetime) -> bool:
    both = (candidate, models.ready[task.name])
    rows = _recent(models, task, both, cut) if task.outcomes[0].observe else _held_out_from_both(task, both)
    if rows.empty:
        return False
    loss, outcome = LOSSES[task.outcomes[0].objective], rows["outcome"].to_numpy(float)
    new, old = (loss(outcome, rows[name].to_numpy(float)) for name in ("new", "old"))
    return beyond_noise(new - old, rows["group"])


def _recent(models: Models, task: Task, both: tuple[Model, Model], cut: datetime) -> pd.DataFrame:
    """The outcomes that became known after the cut, with the `new` and the `old` model's predictions."""
    run, outcome = models.run(task), task.outcomes[0]
    assert outcome.observe
    cases = task.past_cases(run, cut.date() - timedelta(days=outcome.days_to_mature), run.facts.moment.date())
    cases = numbered(cases[in_sample(cases["case_id"], MOST_CASES)])
    new, old = (task.predict(models.run(task, model), cases) for model in both)
    was_unknown = outcome.observe(replace(run, facts=run.facts.at(cut)), new)["outcome"].isna()
    rows = outcome.observe(run, new).assign(new=new[outcome.column], old=old[outcome.column])
    return rows[was_unknown].dropna()


def _held_out_from_both(task: Task, both: tuple[Model, Model]) -> pd.DataFrame:
    """Undated cases are held out by a stable hash, so two versions' holdouts overlap."""
    new, old = (model.holdout(task.name) for model in both)
    if not (new and old):
        return pd.DataFrame()
    theirs = old.rows[[task.key]].assign(old=old.predicted)
    return new.rows[[task.key, "group", "outcome"]].assign(new=new.predicted).merge(theirs)
