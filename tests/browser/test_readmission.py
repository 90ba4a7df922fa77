import pytest
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def address(published, serve):
    return serve(published("no-show", "readmission")) + "/readmission"


@pytest.mark.slow
def test_a_case_manager_works_the_list(address, visit):
    page = visit(address)
    rows = page.locator("tr[data-key]")
    expect(rows).to_have_count(15)
    expect(page.get_by_text("Elective admissions count as planned")).to_be_visible()
    page.get_by_label("Patients today", exact=True).fill("4")
    page.keyboard.press("Enter")
    expect(rows).to_have_count(4)

    name = rows.nth(1).locator("td").first.inner_text().splitlines()[0]
    rows.nth(1).click()
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    expect(page.locator(".note mark.raises").first).to_be_visible()
    page.get_by_role("button", name="Medicines review").click()
    expect(page.get_by_role("button", name="Medicines review", pressed=True)).to_be_visible()
    page.get_by_role("button", name="This phrase is wrong").first.click()
    expect(page.get_by_text("Without the phrases marked wrong")).to_be_visible()

    colleague = visit(address)
    colleague.locator("tr[data-key]").nth(1).click()
    expect(colleague.get_by_role("button", name="Medicines review", pressed=True)).to_be_visible()
    expect(colleague.get_by_text("Marked wrong by demo").first).to_be_visible()


@pytest.mark.slow
def test_a_pasted_note_is_highlighted_and_its_markup_stays_text(address, visit):
    findings = "Unstable housing. Pitting edema. Daily alcohol use. Dyspnea at rest. Missed medication doses."
    note = f"<img src=x> **Bold** [link](x). {findings}"
    page = visit(address)
    page.get_by_role("tab", name="Try a note").click()
    page.get_by_label("Paste a note").fill(note)
    page.get_by_role("button", name="Score it").click()
    expect(page.locator(".note")).to_have_text(note)
    expect(page.locator(".note mark.raises").first).to_be_visible()
    expect(page.locator(".note :is(img, a, strong)")).to_have_count(0)
    page.get_by_role("button", name="Second opinion").click()
    expect(page.get_by_role("list", name="Second opinion")).to_contain_text("Raises the risk")
