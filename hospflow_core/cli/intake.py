"""The commands that bring data in, and take the last import back."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from hospflow_core.cli.options import DEFAULT_WORKSPACE, WorkspaceOption, say
from hospflow_core.workspace import Workspace


def import_(
    paths: Annotated[list[Path], typer.Argument(help="Export files, or folders of them.")],
    table: Annotated[
        str | None, typer.Option(help="The table to fill, where the file's name does not say.")
    ] = None,
    profile: Annotated[
        str | None, typer.Option(help="A saved or starter profile such as epic, or a profile's TOML file.")
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="Settles dates such as 03/04/2026.")
    ] = None,
    decimal_mark: Annotated[
        Literal[".", ","] | None, typer.Option(help="Settles numbers such as 1,234.")
    ] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Import export files, all of them or none, and print the data report."""
    from hospflow_core.intake import import_files
    from hospflow_core.intake.profiles import load_profile

    chosen = load_profile(workspace, profile)
    chosen = replace(
        chosen, date_order=date_order or chosen.date_order, decimal_mark=decimal_mark or chosen.decimal_mark
    )
    say(str(import_files(Workspace.create(workspace), paths, table=table, profile=chosen)))


def undo(workspace: WorkspaceOption = DEFAULT_WORKSPACE) -> None:
    """Put the tables back as they were before the last import."""
    from hospflow_core.intake import undo_import

    report = undo_import(Workspace.open(workspace))
    files = ", ".join(dict.fromkeys(file.file for file in report.files))
    say(f"Undid the import of {report.imported_at} ({files}). Run `hospflow refresh` to update the pages.")
