"""Versions, past moments, and the commands around them."""

import subprocess
import sys
from datetime import date, datetime

import pandas as pd
import pytest
from typer.testing import CliRunner

from hospflow_core import pipeline
from hospflow_core.cli import app
from hospflow_core.errors import HospFlowError
from hospflow_core.learning import versions
from hospflow_core.workspace import results

PAST = datetime(2025, 11, 1)


@pytest.fixture(scope="module")
def _clinic(hospital, exports):
    workspace = hospital(appointments=pd.read_csv(exports / "appointments.csv", dtype=str)[::12])
    pipeline.refresh(workspace, quick=True)
    return workspace


@pytest.fixture
def clinic(_clinic, copy_of):
    return copy_of(_clinic)


def cut_in_use(workspace):
    folder = results.current(workspace, "no-show")["model"]
    return next(one["as_of"] for one in workspace.manifest()["models"]["no-show"] if one["folder"] == folder)


def test_a_past_refresh_uses_a_model_that_knows_nothing_after_it_and_leaves_the_present_one(clinic):
    present = cut_in_use(clinic)
    pipeline.refresh(clinic, as_of=PAST, quick=True)
    assert cut_in_use(clinic) == PAST.isoformat()
    pipeline.refresh(clinic, quick=True)
    assert cut_in_use(clinic) == present
    assert len(clinic.manifest()["models"]["no-show"]) == 2


def test_rolling_back_serves_the_version_before(clinic):
    with pytest.raises(HospFlowError, match="no earlier version"):
        versions.roll_back(clinic, "no-show")
    pipeline.train(clinic, as_of=PAST)
    versions.roll_back(clinic, "no-show")
    pipeline.refresh(clinic, quick=True)
    assert cut_in_use(clinic) == PAST.isoformat()
    assert versions.history(clinic)["State"].tolist() == ["in use", "rolled back"]


def test_a_new_table_retrains_the_models_that_read_it(clinic, exports):
    from hospflow_core.intake import import_files

    import_files(clinic, [exports / "patients.csv"])
    pipeline.refresh(clinic, quick=True)
    assert len(clinic.manifest()["models"]["no-show"]) == 2


def test_a_backtest_leaves_the_workspace_as_it_was(clinic):
    before = clinic.manifest()
    assert len(pipeline.backtest(clinic, "no-show", date(2026, 2, 1), date(2027, 1, 1)))
    assert clinic.manifest() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "noshow"], "no task named 'noshow'"),
        (["train", "discharge"], "Import a table first: stays"),
        (["refresh", "--as-of", "1999-01-01"], "Cannot train no-show as of 1999-01-01"),
        (
            ["backtest", "no-show", "--from", "2026-02-01", "--to", "2026-01-01", "--out", "x"],
            "before it starts",
        ),
    ],
)
def test_a_failure_is_one_clear_message(clinic, arguments, message):
    run = CliRunner().invoke(app, [*arguments, "--workspace", str(clinic.root)])
    assert isinstance(run.exception, HospFlowError) and message in str(run.exception)


def test_a_command_that_fails_prints_no_traceback(tmp_path):
    command = [sys.executable, "-m", "hospflow_core.cli", "versions", "--workspace", tmp_path]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 1
    assert run.stderr.startswith("Error: There is no workspace") and run.stderr.count("\n") == 1


def test_ctrl_c_during_a_query_stops_the_command_and_changes_nothing(clinic):
    script = """if True:
        import os, signal, threading
        from hospflow_core import cli, training

        def slow(models, task):
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            models.facts.query("SELECT sum(hash(i)) FROM range(500_000_000) t(i)")

        signal.signal(signal.SIGINT, signal.default_int_handler)
        training.Models.prepare = slow
        cli.main()"""
    before = clinic.manifest()
    command = [sys.executable, "-c", script, "refresh", "--workspace", clinic.root]
    stopped = subprocess.run(command, capture_output=True, text=True)
    assert (stopped.returncode, stopped.stderr.strip()) == (130, "")
    assert clinic.manifest() == before


def test_help_imports_nothing_heavy():
    code = "import sys, hospflow_core.cli; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "typer" in loaded
    assert not {"numpy", "pandas", "duckdb", "sqlalchemy", "streamlit"} & set(loaded)
