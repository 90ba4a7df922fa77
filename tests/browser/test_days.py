"""The case manager's day and the bed manager's, across the pages, and one patient's way out through the real feed."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from hospflow_core import pipeline
from hospflow_core.inpatient.census.board import BedBoard
from hospflow_core.inpatient.delays import on_board, still_here
from hospflow_core.inpatient.huddle import records, today
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.patient import Patient
from hospflow_core.tasks import TASKS
from tests.hl7_feed import listening, message

HER_WORDS = "<b>No key</b> to *the* flat"


@pytest.fixture(scope="module")
def workspace(published):
    copy = published(*TASKS)
    pipeline.refresh(copy, ["month"], quick=True)
    return copy


@pytest.fixture(scope="module")
def url(serve, workspace):
    return serve(workspace)


@pytest.fixture
def arrive(visit, url):
    def in_role(role):
        page = visit(f"{url}/audit")
        button(page, "All roles").click()
        page.get_by_role("menuitem", name=role).click()
        return page

    return in_role


def button(scope, name):
    return scope.get_by_role("button", name=name)


def go(page, title, view=None):
    page.get_by_test_id("stTopNavLink").filter(has_text=title).click()
    expect(page.get_by_role("heading", name=title, level=1)).to_be_visible()
    if view:
        page.get_by_role("tab", name=view).click()


def offers(page, pages, views):
    expect(page.get_by_role("tab")).to_have_text(views)
    expect(page.get_by_test_id("stTopNavLink")).to_contain_text(pages)
    expect(page.get_by_test_id("stTopNavLink")).to_have_count(len(pages))


def rows_of(page, title):
    return page.get_by_role("region", name=re.compile(f"^{title}")).locator("tbody tr")


def test_the_case_managers_day(arrive, workspace, viewer_of):
    viewer = viewer_of(workspace)
    unit = still_here.delays(Board(viewer)).dropna(subset="proposed")["unit"].mode()[0]
    board = Board(viewer, unit)
    listed = on_board.patients(board)
    who = listed[listed["being_treated"].map(len) > 0].query("not comfort_care").iloc[-1]
    barrier = next(
        one for one in Patient(board, who["stay_id"]).barriers if one["label"] in who["being_treated"]
    )
    beds = board.patients.sort_values("bed_order")["bed"].fillna("–").tolist()

    # 07:20. Her unit: how old the data is, what changed, and everyone, ranked.
    page = arrive("Case manager")
    views = ["Patients", "Huddle mode", "Still here", "Today's discharges"]
    offers(page, ["Today", "Huddle", "Delays", "Readmission"], views)
    page.get_by_role("combobox", name="Unit").fill(unit)
    page.get_by_role("option", name=unit).click()
    rows = rows_of(page, f"Patients, {unit}")
    expect(rows).to_contain_text(board.patients["name"].tolist())
    expect(page.get_by_text(today.totals(viewer, [unit]).sentence(board.today))).to_be_visible()
    expect(page.get_by_text(re.compile("Data as of|Live, as of"))).to_be_visible()
    expect(page.get_by_text("Since yesterday morning")).to_be_visible()

    # 07:30. One patient, who stays picked when the table is sorted. She marks a barrier wrong, and adds two.
    row = rows.filter(has_text=who["record_number"])
    row.click()
    expect(page.get_by_text(f"Attending: {who['attending']}")).to_be_visible()
    button(page, re.compile("^Bed$")).click()
    expect(row).to_have_attribute("aria-current", "true")
    evidence = page.get_by_text(barrier["evidence"]).first
    expect(evidence).to_be_hidden()
    page.locator("summary", has_text="Still being treated").click()
    expect(evidence).to_be_visible()
    button(page, f"Wrong: {barrier['label']}").click()
    expect(page.get_by_text("Marked wrong by demo")).to_be_visible()
    for typed, shown in (("no ride", "No ride arranged"), (HER_WORDS, HER_WORDS)):
        button(page, "Add barrier").click()
        page.get_by_role("combobox", name="Barrier").fill(typed)
        page.keyboard.press("Tab")
        page.get_by_role("heading", name=who["name"]).click()  # elsewhere, which closes the form
        button(page, "Add barrier").click()
        expect(page.get_by_role("combobox", name="Barrier")).to_have_value(typed)
        button(page, "Save").click()
        expect(button(page, f"Resolved: {shown}")).to_be_visible()
    expect(row).to_contain_text(HER_WORDS)

    # 08:20. The sheet.
    button(page, "Print").click()
    expect(page.frame_locator("#print-sheet").locator("tbody td:first-child b")).to_have_text(beds)
    assert "size: landscape" in page.locator("#print-sheet").get_attribute("srcdoc")

    # 08:30. The huddle, on the wall: the team's call, and a task.
    page.get_by_role("tab", name="Huddle mode").click()
    expect(button(page, "Next")).to_be_visible()
    page.keyboard.press("PageDown")
    expect(page.get_by_text(f"Patient 2 of {len(beds)}")).to_be_visible()
    button(page, who["bed"]).click()
    expect(page.get_by_text("Another barrier")).to_be_visible()
    expect(page.get_by_text(who["name"])).to_have_count(0)
    button(page, "Tomorrow").click()
    button(page, "Clear call").click()
    expect(button(page, "Clear call")).to_have_count(0)
    button(page, "Today: the team's call").click()
    expect(button(page, "Clear call")).to_be_visible()
    button(page, "Add task").click()
    expect(page.get_by_role("combobox", name="What")).to_be_focused()
    for typed in ("Ring the care home", "social"):
        page.keyboard.type(typed)
        page.keyboard.press("Tab")
    button(page, "Save").dblclick()
    expect(page.get_by_text("Social work, today 14:00")).to_have_count(1)

    # 08:50. She accepts the proposed reasons together, and changes one.
    page.get_by_role("tab", name="Still here").click()
    button(page, re.compile(r"Accept \d+ proposed")).click()
    expect(page.get_by_text("Given by demo").first).to_be_visible()
    assert still_here.delays(Board(viewer, unit))["proposed"].isna().all()
    button(page, "Change").first.click()
    page.get_by_role("listbox", name="Reason").select_option("Variation in clinical practice")
    button(page, "Save").click()
    expect(page.get_by_text("✓ Variation in clinical practice")).to_have_count(1)

    # 11:00. The readmission list.
    go(page, "Readmission")
    page.locator("tr[data-key]").first.click()
    button(page, "Medicines review").click()
    expect(page.get_by_role("button", name="Medicines review", pressed=True)).to_be_visible()

    # 14:00. The morning's promises, hers among them, and her task.
    go(page, "Huddle", "Today's discharges")
    button(page, "The morning’s promises").click()
    row = rows_of(page, "Today's discharges").filter(has_text=who["record_number"])
    expect(row).to_contain_text(re.compile("Promised by the team.*On it: Social work"))
    row.click()
    button(page, "Edit: Ring the care home").click()
    page.get_by_role("combobox", name="What").fill("Ring the daughter")
    page.keyboard.press("Enter")
    button(page, "Mark done: Ring the daughter").click()
    expect(row).not_to_contain_text("On it")


def test_the_bed_managers_day(arrive, workspace, viewer_of):
    viewer = viewer_of(workspace)
    beds, totals = BedBoard.of(viewer), today.totals(viewer)
    the_number = totals.sentence(workspace.now())

    # 07:00 and 11:00. The position by kind of bed, and who is waiting for one.
    page = arrive("Bed manager")
    offers(page, ["Today", "Huddle", "Delays", "Beds", "Month"], ["Now", "Next 14 nights"])
    expect(rows_of(page, "Beds by level of care")).to_have_count(len(beds.kinds))
    expect(page.get_by_text(f"{beds.hospital['waiting'] or 'nobody'} waiting").first).to_be_visible()
    expect(page.get_by_text(the_number)).to_be_visible()

    # 14:00. The discharges, under the same number.
    go(page, "Huddle")
    expect(page.get_by_role("tab")).to_have_text(["Today's discharges", "Patients"])
    expect(page.get_by_text(the_number)).to_be_visible()
    expect(rows_of(page, "Discharges by unit")).to_have_count(len(today.by_unit(viewer)))
    button(page, f"{totals.possible} Possible").click()
    expect(rows_of(page, "Today's discharges, possible").first).to_contain_text("Possible")
    go(page, "Today")
    expect(page.get_by_text(f"{totals.expected:.0f}{totals.words(workspace.now())}")).to_be_visible()

    # Friday. What each team could finish, to free beds for the weekend.
    go(page, "Delays", "Weekend")
    expect(rows_of(page, "Weekend").first).to_be_visible()

    # Month end. The brief.
    go(page, "Month")
    button(page, "Print").click()
    expect(page.frame_locator("#print-sheet").locator("body")).to_contain_text(
        re.compile("excess", re.IGNORECASE)
    )


def test_a_patient_is_followed_from_order_to_empty_bed_while_someone_types(visit, url, workspace, viewer_of):
    viewer, now = viewer_of(workspace), workspace.now()
    who = Board(viewer).patients.query("group != 'confirmed' and bed.notna()").iloc[5]
    about = {"stay": who["stay_id"], "patient": who["patient_id"]}
    office, nurse = visit(f"{url}/huddle"), visit(f"{url}/huddle")
    office.get_by_role("tab", name="Today's discharges").click()
    chased = rows_of(office, "Today's discharges").filter(has_text=who["record_number"])
    rows = rows_of(nurse, "Patients")
    row = rows.filter(has_text=who["record_number"])
    row.click()
    button(nurse, "Add task").click()
    nurse.keyboard.type("Ring daughter")
    for _ in "daughter":
        nurse.keyboard.press("ArrowLeft")
    order = rows.evaluate_all("rows => rows.slice(0, 20).map(row => row.dataset.key)")

    with listening(workspace.root, "--made-up") as feed:
        ordered_at, late, left_at = (now.replace(hour=hour, minute=0, second=0) for hour in (9, 12, 13))
        feed.send(message("ORM^O01", ordered_at, "ORC|NW|1", "OBR|1|1||^Discharge patient", **about))
        expect(row).to_contain_text("Ordered")
        expect(nurse.get_by_text("Live, as of 09:00")).to_be_visible()
        expect(chased).to_contain_text("Confirmed")
        nurse.keyboard.type("the ")

        feed.send(message("ORU^R01", late, "OBR|1", "OBX|1|NM|^Sodium||139|mmol/L|||||F", **about))
        button(office, "ordered over 2 hours ago").click()
        expect(chased.locator(".chip.alert", has_text="3 h 00")).to_be_visible()

        occupied = BedBoard.of(viewer).hospital["occupied"]
        feed.send(message("ADT^A03", left_at, **about))
        expect(row).to_contain_text("Left today 13:00")
        expect(chased).to_contain_text("Gone")
        go(office, "Beds")
        expect(office.get_by_text(f"{occupied - 1} patients in a bed")).to_be_visible()

    assert rows.evaluate_all("rows => rows.slice(0, 20).map(row => row.dataset.key)") == order
    expect(nurse.get_by_role("combobox", name="What")).to_have_value("Ring the daughter")
    nurse.get_by_role("combobox", name="Owner").fill("Nursing")
    nurse.keyboard.press("Enter")
    button(nurse, "Put it in order").click()
    expect(row).to_have_count(0)
    assert (
        records.standing_tasks(viewer, pd.Series([who["stay_id"]]))["action"].iloc[-1] == "Ring the daughter"
    )
