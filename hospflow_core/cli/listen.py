"""The command that follows the day."""

import os
from pathlib import Path
from typing import Annotated

import typer

from hospflow_core.cli.options import DEFAULT_WORKSPACE, WorkspaceOption, progress
from hospflow_core.workspace import Workspace

USUAL_PORT = 2575  # registered for HL7


def listen(
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, help=f"Take HL7 v2 over MLLP here. Default: {USUAL_PORT}, or none with --drop."
        ),
    ] = None,
    host: Annotated[
        str | None,
        typer.Option(help="The address to listen on. Beyond this machine it needs TLS or a list of senders."),
    ] = None,
    folder: Annotated[
        Path | None, typer.Option("--drop", help="Watch this drop folder for small files.")
    ] = None,
    profile: Annotated[
        str | None, typer.Option(help="A profile that remaps the messages' fields and codes.")
    ] = None,
    made_up: Annotated[bool, typer.Option("--made-up", hidden=True)] = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Take the health record's news as it happens, and keep the pages up to date."""
    from hospflow_core.intake.importing import refuse_real_data_in_demo
    from hospflow_core.listener import Listener

    if host:
        os.environ["HOSPFLOW_FEED_LISTEN"] = host
    refuse_real_data_in_demo(opened := Workspace.create(workspace), made_up)
    Listener(opened, USUAL_PORT if port is None and not folder else port, folder, profile, progress).run()
