import json
import os
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.access import accounts, audit, backup, secret, sessions
from hospflow_core.access.backup import back_up
from hospflow_core.access.restore import restore
from hospflow_core.errors import HospFlowError
from hospflow_core.intake import import_frames, undo_import
from hospflow_core.workspace import Workspace, manifest
from tests.access import rows


@pytest.fixture(scope="module")
def first_night(hospital, tmp_path_factory):
    workspace = hospital(patients=[{"patient_id": "p1"}])
    return workspace, back_up(workspace, tmp_path_factory.mktemp("backups"), "it")


@pytest.fixture
def small(first_night, copy_of):
    return copy_of(first_night[0])


@pytest.fixture
def saved(first_night, tmp_path):
    return shutil.copy(first_night[1], tmp_path / "saved.zip")


@pytest.mark.parametrize("onto", ["sqlite", "postgresql"])
def test_restore_gives_everything_back_on_either_engine(workspace, onto, tmp_path, request, monkeypatch):
    for patient in ("p1", "p2"):
        import_frames(workspace, {"patients": pd.DataFrame([{"patient_id": patient}])})
    (workspace.root / "profiles").mkdir()
    (workspace.root / "profiles" / "ours.toml").write_text("# ours")
    account = accounts.Account.new("ann", "single sign-on", ["scheduler"], clinics=["Eyes"])
    accounts.add(workspace, account, "it")
    sessions.start(workspace, account, "10.0.0.1")
    rows.fill(workspace, "first")
    back_up(workspace, tmp_path / "saved.zip", "it")
    before = rows.everything(workspace)

    url = request.getfixturevalue("new_database")() if onto == "postgresql" else ""
    monkeypatch.setenv("HOSPFLOW_SITE_DATABASE_URL", url)
    restored = restore(tmp_path / "saved.zip", tmp_path / "restored", "it")

    after = rows.everything(restored)
    assert after["audit_log"].pop()["action"] == "restore"
    assert after == before | {"sessions": []}
    assert restored.manifest() == workspace.manifest()
    assert (restored.root / "profiles" / "ours.toml").read_text() == "# ours"
    rows.fill(restored, "second")  # new ids go on from the old
    undo_import(restored)
    assert restored.facts().query("FROM patients")["patient_id"].tolist() == ["p1"]


def test_a_backup_taken_while_people_write_holds_whole_edits(workspace, tmp_path, monkeypatch):
    with ThreadPoolExecutor(1) as thread:
        backing_up = thread.submit(back_up, workspace, tmp_path / "saved.zip", "it")
        number = 0
        while not backing_up.done():
            rows.fill(workspace, f"edit {(number := number + 1)}")
        backing_up.result()
    monkeypatch.setenv("HOSPFLOW_SITE_DATABASE_URL", "")
    after = rows.everything(restore(tmp_path / "saved.zip", tmp_path / "restored", "it"))
    assert {len(after[table.name]) for table in rows.RECORDS} == {len(after["audit_log"]) - 2}


def test_restore_leaves_a_database_in_use_alone(new_database, tmp_path, monkeypatch):
    monkeypatch.setenv("HOSPFLOW_SITE_DATABASE_URL", new_database())
    live = Workspace.create(tmp_path / "live")
    back_up(live, tmp_path / "saved.zip", "it")
    audit.log(live, "ann", "view")
    with pytest.raises(HospFlowError, match="in use"):
        restore(tmp_path / "saved.zip", tmp_path / "restored", "it")
    assert [action for _, action, _ in rows.audit_lines(live)] == ["backup", "view"]
    assert not any((tmp_path / "restored").iterdir())


def test_neither_command_overwrites_other_files(saved, tmp_path):
    workspace = restore(saved, tmp_path / "restored", "it")
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(HospFlowError, match="not empty"):
        restore(saved, workspace.root, "it")
    with pytest.raises(HospFlowError, match="not a HospFlow backup"):
        back_up(workspace, tmp_path / "notes.txt", "it")
    with pytest.raises(HospFlowError, match="outside the workspace"):
        back_up(workspace, workspace.root / "saved.zip", "it")
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_the_workspace_its_backup_and_its_restored_copy_are_private(hospital, tmp_path):
    workspace = hospital(patients=[{"patient_id": "p1"}])
    own_secret = secret.derived(workspace, "cookie")
    back_up(workspace, tmp_path / "saved.zip", "it")
    restored = restore(tmp_path / "saved.zip", tmp_path / "restored", "it")
    assert secret.derived(restored, "cookie") != own_secret
    for path in [
        tmp_path / "saved.zip",
        *workspace.root.glob("**/*"),
        *restored.root.glob("**/*"),
        restored.root,
    ]:
        assert path.stat().st_mode & 0o077 == 0 or path.name == "scratch", path


