import pytest
from playwright.sync_api import expect


@pytest.mark.slow
def test_the_demo_skips_to_a_bed_meeting_and_starts_over(published, serve, visit):
    page = visit(f"{serve(published('discharge'))}/huddle")
    clock = page.locator(".st-key-demo-day button").first
    for order, moment in (("Skip to 11:00", "Live, as of 11:00"), ("Start over", "Data as of")):
        clock.click()
        page.get_by_role("menuitem", name=order).click()
        expect(page.get_by_text(moment).first).to_be_visible()
        expect(clock).not_to_contain_text("hourglass")
