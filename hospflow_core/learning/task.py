"""The task contract. The pipeline, the evidence and the API know a task only through this."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from datetime import date
from typing import ClassVar, Self, TypeVar

import pandas as pd
from pydantic import BaseModel

from hospflow_core.errors import HospFlowError
from hospflow_core.learning.estimator import Objective
from hospflow_core.learning.holdout import PERIODS, Holdout
from hospflow_core.learning.reasons import plain_name
from hospflow_core.learning.selection import ModelSelection
from hospflow_core.tables import TABLES
from hospflow_core.workspace import Workspace, results
from hospflow_core.workspace.facts import Facts
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.settings import Site
from hospflow_core.workspace.viewer import Viewer


class Model(ABC):
    """Everything that a task has learned."""

    task: ClassVar[str]
    selections: Mapping[str, ModelSelection] = {}  # by outcome; the main outcome has the task's name
    held_back: Mapping[str, str] = {}  # the features that the leak alarm kept from it, and why

    @abstractmethod
    def fit(self, run: Run) -> Self:
        """Learn from what `run.facts` knows. Raises `NoHistoryError` if there is nothing to learn from."""

    def holdout(self, outcome: str) -> Holdout | None:
        """None where there was too little history to judge by."""
        return self.selections[outcome].holdout_ if outcome in self.selections else None

    def extra_evidence(self) -> dict[str, pd.DataFrame]:
        """Tables of its own for the Evidence page, by title."""
        return {}

    @property
    def method(self) -> str:
        return self.selections[self.task].method

    @property
    def feature_names(self) -> list[str]:
        return self.selections[self.task].feature_names_in_ if self.task in self.selections else []


M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class Run:
    """What a task may consult. When it trains, `facts` ends at the training cut."""

    workspace: Workspace
    facts: Facts
    models: Mapping[str, Model] = field(default_factory=dict)  # by task: those that it needs, and its own
    compare: bool = False  # also fit the papers' models
    quick: bool = False  # leave out networks and earlier periods, and sample fewer cases
    fresh: Mapping[Result, pd.DataFrame] = field(default_factory=dict)
    trusted: Collection[str] = ()  # features that the site has vouched for against the leak alarm
    changed: Collection[str] | None = None  # in an update, the stays with news; None where any may have

    def model(self, kind: type[M]) -> M:
        model = self.models[kind.task]
        assert isinstance(model, kind)
        return model

    def result(self, result: Result) -> pd.DataFrame | None:
        """A published table: that of this refresh, or else the last one, unless it is lost."""
        return self.fresh[result] if result in self.fresh else results.if_intact(self.workspace, result)

    @property
    def periods(self) -> int:
        return 1 if self.quick else PERIODS


@dataclass(frozen=True)
class Outcome:
    """One thing that a task predicts: how to tell what happened, and the words of its model card."""

    name: str
    title: str
    objective: Objective
    column: str  # its prediction, among the columns of `Task.predict`
    cases: str  # what is counted, in the plural
    wording: str  # for classification, what the flagged cases did; for regression, the unit
    use: str
    limits: str
    # Row for row of `predict`: `dated`, `group`, and the `outcome`, which is NaN until it is known.
    observe: Callable[[Run, pd.DataFrame], pd.DataFrame] | None = None
    days_to_mature: int = 0
    # SQL that picks, from the `mornings` of `Task.served`, the predictions to follow, in the columns of `predict`.
    followed: str = ""
    # By name, what others predicted for the holdout's rows.
    benchmarks: Callable[[Facts, pd.DataFrame], dict[str, pd.Series]] | None = None
    of_patients: bool = True  # rather than of totals, which have no patient groups
    made_from: str = ""  # for the card, where the model has no features of its own


class Task(ABC):
    """A case is one thing to predict: a row with the task's keys, a `case_id` from 0 up, and its `as_of`."""

    model: ClassVar[type[Model]]
    outcomes: ClassVar[tuple[Outcome, ...]]  # the main one first
    table: ClassVar[str]  # the one table that it cannot do without, and is as of
    tables: ClassVar[tuple[str, ...]]  # every table that its model learns from
    shows: ClassVar[tuple[str, ...]] = ()  # the other tables that its publication reads
    needs: ClassVar[tuple[type[Model], ...]] = ()  # the models that its own is built on
    uses: ClassVar[
        tuple[Result, ...]
    ] = ()  # other tasks' results, which are published first where they can be
    served: ClassVar[Result]  # what the API gives out,
    row: ClassVar[type[BaseModel]]  # and the only fields of it that leave
    looks_back_on: ClassVar[tuple[Result, ...]] = ()  # beside `served`, those whose past mornings are read
    free_text: ClassVar[tuple[str, ...]] = ()  # features whose values are never shown

    @property
    def name(self) -> str:
        return self.model.task

    @property
    def key(self) -> str:
        return TABLES[self.table].key[0]

    @property
    def archived(self) -> list[Result]:
        """The results whose every morning is kept, as its track record."""
        return [*[self.served] * any(outcome.followed for outcome in self.outcomes), *self.looks_back_on]

    @abstractmethod
    def past_cases(self, run: Run, first: date, last: date) -> pd.DataFrame:
        """The cases of a backtest, each at its own moment."""

    @abstractmethod
    def present_cases(self, run: Run) -> pd.DataFrame:
        """The cases that matter at `run.facts.moment`."""

    def given_cases(self, run: Run, keys: pd.DataFrame) -> pd.DataFrame:
        """Cases for these rows of `table`, in their order. `keys` holds each row's key and `as_of`."""
        raise HospFlowError(f"{self.name} takes no input file.")

    @abstractmethod
    def features(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        """Row for row, what the model is shown. Nothing after a case's `as_of` may change it."""

    @abstractmethod
    def predict(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        """The task's documented columns."""

    @abstractmethod
    def publish(self, run: Run) -> dict[Result, pd.DataFrame]:
        """All that the pages show for `run.facts.moment`. Each table is checked against its result's schema."""

    def update(self, run: Run) -> dict[Result, pd.DataFrame]:
        """The results that have changed since the last refresh or update, for `run.facts.moment`.

        It follows every few messages of a live feed, so it is quick. A result that it leaves out stands.
        """
        return {}

    def served_rows(self, viewer: Viewer) -> pd.DataFrame:
        """The rows of `served` that this viewer may see, with every field of `row`. It has been published."""
        return viewer.read(self.served)

    def settings(self, workspace: Workspace) -> tuple[object, ...]:
        """The settings that change what its model learns."""
        site = workspace.settings(Site)
        return site.country, site.region, site.coding_delay_days

    def feature_label(self, run: Run, name: str) -> str:
        """A feature in the words of those who use the model."""
        return plain_name(name)

    def caching(self) -> AbstractContextManager[None]:
        """Surrounds a stretch of its work, in which it may keep what it has read."""
        return nullcontext()


def numbered(cases: pd.DataFrame) -> pd.DataFrame:
    return cases.reset_index(drop=True).assign(case_id=range(len(cases)))
