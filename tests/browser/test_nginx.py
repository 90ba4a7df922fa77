"""Two server processes on one workspace and PostgreSQL, behind nginx as the manual configures it."""

import os
import re
from datetime import date, timedelta

import httpx2
import pytest
from playwright.sync_api import expect

from dashboard.server.gate import cookie_name
from hospflow_core import pipeline
from hospflow_core.access import accounts, sessions
from hospflow_core.workspace import work
from tests.access.conftest import new_database  # noqa: F401
from tests.browser.signing_in import PASSWORD, add_account, sign_in
from tests.server import nginx


@pytest.fixture
def workspace(hospital, new_database, monkeypatch):  # noqa: F811
    monkeypatch.setenv("HOSPFLOW_SITE_DATABASE_URL", new_database())
    today = date.today()
    visits = [
        {
            "appointment_id": f"{patient}{days}",
            "patient_id": patient,
            "booked_at": f"{today - timedelta(days=min(1 - days, 40) if days < 0 else 1)} 09:00",
            "starts_at": f"{today + timedelta(days=days)} 10:00",
            "status": "booked" if days > 0 else "no_show" if patient == "bob" else "attended",
        }
        for patient in ("ann", "bob")
        for days in (-20, -10, *range(1, 8))
    ]
    made = hospital(appointments=visits)
    pipeline.refresh(made, ["no-show"], quick=True)
    for name in ("pat", "sam", "kim"):
        add_account(made, name)
    yield made
    work.engine(made).dispose()


@pytest.fixture
def site(workspace, tmp_path):
    if not nginx.PROGRAM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("nginx is not installed")
    with nginx.serving(workspace, tmp_path) as running:
        yield running


@pytest.mark.slow
def test_two_processes_behave_as_one_server(workspace, site, visit, tmp_path):
    def ask(path, cookie="", method="GET", **request):
        headers = {"Cookie": f"{cookie_name(True)}={cookie}"} if cookie else {}
        return httpx2.request(
            method,
            site.url + path,
            headers=headers,
            verify=site.trust,
            trust_env=False,
            timeout=60,
            **request,
        )

    def process_of(cookie):
        (only,) = {ask("/_stcore/health", cookie).headers["X-Process"] for _ in range(3)}
        return only

    # Pat signs in. Sam is given a session that the other process serves.
    pat = sign_in(visit(f"{site.url}/scheduler", ignore_https_errors=True))
    (pats,) = [one["value"] for one in pat.context.cookies() if one["name"] == cookie_name(True)]
    account, taken = accounts.named(workspace, "sam", accounts.PEOPLE), process_of(pats)
    cookies = (sessions.start(workspace, account, "127.0.0.1") for _ in range(40))
    sams = next(cookie for cookie in cookies if process_of(cookie) != taken)
    sam = visit("about:blank", ignore_https_errors=True)
    sam.context.add_cookies([{"name": cookie_name(True), "value": sams, "url": site.url, "secure": True}])
    sam.goto(f"{site.url}/scheduler")

    # Her claim reaches his screen by itself, and each gets a download from their own process.
    expect(sam.get_by_role("button", name="Claim")).to_have_count(2)
    pat.get_by_role("button", name="Claim").first.click()
    expect(sam.get_by_text("pat is calling")).to_be_visible()
    for page in (pat, sam):
        page.get_by_role("button", name="Export").click()
        with page.expect_download() as download:
            page.get_by_role("button", name="CSV").click()
        assert "bob" in download.value.path().read_text(encoding="utf-8")
        page.keyboard.press("Escape")
        page.get_by_test_id("stTopNavLink").filter(has_text="Data").click()

    # She uploads more than nginx takes by default. He sees the refresh that she starts, and cannot start a second.
    upload = tmp_path / "patients.csv"
    upload.write_text("patient_id,name\n" + "".join(f"p{n},{'N' * 200}\n" for n in range(6000)))
    for page in (pat, sam):
        page.get_by_role("tab", name="Import files").click()
    pat.locator("input[type=file]").set_input_files(upload)
    pat.get_by_role("button", name="Check and preview").click()
    pat.get_by_role("button", name="Import", exact=True).click()
    refresh = pat.get_by_role("button", name="Refresh now")
    expect(refresh).to_be_enabled()
    assert len(workspace.facts().query("FROM patients")) == 6000
    with workspace.locked():  # which keeps the refresh waiting
        refresh.click()
        expect(pat.get_by_text("Working…")).to_be_visible()
        sam.get_by_role("tab", name="Data report").click()
        expect(sam.get_by_role("button", name="Refresh now")).to_be_disabled()
    expect(sam.get_by_text(re.compile("^Finished "))).to_be_visible()

    # Wrong passwords add up, whichever process hears them.
    tries = [ask("/sign-in", method="POST", data={"name": "kim", "password": "wrong"}) for _ in range(5)]
    assert {one.status_code for one in tries} == {401}
    assert len({one.headers["X-Process"] for one in tries}) == 2
    for cookie in (pats, sams):
        assert ask("/sign-in", cookie, "POST", data={"name": "kim", "password": PASSWORD}).status_code == 429

    # Sam's session, ended through Pat's process, ends in his own.
    ended = httpx2.post(
        f"http://{taken}/sign-out", headers={"Cookie": f"{cookie_name(True)}={sams}"}, trust_env=False
    )
    assert ended.status_code == 303
    expect(sam.get_by_label("Password")).to_be_visible()
    assert ask("/session", pats, "POST").status_code == 200
