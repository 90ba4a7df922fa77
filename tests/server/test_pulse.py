from datetime import date, timedelta

from dashboard.server import pulse
from hospflow_core.inpatient.huddle.records import CALLS
from hospflow_core.workspace import Workspace, work
from hospflow_core.workspace.roles import Permission
from tests.access.rows import audit_lines
from tests.server.test_sign_in import sign_in


def test_asking_for_news_needs_a_session_and_neither_prolongs_it_nor_is_logged(
    workspace, client_of, monkeypatch
):
    client, start = client_of(workspace), work.utc_now()
    assert client.get(pulse.PATH).status_code == 401
    sign_in(client)
    logged = audit_lines(workspace)

    def status_after(minutes):
        monkeypatch.setattr(work, "utc_now", lambda: start + timedelta(minutes=minutes))
        return client.get(pulse.PATH).status_code

    assert [status_after(minutes) for minutes in (5, 10, 14)] == [200] * 3
    assert audit_lines(workspace) == logged
    assert status_after(16) == 401


def test_the_version_moves_with_work_and_the_clock_but_not_with_looking(workspace, viewer_of, monkeypatch):
    now = workspace.now()
    monkeypatch.setattr(Workspace, "_clock", lambda _: now)
    viewer, before = viewer_of(workspace), pulse.version(workspace)
    viewer.audit("list", "Huddle", ["p1"])
    assert pulse.version(workspace) == before
    viewer.record(Permission.HUDDLE_WORK, CALLS, stay_id="1", patient_id="p1", unit="A", leaves_on=date.max)
    after_a_call = pulse.version(workspace)
    now += timedelta(minutes=5)
    assert len({before, after_a_call, pulse.version(workspace)}) == 3


def test_the_server_is_busy_while_a_page_runs(workspace, client_of, monkeypatch):
    monkeypatch.setattr(pulse, "BUSY_FROM", float("inf"))
    client = client_of(workspace)
    sign_in(client)
    with pulse.running():
        assert client.get(pulse.PATH).json()["busy"]
    assert not client.get(pulse.PATH).json()["busy"]
