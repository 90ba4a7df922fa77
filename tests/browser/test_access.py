import re
from datetime import timedelta

import pandas as pd
import pytest
from playwright.sync_api import expect

from dashboard.navigation import PAGES
from hospflow_core.access import accounts
from hospflow_core.access.tables import sessions
from hospflow_core.tasks import TASKS
from hospflow_core.workspace import Workspace, results, work
from hospflow_core.workspace.roles import Role
from tests.access.rows import audit_lines
from tests.browser.signing_in import add_account, sign_in
from tests.server.provider import running

# The page that each role lands on, and then the others that it may open.
MAY_OPEN = {
    Role.CASE_MANAGER: ["huddle", "today", "delays", "readmission", "beds", "month"],
    Role.BED_MANAGER: ["beds", "today", "huddle", "delays", "month"],
    Role.CARE_TEAM: ["delays", "today", "huddle"],
    Role.SCHEDULER: ["scheduler", "today"],
    Role.ADMINISTRATOR: ["beds", "today", "month"],
    Role.ANALYST: ["data", "today", "beds", "month", "evidence", "audit"],
    Role.WALL: ["huddle", "today"],
}
SEES_NAMES = (Role.CASE_MANAGER, Role.BED_MANAGER, Role.CARE_TEAM)
SIGN_IN = re.compile("/sign-in")


@pytest.fixture(scope="module")
def workspace(published):
    """The made-up hospital, passing for a real one."""
    copy = published(*TASKS)
    with copy.change() as change:
        change.manifest["demo"] = False
    with running() as provider:
        (copy.root / "settings.toml").write_text(provider.settings())
        yield copy


@pytest.fixture(scope="module")
def url(serve, workspace):
    return serve(workspace)


def settled(page):
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    return page.get_by_test_id("stMain")


def go(page, path):
    """As a typed address does, without loading Streamlit afresh."""
    page.evaluate(
        "path => { history.pushState({}, '', path); dispatchEvent(new PopStateEvent('popstate')) }",
        f"/{path}",
    )


@pytest.mark.parametrize(
    "role",
    [
        pytest.param(one, marks=[pytest.mark.slow] * (one not in (Role.BED_MANAGER, Role.WALL)))
        for one in Role
    ],
)
def test_every_role_on_every_page_with_no_request_to_another_host(role, url, workspace, visit):
    folder = workspace.root / results.current(workspace, "discharge")["folder"]
    names = [name.encode() for name in pd.read_parquet(folder / "patients.parquet")["name"]]
    name = add_account(workspace, f"a-{role}", role)
    page, requested, blocked, received = visit(url), [], [], []
    page.context.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda line: "Content Security Policy" in line.text and blocked.append(line.text))
    page.on(
        "websocket",
        lambda socket: (
            requested.append(socket.url),
            socket.on("framereceived", lambda frame: received.append(frame)),
        ),
    )

    sign_in(page, name)
    expect(page).to_have_url(f"{url}/{MAY_OPEN[role][0]}")
    settled(page)
    for one in PAGES:
        go(page, one.path)
        if one.path in MAY_OPEN[role]:
            expect(page).to_have_title(re.compile(f"{one.title}.* · HospFlow", re.IGNORECASE))
            expect(settled(page)).not_to_contain_text(re.compile("may not|could not be shown"))
        else:
            expect(page.get_by_text(f"Your role may not {one.needs}.")).to_be_visible()

    assert requested and blocked == []
    assert [one for one in requested if not re.match(rf"(http|ws|blob:http){re.escape(url[4:])}/", one)] == []
    if role is not Role.SCHEDULER:  # whose callers may be inpatients too
        everything = b"".join(received)
        assert any(one in everything for one in names) == (role in SEES_NAMES)


def test_a_reload_stays_signed_in_a_download_is_audited_and_sign_out_ends_every_tab(url, workspace, visit):
    add_account(workspace, "lee", Role.ANALYST)
    page = sign_in(visit(f"{url}/audit"), "lee")
    page.reload()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export as CSV").click()
    assert "lee,sign in" in download.value.path().read_text()
    assert ("lee", "export") in [line[:2] for line in audit_lines(workspace)]
    assert visit(f"{url}/sign-in").request.get(download.value.url).status == 401

    other_tab = page.context.new_page()
    other_tab.goto(f"{url}/huddle")
    expect(other_tab.get_by_text("Your role may not see the huddle.")).to_be_visible()
    other_tab.get_by_role("button", name="Sign out").click()
    expect(page).to_have_url(f"{url}/sign-in?next=/audit")


def test_a_tab_locks_by_itself_when_idle_and_when_its_account_is_disabled(url, workspace, visit):
    def idle_for(time):
        with work.engine(workspace).begin() as connection:
            connection.execute(sessions.update().values(active_utc=work.utc_now() - time))

    add_account(workspace, "kim")
    page = sign_in(visit(f"{url}/today"), "kim")
    idle_for(timedelta(minutes=14, seconds=1))
    expect(page.get_by_text("This screen locks")).to_be_visible()
    page.keyboard.press("Shift")
    expect(page.get_by_text("This screen locks")).to_be_hidden()
    idle_for(timedelta(minutes=14, seconds=58))
    expect(page).to_have_url(SIGN_IN)

    sign_in(page, "kim")
    accounts.change(workspace, "kim", "it", "disabled", disabled=True)
    expect(page).to_have_url(SIGN_IN)


def test_a_tab_that_cannot_reach_the_server_still_locks(url, workspace, visit):
    add_account(workspace, "noor")
    page = visit(f"{url}/today")
    page.clock.install()
    sign_in(page, "noor")
    page.route("**/session*", lambda request: request.abort())
    with page.expect_request(SIGN_IN):
        page.clock.fast_forward("15:05")


def test_single_sign_on_in_a_browser(url, workspace, visit):
    accounts.add(
        workspace, accounts.Account.new("ann", accounts.Kind.SINGLE_SIGN_ON, [Role.ADMINISTRATOR]), "it"
    )
    page = visit(f"{url}/today")
    page.get_by_role("link", name="Use your hospital account").click()
    expect(page.get_by_title("administrator")).to_have_text("ann")


@pytest.mark.slow
def test_the_demo_needs_no_sign_in_and_switches_roles(serve, visit, tmp_path):
    url = serve(Workspace.create(tmp_path, demo=True))
    page = visit(url)
    expect(page.get_by_role("link", name="Huddle").first).to_be_visible()
    page.get_by_role("button", name="All roles").click()
    page.get_by_role("menuitem", name="Administrator").click()
    expect(page).to_have_url(f"{url}/beds")
    expect(page.get_by_role("link", name="Huddle")).to_have_count(0)
