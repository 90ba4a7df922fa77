"""The hospflow command. Commands import their work when they run, so that `--help` is instant."""

import gc
import os
import sys

import typer

from hospflow_core.cli import accounts, export, intake, listen, models, serve, simulate, upkeep
from hospflow_core.cli.options import progress, say
from hospflow_core.errors import HospFlowError, is_interrupt

app = typer.Typer(
    help="Discharge, no-show, readmission and bed forecasts from a hospital's own exports.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they print local variables, which hold patient data
)
app.command()(serve.demo)
app.command()(simulate.simulate)
app.command("import")(intake.import_)
app.command()(intake.undo)
app.command()(listen.listen)
app.command()(models.train)
app.command()(models.refresh)
app.command()(models.predict)
app.command()(models.backtest)
app.command()(models.versions)
app.command()(models.rollback)
app.command()(export.export)
app.command()(serve.serve)
app.command()(upkeep.backup)
app.command()(upkeep.restore)
app.command()(upkeep.erase)
app.add_typer(accounts.user, name="user")
app.add_typer(accounts.token, name="token")


def main() -> None:
    os.umask(0o077)  # what it writes holds patients
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, on cores that ours need
    gc.set_threshold(20_000)  # or reading notes sets off many walks through all the libraries' objects
    try:
        with progress():
            app(prog_name="hospflow")
    except HospFlowError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
    except RuntimeError as error:
        if not is_interrupt(error):
            raise
        sys.exit(130)  # as after any other Ctrl-C


def _fail(message: str) -> None:
    say(f"Error: {message}", error=True)
    sys.exit(1)
