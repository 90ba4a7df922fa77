"""A case manager's day, from opening her unit to the scorecard."""

import re

from playwright.sync_api import expect

from hospflow_core.inpatient.huddle import delays
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.patient import Patient
from hospflow_core.inpatient.huddle.published import PATIENTS
from hospflow_core.workspace import results
from hospflow_core.workspace.roles import Role
from tests.browser.signing_in import add_account, sign_in

HER_WORDS = "<b>No key</b> to *the* flat"


def pick_or_type(page, label, text):
    box = page.get_by_role("combobox", name=label)
    box.click()
    box.fill(text)
    page.get_by_role("option").filter(has_text=text).first.click()


def button(scope, name):
    return scope.get_by_role("button", name=name)


def test_a_case_manager_walks_her_day(published, serve, visit, viewer_of):
    workspace = published("discharge")
    hospital = Board(viewer_of(workspace))
    delayed, patients = delays.still_here(hospital)["unit"], hospital.patients.query("not comfort_care")
    unit = delayed[delayed.isin(patients["unit"][patients["barriers"].map(len) == 1])].mode()[0]
    board = Board(viewer_of(workspace), unit)
    who = board.patients[board.patients["barriers"].map(len) > 1].iloc[0]
    barrier = Patient(board, who["stay_id"]).barriers[0]
    url = f"{serve(workspace)}/huddle"

    # 07:20. Her unit: everyone, ranked, and what changed.
    page = visit(url)
    pick_or_type(page, "Unit", unit)
    rows = page.locator("tr[data-key]")
    expect(rows).to_have_count(len(board.patients))
    expect(rows.first).to_contain_text(board.patients["name"][0])
    expect(page.get_by_text("Since yesterday morning")).to_be_visible()

    # 07:30. One patient, picked from a sorted table, who stays picked when it is sorted again.
    button(page, re.compile("^Patient$")).click()
    row = rows.filter(has_text=who["record_number"])
    row.click()
    expect(page.get_by_role("heading", name=who["name"])).to_be_visible()
    button(page, re.compile("^Bed$")).click()
    expect(row).to_have_attribute("aria-current", "true")
    button(page, re.compile("^Patient$")).click()
    page.get_by_text("Bed order").click()
    expect(rows.locator("td:first-child")).to_have_text(sorted(board.patients["bed"]))
    expect(page.get_by_text(barrier["evidence"]).first).to_be_visible()
    button(page, f"Wrong: {barrier['label']}").click()
    expect(page.get_by_text("Marked wrong by demo")).to_be_visible()
    button(page, "Add barrier").click()
    page.get_by_role("combobox", name="Barrier").fill(HER_WORDS)
    page.keyboard.press("Tab")
    page.get_by_role("heading", name=who["name"]).click()  # elsewhere, which closes the form
    button(page, "Add barrier").click()
    expect(page.get_by_role("combobox", name="Barrier")).to_have_value(HER_WORDS)
    button(page, "Save").click()
    expect(row).to_contain_text(HER_WORDS)

    only = board.patients[(board.patients["barriers"].map(len) == 1) & ~board.patients["comfort_care"]].iloc[
        0
    ]
    rows.filter(has_text=only["record_number"]).click()
    expect(page.get_by_role("heading", name=only["name"])).to_be_visible()
    button(page, "Resolved:").click()
    expect(rows.filter(has_text=only["record_number"])).to_contain_text("None left open")

    # 08:20. The sheet.
    button(page, "Print").click()
    sheet = page.frame_locator("#print-sheet")
    expect(sheet.locator("tbody td:first-child b")).to_have_text(sorted(board.patients["bed"]))
    assert "size: landscape" in page.locator("#print-sheet").get_attribute("srcdoc")

    # 08:30. The huddle, on the wall.
    page.get_by_role("tab", name="Huddle mode").click()
    expect(button(page, "Next")).to_be_visible()
    page.keyboard.press("PageDown")
    expect(page.get_by_text(f"Patient 2 of {len(board.patients)}")).to_be_visible()
    button(page, who["bed"]).click()
    expect(page.get_by_text("Another barrier")).to_be_visible()
    expect(page.get_by_text(who["name"])).to_have_count(0)
    button(page, "Tomorrow").click()
    expect(page.get_by_text("Team: tomorrow")).to_be_visible()
    expect(button(page, "Tomorrow")).to_have_attribute("aria-pressed", "true")
    button(page, "Clear call").click()
    expect(button(page, "Clear call")).to_have_count(0)
    button(page, "Add task").click()
    expect(page.get_by_role("combobox", name="What")).to_be_focused()
    for typed in ("Ring the care home", "social"):
        page.keyboard.type(typed)
        page.keyboard.press("Tab")
    button(page, "Save").dblclick()
    expect(page.get_by_text("Social work, today 14:00")).to_have_count(1)

    # 08:50. A reason for one who is still here.
    page.get_by_role("tab", name="Still here").click()
    expect(page.get_by_text("This fills as you give reasons")).to_be_visible()
    button(page, "Patient or family asked to stay").first.click()
    expect(page.get_by_text(re.compile(r"\d bed-days? in the last 30 days"))).to_be_visible()

    # 14:00. A colleague finds it all, and ticks the task off.
    page = visit(url)
    row = page.locator("tr[data-key]").filter(has_text=who["record_number"])
    expect(row).to_contain_text(HER_WORDS)
    expect(row).to_contain_text("On it: Social work")
    button(page, "Likely:").click()
    page.get_by_role("slider").press("Home")
    everyone = board.everyone["p_discharge"]
    expect(page.get_by_text(f"{(everyone >= 0.01).sum()} of {len(everyone)} patients likely")).to_be_visible()
    page.keyboard.press("Escape")
    page.goto(f"{url}/delays")
    page.get_by_role("tab", name="Tasks").click()
    page.get_by_role("combobox", name="Whose").click()
    page.get_by_role("option", name="Social work").click()
    button(page, "Edit: Ring the care home").click()
    page.get_by_role("combobox", name="What").fill("Ring the daughter")
    page.keyboard.press("Enter")
    button(page, "Mark done: Ring the daughter").click()
    expect(page.get_by_text("0 open")).to_be_visible()
    button(page, "Reopen").click()
    button(page, "Edit").click()
    button(page, "Remove task").click()
    expect(page.get_by_text("No open tasks")).to_be_visible()


def test_a_one_unit_account_on_a_small_screen(published, serve, visit, viewer_of):
    workspace = published("discharge")
    with workspace.change() as change:
        change.manifest["demo"] = False
    listed = results.latest(workspace, PATIENTS)
    bands = listed[["stay_id", "patient_id", "unit"]].assign(band="medium")
    model = workspace.manifest()["models"]["discharge"][-1]
    with workspace.change() as change:
        results.publish(change, "readmission", workspace.now(), model, {results.READMISSION_BANDS: bands})
    unit, url = listed["unit"].mode()[0], f"{serve(workspace)}/huddle"
    for name, units in (("all", None), ("one", [unit])):
        add_account(workspace, name, Role.CASE_MANAGER, units=units)
        page = sign_in(visit(url, viewport={"width": 1280, "height": 720}), name)
        table = page.get_by_role("region", name=re.compile("^Patients"))
        expect(table.get_by_role("columnheader").last).to_have_text("Readmit")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")  # lays out every row
        table.evaluate("list => list.style.borderRightWidth = '17px'")  # as a scrollbar would
        assert table.evaluate("list => list.scrollWidth - list.clientWidth") == 0
    button(page, "Print").click()
    expect(page.frame_locator("#print-sheet").locator("h1")).to_have_text(f"Huddle, {unit}")
