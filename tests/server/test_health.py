import sqlite3
from contextlib import closing
from datetime import datetime

import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from dashboard import paths
from dashboard.server import health
from hospflow_core import pipeline
from hospflow_core.access import programs
from hospflow_core.access.accounts import Account, Kind
from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.huddle import records
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.intake import import_frames
from hospflow_core.tasks import TASKS
from hospflow_core.workspace import Workspace, results, settings, work
from hospflow_core.workspace.roles import STAFF_ROLES
from tests.access.conftest import new_database  # noqa: F401
from tests.hl7_feed import message, take_messages
from tests.server.test_api import stored
from tests.server.test_cds_hooks import call
from tests.server.test_sign_in import sign_in

LOCKED = {"fresh": False, "faults": ["The work database is locked, read-only or out of reach."]}


@pytest.fixture(autouse=True)
def _own_server(monkeypatch):
    monkeypatch.setattr(health, "LOCK_SECONDS", 0.2)
    monkeypatch.setattr(health, "_failed_pages", {})
    monkeypatch.setattr(settings, "_texts_seen", {})


@pytest.fixture
def site(published, client_of, monkeypatch):
    """A workspace of its own with every task published, and a program with every role that calls it."""
    monkeypatch.setenv("HOSPFLOW_SITE_TIME_ZONE", "America/Chicago")
    workspace = published(*TASKS)
    client = client_of(workspace)
    token = programs.issue_token(workspace, Account.new("feed", Kind.TOKEN, STAFF_ROLES), "it")
    client.headers["authorization"] = f"Bearer {token}"
    return workspace, client


def health_of(client):
    answer = client.get("/healthz", headers={"authorization": ""})
    return answer.status_code, answer.json()


def card_of(workspace, client):
    patient = stored(workspace, "discharge", "patients").query("not comfort_care")["patient_id"].iloc[0]
    card, _readmission = call(client, "patient-view", patient, client.headers).json()["cards"]
    return card["indicator"], card["detail"].replace("\\", "").replace("\u2060", "")


def test_it_is_fresh_from_the_first_refresh_until_the_data_is_thirty_hours_old(
    site, workspace, client_of, monkeypatch
):
    assert health_of(client_of(workspace)) == (200, {"fresh": False})
    assert health_of(site[1]) == (200, {"fresh": True})
    monkeypatch.setattr(Workspace, "_clock", lambda _: datetime(2026, 2, 11, 12))  # 30½ hours on
    status, report = health_of(site[1])
    assert (status, report["fresh"]) == (200, False)
    assert {"stays", "appointments"} <= report["late_feeds"].keys()


def test_a_late_feed_is_named_wherever_it_is_used_and_nowhere_else(site):
    workspace, client = site
    assert card_of(workspace, client)[0] == "info"
    with workspace.change() as change:
        change.manifest["feeds"]["notes"]["fresh_until"] = "2026-02-03T05:30:00"
    late = {"notes": "2026-02-03T05:30:00-06:00"}
    assert health_of(client) == (200, {"fresh": False, "late_feeds": late})
    wards, clinics = (client.get(f"/api/v1/{task}").json() for task in ("discharge", "no-show"))
    assert (wards["fresh"], wards["late_feeds"]) == (False, late)
    assert (clinics["fresh"], clinics["late_feeds"]) == (True, {})
    indicator, detail = card_of(workspace, client)
    assert indicator == "warning" and "No new notes since Tue 3 Feb" in detail


def test_a_card_does_not_count_zero_barriers_when_events_have_stopped(site, viewer_of):
    workspace, client = site
    board = Board(viewer_of(workspace))
    patient = board.patients.query("is_charted and not comfort_care").iloc[0]
    for one in board.barriers[board.barriers["stay_id"] == patient["stay_id"]].itertuples():
        records.mark(board.viewer, one.stay_id, one.barrier, records.Mark.RESOLVED, one.known_at)

    def summary():
        return call(client, "patient-view", patient["patient_id"], client.headers).json()["cards"][0][
            "summary"
        ]

    assert summary().endswith("; 0 barriers found")
    with workspace.change() as change:
        change.manifest["feeds"]["events"]["fresh_until"] = "2026-02-03T05:30:00"
    assert summary().startswith("Out of date: ") and summary().endswith("; barriers unknown")


def test_a_merged_patient_is_answered_for_under_either_id(site):
    workspace, client = site
    stay = stored(workspace, "discharge", "patients").query("not comfort_care").iloc[0]
    links = pd.DataFrame({"patient_id": ["survivor", stay["patient_id"]], "merged_into": [None, "survivor"]})
    import_frames(workspace, {"patients": links}, made_up=True)
    for patient in links["patient_id"]:
        rows = client.post("/api/v1/discharge", json={"patient_id": patient}).json()["rows"]
        assert [row["stay_id"] for row in rows] == [stay["stay_id"]]
        assert len(call(client, "patient-view", patient, client.headers).json()["cards"]) == 2


