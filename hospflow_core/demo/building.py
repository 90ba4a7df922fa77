"""Making the demo's workspace, and finishing it while its pages are served."""

from __future__ import annotations

import logging
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from hospflow_core.demo.remote import DAY_STARTS, PLAN
from hospflow_core.errors import HospFlowError
from hospflow_core.workspace import Workspace

log = logging.getLogger(__name__)

HEAD_START_SECONDS = 5  # for the server and the first page
SETTINGS = '[site]\nname = "Riverside General (made up)"\ncountry = "US"\n'


def prepare(folder: Path) -> Workspace:
    """The demo's workspace, built if this is its first start."""
    if not (folder / "ready").exists():
        _clear(folder)
        log.info("First start: making up a hospital and training on it. This takes about a minute.")
        # Much of the work holds the GIL, so it takes processes to use a second core. Ctrl-C is left to this one.
        spawning = multiprocessing.get_context("spawn")
        with (
            tempfile.TemporaryDirectory() as exports,
            spawning.Pool(2, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as workers,
        ):
            making = workers.apply_async(_make_up, (folder, Path(exports)))
            from hospflow_core.demo import first_start

            first_start.train_and_publish(making.get, workers)
        (folder / "ready").touch()
    return Workspace.open(folder)


def _make_up(folder: Path, exports: Path) -> Workspace:
    from hospflow_core.simulate import Plan, simulate

    simulate(exports, Plan(busy=True))
    return create(folder, exports)


def create(folder: Path, exports: Path) -> Workspace:
    from hospflow_core.intake import import_files
    from hospflow_core.simulate.plan import PLAN_FILE

    workspace = Workspace.create(folder, demo=True)
    (folder / "settings.toml").write_text(SETTINGS, encoding="utf-8")
    import_files(workspace, [exports], made_up=True)
    if (exports / PLAN_FILE).exists():
        shutil.copyfile(exports / PLAN_FILE, folder / PLAN)
    return workspace


@contextmanager
def finishing(workspace: Workspace) -> Iterator[None]:
    """While the pages are served, add what the first start left out: the evidence and the notes network."""
    if (workspace.root / "finished").exists():
        yield
        return
    log.info(
        "The evidence and the notes network follow in a few minutes. Readmission risks will change then."
    )
    command = [sys.executable, "-P", "-m", __package__, "finish", str(workspace.root)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as training:
        try:
            yield
        finally:
            training.terminate()


def finish(workspace: Workspace) -> None:
    if sys.platform != "win32":
        os.nice(19)
    time.sleep(HEAD_START_SECONDS)
    from hospflow_core import pipeline

    now = workspace.now()
    morning = min(now, datetime.combine(now, DAY_STARTS))  # the day may be played meanwhile
    pipeline.refresh(workspace, as_of=morning)
    pipeline.train(workspace, ["readmission"], morning)
    pipeline.refresh(workspace, ["readmission"], morning)
    (workspace.root / "finished").touch()


def _clear(folder: Path) -> None:
    """Remove a demo whose first start was cut short, and nothing else."""
    if (folder / "manifest.json").exists():
        if not Workspace.open(folder).manifest()["demo"]:
            raise HospFlowError(f"{folder} is a hospital's workspace. Name another folder for the demo.")
        shutil.rmtree(folder)
