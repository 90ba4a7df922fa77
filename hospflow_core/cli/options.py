"""What the commands share: options, and how they speak."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

DEFAULT_WORKSPACE = Path("workspace")
WorkspaceOption = Annotated[
    Path, typer.Option("--workspace", envvar="HOSPFLOW_WORKSPACE", help="The workspace folder.")
]
AsOfOption = Annotated[
    datetime | None,
    typer.Option(
        formats=[
            "%Y-%m-%d",
            *(f"%Y-%m-%d{gap}%H:%M{rest}" for gap in " T" for rest in ("", ":%S", ":%S.%f")),
        ],
        metavar="TIME",
        help="Use only what was known then, such as 2026-03-01 or '2026-03-01 05:30'. Default: the export's moment.",
    ),
]


def say(message: str, *, error: bool = False) -> None:
    """Print text as text: control characters from a hospital's file cannot steer the terminal."""
    typer.echo("".join(c if c.isprintable() or c == "\n" else " " for c in message), err=error)


@contextmanager
def progress() -> Iterator[None]:
    """Show the core's progress on standard error, a line for each step, with the seconds so far."""

    class Steps(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            say(f"{record.relativeCreated / 1000:5.0f}s  {record.getMessage()}", error=True)
            sys.stderr.flush()

    core, handler = logging.getLogger("hospflow_core"), Steps()
    core.setLevel(logging.INFO)
    core.propagate = False
    core.addHandler(handler)
    try:
        yield
    finally:
        core.removeHandler(handler)
