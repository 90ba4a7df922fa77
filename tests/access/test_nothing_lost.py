import json
import random
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta

import pandas as pd
import pytest

from benchmarks import stress
from hospflow_core.errors import HospFlowError
from hospflow_core.intake import import_frames, undo_import
from hospflow_core.workspace import Workspace, pruning, results


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return stress.Bench(tmp_path_factory.mktemp("stress"))


@pytest.mark.parametrize("command", stress.COMMANDS)
def test_a_killed_command_leaves_the_old_state_or_the_new(bench, command):
    for by_time in (True, False):
        assert bench.kill(command, random.Random(command), by_time) in ("old", "new")


@pytest.mark.parametrize("command", stress.COMMANDS)
def test_a_command_that_cannot_write_refuses_and_leaves_the_old_state(bench, command):
    workspace = bench.before(command)
    status, _ = bench.run(command, workspace.root, stress.Trouble(largest_file=2000))
    assert (status, bench.verdict(command, workspace)) == (stress.REFUSED, "old")


def test_two_refreshes_at_once_both_publish_while_pages_read(bench):
    workspace = bench.before("refresh")
    with ThreadPoolExecutor(2) as threads:
        both = [threads.submit(bench.run, "refresh", workspace.root) for _ in range(2)]
        while not all(refresh.done() for refresh in both):
            assert len(results.latest(workspace, results.COMING_VISITS))
            wait(both, timeout=0.02)
    assert [refresh.result()[0] for refresh in both] == [0, 0]
    assert len(workspace.manifest()["publications"]["no-show"]) == 2  # the second had nothing new
    assert stress.state_of(workspace)["facts"] == bench.states[-1]["facts"]


def test_pruning_waits_for_a_reader_and_then_clears_old_snapshots(hospital, monkeypatch):
    workspace = hospital(patients=[{"patient_id": "p1"}])
    import_frames(workspace, {"patients": pd.DataFrame([{"patient_id": "p1", "name": "Second"}])})
    reader = workspace.facts()
    undo_import(workspace)
    import_frames(workspace, {"patients": pd.DataFrame([{"patient_id": "p1", "name": "Third"}])})
    monkeypatch.setattr(pruning, "GRACE", timedelta())
    with workspace.change():
        pass
    assert reader.query("FROM patients")["name"].tolist() == ["Second"]

    del reader
    with workspace.change():
        pass
    assert len(list(workspace.root.glob("facts/**/*.parquet"))) == 2  # the present, and one to undo to
    assert workspace.facts().query("FROM patients")["name"].tolist() == ["Third"]


def test_a_workspace_from_a_newer_version_is_refused_untouched(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 99}))
    for opening in (Workspace.open, Workspace.create):
        with pytest.raises(HospFlowError, match="Upgrade HospFlow"):
            opening(tmp_path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("manifest.json", '{"format": 99}')
    ]
