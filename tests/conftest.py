"""Fixtures that every package's tests share."""

import shutil
import sys
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from hospflow_core.workspace import Workspace
from hospflow_core.workspace.roles import STAFF_ROLES
from hospflow_core.workspace.viewer import Viewer

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

EXPORT_DAY = date(2026, 2, 10)  # a Tuesday


@pytest.fixture(autouse=True)
def _keep_main_module(monkeypatch):
    """AppTest leaves its page as `__main__`, which a later child process would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.exists():
        pytest.skip("the public data sets are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def hospital(tmp_path_factory):
    """`hospital(stays=[{…}], events=frame)` is a new workspace with those tables imported."""
    from hospflow_core.intake import import_frames

    def build(**tables):
        workspace = Workspace.create(tmp_path_factory.mktemp("hospital"))
        if tables:
            import_frames(workspace, {name: pd.DataFrame(rows) for name, rows in tables.items()})
        return workspace

    return build


@pytest.fixture(scope="session")
def copy_of(tmp_path_factory):
    """`copy_of(workspace)` is yours to change."""

    def copy(workspace):
        folder = tmp_path_factory.mktemp("copy")
        return Workspace.open(shutil.copytree(workspace.root, folder, dirs_exist_ok=True))

    return copy


@pytest.fixture(scope="session")
def viewer_of():
    """`viewer_of(workspace)` has every staff role; name roles, a user, `units` or `clinics` to narrow it."""

    def build(workspace, *roles, user="pat", **limits):
        limits = {name: frozenset(places) for name, places in limits.items()}
        return Viewer(workspace, user, frozenset(roles) or STAFF_ROLES, **limits)

    return build


@pytest.fixture(scope="session")
def _once(tmp_path_factory, worker_id):
    """Build a folder once for the whole run, however many processes share it."""
    base = tmp_path_factory.getbasetemp()
    base = base if worker_id == "master" else base.parent

    def once(name, build):
        with FileLock(base / f"{name}.lock"):
            if not (base / f"{name}.done").exists():
                build(base / name)
                (base / f"{name}.done").touch()
        return base / name

    return once


@pytest.fixture(scope="session")
def plan():
    from hospflow_core.simulate import Plan

    return Plan(beds=60, days=400, seed=11, today=EXPORT_DAY)


@pytest.fixture(scope="session")
def exports(_once, plan):
    """The folder of a small made-up hospital's export files."""
    from hospflow_core.simulate import simulate

    return _once("exports", lambda folder: simulate(folder, plan))


@pytest.fixture(scope="session")
def imported(_once, exports):
    """That hospital as a demo workspace, with nothing trained. Shared: do not change it."""
    from hospflow_core.demo import create

    return Workspace.open(_once("imported", lambda folder: create(folder, exports)))


@pytest.fixture(scope="session")
def published(_once, imported, copy_of):
    """`published("discharge")` is your own copy of it with those tasks published, as the demo has them."""
    from hospflow_core import pipeline
    from hospflow_core.demo.first_start import past_mornings

    def with_tasks(*tasks):
        def build(folder):
            shutil.copytree(earlier.root, folder, dirs_exist_ok=True)
            workspace = Workspace.open(folder)
            if tasks[-1:] in ((), ("discharge",)):
                for morning in past_mornings(workspace):
                    pipeline.refresh(workspace, ["discharge"], morning, quick=True)
            pipeline.refresh(workspace, tasks[-1:], quick=True)

        earlier = with_tasks(*tasks[:-1]) if tasks[1:] else imported
        return Workspace.open(_once("+".join(tasks), build))

    return lambda *tasks: copy_of(with_tasks(*tasks))