def test_a_damaged_backup_is_refused_and_leaves_nothing(saved, tmp_path):
    whole = saved.read_bytes()
    for damaged in (whole[:-100], whole.replace(b"PAR1", b"PAR2", 1)):
        saved.write_bytes(damaged)
        with pytest.raises(HospFlowError, match=r"damaged|cut short"):
            restore(saved, tmp_path / "restored", "it")
        assert not list(tmp_path.glob("restored/*"))


def test_a_newer_backup_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "newer.zip", "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format": 99}))
        archive.writestr("work.sqlite", "")
    with pytest.raises(HospFlowError, match="Upgrade"):
        restore(tmp_path / "newer.zip", tmp_path / "restored", "it")


def test_a_folder_that_is_not_there_yet_keeps_every_night(small, tmp_path, monkeypatch):
    workspace, folder = small, tmp_path / "srv" / "backups"
    for night in (10, 11):
        monkeypatch.setattr(backup, "NAME", f"hospflow-202603{night}-220000.zip")
        audit.log(workspace, "ann", f"night {night}")
        back_up(workspace, folder, "it")
    assert sorted(path.name for path in folder.iterdir()) == [
        "hospflow-20260310-220000.zip",
        "hospflow-20260311-220000.zip",
    ]
    assert ("ann", "night 11", None) in rows.audit_lines(restore(folder, tmp_path / "restored", "it"))


def test_a_backup_that_stands_where_the_folder_belongs_moves_into_it(small, saved, tmp_path):
    earlier, made = saved.read_bytes(), datetime(2026, 3, 9, 22).timestamp()
    os.utime(saved.rename(tmp_path / "backups"), (made, made))
    new = back_up(small, tmp_path / "backups", "it")
    assert new.parent == tmp_path / "backups"
    assert (new.parent / "hospflow-20260309-220000.zip").read_bytes() == earlier


def _scribble(file):
    """On its first page, so that its size and its footer stay as they were."""
    whole = file.read_bytes()
    file.write_bytes(whole[:4] + b"\xff" * 20 + whole[24:])


@pytest.mark.parametrize("harm", [_scribble, Path.unlink, lambda file: file.write_bytes(b"")])
def test_damaged_facts_fail_the_backup_and_spare_the_last_good_one(small, tmp_path, harm):
    workspace = small
    good = back_up(workspace, tmp_path / "saved.zip", "it").read_bytes()
    name = workspace.manifest()["facts"]["patients"][0]["file"]
    harm(workspace.root / name)
    audit.log(workspace, "ann", "edit")
    with pytest.raises(HospFlowError, match=name):
        back_up(workspace, tmp_path / "saved.zip", "it")
    assert (tmp_path / "saved.zip").read_bytes() == good
    salvaged = restore(tmp_path / "saved-incomplete.zip", tmp_path / "restored", "it")
    assert ("ann", "edit", None) in rows.audit_lines(salvaged)

    zipfile.ZipFile(tmp_path / "saved.zip").extract(name, workspace.root)  # as the message advises
    assert back_up(workspace, tmp_path / "saved.zip", "it") == tmp_path / "saved.zip"


def test_a_lost_model_is_named_and_the_rest_is_saved(published, tmp_path, monkeypatch):
    workspace, warnings = published("case-mix"), []
    monkeypatch.setattr(backup.log, "warning", lambda words, *values: warnings.append(words % values))
    lost = workspace.manifest()["models"]["case-mix"][-1]["folder"]
    shutil.rmtree(workspace.root / lost)
    restored = restore(back_up(workspace, tmp_path / "backups", "it"), tmp_path / "restored", "it")
    assert [lost in warning for warning in warnings] == [True]
    assert {name for name in manifest.named(restored.manifest()) if not (restored.root / name).exists()} == {
        lost
    }
    pipeline.refresh(restored, ["case-mix"], quick=True)
    assert (restored.root / restored.manifest()["publications"]["case-mix"][-1]["model"]).is_dir()


def test_what_a_killed_backup_left_is_cleared_and_nothing_else(small, tmp_path):
    workspace, folder = small, tmp_path / "backups"
    killed = (
        "import os, sys, pathlib, hospflow_core.access.backup as b; b._pack = lambda *_: os._exit(9); "
        "b.back_up(b.Workspace.open(sys.argv[1]), pathlib.Path(sys.argv[2]), 'it')"
    )
    assert subprocess.run([sys.executable, "-c", killed, workspace.root, folder]).returncode == 9
    assert len(list(folder.glob(".hospflow-*/work.sqlite"))) == 1
    others = {".hospflow-old": "draft.zip", ".hospflow-busy": "draft.zip", ".hospflow-keys": "mine.txt"}
    for name, content in others.items():
        (folder / name).mkdir()
        (folder / name / content).touch()
        if name != ".hospflow-busy":
            os.utime(folder / name, (0, 0))
    file = back_up(workspace, folder, "it")
    assert sorted(path.name for path in folder.iterdir()) == [".hospflow-busy", ".hospflow-keys", file.name]
