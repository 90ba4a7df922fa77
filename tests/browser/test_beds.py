"""The bed manager's day and the administrator's, in a browser."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from hospflow_core import pipeline
from hospflow_core.inpatient.census import headline
from hospflow_core.inpatient.census.board import BedBoard
from hospflow_core.inpatient.census.outlook import Outlook
from hospflow_core.inpatient.huddle import published as huddle
from hospflow_core.intake import import_frames


@pytest.fixture(scope="module")
def workspace(published):
    return published("discharge", "census")


def rows_of(page, title):
    return page.get_by_role("region", name=title, exact=True).locator("tbody tr")


def open_view(page, title):
    page.get_by_role("tab", name=title).click()


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()


def correct(page, unit, figure, beds, reason=""):
    page.get_by_role("button", name="Correct beds").click()
    choose(page, "Unit to correct", unit)
    page.get_by_role("dialog").get_by_text(figure, exact=True).click()
    page.get_by_role("spinbutton", name=f"{figure} beds").fill(beds)
    page.get_by_role("textbox", name="Reason").fill(reason)
    page.get_by_role("button", name="Save").click()


@pytest.mark.slow
def test_a_bed_managers_day(published, viewer_of, serve, visit):
    workspace = published("discharge", "census")
    board = BedBoard.of(viewer_of(workspace))
    ward = board.wards.iloc[0]
    page = visit(f"{serve(workspace)}/beds")
    page.get_by_role("button", name="All roles").click()
    page.get_by_role("menuitem", name="Bed manager").click()

    # 07:00: the position, and only the views that she needs.
    expect(page.get_by_role("tab")).to_have_text(["Now", "Next 14 nights"])
    expect(rows_of(page, "Beds by level of care")).to_have_count(len(board.kinds))
    own = rows_of(page, "Beds by unit").filter(has_text=ward["unit"]).locator("td")
    expect(own.nth(3)).to_contain_text(str(ward["occupied"]))

    # 11:00: forty wait in the emergency department, and the open page says so by itself.
    asked = {"requested_at": board.as_of, "source": "emergency", "level_of_care": ward["level_of_care"]}
    import_frames(workspace, {"bed_requests": pd.DataFrame({"request_id": range(40)} | asked)}, made_up=True)
    assert not pipeline.update(workspace)
    expect(page.locator(".lead")).to_have_text(re.compile(r"\d+ beds short now"), timeout=30_000)
    queue = rows_of(page, "Waiting for a bed").filter(has_text="Emergency")
    expect(queue.locator("td").nth(1)).to_have_text(re.compile(r"^4\d$"))

    # Two beds are blocked, and then the correction is taken back.
    correct(page, ward["unit"], "Blocked", "7", "<b>a leak</b>")
    expect(rows_of(page, "Corrections to beds")).to_contain_text("<b>a leak</b>")
    expect(own.nth(2)).to_have_text("7")
    page.get_by_role("button", name="Take back").click()
    expect(own.nth(2)).to_have_text(f"{ward['blocked']:.0f}")


@pytest.mark.slow
def test_an_administrators_day(workspace, viewer_of, serve, visit):
    viewer = viewer_of(workspace)
    outlook, patients = Outlook.of(viewer), viewer.read(huddle.PATIENTS)
    unit = outlook.pinch()["unit"]
    page = visit(f"{serve(workspace)}/beds")

    # 07:00: one line, and how yesterday's forecast did.
    expect(page.locator(".lead")).to_have_text(headline.headline(viewer).sentence)
    expect(page.get_by_text("A replay of yesterday's forecast said")).to_be_visible()

    # 08:45: every patient is on the unit table, and a unit has only one bed staffed.
    expect(rows_of(page, "Beds by unit").last.locator("td").nth(3)).to_contain_text(str(len(patients)))
    correct(page, unit, "Staffed", "1")
    expect(page.locator(".lead")).to_have_text(re.compile(r"\d+ beds short now"))

    # 11:00: opening beds ends the shortage; then a planned admission is moved.
    open_view(page, "Next 14 nights")
    expect(page.get_by_text(re.compile(rf"{unit}: likely \d+ beds? short tonight")).last).to_be_visible()
    expect(page.get_by_text(re.compile("In a replay of .* “same as last week” by"))).to_be_visible()
    open_view(page, "What if")
    page.get_by_role("spinbutton", name="Beds to open").fill("60")
    page.keyboard.press("Enter")
    nights_short = rows_of(page, "As it stands and with changes").locator("td:nth-child(5)")
    expect(nights_short).to_have_text([re.compile("[1-9]"), "0"])
    choose(page, "Unit", "Whole hospital")
    expect(page.get_by_role("spinbutton", name="Beds to open")).to_have_value("0")
    page.get_by_role("button", name=re.compile("Move (others|some)")).click()
    page.get_by_role("button", name="Move them").click()
    expect(page.get_by_role("button", name="Undo moves")).to_be_visible()
    page.keyboard.press("Escape")

    open_view(page, "Track record")
    expect(rows_of(page, "Error by hour").first).to_contain_text("Replay")

    # The brief and the workbook name nobody.
    with page.expect_download() as download:
        page.get_by_role("button", name="Workbook").click()
    sheets = pd.read_excel(download.value.path(), sheet_name=None, engine="calamine")
    assert len(sheets["Forecast"]) == 14 * len(outlook.today)
    assert sheets["Now"]["Occupied"].iloc[-1] == len(patients)
    page.get_by_role("button", name="Print").click()
    brief = page.locator("#print-sheet").get_attribute("srcdoc")
    assert "short now" in brief and not any(name in brief for name in patients["name"])
    page.set_content(brief)
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) == 1
