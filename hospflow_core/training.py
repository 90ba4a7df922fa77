"""Getting each task's model ready: loaded where a stored version fits, and otherwise trained."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

import pandas as pd

from hospflow_core.errors import NoHistoryError, StaleModelError
from hospflow_core.learning import leaks, versions
from hospflow_core.learning.fingerprint import change_between, fingerprint
from hospflow_core.learning.task import Model, Run, Task
from hospflow_core.tasks import needs_of, tables_of
from hospflow_core.workspace import Change, Workspace
from hospflow_core.workspace.facts import Facts
from hospflow_core.workspace.manifest import Manifest, Version
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.settings import Site

log = logging.getLogger(__name__)

FIRST = "The first training."


@dataclass
class Models:
    """The models of one command. With a `change`, those that are trained are stored as new versions.

    With no `as_of`, each task is as of its own main table. Get a task's needs ready before the task.
    """

    workspace: Workspace
    as_of: datetime | None = None
    change: Change | None = None
    quick: bool = False
    ready: dict[str, Model] = field(default_factory=dict)
    published: dict[Result, pd.DataFrame] = field(default_factory=dict)
    _suspects: dict[tuple[str, datetime], dict[str, str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.facts = Facts(self.workspace.root, self.manifest, self.workspace.settings(Site), self.as_of)

    @property
    def manifest(self) -> Manifest:
        return self.change.manifest if self.change else self.workspace.manifest()

    def run(self, task: Task, own: Model | None = None) -> Run:
        """What the task may consult: the models that it needs, and its `own`, by default the one that is ready."""
        models = {one.name: self.ready[one.name] for one in (*needs_of(task), task) if one.name in self.ready}
        facts = self.facts.at(self.as_of or self.facts.fresh_until(task.table))
        models |= {task.name: own} if own else {}
        return Run(self.workspace, facts, models, quick=self.quick, fresh=self.published)

    def version(self, task: Task) -> Version:
        version = versions.serving(self.manifest, task.name, self.facts.moment)
        assert version is not None, "a model that is ready in a change is stored"
        return version

    def prepare(self, task: Task) -> None:
        version = versions.serving(self.manifest, task.name, self.facts.moment)
        if version is None:
            renewed = task.needs and self.manifest["models"].get(task.name)
            return self.train(task, "The model that it is built on has changed." if renewed else FIRST)
        try:
            self.ready[task.name] = self._loaded(task, version)
        except StaleModelError as error:
            log.warning("The stored %s model is being retrained. %s", task.name, error)
            if not version["held"]:
                return self.train(task, f"Replaces the version before. {error}", compare=version["compared"])
            # A rollback holds, so the same version is rebuilt from the facts as they were known then.
            as_of = datetime.fromisoformat(version["as_of"])
            self.ready[task.name] = model = self.fit(task, as_of, compare=version["compared"])
            if self.change:
                kept = {
                    "id": version["id"],
                    "held": True,
                    "compared": version["compared"],
                    "reason": str(error),
                }
                version.update(self._saved(task, model, as_of) | kept)  # type: ignore[typeddict-item]
        return None

    def train(self, task: Task, reason: str, *, compare: bool = False) -> None:
        moment = self.run(task).facts.moment
        model = self.fit(task, moment, compare=compare)
        if self.change:
            # A feed that has fallen behind must not leave the new version older than the one that it replaces.
            replaced = versions.serving(self.manifest, task.name, self.facts.moment)
            as_of = max(moment, datetime.fromisoformat(replaced["as_of"])) if replaced else moment
            self.store(task, model, as_of, reason)["compared"] = compare
        self.ready[task.name] = model

    def fit(self, task: Task, cut: datetime, *, compare: bool = False) -> Model:
        log.info("Training %s", task.name)
        facts = self.facts.at(cut)
        suspects = self._leaking(facts, task.table)
        run = replace(self.run(task), facts=facts.without(suspects), compare=compare)
        try:
            model = task.model().fit(replace(run, trusted=self.manifest["trusted_inputs"]))
        except NoHistoryError as error:
            raise NoHistoryError(f"Cannot train {task.name} as of {cut:%Y-%m-%d %H:%M}. {error}") from None
        _warn_of(model.held_back)
        model.held_back = {**model.held_back, **suspects}
        return model

    def store(self, task: Task, model: Model, as_of: datetime, reason: str) -> Version:
        version = self._saved(task, model, as_of)
        version["reason"] = reason
        self.manifest["models"].setdefault(task.name, []).append(version)
        return version

    def _saved(self, task: Task, model: Model, as_of: datetime) -> Version:
        assert self.change
        made_by = fingerprint(self.workspace, self.manifest, task)
        version = versions.store(self.change, model, as_of, made_by, tables_of(task))
        version["needs"] = {need.name: self.version(need)["id"] for need in needs_of(task)}
        return version

    def _loaded(self, task: Task, version: Version) -> Model:
        model = versions.load(self.workspace, version, task.model)
        if difference := change_between(
            version["fingerprint"], fingerprint(self.workspace, self.manifest, task)
        ):
            raise StaleModelError(difference)
        if version["provisional"] and not version["held"]:
            raise StaleModelError("It had too little history.")
        if model.feature_names:
            run = self.run(task, model)
            if gone := set(model.feature_names) - set(task.features(run, task.present_cases(run)[:1])):
                raise StaleModelError(f"Its feature {min(gone)} no longer exists.")
        return model

    def _leaking(self, facts: Facts, table: str) -> dict[str, str]:
        if (key := (table, facts.moment)) not in self._suspects:
            self._suspects[key] = leaks.suspects(facts.without(self.manifest["trusted_inputs"]), table)
            _warn_of(self._suspects[key])
        return self._suspects[key]


def _warn_of(held_back: Mapping[str, str]) -> None:
    for name, why in held_back.items():
        log.warning("Holding back %s, which may leak the outcome. %s", name, why)
