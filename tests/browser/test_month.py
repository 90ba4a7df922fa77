"""Month's end, in a browser."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from hospflow_core import pipeline
from hospflow_core.inpatient.huddle.published import PATIENTS
from hospflow_core.month import figures
from hospflow_core.month.report import Report


def rows_of(page, title):
    return page.get_by_role("region", name=title, exact=True).locator("tbody tr")


def open_view(page, title):
    page.get_by_role("tab", name=title).click()


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()


@pytest.mark.slow
def test_showing_the_chief_operating_officer_the_month(published, viewer_of, serve, visit, plan):
    viewer = viewer_of(published("discharge", "census", "case-mix"))
    pipeline.refresh(viewer.workspace, ["month"], quick=True)
    report, patients = Report(viewer, figures.last_finished(viewer)), viewer.read(PATIENTS)
    page = visit(f"{serve(viewer.workspace)}/month")

    # Excess days, early discharges and waiting hours, against the months before; and money once it has a cost.
    expect(page.locator(".lead")).to_have_text(report.sentence())
    for title in ("Excess days", "Left before noon", "Wait for a bed"):
        expect(rows_of(page, "The month's figures").filter(has_text=title)).to_be_visible()
    expect(page.get_by_role("figure", name="Trends by month")).to_be_visible()
    page.get_by_role("button", name="Cost of a bed-day").click()
    page.get_by_role("spinbutton", name="Cost").fill("800")
    page.get_by_role("textbox", name="Currency").fill("$")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("dialog")).to_be_hidden()

    open_view(page, "Units and services")
    worst = report.groups("unit").iloc[0]
    expect(rows_of(page, "The month by unit").first).to_contain_text(worst["group"])
    open_view(page, "Avoidable days")
    expect(rows_of(page, "Avoidable bed-days by cause")).to_have_count(len(report.causes))
    expect(page.locator(".lead")).to_contain_text("worth $")
    choose(page, "Unit", worst["group"])
    expect(page.locator(".lead")).to_contain_text(f"{worst['avoidable_value']:.0f} avoidable")
    choose(page, "Unit", "All units")

    # A pilot on which nothing was planted.
    open_view(page, "Pilot")
    page.get_by_role("button", name="Set go-live dates").click()
    choose(page, "Units", worst["group"])
    page.get_by_text("Go-live dates", exact=True).click()
    page.get_by_role("spinbutton", name="year").press_sequentially("2025")
    page.keyboard.type("0901")
    page.get_by_text("Go-live dates", exact=True).click()
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".lead")).to_contain_text("No clear change")
    expect(page.get_by_text(f"{worst['group']}: live from 1 September 2025")).to_be_visible()

    # Weekly, and against peers.
    open_view(page, "This week")
    long = ((pd.Timestamp(plan.today) - patients["admitted_at"].dt.normalize()).dt.days >= 7).sum()
    expect(rows_of(page, "Long stays").last.locator("td").nth(2)).to_have_text(str(long))
    expect(page.get_by_text(re.compile(r"Last seven nights: \d+ avoidable"))).to_be_visible()
    open_view(page, "Against peers")
    interval = re.compile(r"\(\d\.\d\d to \d\.\d\d\)")
    expect(rows_of(page, "Observed against expected").first).to_contain_text(interval)

    # The workbook and the brief name nobody, and the brief is one page.
    open_view(page, "Summary")
    with page.expect_download() as download:
        page.get_by_role("button", name="Workbook").click()
    sheets = pd.read_excel(download.value.path(), sheet_name=None, engine="calamine")
    assert len(sheets["Totals"]) == len(figures.shown(viewer)) and len(sheets["Pilot"])
    page.get_by_role("button", name="Print").click()
    brief = page.locator("#print-sheet").get_attribute("srcdoc")
    assert "No clear change" in brief and not any(name in brief for name in patients["name"])
    page.set_content(brief)
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) == 1
