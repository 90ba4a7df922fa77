"""Writing people's work to a file."""

import codecs
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from hospflow_core.cli.options import DEFAULT_WORKSPACE, WorkspaceOption, say
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.roles import STAFF_ROLES, operator


def export(
    what: Annotated[Literal["calls", "tasks", "call-outcomes"], typer.Argument()],
    output: Annotated[Path, typer.Option(dir_okay=False, help="The CSV file to write.")],
    since: Annotated[
        datetime | None,
        typer.Option(
            parser=datetime.fromisoformat,
            metavar="TIME",
            help="Only what changed from then, such as '2026-03-01 05:30'.",
        ),
    ] = None,
    unit: Annotated[list[str] | None, typer.Option(help="Only this unit's. Repeat it for several.")] = None,
    clinic: Annotated[list[str] | None, typer.Option(help="Only this clinic's.")] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Write the team's calls, its tasks or the schedulers' call outcomes to a file."""
    from hospflow_core import exports
    from hospflow_core.workspace.spreadsheets import csv_bytes
    from hospflow_core.workspace.viewer import Viewer

    opened = Workspace.open(workspace)
    viewer = Viewer(opened, operator(), STAFF_ROLES, frozenset(unit or ()), frozenset(clinic or ()))
    resume = exports.next_since(opened)
    rows = exports.EXPORTS[what].changes(viewer, since)
    viewer.audit("export", what, rows["patient_id"])
    partial = output.with_name(f".{output.name}.part")  # a program that watches must not see half a file
    partial.write_bytes(codecs.BOM_UTF8 + csv_bytes(rows))
    partial.replace(output)
    say(f"Wrote {len(rows):,} rows to {output}. Next time, give --since {resume.isoformat()}")
