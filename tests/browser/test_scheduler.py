"""The scheduler's day, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from hospflow_core.scheduling.desk.calls import call_list
from hospflow_core.scheduling.desk.records import slot_offers
from hospflow_core.workspace.roles import Permission


@pytest.fixture(scope="module")
def workspace(published):
    return published("no-show")


def rows_of(page, title):
    return page.get_by_role("region", name=title, exact=True).locator("tbody tr")


def open_view(page, title):
    page.get_by_role("tab", name=title).click()


def test_a_schedulers_day(workspace, viewer_of, serve, visit):
    colleague = viewer_of(workspace, user="sam")
    calls = call_list(colleague, 25)
    first, second = calls.rows.iloc[0], calls.rows.iloc[1]
    page = visit(f"{serve(workspace)}/scheduler")

    # 08:00: the call list. A colleague claims the first row while this screen still shows it free.
    rows = rows_of(page, "Call list")
    expect(rows).to_have_count(
        25 + int(calls.rows["phone"].isna().sum())
    )  # with no number, it uses up no call
    page.route("**/live/**", lambda news: news.abort())
    calls.act(colleague, first["subject"], "Claim")
    rows.nth(0).get_by_role("button", name="Claim").click()
    expect(page.get_by_text("sam is calling this patient")).to_be_visible()
    expect(rows.nth(0).get_by_role("button")).to_have_count(0)
    page.unroute("**/live/**")
    claim = rows.nth(1).get_by_role("button", name="Claim")
    stood = claim.bounding_box()
    claim.click()
    release = rows.nth(1).get_by_role("button", name="Release")
    expect(release).to_be_focused()
    assert [release.bounding_box()[axis] for axis in "xy"] == pytest.approx([stood["x"], stood["y"]], abs=2)
    rows.nth(1).get_by_role("button", name="Find a slot").click()
    expect(page.get_by_placeholder("Name, record number or phone")).to_have_value(second["record_number"])
    page.get_by_placeholder("Name, record number or phone").clear()
    expect(page.get_by_text("No patient is chosen")).to_be_visible()
    expect(page.locator(".calendar")).to_contain_text("(storm)")
    open_view(page, "Calls")
    rows.nth(1).get_by_role("button", name="Cancelled").click()
    expect(page.get_by_text("1 of 25 calls made")).to_be_visible()
    expect(rows.nth(1).get_by_role("button", name="Undo")).to_be_focused()

    # A patient on the phone, who can only do Wednesdays.
    open_view(page, "Find a slot")
    page.get_by_text("Wed", exact=True).first.click()
    expect(page.locator(".choice .lead")).to_have_text([re.compile("^Wed ")] * 3)
    page.get_by_placeholder("Name, record number or phone").fill(second["record_number"])
    expect(page.get_by_text(second["name"], exact=True)).to_be_visible()
    expect(page.get_by_role("list", name="Coming visits")).to_contain_text("Undo")
    expect(page.locator(".choice .lead")).to_have_text([re.compile("^Wed ")] * 3)
    expect(page.locator(".choice").first).to_contain_text(re.compile(r"Earliest.*No-show.*Late cancel", re.S))
    page.locator(".calendar [data-key]").first.click()
    expect(rows_of(page, "That day's slots").first).to_contain_text("Wed")
    assert set(colleague.records(Permission.SCHEDULE, slot_offers)["patient_id"]) == {second["patient_id"]}

    # That morning's cancellation is a gap, and the wait list fills it.
    open_view(page, "Gaps")
    gap = page.locator(
        f'[data-key^="{second["starts_at"].isoformat()}|{second["clinic"]}|{second["provider"]}|"]'
    )
    expect(gap).to_contain_text("Cancellation")
    key = rows_of(page, "Gaps").filter(has_text="Follow-up").last.get_attribute("data-key")
    late = page.locator(f'[data-key="{key}"]')  # more rows are laid out as the list scrolls
    when = late.locator("td").first.inner_text().split("\n")[0]
    late.click()
    expect(page.get_by_text(re.compile("on the wait list could take it"))).to_be_visible()
    expect(page.locator(".row .lead")).to_have_text(when)
    candidate = rows_of(page, "Wait-list candidates").first
    taker = candidate.locator("td").first.inner_text().split("\n")[0]
    candidate.get_by_role("button", name="Took it").click()
    expect(page.get_by_text(f"Taken by {taker}")).to_be_visible()
    expect(late).to_contain_text(re.compile(f"Filled.*{taker}"))
    page.get_by_role("button", name="Undo").click()
    expect(late).to_contain_text("Cancellation")

    # 14:00: a storm is coming.
    open_view(page, "Next 14 days")
    expect(page.locator(".strip > div")).to_have_count(14)
    storm_call = rows_of(page, "Storm calls").last
    storm_call.get_by_role("button", name="Claim").click()
    storm_call.get_by_role("button", name="Video instead").click()
    expect(storm_call.locator(".chip")).to_have_text("Video instead")

    open_view(page, "Sessions")
    expect(page.get_by_text(re.compile("booked are likely to come"))).to_be_visible()
    open_view(page, "What helps")
    expect(page.get_by_text("Associations, not causes")).to_be_visible()

    page.reload()
    expect(rows_of(page, "Call list").nth(1)).to_contain_text("Cancelled")

    # On a phone, nothing has to be scrolled sideways to claim a call or to record it.
    page.set_viewport_size({"width": 375, "height": 700})
    for action in ("Claim", "No answer"):
        button = rows_of(page, "Call list").nth(3).get_by_role("button", name=action)
        expect(button).to_be_visible()
        box = button.bounding_box()
        assert 0 <= box["x"] <= 375 - box["width"]
        button.click()
