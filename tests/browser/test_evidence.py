"""The analyst reads one model's evidence, and takes its card away."""

import re

import pytest
from playwright.sync_api import expect

from hospflow_core import pipeline


@pytest.mark.slow
def test_every_view_of_a_model_its_card_and_a_link_from_today(published, serve, visit):
    workspace = published("no-show")
    pipeline.refresh(workspace, ["no-show"])
    page = visit(f"{serve(workspace)}/evidence")

    def open_tab(name):
        page.get_by_role("tab", name=name).click()

    def rows(title):
        return page.get_by_role("region", name=title).locator("tbody tr")

    verdict = page.get_by_text(re.compile(r"Of \d+ visits flagged, \d+ were missed")).inner_text()
    methods = rows("Methods compared")
    model, baseline = (
        methods.filter(has_text=name).locator("td").nth(3).inner_text().split()[0]
        for name in ("Boosted trees", "Last outcome repeated")
    )
    assert 0.5 <= float(baseline) < float(model) < 0.9

    open_tab("Curves")
    expect(page.get_by_test_id("stPlotlyChart").filter(has_text="Boosted trees")).to_have_count(3)
    roc = page.get_by_role("figure", name="ROC")
    assert (
        roc.locator(".nsewdrag").bounding_box()["width"] > 0.7 * roc.bounding_box()["width"]
    )  # under its legend
    page.get_by_role("slider").press("End")  # flag every visit
    metrics = page.get_by_test_id("stMetric")
    expect(metrics.filter(has_text="Sensitivity")).to_contain_text("100%")
    expect(metrics.filter(has_text="Specificity")).to_have_text(re.compile(r"\D0%"))

    open_tab("What drives it")
    expect(page.locator(".ytick", has_text="Days from booking to visit")).to_be_visible()
    page.get_by_role("radio", name="One input").click()
    expect(page.locator(".ytitle")).to_have_text("SHAP value (log odds)")
    page.get_by_role("radio", name="One prediction").click()
    expect(page.locator(".ytick", has_text="This case")).to_be_visible()
    expect(page.locator(".x2title", has_text="LIME")).to_be_visible()

    open_tab("Patient groups")
    expect(rows("Results by patient group").first).to_have_text(re.compile(r"sexfemale[\d,.]+%"))
    open_tab("In use")
    expect(page.get_by_text("No published prediction has had its outcome yet")).to_be_visible()
    open_tab("Training")
    expect(rows("Versions").filter(has_text="in use")).to_contain_text("Boosted trees")

    with page.expect_download() as download:
        page.get_by_role("button", name="Model card").click()
    card = download.value.path().read_text(encoding="utf-8")
    for said in (verdict, model, baseline, "Do not overbook", "female", "Days from booking to visit"):
        assert said in card

    page.get_by_role("link", name="Today").click()
    visits = re.search(r"of [\d,]+ visits", page.get_by_text(re.compile(r"of [\d,]+ visits")).inner_text())[0]
    page.get_by_role("link", name="Open Scheduler").click()
    expect(page.get_by_role("tab", name="Calls")).to_be_visible()
    expect(page.get_by_text(visits)).to_be_visible()
