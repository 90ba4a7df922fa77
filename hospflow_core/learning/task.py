"""The one interface behind the six tasks. Training, scoring and replay all go through it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from typing import Any, ClassVar

import pandas as pd
from pydantic import BaseModel

from hospflow_core.errors import HospFlowError
from hospflow_core.learning.contest import Contest
from hospflow_core.learning.stored import Stored
from hospflow_core.workspace import Workspace, results
from hospflow_core.workspace.facts import Facts
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.viewer import Viewer


class Model(Stored):
    """Everything that a task has learned. `contests` holds its fitted contests by outcome, the main one first."""

    contests: dict[str, Contest]
    held_back: dict[str, str]  # the local inputs that the leak alarm kept from it, and why

    @property
    def method(self) -> str:
        return next(iter(self.contests.values())).method

    @property
    def provisional(self) -> bool:
        return next(iter(self.contests.values())).provisional


@dataclass
class Run:
    """What a task may consult. When it trains, `facts` ends at the training cut."""

    workspace: Workspace
    facts: Facts
    model: Callable[[str], Any]  # by task name; it knows nothing after the first moment it is asked about
    compare: bool = False  # also fit the papers' models
    quick: bool = False  # leave out models that take long to start, such as networks
    fresh: dict[Result, pd.DataFrame] = field(default_factory=dict)

    def result(self, result: Result) -> pd.DataFrame | None:
        """Another task's predictions: those of this refresh, or else the last published."""
        return self.fresh[result] if result in self.fresh else results.latest(self.workspace, result)


class Task(ABC):
    """A case is one thing to predict: a row with the task's keys, a `case_id` from 0 up, and its `as_of`."""

    name: ClassVar[str]
    table: ClassVar[str]  # the one table it cannot do without
    reads: ClassVar[tuple[str, ...]]  # every table that its model learns from
    served: ClassVar[Result]  # what the API gives out,
    row: ClassVar[type[BaseModel]]  # and the only fields of it that leave

    @abstractmethod
    def train(self, run: Run) -> Model:
        """Learn from what `run.facts` knows. Raises `NoHistoryError` if there is nothing to learn from."""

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
    def inputs(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        """Row for row, what the model is shown. Nothing after a case's `as_of` may change it."""

    @abstractmethod
    def predict(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        """The task's documented columns."""

    @abstractmethod
    def publish(self, run: Run) -> dict[Result, pd.DataFrame]:
        """All that the pages show for `run.facts.moment`."""

    def served_rows(self, viewer: Viewer) -> pd.DataFrame | None:
        """The rows of `served` that this viewer may see, with every field of `row`."""
        return viewer.read(self.served)


def numbered(cases: pd.DataFrame) -> pd.DataFrame:
    return cases.reset_index(drop=True).assign(case_id=range(len(cases)))
