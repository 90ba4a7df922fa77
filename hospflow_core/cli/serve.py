"""Commands that start the dashboard."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from hospflow_core.cli.options import DEFAULT_WORKSPACE, WorkspaceOption
from hospflow_core.workspace import Workspace

PortOption = Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")]


def serve(
    port: PortOption = 8501,
    host: Annotated[
        str | None,
        typer.Option(help="The address to listen on. Beyond this machine it needs TLS or a proxy."),
    ] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Serve the pages and the API."""
    if host:
        os.environ["HOSPFLOW_ACCESS_LISTEN"] = host
    _run_dashboard(Workspace.open(workspace).root, port)


def demo(
    port: PortOption = 8501,
    folder: Annotated[
        Path | None,
        typer.Option(envvar="HOSPFLOW_DEMO", help="Where to keep it. Default: your app data folder."),
    ] = None,
) -> None:
    """Make up a hospital, train on it, and serve the pages."""
    from hospflow_core.access.network import Address
    from hospflow_core.access.settings import Access
    from hospflow_core.demo import finishing, prepare

    folder = folder or Path(typer.get_app_dir("hospflow")) / "demo"
    Address(Workspace(folder).settings(Access), port, folder).bind().close()  # now, not after the training
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the workers are stopped too
    workspace = prepare(folder)
    with finishing(workspace):
        _run_dashboard(workspace.root, port)


def _run_dashboard(root: Path, port: int) -> None:
    # -P keeps a `dashboard` folder in the current directory from standing in for ours.
    command = [sys.executable, "-P", "-m", "dashboard", str(port), "--until-input-ends"]
    environment = os.environ | {"HOSPFLOW_WORKSPACE": str(root)}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE) as server:
        try:
            status = server.wait()
        except KeyboardInterrupt:
            status = 0  # leaving the block closes the server's input, and waits for it to stop
    raise typer.Exit(0 if status in (-signal.SIGTERM, -signal.SIGINT) else status)
