"""The administrator's day, in a browser."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from hospflow_core.inpatient.census import headline, staffing
from hospflow_core.inpatient.census.outlook import Outlook
from hospflow_core.inpatient.huddle import published as huddle
from hospflow_core.workspace import wording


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


def test_an_administrators_day(workspace, viewer_of, serve, visit, plan):
    viewer = viewer_of(workspace)
    outlook, patients = Outlook.of(viewer), viewer.read(huddle.PATIENTS)
    unit = outlook.pinch()["unit"]
    page = visit(f"{serve(workspace)}/beds")

    # 07:00: one line, a chart that marks the same night, and how yesterday's forecast did.
    expect(page.locator(".lead")).to_have_text(headline.sentence(outlook))
    expect(page.get_by_role("img", name="Patients by night").locator("text").last).to_have_text(
        wording.day(outlook.pinch()["night"])
    )
    expect(page.get_by_text("A replay of yesterday's forecast said")).to_be_visible()
    expect(page.get_by_text("Chance of more patients than staffed beds")).to_be_visible()

    # 08:45: the unit table, and a unit that has only one bed staffed.
    open_view(page, "Units today")
    expect(rows_of(page, "Units today").last.locator("td").nth(3)).to_have_text(str(len(patients)))
    page.get_by_role("button", name="Correct staffed beds").click()
    page.get_by_role("spinbutton", name="Staffed beds").fill("1")
    page.get_by_role("textbox", name="Reason").fill("<b>sickness</b>")
    page.get_by_role("button", name="Save").click()
    expect(rows_of(page, "Corrections to staffed beds")).to_contain_text("<b>sickness</b>")
    expect(page.locator(".lead")).to_have_text(re.compile(rf"{unit}: likely \d+ beds? short tonight"))
    assert staffing.corrections(viewer, outlook.first_night)["staffed_beds"].tolist() == [1]

    # 11:00: opening beds ends the shortage; then a planned admission is moved.
    open_view(page, "What if")
    page.get_by_role("spinbutton", name="Beds to open").fill("60")
    page.keyboard.press("Enter")
    nights_short = rows_of(page, "As it stands and with changes").locator("td:nth-child(5)")
    expect(nights_short).to_have_text([re.compile("[1-9]"), "0"])
    choose(page, "Unit", "Whole hospital")
    expect(page.locator(".lead")).to_contain_text("Whole hospital")
    expect(page.get_by_role("spinbutton", name="Beds to open")).to_have_value("0")
    page.get_by_role("button", name=re.compile("Move (others|some)")).click()
    page.get_by_role("button", name="Move them").click()
    expect(page.get_by_role("button", name="Undo moves")).to_be_visible()
    page.keyboard.press("Escape")

    # The correction is undone by an empty box, which is taken back in turn, and then so is the correction.
    open_view(page, "Units today")
    staffed = rows_of(page, "Units today").filter(has_text=unit).locator("td").nth(1)
    exported = f"{outlook.pinch()['staffed']:.0f}"
    choose(page, "Unit", unit)
    expect(page.locator(".lead")).to_contain_text(unit)
    page.get_by_role("button", name="Correct staffed beds").click()
    page.get_by_role("spinbutton", name="Staffed beds").fill("")
    page.get_by_role("button", name="Save").click()
    expect(staffed).to_have_text(exported)
    for beds in ("1", exported):
        page.get_by_role("button", name="Take back").click()
        expect(staffed).to_have_text(beds)

    open_view(page, "Track record")
    expect(page.get_by_text(re.compile("In a replay of .* “same as last week” by"))).to_be_visible()

    # The brief and the workbook name nobody.
    with page.expect_download() as download:
        page.get_by_role("button", name="Workbook").click()
    sheets = pd.read_excel(download.value.path(), sheet_name=None, engine="calamine")
    assert len(sheets["Forecast"]) == 14 * len(outlook.today)
    page.get_by_role("button", name="Print").click()
    brief = page.locator("#print-sheet").get_attribute("srcdoc")
    assert f"{unit}: likely" in brief and not any(name in brief for name in patients["name"])
    page.set_content(brief)
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) == 1