def test_a_failed_task_says_so_and_the_others_stay_fresh(site):
    workspace, client = site
    (workspace.root / "barriers.toml").write_text("[oxygen")
    with pytest.raises(HospFlowError):
        pipeline.refresh(workspace, ["discharge"], quick=True)
    assert health_of(client) == (200, {"fresh": False, "failed_tasks": ["discharge"]})
    wards, clinics = (client.get(f"/api/v1/{task}").json() for task in ("discharge", "no-show"))
    assert wards["rows"] and not wards["fresh"] and "barriers.toml" in wards["failure"]["message"]
    assert wards["failure"]["failed_at"] == f"{workspace.now().isoformat()}-06:00"
    assert (clinics["fresh"], clinics["failure"]) == (True, None)
    indicator, detail = card_of(workspace, client)
    assert indicator == "warning" and "The last refresh failed." in detail

    with workspace.change() as change:
        del change.manifest["publications"]["discharge"]
    never_published = client.get("/api/v1/discharge")
    assert never_published.status_code == 409 and "barriers.toml" in never_published.json()["error"]


def test_a_card_says_when_a_rule_of_thumb_made_it(site):
    workspace, client = site
    for method, is_said in (("Boosted trees", False), ("Median stay (baseline)", True)):
        with workspace.change() as change:
            change.manifest["publications"]["discharge"][-1]["method"] = method
        assert ("rule of thumb, “Median stay”" in card_of(workspace, client)[1]) == is_said


def test_it_fails_while_sqlite_is_locked(workspace, client_of):
    client = client_of(workspace)
    with closing(sqlite3.connect(workspace.root / work.SQLITE_FILE)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert health_of(client) == (503, LOCKED)
    assert health_of(client) == (200, {"fresh": False})


def test_it_fails_while_a_postgresql_table_is_locked(new_database, tmp_path, client_of, monkeypatch):  # noqa: F811
    monkeypatch.setenv("HOSPFLOW_SITE_DATABASE_URL", new_database())
    workspace = Workspace.create(tmp_path)
    client = client_of(workspace)
    with work.engine(workspace).begin() as other:
        other.exec_driver_sql("LOCK TABLE sessions IN SHARE MODE")  # reading still works
        assert health_of(client) == (503, LOCKED)
    assert health_of(client) == (200, {"fresh": False})
    work.engine(workspace).dispose()


def test_it_fails_when_a_file_that_pages_read_is_lost_or_cut(site):
    workspace, client = site
    (workspace.root / results.current(workspace, "no-show")["folder"] / "visits.parquet").unlink()
    findings = workspace.root / results.current(workspace, "discharge")["folder"] / "findings.parquet"
    findings.write_bytes(findings.read_bytes()[:-50])
    (workspace.root / workspace.manifest()["facts"]["stays"][0]["file"]).unlink()
    status, report = health_of(client)
    named = ["the stays table", "the no-show predictions", "the discharge predictions"]
    faults = {f"A file of {what} is missing or damaged." for what in named}
    assert (status, set(report["faults"])) == (503, faults)
    assert client.get("/api/v1/no-show").status_code == 409


@pytest.mark.parametrize(
    ("error", "status"), [(KeyError("Ann Lee"), 503), (HospFlowError("Not yours."), 200)]
)
def test_it_fails_from_a_pages_crash_until_that_page_runs_again(
    tmp_path, client_of, monkeypatch, error, status
):
    workspace = Workspace.create(tmp_path, demo=True)
    monkeypatch.setenv("HOSPFLOW_WORKSPACE", str(tmp_path))
    client, app = client_of(workspace), AppTest.from_file(str(paths.HERE / "app.py"), default_timeout=60)

    def crash(*_):
        raise error

    with monkeypatch.context() as broken:
        broken.setattr("dashboard.widgets.heading", crash)
        assert app.run().exception
    faults = {"faults": ["The Today page failed when it was last opened."]} if status == 503 else {}
    assert health_of(client) == (status, {"fresh": False} | faults)
    assert not app.run().exception
    assert health_of(client)[0] == 200


@pytest.mark.parametrize(
    "typo",
    [
        "[site",
        "[acess]",
        "access = 3",
        "[access]\nidle_minute = 5",
        "[access]\nidle_minutes = 0",
        "[huddle]\nx = 1",
    ],
)
def test_a_typo_in_the_settings_leaves_a_running_site_as_it_was(workspace, client_of, typo):
    file = workspace.root / "settings.toml"
    file.write_text('[site]\nname = "St Anne"\n')
    settings.keep_last_good(workspace.root)
    client = client_of(workspace)
    file.write_text('[site]\nname = "St Brigid"\n')
    assert "St Brigid" in client.get("/sign-in").text
    file.write_text(f'{typo}\n[site]\nname = "St Brigid"\n')
    assert "St Brigid" in client.get("/sign-in").text
    sign_in(client)
    assert client.get("/huddle").status_code == 200
    assert client.post("/session").json()["seconds"] == pytest.approx(15 * 60, abs=60)
    status, report = health_of(client)
    assert status == 200 and "settings.toml" in report["warnings"][0]
    file.write_text('[site]\nname = "St Clare"\n')
    assert "St Clare" in client_of(workspace).get("/sign-in").text
    assert health_of(client) == (200, {"fresh": False})


def test_it_fails_when_a_section_has_never_been_good(workspace, client_of):
    (workspace.root / "settings.toml").write_text("[huddle]\nx = 1")
    settings.keep_last_good(workspace.root)
    assert health_of(client_of(workspace))[0] == 503


def test_a_quiet_live_feed_is_not_fresh(workspace, client_of):
    take_messages(workspace, [message("ADT^A28", "202603020800")])
    client = client_of(workspace)
    assert "live_feed" not in client.get("/healthz").json()
    (workspace.root / settings.FILE).write_text("[feed]\nquiet_after_minutes = 1e-9")
    assert list(client.get("/healthz").json()["live_feed"]) == ["quiet_since"]
