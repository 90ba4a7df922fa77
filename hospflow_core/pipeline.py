"""Train, refresh, predict and backtest, over all tasks. One task's failure stops no other."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time
from functools import partial
from graphlib import TopologicalSorter

import pandas as pd

from hospflow_core import renewal
from hospflow_core.attempts import EVIDENCE, Attempts, Outcomes
from hospflow_core.errors import HospFlowError
from hospflow_core.evidence.monitoring import Monitored, alarms, monitor
from hospflow_core.evidence.publish import publish_evidence
from hospflow_core.learning import versions
from hospflow_core.learning.task import Run, Task
from hospflow_core.month.publish import publish_month
from hospflow_core.month.published import TASK as MONTH
from hospflow_core.scheduling.weather.open_meteo import fetch_weather
from hospflow_core.tables import TABLES
from hospflow_core.tasks import TASKS, in_order, predecessors, tables_of, task_named
from hospflow_core.training import Models
from hospflow_core.workspace import Change, Workspace, archives, results
from hospflow_core.workspace.facts import END_OF_TIME, Facts
from hospflow_core.workspace.feed import expire_messages
from hospflow_core.workspace.manifest import Scope

log = logging.getLogger(__name__)


def train(
    workspace: Workspace,
    names: Sequence[str] = (),
    as_of: datetime | None = None,
    *,
    compare: bool = False,
    trust: Sequence[str] = (),
) -> Outcomes:
    """Store new versions of the models; pages change at the next refresh. `trust` overrules the leak alarm."""
    with workspace.change(Scope.MODELS) as change:
        models = Models(workspace, as_of, change)
        change.manifest["trusted_inputs"] = sorted({*change.manifest["trusted_inputs"], *trust})
        attempts = Attempts(_possible(models.facts, names), by_name=bool(names))
        for task in in_order(attempts.tasks):
            with attempts.of(task.name), task.caching():
                attempts.require_needs(task, models)
                if task in attempts.tasks:
                    models.train(task, "Trained by hand.", compare=compare)
                else:
                    models.prepare(task)
        versions.drop_old(change.manifest)
        local = {name for table in TABLES for name in models.facts.extras(table)}
        if unknown := set(trust).difference(local, *(model.feature_names for model in models.ready.values())):
            raise HospFlowError(f"There is no input named {min(unknown)}, so nothing was changed.")
    return attempts.outcomes(models)


def refresh(
    workspace: Workspace, names: Sequence[str] = (), as_of: datetime | None = None, *, quick: bool = False
) -> Outcomes:
    """Train what is missing or due, score, and publish it all at once. `quick` leaves out networks and evidence."""
    if as_of is None:
        with suppress(HospFlowError):  # a mistake in its settings fails the no-show task, which says so
            fetch_weather(workspace)
        expire_messages(workspace)  # the listener does too, but may be off
    with workspace.change(Scope.MODELS) as change:
        models = Models(workspace, as_of, change, quick)
        wanted = [name for name in names if name != MONTH]
        attempts = Attempts(_possible(models.facts, wanted) if wanted or not names else [], bool(names))
        monitored = _prepare(models, attempts)
        jobs: dict[str, Callable[[], None]] = {
            task.name: partial(_publish, change, models, task) for task in monitored
        }
        if MONTH in names or not names:
            jobs[MONTH] = partial(_publish_month, change, models)
        _side_by_side(jobs, attempts)
        for task in monitored:
            if not quick and task.name not in attempts.errors:
                with attempts.of(EVIDENCE, f"Working out the evidence for {task.name} failed."):
                    publish_evidence(change, models.run(task), task, models.version(task), monitored[task])
        _tidy(change, attempts)
        attempts.record(change, jobs)
    return attempts.outcomes(models)


def _prepare(models: Models, attempts: Attempts) -> dict[Task, Monitored]:
    """Load, check and renew the models. Returns each task that can be published, with its checks."""
    monitored = {}
    for task in in_order(attempts.tasks):  # two trainings at once would double the memory
        with attempts.of(task.name), task.caching():
            attempts.require_needs(task, models)
            models.prepare(task)
            if task in attempts.tasks:
                monitored[task] = _check_and_renew(models, task, attempts)
    return monitored


def _check_and_renew(models: Models, task: Task, attempts: Attempts) -> Monitored:
    monitored: Monitored = {}
    with attempts.of(EVIDENCE, f"Checking and renewing the {task.name} model failed."):
        if not models.quick:
            monitored = monitor(models.run(task), task, models.version(task))
        if reason := renewal.reason_to_renew(models, task, alarms(monitored)):
            renewal.renew(models, task, reason)
            monitored = monitored and monitor(models.run(task), task, models.version(task))
    return monitored


def _side_by_side(jobs: Mapping[str, Callable[[], None]], attempts: Attempts) -> None:
    """Two at a time, each after those whose results it reads. DuckDB and LightGBM release the GIL."""
    # It loads Polars. scikit-learn looks into that module, and fails if the other thread has it half loaded.
    import pycomorb  # noqa: F401

    def attempt(name: str) -> str:
        with attempts.of(name):
            jobs[name]()
        return name

    after = {name: predecessors(task) for name, task in TASKS.items()} | {MONTH: ["discharge"]}
    order = TopologicalSorter({name: [one for one in after[name] if one in jobs] for name in jobs})
    order.prepare()
    running: set[Future[str]] = set()
    with ThreadPoolExecutor(2) as pool:
        while order.is_active():
            running |= {pool.submit(attempt, name) for name in order.get_ready()}
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            order.done(*(future.result() for future in finished))


def _publish(change: Change, models: Models, task: Task) -> None:
    log.info("Scoring %s", task.name)
    run = models.run(task)
    with task.caching():
        tables = task.publish(run)
    read = [*task.shows, *(table for result in task.uses for table in tables_of(TASKS[result.task]))]
    results.publish(change, task.name, run.facts.moment, models.version(task), tables, read)
    models.published |= tables


def _publish_month(change: Change, models: Models) -> None:
    run = Run(change.workspace, models.facts, models.ready, quick=models.quick, fresh=models.published)
    publish_month(change, run, models.as_of)


def _tidy(change: Change, attempts: Attempts) -> None:
    versions.drop_old(change.manifest)
    for name in change.manifest["publications"]:
        with attempts.of(EVIDENCE, f"Packing the past mornings of {name} failed."):
            archives.tidy(change, name, TASKS[name].archived if name in TASKS else ())


def update(workspace: Workspace, changed: Collection[str] | None = None) -> dict[str, HospFlowError]:
    """Bring the published results up to the facts, with the models that made them. Nothing is trained.

    `changed` names the stays with news since the last update, where that is known. Returns the failures, by task.
    """
    with workspace.change(Scope.UPDATES) as change:
        models, manifest = Models(workspace, change=change), change.manifest
        published = [task for task in TASKS.values() if manifest["publications"].get(task.name)]
        attempts = Attempts([task for task in published if type(task).update is not Task.update], False)
        for task in in_order(attempts.tasks):
            with attempts.of(task.name), task.caching():
                attempts.require_needs(task, models)
                models.ready[task.name] = versions.in_use(workspace, task.model)
                if task in attempts.tasks:
                    _update(change, models, task, changed)
    return attempts.errors


def _update(change: Change, models: Models, task: Task, changed: Collection[str] | None) -> None:
    # What happened while a refresh ran is not in `changed`, so the first update after one looks at everything.
    is_first = not results.is_amended(change.manifest, task.name)
    run = replace(models.run(task), changed=None if is_first else changed)
    if (tables := task.update(run)) or is_first:
        results.amend(change, task.name, run.facts.moment, tables)
        models.published |= tables


def predict(
    workspace: Workspace, name: str, as_of: datetime | None = None, rows: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Score the present cases, or these rows of the task's table. Nothing is stored."""
    models = Models(workspace, as_of)
    (task,) = _possible(models.facts, [name])
    with task.caching():
        for one in in_order([task]):
            models.prepare(one)
        run = models.run(task)
        if rows is None:
            return task.predict(run, task.present_cases(run))
        keys = rows[list(TABLES[task.table].key)].assign(as_of=run.facts.moment)
        run = replace(
            run, facts=run.facts.with_rows(task.table, rows).at(END_OF_TIME)
        )  # `as_of` hides the rest
        return task.predict(run, task.given_cases(run, keys))


def backtest(workspace: Workspace, name: str, first: date, last: date) -> pd.DataFrame:
    """Train as `train` would have at 00:00 on `first`, then predict each case from its own moment."""
    if last < first:
        raise HospFlowError(f"The range ends on {last}, before it starts on {first}.")
    models = Models(workspace, datetime.combine(first, time()))
    (task,) = _possible(models.facts, [name])
    everything = models.facts.at(END_OF_TIME)
    cases = task.past_cases(replace(models.run(task), facts=everything), first, last)
    with task.caching():
        for one in in_order([task]):
            models.train(one, "A backtest.")
        log.info("Replaying %s cases", f"{len(cases):,}")
        return task.predict(replace(models.run(task), facts=everything), cases)


def _possible(facts: Facts, names: Sequence[str]) -> list[Task]:
    """The tasks named, or with none named, each whose table has been imported."""
    tasks = [task_named(name) for name in names or TASKS]
    possible = [task for task in tasks if facts.has(task.table)]
    if not possible or (names and possible != tasks):
        missing = sorted({task.table for task in tasks if task not in possible})
        raise HospFlowError(f"Import a table first: {' or '.join(missing)}.")
    return possible
