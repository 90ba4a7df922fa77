"""Train, refresh, predict and backtest, over all tasks."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time

import pandas as pd

from hospflow_core.errors import HospFlowError, NoHistoryError
from hospflow_core.learning import leaks, versions
from hospflow_core.learning.task import Model, Run, Task
from hospflow_core.tables import TABLES
from hospflow_core.tasks import TASKS, task_named
from hospflow_core.workspace import Change, Workspace, results
from hospflow_core.workspace.facts import END_OF_TIME, Facts
from hospflow_core.workspace.manifest import Manifest, Version

log = logging.getLogger(__name__)

Outcomes = dict[str, str]  # for each task, the method now in use or why there is none


def train(
    workspace: Workspace,
    names: Sequence[str] = (),
    as_of: datetime | None = None,
    *,
    compare: bool = False,
    trust: Sequence[str] = (),
) -> Outcomes:
    """Store new versions of the models; pages change at the next refresh. `trust` overrules the leak alarm."""
    with workspace.change() as change:
        facts = workspace.facts(as_of)
        if unknown := set(trust) - {*facts.extras("stays"), *facts.extras("appointments")}:
            raise HospFlowError(f"No imported table has a local input named {min(unknown)}.")
        change.manifest["trusted_inputs"] = sorted({*change.manifest["trusted_inputs"], *trust})
        tasks = _possible(facts, names)
        models = Models(workspace, facts, change, retrain={task.name for task in tasks}, compare=compare)
        return _readied(models, tasks, strict=bool(names))


def refresh(
    workspace: Workspace, names: Sequence[str] = (), as_of: datetime | None = None, *, quick: bool = False
) -> Outcomes:
    """Train what is missing, score, and publish it all at once. `quick` leaves out networks and the evidence."""
    if as_of is None:
        from hospflow_core.scheduling.weather.open_meteo import fetch_weather

        fetch_weather(workspace)
    with workspace.change() as change:
        facts = workspace.facts(as_of)
        tasks, models = _possible(facts, names), Models(workspace, facts, change, quick=quick)
        outcomes = _readied(models, tasks, strict=bool(names))
        run = Run(workspace, facts, models.get)
        for task in tasks:
            if task.name not in models.ready:
                continue
            log.info("Scoring %s", task.name)
            tables, version = task.publish(run), models.version(task)
            run.fresh |= tables
            results.publish(change, task.name, facts.moment, version, tables)
            if not quick:
                from hospflow_core.evidence import study  # brings in every task

                study.publish(change, run, task, version)
    return outcomes


def predict(
    workspace: Workspace, name: str, as_of: datetime | None = None, rows: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Score the present cases, or these rows of the task's table. Nothing is stored."""
    facts = workspace.facts(as_of)
    (task,) = _possible(facts, [name])
    run = Run(workspace, facts, Models(workspace, facts).get)
    if rows is None:
        return task.predict(run, task.present_cases(run))
    run.facts = facts.with_rows(task.table, rows).at(END_OF_TIME)  # each case's `as_of` hides the rest
    keys = rows[list(TABLES[task.table].key)].assign(as_of=facts.moment)
    return task.predict(run, task.given_cases(run, keys))


def backtest(workspace: Workspace, name: str, first: date, last: date) -> pd.DataFrame:
    """Train as `train` would have at 00:00 on `first`, then predict each case from its own moment."""
    if last < first:
        raise HospFlowError(f"The range ends on {last}, before it starts on {first}.")
    facts = workspace.facts(END_OF_TIME)
    (task,) = _possible(facts, [name])
    models = Models(workspace, facts.at(datetime.combine(first, time())), retrain=set(TASKS))
    run = Run(workspace, facts, models.get)
    cases = task.past_cases(run, first, last)
    log.info("Replaying %s cases", f"{len(cases):,}")
    return task.predict(run, cases)


@dataclass
class Models:
    """The models for one moment: loaded where a stored version fits, else trained, and stored in `change`."""

    workspace: Workspace
    facts: Facts
    change: Change | None = None
    retrain: set[str] = field(default_factory=set)
    compare: bool = False
    quick: bool = False
    ready: dict[str, Model] = field(default_factory=dict)
    suspects: dict[str, dict[str, str]] = field(default_factory=dict)  # by table

    def get(self, name: str) -> Model:
        if name not in self.ready:
            task = task_named(name)
            self.ready[name] = self._stored(task) or self._trained(task)
        return self.ready[name]

    def version(self, task: Task) -> Version:
        version = versions.serving(self._manifest, task.name, self.facts.moment)
        assert version is not None, "`get` stores one"
        return version

    @property
    def _manifest(self) -> Manifest:
        return self.change.manifest if self.change else self.workspace.manifest()

    def _stored(self, task: Task) -> Model | None:
        version = versions.serving(self._manifest, task.name, self.facts.moment)
        if version is None or version["provisional"] or task.name in self.retrain:
            return None
        return versions.load(self.workspace, version) if version["columns"] == self._columns(task) else None

    def _trained(self, task: Task) -> Model:
        log.info("Training %s", task.name)
        suspects = self._suspects(task.table)
        try:
            model = task.train(
                Run(self.workspace, self.facts.without(suspects), self.get, self.compare, self.quick)
            )
        except NoHistoryError as error:
            if error.__cause__:  # a model that this one builds on has already said why
                raise
            moment = f"{self.facts.moment:%Y-%m-%d %H:%M}"
            raise NoHistoryError(f"Cannot train {task.name} as of {moment}. {error}") from error
        model.held_back = suspects
        if self.change:
            versions.store(
                self.change, task.name, model, self.facts.moment, self._columns(task), list(task.reads)
            )
        return model

    def _suspects(self, table: str) -> dict[str, str]:
        if table not in self.suspects:
            self.suspects[table] = leaks.suspects(self.facts.without(self._manifest["trusted_inputs"]), table)
            for name, why in self.suspects[table].items():
                log.warning("Holding back %s, which may leak the outcome. %s", name, why)
        return self.suspects[table]

    def _columns(self, task: Task) -> str:
        parts = [(table, part) for table in task.reads for part in self._manifest["facts"].get(table, [])]
        columns = sorted({f"{table}.{name}" for table, part in parts for name in part["columns"]})
        return hashlib.sha256(" ".join(columns).encode()).hexdigest()[:12]


def _possible(facts: Facts, names: Sequence[str]) -> list[Task]:
    """The tasks named, or with none named, each whose table has been imported."""
    tasks = [task_named(name) for name in names or TASKS]
    possible = [task for task in tasks if facts.has(task.table)]
    if not possible or (names and possible != tasks):
        missing = sorted({task.table for task in tasks if task not in possible})
        raise HospFlowError(f"Import a table first: {' or '.join(missing)}.")
    return sorted(possible, key=lambda task: list(TASKS).index(task.name))


def _readied(models: Models, tasks: list[Task], *, strict: bool) -> Outcomes:
    """Get each task's model. Unless it was asked for by name, one task's lack of history stops no other."""
    outcomes = {}
    for task in tasks:
        try:
            outcomes[task.name] = models.get(task.name).method
        except NoHistoryError as error:
            if strict or (task is tasks[-1] and not models.ready):
                raise
            outcomes[task.name] = str(error)
    return outcomes
