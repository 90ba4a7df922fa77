"""What the views show, and that each opens on an export with next to nothing in it, or one of format 1."""

import json
import re
import shutil
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from dashboard import markup, session
from hospflow_core import pipeline
from hospflow_core.intake import import_frames
from hospflow_core.scheduling.desk import hold_out
from hospflow_core.scheduling.desk.hold_out import Arm, Trial
from hospflow_core.workspace import Workspace
from tests.access.stored_workspace import STORED
from tests.scheduling.test_claims import call

pytestmark = pytest.mark.slow

PAGE = Path(__file__).parents[2] / "pages" / "scheduler.py"
VIEWS = ["Calls", "Find a slot", "Gaps", "Next 14 days", "Sessions", "What helps"]
PAST = [("1", "2026-03-02", "attended"), ("2", "2026-03-03", "no_show")]


@pytest.fixture(
    scope="module", params=[[], [("3", "2026-03-05", "booked")]], ids=["nothing booked", "one visit"]
)
def bare(request, tmp_path_factory):
    workspace = Workspace.create(tmp_path_factory.mktemp("bare"), demo=True)
    rows = pd.DataFrame(PAST + request.param, columns=["appointment_id", "starts_at", "status"])
    import_frames(workspace, {"appointments": rows}, made_up=True)
    pipeline.refresh(workspace, ["no-show"])
    return workspace


@pytest.mark.parametrize("view", VIEWS)
def test_each_view_opens(bare, monkeypatch, view):
    monkeypatch.setenv("HOSPFLOW_WORKSPACE", str(bare.root))
    monkeypatch.setattr(hold_out, "trial", lambda _: Trial(Arm(200, 30), Arm(50, 15)))
    page = AppTest.from_file(str(PAGE), default_timeout=60)
    page.session_state["scheduler-view"] = view
    page.run()
    assert not page.exception
    assert page.session_state["scheduler-view-open"] == view


def words_of(content):
    if not isinstance(content, markup.Table):
        return re.sub("<[^>]+>", " ", content)
    table = json.loads(content)
    lines = [column[part] for column in table["columns"] for part in ("value", "below") if part in column]
    said = [cell or "" for row in zip(*lines, strict=True) for cell in row]
    titles = [column["title"] for column in table["columns"]]
    return " ".join([*titles, *(part if isinstance(part, str) else " ".join(part) for part in said)])


@pytest.fixture
def opened(monkeypatch):
    """`opened(viewer, view)` gives the page, and the words of its own HTML."""
    drawn = []
    monkeypatch.setattr(markup, "mount", lambda content, *_, **__: drawn.append(words_of(content)))

    def open_view(viewer, view, **state):
        drawn.clear()
        monkeypatch.setenv("HOSPFLOW_WORKSPACE", str(viewer.workspace.root))
        monkeypatch.setattr(session, "viewer", lambda: viewer)
        page = AppTest.from_file(str(PAGE), default_timeout=60)
        for key, value in {"scheduler-view": view, **state}.items():
            page.session_state[key] = value
        assert not page.run().exception
        return page, " ".join(" ".join(drawn).split())

    return open_view


def test_each_view_opens_on_a_format_1_publication(opened, viewer_of, tmp_path):
    shutil.unpack_archive(STORED / "format-1.zip", tmp_path)
    words = {view: opened(viewer_of(Workspace.open(tmp_path)), view)[1] for view in VIEWS}
    assert "0 of 25 calls made" in words["Calls"]
    assert "Cancellation" in words["Gaps"]
    # Its model is rebuilt at the next refresh. Until then, slots come without risks.
    assert re.search("The earliest that suit.* Earliest Tue 10 Feb", words["Find a slot"])
    assert "No-show" not in words["Find a slot"]


def test_yesterdays_message_shows_with_its_author_and_date(opened, pat, sam, clock):
    call(pat, "patient cy", "Left message")
    clock(days=1)
    assert "Left message pat, yesterday 07:00 Claim" in opened(sam, "Calls")[1]
    clock(days=4)
    assert "Left message pat, Thu 5 Mar 07:00 Claim" in opened(sam, "Calls")[1]


def test_a_call_that_leaves_the_list_keeps_its_place_and_loses_its_buttons(opened, pat, sam, clock):
    page, _ = opened(sam, "Calls")
    call(pat, "patient ann", "Confirmed")
    clock(days=1)
    _, held = opened(sam, "Calls", **{"live-lists": page.session_state["live-lists"]})
    _, fresh = opened(sam, "Calls")
    assert "Ann O'Brien" in held and "Ann O'Brien" not in fresh
    assert held.count("Claim") == fresh.count("Claim")


def test_only_the_gaps_of_a_storm_day_warn_of_it(opened, pat):
    words = opened(pat, "Gaps", **{"scheduler-all-gaps": True})[1]
    warned = re.findall(r"(\w+ \d+ Mar [\d:]+)(?:(?! Mar ).)*? Open Snow expected", words)
    assert warned == ["Tue 10 Mar 09:00", "Tue 10 Mar 15:00"]


@pytest.mark.parametrize("without", ["slots"])
def test_with_no_slots_file_sessions_says_that_capacity_is_unknown(opened, pat):
    words = opened(pat, "Sessions")[1]
    assert "Capacity is unknown" in words
    assert "Overflow with one more" not in words


def test_a_session_with_room_gives_its_free_places_and_no_chance_of_overflow(opened, pat):
    words = opened(pat, "Sessions", **{"scheduler-session-day": pd.Timestamp("2026-03-06")})[1]
    # Ann has 09:00, and 11:00 is open.
    assert "Morning · Dr A 1 place free" in words
    assert "<1%" not in words


@pytest.mark.parametrize("clinic_chosen", [None, "Eye"])
def test_a_new_caller_is_offered_the_clinic_that_the_desk_has_chosen(opened, pat, clinic_chosen):
    page, _ = opened(pat, "Find a slot", **{"scheduler-clinic": clinic_chosen})
    assert page.selectbox("scheduler-wish-clinic").value == clinic_chosen


def test_wishes_outlast_the_typing_of_a_name_and_end_with_the_caller(opened, pat):
    page, _ = opened(pat, "Find a slot")

    def after(widget, value):
        widget.set_value(value)
        page.session_state["scheduler-view"] = "Find a slot"
        assert not page.run().exception
        return page.selectbox("scheduler-wish-hours").value, page.date_input[0].value

    wishes, none = ("Mornings", date(2026, 3, 20)), ("Any hour", None)
    after(page.selectbox("scheduler-wish-hours"), "Mornings")
    after(page.date_input[0], date(2026, 3, 20))
    for typed in ("x", "", "an", "ann", "ann o", "ann obrien"):
        assert after(page.text_input[0], typed) == wishes
    assert after(page.text_input[0], "bob") == none

    after(page.selectbox("scheduler-wish-hours"), "Mornings")
    assert after(page.text_input[0], "") == none

    after(page.selectbox("scheduler-wish-hours"), "Mornings")
    assert after(page.button[0], True) == none
