"""The huddle on a small screen. `test_days.py` walks the rest."""

import re

from playwright.sync_api import expect

from hospflow_core.inpatient.huddle.published import PATIENTS
from hospflow_core.workspace import results
from hospflow_core.workspace.roles import Role
from tests.browser.signing_in import add_account, sign_in


def test_a_one_unit_account_on_a_small_screen(published, serve, visit):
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
    page.get_by_role("button", name="Print").click()
    expect(page.frame_locator("#print-sheet").locator("h1")).to_have_text(f"Huddle, {unit}")
