"""Commands that train models and predict with them."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hospflow_core.cli.options import DEFAULT_WORKSPACE, AsOfOption, WorkspaceOption, say
from hospflow_core.errors import FailedTasksError, HospFlowError
from hospflow_core.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

_NAMES = "no-show, discharge, stay, placement, census, readmission or case-mix."
TaskArgument = Annotated[str, typer.Argument(metavar="TASK", help=_NAMES)]
TasksArgument = Annotated[
    list[str] | None, typer.Argument(metavar="[TASK]...", help=f"{_NAMES} Default: all.")
]
OutOption = Annotated[Path, typer.Option(dir_okay=False, help="The CSV file to write.")]


def train(
    tasks: TasksArgument = None,
    as_of: AsOfOption = None,
    compare: Annotated[bool, typer.Option("--compare", help="Also fit the papers' models.")] = False,
    trust: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Use this input despite the leak alarm, from now on."),
    ] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Train new versions of the models. Pages change at the next refresh."""
    from hospflow_core import pipeline

    _report(
        lambda: pipeline.train(
            Workspace.open(workspace), tasks or (), as_of, compare=compare, trust=trust or ()
        )
    )


def refresh(
    tasks: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TASK]...", help=f"{_NAMES} Or month, for that page. Default: all."),
    ] = None,
    as_of: AsOfOption = None,
    drop: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="Import this folder's files first.")
    ] = None,
    profile: Annotated[str | None, typer.Option(help="The profile that reads the drop folder.")] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Train what is missing or due, score, and publish to the pages."""
    from hospflow_core import pipeline

    opened, held_back = Workspace.open(workspace), False
    if drop:
        from hospflow_core.intake import take_drop_folder

        report = take_drop_folder(opened, drop, profile)
        held_back = bool(report.held_back)
        say(str(report))
    _report(lambda: pipeline.refresh(opened, tasks or (), as_of))
    if held_back:
        raise HospFlowError("Some files were held back, as listed above. The pages show the last good data.")


def predict(
    task: TaskArgument,
    out: OutOption,
    as_of: AsOfOption = None,
    file: Annotated[
        Path | None,
        typer.Option("--input", exists=True, dir_okay=False, help="Score this file's rows instead."),
    ] = None,
    profile: Annotated[str | None, typer.Option(help="The profile that reads the input file.")] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Write one task's present predictions to a file."""
    from hospflow_core import pipeline
    from hospflow_core.intake import read_table
    from hospflow_core.tasks import task_named

    opened = Workspace.open(workspace)
    rows = read_table(opened, file, task_named(task).table, profile) if file else None
    _write(pipeline.predict(opened, task, as_of, rows), out)


def backtest(
    task: TaskArgument,
    first: Annotated[
        datetime, typer.Option("--from", formats=["%Y-%m-%d"], metavar="DATE", help="First day.")
    ],
    last: Annotated[datetime, typer.Option("--to", formats=["%Y-%m-%d"], metavar="DATE", help="Last day.")],
    out: OutOption,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Replay a period, predicting each case from what was known at its own moment."""
    from hospflow_core import pipeline

    _write(pipeline.backtest(Workspace.open(workspace), task, first.date(), last.date()), out)


def versions(workspace: WorkspaceOption = DEFAULT_WORKSPACE) -> None:
    """List the stored versions of each model."""
    from hospflow_core.learning.versions import history

    rows = history(Workspace.open(workspace))
    say(rows.to_string(index=False) if len(rows) else "Nothing has been trained yet.")


def rollback(
    task: TaskArgument, as_of: AsOfOption = None, workspace: WorkspaceOption = DEFAULT_WORKSPACE
) -> None:
    """Go back to the version before a model's newest, and keep it until you train. Pages change at the next refresh."""
    from hospflow_core.learning.versions import roll_back
    from hospflow_core.tasks import task_named

    for name, version in roll_back(Workspace.open(workspace), task_named(task).name, as_of).items():
        say(f"{name} is back to {version['method']}, trained {version['trained_at']}.")
    say("Refresh to publish. No refresh retrains these by itself until you next train them.")


def _report(work: Callable[[], dict[str, str]]) -> None:
    outcomes: dict[str, str] = {}
    try:
        outcomes = work()
    except FailedTasksError as error:
        outcomes = error.outcomes
        raise
    finally:
        for task, outcome in outcomes.items():
            say(f"{task:12} {outcome}")


def _write(rows: pd.DataFrame, out: Path) -> None:
    from hospflow_core.workspace.spreadsheets import csv_bytes

    out.write_bytes(csv_bytes(rows))
    say(f"Wrote {len(rows):,} rows to {out}")
