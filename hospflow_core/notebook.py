"""HospFlow from Python: data frames in and out, over the same code as the commands."""

from __future__ import annotations

import tempfile
from datetime import date, datetime
from pathlib import Path

import pandas as pd

from hospflow_core import intake, pipeline
from hospflow_core.errors import HospFlowError
from hospflow_core.tables import TABLES
from hospflow_core.tasks import task_named
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.facts import END_OF_TIME

When = str | date | datetime


class Hospital:
    """A workspace, created if there is none. Like the commands, it acts with its owner's full access."""

    def __init__(self, workspace: str | Path) -> None:
        self.workspace = Workspace.create(workspace)

    def import_files(
        self, *paths: str | Path, table: str | None = None, profile: str | None = None
    ) -> intake.Report:
        return intake.import_files(self.workspace, list(map(Path, paths)), table=table, profile=profile)

    def import_frames(self, **tables: pd.DataFrame) -> intake.Report:
        """Import data frames, each named after its canonical table, with the same checks as a file."""
        return intake.import_frames(self.workspace, tables)

    def table(self, name: str, as_of: When | None = None) -> pd.DataFrame:
        """A canonical table as it was known at a moment; by default, all that has been imported."""
        if name not in TABLES:
            raise HospFlowError(f"There is no table named {name!r}. The tables are {', '.join(TABLES)}.")
        facts = self.workspace.facts(_moment(as_of) or END_OF_TIME)
        rows = facts.query(f"FROM {name} ORDER BY {', '.join(TABLES[name].key)}")
        return rows[[*(column.name for column in TABLES[name].columns), *facts.extras(name)]]

    def train(self, *tasks: str, as_of: When | None = None, compare: bool = False) -> dict[str, str]:
        return pipeline.train(self.workspace, tasks, _moment(as_of), compare=compare)

    def refresh(self, *tasks: str, as_of: When | None = None) -> dict[str, str]:
        return pipeline.refresh(self.workspace, tasks, _moment(as_of))

    def predict(
        self, task: str, rows: pd.DataFrame | None = None, *, as_of: When | None = None
    ) -> pd.DataFrame:
        """The task's present predictions, or those for `rows` of its table, in their order."""
        if rows is not None:
            with tempfile.TemporaryDirectory(dir=self.workspace.root) as folder:
                rows.to_parquet(file := Path(folder, "rows.parquet"), index=False)
                rows = intake.read_table(self.workspace, file, task_named(task).table)
        return pipeline.predict(self.workspace, task, _moment(as_of), rows)

    def backtest(self, task: str, first: When, last: When) -> pd.DataFrame:
        return pipeline.backtest(self.workspace, task, pd.Timestamp(first).date(), pd.Timestamp(last).date())


def _moment(when: When | None) -> datetime | None:
    if when is not None and pd.Timestamp(when).tzinfo:
        raise HospFlowError("Give the moment in the hospital's local time, without a time zone.")
    return None if when is None else pd.Timestamp(when).to_pydatetime()
