"""Commands that look after a workspace."""

from pathlib import Path
from typing import Annotated

import typer

from hospflow_core.cli.options import DEFAULT_WORKSPACE, WorkspaceOption, say
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.roles import operator

_PLACES = {
    "facts": "facts and undo snapshots",
    "results": "published predictions",
    "updates": "today's predictions",
    "models": "models' test cases",
    "imports": "rows set aside",
    "feed": "the feed's messages",
    "work": "people's work",
}


def backup(
    target: Annotated[
        Path,
        typer.Argument(
            metavar="[FILE_OR_FOLDER]", help="A .zip file, or a folder, in which it is named by its time."
        ),
    ] = Path(),
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Check the whole workspace and write it to one zip file. The pages keep serving."""
    from hospflow_core.access.backup import back_up

    file = back_up(Workspace.open(workspace), target, operator())
    say(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB). It holds patient data, unencrypted.")


def restore(
    file: Annotated[
        Path, typer.Argument(exists=True, help="A file that `backup` wrote, or a folder, for its newest.")
    ],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Unpack a backup as a new workspace."""
    from hospflow_core.access.restore import restore as unpack

    say(f"Restored to {unpack(file, workspace, operator()).root}")
    say("Any patient who was erased after the backup was made is back. Erase them again.")


def erase(
    patient_id: Annotated[str, typer.Argument(help="As in the exports' patient_id column.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Erase a patient for good, and keep them out of later imports."""
    from hospflow_core.access import erasure

    opened = Workspace.open(workspace)
    if not yes:
        typer.confirm("Erase this patient from facts, predictions and work? It cannot be undone.", abort=True)
    for place, count in erasure.erase(opened, patient_id.strip(), operator()).items():
        say(f"{count:8,} from {_PLACES[place]}")
    say("Erased. The audit log and earlier backups still name the patient.")
