"""The commands that bring data in, and take the last import back."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from hospflow_core.cli.options import DEFAULT_WORKSPACE, WorkspaceOption, say
from hospflow_core.errors import HospFlowError
from hospflow_core.workspace import Workspace


def import_(
    paths: Annotated[list[Path] | None, typer.Argument(help="Export files, or folders of them.")] = None,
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
    newest: Annotated[
        bool, typer.Option("--newest", help="Let the files replace stored rows, though they look older.")
    ] = False,
    held_back: Annotated[
        bool, typer.Option("--held-back", help="Accept the files that the last nightly refresh held back.")
    ] = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Import export files, all of them or none, and print the data report."""
    from hospflow_core.intake import accept_held_back, history, import_files
    from hospflow_core.intake.profiles import load_profile

    if held_back == bool(paths):
        raise HospFlowError("Name the files to import, or else pass --held-back.")
    if paths:
        chosen = load_profile(workspace, profile)
        chosen = replace(
            chosen,
            date_order=date_order or chosen.date_order,
            decimal_mark=decimal_mark or chosen.decimal_mark,
        )
        opened = Workspace.create(workspace)
        report = import_files(opened, paths, table=table, profile=chosen, newest=newest)
    else:
        report = accept_held_back(opened := Workspace.open(workspace), newest=newest)
    say(str(report))
    history.log(opened, "import", report.tables)


def undo(workspace: WorkspaceOption = DEFAULT_WORKSPACE) -> None:
    """Take back the last import, with the models and predictions that were made from it."""
    from hospflow_core.intake import history, undo_import

    report = undo_import(opened := Workspace.open(workspace))
    history.log(opened, "undo", [f"the import of {report.imported_at}"])
    files = ", ".join(dict.fromkeys(file.file for file in report.files))
    say(f"Undid the import of {report.imported_at} ({files}). Run `hospflow refresh` to update the pages.")
