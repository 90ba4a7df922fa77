"""The page's views, without a browser."""

import shutil
from datetime import datetime

import pytest
from streamlit.testing.v1 import AppTest

from dashboard import markup, paths, session, widgets
from dashboard.huddle import panel, wall
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.workspace import Workspace, results
from hospflow_core.workspace.feed import FeedStatus
from hospflow_core.workspace.roles import Role
from tests.access.stored_workspace import STORED
from tests.inpatient.huddle.conftest import stay

VIEWS = ("Patients", "Huddle mode", "Still here", "Today's discharges")


@pytest.fixture
def tab(monkeypatch):
    """`tab(viewer, **state)` is a function that runs the page again on a view, and returns all that it drew."""
    drawn, mount = [], markup.mount
    monkeypatch.setattr(markup, "mount", lambda text, *rest: (drawn.append(str(text)), mount(text, *rest))[1])

    def open_tab(viewer, **state):
        monkeypatch.setenv("HOSPFLOW_WORKSPACE", str(viewer.workspace.root))
        monkeypatch.setattr(session, "viewer", lambda: viewer)
        page = AppTest.from_file(str(paths.PAGES / "huddle.py"), default_timeout=60)
        for key, value in state.items():
            page.session_state[key] = value

        def run(view):
            drawn.clear()
            page.session_state["huddle-view"] = view
            assert not page.run().exception
            return " ".join(drawn)

        return run

    return open_tab


def test_every_view_opens_on_a_list_published_in_format_1(tab, tmp_path, viewer_of):
    shutil.unpack_archive(STORED / "format-1.zip", tmp_path)
    viewer = viewer_of(Workspace.open(tmp_path))
    who = Board(viewer).patients.iloc[0]
    run = tab(viewer, **{panel.PICKED: who["stay_id"]})
    assert "Destination:" in run("Patients")
    for view, shown in zip(VIEWS[1:], ("within 3 days", "Expected out", "Discharges by unit"), strict=True):
        assert shown in run(view)


@pytest.mark.parametrize("view", ["Patients", "Huddle mode"])
def test_a_patient_who_leaves_while_on_show_keeps_their_place_and_forms(
    tab, ward, viewer_of, next_export, view
):
    run = tab(viewer_of(ward), **{panel.PICKED: "bob", wall.AT: "bob"})
    assert "No ride arranged" in run(view)
    next_export("03-03 08:20", stays=[stay("bob") | {"discharged_at": "2026-03-03 08:10"}])
    drawn = run(view)
    assert "Left today 08:10" in drawn and 'data-submit="add task" data-on="[&#34;bob&#34;]"' in drawn


def test_a_wall_screen_names_nobody_among_todays_discharges(tab, ward, viewer_of, next_export):
    order = ("ann", "03-03 07:00", "order", "discharge order")
    left = stay("bob") | {"discharged_at": "2026-03-03 08:10"}
    next_export("03-03 08:30", [order], stays=[left, stay("ann") | {"attending": "Dr Quill"}])
    drawn = tab(viewer_of(ward, Role.WALL), **{panel.CHASED: "ann"})("Today's discharges")
    assert all(shown in drawn for shown in ("A.A.", "B.B.", "1 h 30"))
    assert not any(hidden in drawn for hidden in ("Abel", "Best", "Quill"))


def test_the_heading_says_when_updates_stop_or_the_feed_is_quiet(tab, ward, viewer_of, clock, monkeypatch):
    run = tab(viewer_of(ward))
    assert "Data as of Tue 3 Mar 2026, 05:30 (3 hours ago)" in run("Still here")
    with ward.change() as change:
        results.amend(change, "discharge", ward.now(), {})
    assert "Live, as of 08:30" in run("Still here")
    clock("03-03 08:46")
    assert "No update since today 08:30" in run("Still here")
    monkeypatch.setattr(widgets, "feed_status", lambda _: FeedStatus(datetime(2026, 3, 3, 8), True, None))
    assert "quiet since Tue 3 Mar 08:00" in run("Still here")
