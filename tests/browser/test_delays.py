"""The Delays page, as a case manager and a therapist use it on a Friday."""

import re

import pytest
from playwright.sync_api import expect

from hospflow_core.inpatient.delays import queues, waiting
from hospflow_core.workspace.roles import Role
from tests.browser.signing_in import add_account, sign_in

PLACE = "<b>Elm</b> *House*"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def printed(page):
    button(page, re.compile("Print$")).click()
    return page.frame_locator("#print-sheet")


@pytest.mark.slow
def test_a_correction_reaches_a_colleague_and_a_therapist_works_her_queue(published, serve, visit, viewer_of):
    workspace = published("discharge")
    with workspace.change() as change:
        change.manifest["demo"] = False
    add_account(workspace, "nina", Role.CASE_MANAGER)
    add_account(workspace, "pat.lee", Role.CARE_TEAM)
    viewer, url = viewer_of(workspace), serve(workspace)
    ready, everyone = waiting.ready(viewer), waiting.everyone(viewer)
    new = everyone[~everyone["is_ready"] & ~everyone["comfort_care"]].iloc[0]

    nina = sign_in(visit(f"{url}/delays"), "nina")
    expect(nina.locator("tr[data-key]").first).to_contain_text(ready["name"][0])
    expect(printed(nina).locator("tbody td:first-child b")).to_have_text(ready["name"].tolist())

    pat = sign_in(visit(url, viewport={"width": 390, "height": 800}), "pat.lee")
    expect(pat.get_by_role("tab", name="Team queues")).to_have_attribute("aria-selected", "true")
    pat.get_by_role("tab", name="Ready and waiting").click()
    expect(pat.get_by_text(f"{len(ready)} ready and waiting")).to_be_visible()

    nina.get_by_role("button", name="Add a patient").click()
    nina.get_by_role("combobox", name="Patient").fill(new["record_number"])
    nina.get_by_role("option").first.click()
    button(nina, "Clinician says ready").click()
    expect(nina.get_by_text("Ready since today")).to_be_visible()
    button(nina, "Name…").click()
    nina.get_by_label("The facility’s or agency’s name").fill(PLACE)
    nina.keyboard.press("Enter")
    expect(nina.get_by_text(f"Destination: {PLACE}").first).to_be_visible()
    button(nina, "Add task").click()
    nina.get_by_role("combobox", name="What").fill("Try the stairs")
    nina.get_by_role("combobox", name="Owner").fill("Pat Lee")
    nina.keyboard.press("Enter")
    expect(pat.get_by_text(f"{len(ready) + 1} ready and waiting")).to_be_visible()  # with no reload
    button(nina, "Undo: Ready").click()
    expect(nina.get_by_text("Not recorded as ready")).to_be_visible()

    pat.get_by_role("tab", name="Team queues").click()
    work = queues.queues(viewer).explode("work")
    item = work[work["work"].map(lambda one: one["barrier"] is not None)].iloc[0]
    pat.get_by_role("region", name="Teams").get_by_text(item["team"], exact=True).click()
    row = pat.get_by_role("region", name=f"Team queues: {item['team']}").locator("tr", has_text=item["name"])
    row.get_by_role("button", name=f"Done: {item['work']['label']}").click()
    expect(row).to_contain_text("Done by pat.lee")
    row.get_by_role("button", name="Undo").click()
    expect(row).not_to_contain_text("Done by pat.lee")

    pat.get_by_role("tab", name="Tasks").click()
    expect(pat.get_by_text("1 open")).to_be_visible()
    expect(printed(pat).locator("tbody")).to_contain_text("Try the stairs")
    for view, title in (("Weekend", "Weekend, all units"), ("Start placement", "Start placement, all units")):
        nina.get_by_role("tab", name=view).click()
        expect(nina.get_by_role("region", name=view)).to_be_visible()
        expect(printed(nina).locator("h1")).to_have_text(title)
