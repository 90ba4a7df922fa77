"""A hospital's own site, where people sign in. These tests share one server."""

import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from dashboard.navigation import PAGES
from hospflow_core.access import accounts
from hospflow_core.access.tables import sessions
from hospflow_core.inpatient.huddle.published import PATIENTS
from hospflow_core.tasks import TASKS
from hospflow_core.workspace import Workspace, results, work
from hospflow_core.workspace.roles import Role
from tests.access.rows import audit_lines
from tests.browser.signing_in import add_account, sign_in
from tests.hl7_feed import message, take_messages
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
    names = [name.encode() for name in results.latest(workspace, PATIENTS)["name"]]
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


def test_a_tab_locks_by_itself_when_idle(url, workspace, visit):
    def idle_for(time):
        with work.engine(workspace).begin() as connection:
            connection.execute(sessions.update().values(active_utc=work.utc_now() - time))

    add_account(workspace, "kim", Role.CARE_TEAM)
    page = sign_in(visit(f"{url}/audit"), "kim")
    idle_for(timedelta(minutes=14, seconds=1))
    expect(page.get_by_text("This screen locks")).to_be_visible()
    page.keyboard.press("Shift")
    expect(page.get_by_text("This screen locks")).to_be_hidden()
    idle_for(timedelta(minutes=14, seconds=58))
    expect(page).to_have_url(SIGN_IN)


def test_a_one_unit_account_fits_a_small_screen_which_locks_even_with_no_server(url, workspace, visit):
    unit = results.latest(workspace, PATIENTS)["unit"].mode()[0]
    add_account(workspace, "noor", Role.CASE_MANAGER, units=[unit])
    page = visit(f"{url}/huddle", viewport={"width": 1280, "height": 720})
    page.clock.install()
    sign_in(page, "noor")
    assert overflow_of_patients(page) == 0
    page.get_by_role("button", name="Print").click()
    expect(page.frame_locator("#print-sheet").locator("h1")).to_have_text(f"Huddle, {unit}")
    page.set_viewport_size({"width": 390, "height": 700})
    expect(page.get_by_role("button", name="Print")).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("tab", name="Patients")).to_be_in_viewport()

    page.route("**/session*", lambda request: request.abort())
    with page.expect_request(SIGN_IN):
        page.clock.fast_forward("15:05")


def test_single_sign_on_to_all_units_on_a_small_screen_until_the_account_is_disabled(url, workspace, visit):
    account = accounts.Account.new("ann", accounts.Kind.SINGLE_SIGN_ON, [Role.CASE_MANAGER])
    accounts.add(workspace, account, "it")
    page = visit(f"{url}/huddle", viewport={"width": 1280, "height": 720})
    page.get_by_role("link", name="Use your hospital account").click()
    expect(page.get_by_title("case-manager")).to_have_text("ann")
    assert overflow_of_patients(page) == 0
    accounts.change(workspace, "ann", "it", "disabled", disabled=True)
    expect(page).to_have_url(SIGN_IN)


def overflow_of_patients(page):
    """By how many pixels the huddle's list, with every column, is too wide."""
    table = page.get_by_role("region", name=re.compile("^Patients"))
    expect(table.get_by_role("columnheader").last).to_have_text("Readmit")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")  # lays out every row
    table.evaluate("list => list.style.borderRightWidth = '17px'")  # as a scrollbar would
    return table.evaluate("list => list.scrollWidth - list.clientWidth")


def test_the_analyst_sees_why_a_message_was_refused_and_takes_it_away(url, workspace, visit):
    refused = message("ADT^A01", "202602100500", stay="")
    take_messages(workspace, [message("ADT^A04", "202602100400", pv1={2: "E"}), refused])
    add_account(workspace, "sam", Role.ANALYST)
    page = sign_in(visit(f"{url}/data"), "sam")
    page.get_by_role("tab", name="Live feed").click()
    expect(page.get_by_text("The last message came on")).to_be_visible()
    expect(page.get_by_role("row").filter(has_text="Refused")).to_contain_text(
        "PV1-19.1, the stay_id, is empty"
    )
    with page.expect_download() as download:
        page.get_by_role("button", name="Messages refused").click()
    assert download.value.path().read_bytes() == refused


@pytest.mark.slow
def test_the_demo_needs_no_sign_in_and_switches_roles(serve, visit, tmp_path):
    url = serve(Workspace.create(tmp_path, demo=True))
    page = visit(url)
    expect(page.get_by_role("link", name="Huddle").first).to_be_visible()
    page.get_by_role("button", name="All roles").click()
    page.get_by_role("menuitem", name="Administrator").click()
    expect(page).to_have_url(f"{url}/beds")
    expect(page.get_by_role("link", name="Huddle")).to_have_count(0)
