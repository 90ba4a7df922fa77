"""Whoever is shown a patient is found by a search for that patient."""

import html
import re

import pandas as pd
import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest
from typer.testing import CliRunner

from dashboard import markup, paths, session
from hospflow_core.access import audit
from hospflow_core.cli import app
from hospflow_core.intake import import_frames
from hospflow_core.intake.drop import take_drop_folder
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.roles import operator
from tests.access.rows import audit_lines, everything

pytestmark = pytest.mark.slow


@pytest.fixture
def opened(monkeypatch, viewer_of):
    """`opened(workspace, "audit", "ann", **state)` is that page in a new tab of hers, after its first run."""

    def run(workspace, page, user, **state):
        monkeypatch.setenv("HOSPFLOW_WORKSPACE", str(workspace.root))
        monkeypatch.setattr(session, "viewer", lambda: viewer_of(workspace, user=user))
        tab = AppTest.from_file(str(paths.PAGES / f"{page}.py"), default_timeout=60)
        for key, value in state.items():
            tab.session_state[key] = value
        assert not tab.run().exception
        return tab

    return run


@pytest.fixture
def drawn(monkeypatch):
    parts, mount = [], markup.mount
    monkeypatch.setattr(markup, "mount", lambda text, *rest: (parts.append(text), mount(text, *rest))[1])
    return parts


@pytest.fixture
def downloads(monkeypatch):
    """By file name, what a click on each download button would run."""
    offered = {}
    monkeypatch.setattr(st, "download_button", lambda _, make, name, *__, **___: offered.update({name: make}))
    return offered


@pytest.mark.parametrize(
    ("page", "state"),
    [
        ("huddle", {"huddle-view": "Patients"}),
        ("huddle", {"huddle-view": "Still here"}),
        ("readmission", {}),
        ("scheduler", {"scheduler-view": "Calls"}),
        ("scheduler", {"scheduler-view": "Find a slot", "scheduler-search": "an"}),
        ("scheduler", {"scheduler-view": "Gaps"}),
    ],
    ids=str,
)
def test_every_name_on_a_list_is_logged_once(predicted, opened, drawn, page, state, request):
    user = request.node.name
    tab = opened(predicted, page, user, **state)
    text, people = html.unescape(" ".join(drawn)), predicted.facts().query("FROM patients")
    named = {
        name for name in people["name"] if name in text and re.search(rf"\b{re.escape(name)}\b(?!-)", text)
    }
    lines = [line for line in audit_lines(predicted) if line[0] == user]
    logged = people["name"][people["patient_id"].isin([patient for *_, patient in lines])]
    assert named and named <= set(logged)
    assert len([line for line in everything(predicted)["audit_log"] if line["user"] == user]) <= 3
    tab.run()
    assert [line for line in audit_lines(predicted) if line[0] == user] == lines


def who_saw(viewer, patient):
    lines = audit.search(viewer, audit.Search(audit.identify(viewer, patient)), 100)
    return set(zip(lines["user"], lines["action"], lines["detail"], strict=True))


def test_the_rows_set_aside_and_the_logs_own_export_name_their_patients(
    hospital, opened, downloads, viewer_of
):
    stays = [{"stay_id": f"s{n}", "patient_id": f"p{n}", "admitted_at": "2026-02-01 10:00"} for n in range(9)]
    workspace = hospital(stays=stays)
    events = [
        {"stay_id": one["stay_id"], "kind": "vital", "name": "Pulse", "occurred_at": "2026-02-01 12:00"}
        for one in stays
    ]
    events[1]["occurred_at"] = None
    late = {"stay_id": "s9", "patient_id": "p9", "admitted_at": None}
    import_frames(workspace, {"events": pd.DataFrame(events), "stays": pd.DataFrame([*stays, late])})

    opened(workspace, "data", "ann", data="Data report")
    downloads["set-aside.csv"]()
    opened(workspace, "audit", "bo")
    downloads["audit-log.csv"]()
    both = {("ann", "export", "set-aside.csv"), ("bo", "export", "audit-log.csv")}
    assert [who_saw(viewer_of(workspace), one) for one in ("p1", "p9", "p2")] == [both, both, set()]


def test_a_list_is_logged_again_only_for_a_new_patient_or_a_new_day(hospital, opened, viewer_of, monkeypatch):
    workspace = hospital()
    viewer_of(workspace).audit("view", "huddle", ["p1"])
    tab = opened(workspace, "audit", "bo")  # which lists p1
    tab.run()
    viewer_of(workspace).audit("view", "huddle", ["p2"])
    tab.run().run()
    tomorrow = workspace.now() + pd.Timedelta(days=1)
    monkeypatch.setattr(Workspace, "_clock", lambda _: tomorrow)
    tab.run().run()
    lists = audit.search(viewer_of(workspace), audit.Search(action="list"), 10)
    assert lists["patients"].tolist() == [2, 1, 1]


def test_the_page_says_when_it_knows_no_such_patient(hospital, opened):
    workspace = hospital(patients=[{"patient_id": "p1"}])
    for _ in range(2):  # the first search must not make the id known
        assert (
            "No patient has that id"
            in opened(workspace, "audit", "bo", **{"audit-patient": "p7"}).warning[0].value
        )
    assert not opened(workspace, "audit", "bo", **{"audit-patient": "p1"}).warning


def test_imports_and_undoing_by_command_are_logged(tmp_path):
    root, drop = tmp_path / "workspace", tmp_path / "drop"
    drop.mkdir()
    for folder in (tmp_path, drop):
        (folder / "patients.csv").write_text(f"patient_id,sex\np-{folder.name},F\n")
    for command in (["import", str(tmp_path / "patients.csv")], ["undo"]):
        assert CliRunner().invoke(app, [*command, "--workspace", str(root)]).exit_code == 0
    take_drop_folder(Workspace.open(root), drop)
    assert audit_lines(Workspace.open(root)) == [
        (operator(), one, None) for one in ("import", "undo", "import")
    ]
