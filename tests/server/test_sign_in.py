import pytest
from starlette.websockets import WebSocketDisconnect

from hospflow_core.access import accounts
from hospflow_core.access.network import Address
from hospflow_core.access.settings import Access
from hospflow_core.errors import HospFlowError
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.roles import Role
from tests.access.rows import audit_lines
from tests.browser.signing_in import PASSWORD, add_account

STREAM = "ws://127.0.0.1:8501/_stcore/stream"


def sign_in(client, name="pat", password=PASSWORD, onward="/huddle", **options):
    return client.post(
        "/sign-in", params={"next": onward}, data={"name": name, "password": password}, **options
    )


def test_a_stranger_reaches_nothing_of_the_pages(workspace, client_of):
    client = client_of(workspace)
    assert client.get("/huddle").headers["location"] == "/sign-in?next=%2Fhuddle"
    for path in ("/media/abc.csv", "/_stcore/host-config", "/huddle/_stcore/health", "/component/x", "/x.js"):
        assert client.get(path).status_code == 401
    assert client.put("/_stcore/upload_file/a/b").status_code == 401
    assert client.get("/_stcore/agent/openapi.json").status_code == 404
    with pytest.raises(WebSocketDisconnect), client.websocket_connect(STREAM):
        pass


def test_with_no_account_the_form_says_how_to_add_one(tmp_path, client_of):
    assert "hospflow user add" in client_of(Workspace.create(tmp_path)).get("/sign-in").text


def test_signing_in_and_out(workspace, client_of):
    client = client_of(workspace)
    wrong = sign_in(client, "<b>pat", "guess")
    assert wrong.status_code == 401 and "<b>" not in wrong.text
    right = sign_in(client)
    assert right.headers["location"] == "/huddle"
    assert {"HttpOnly", "SameSite=lax"} <= set(right.headers["set-cookie"].split("; "))
    page = client.get("/huddle")
    assert (page.status_code, page.headers["cache-control"]) == (200, "no-store")
    assert page.headers["content-security-policy"].startswith("default-src 'self'")
    client.post("/sign-out")
    assert client.get("/huddle").status_code == 303  # though it still sends the cookie
    assert [line[:2] for line in audit_lines(workspace)[1:]] == [
        ("(unknown)", "refused"),
        ("pat", "sign in"),
        ("pat", "sign out"),
    ]


def test_the_sign_in_leads_only_to_our_pages(workspace, client_of):
    client = client_of(workspace)
    assert sign_in(client, onward="//elsewhere.invalid").headers["location"] == "/"


def test_an_open_tab_is_cut_off_when_its_account_is_disabled(workspace, client_of):
    client = client_of(workspace)
    sign_in(client)
    with client.websocket_connect(STREAM) as tab:
        tab.send_bytes(b"click")
        assert tab.receive_bytes() == b"click"
        accounts.change(workspace, "pat", "it", "disabled", disabled=True)
        tab.send_bytes(b"click")
        with pytest.raises(WebSocketDisconnect):
            tab.receive_bytes()
    assert client.post("/session?active").status_code == 401
    assert sign_in(client).status_code == 401


def test_only_analysts_upload_and_a_download_works_only_for_the_session_given_it(workspace, client_of):
    client = client_of(workspace)
    sign_in(client, add_account(workspace, "sam", Role.SCHEDULER))
    assert client.put("/_stcore/upload_file/a/b").status_code == 403
    sams = dict(client.cookies)
    client.cookies.clear()
    sign_in(client)
    assert client.put("/_stcore/upload_file/a/b").status_code == 200
    with client.websocket_connect(STREAM) as tab:
        tab.send_bytes(b"\x12/media/abc123.csv\x00")
        tab.receive_bytes()
        assert client.get("/media/abc123.csv").status_code == 200
        assert client.get("/media/abc124.csv").status_code == 404
        client.cookies = sams
        assert client.get("/media/abc123.csv").status_code == 404


def test_changing_a_password_signs_other_browsers_out(workspace, client_of):
    here, there, new = client_of(workspace), client_of(workspace), "five other plain words"
    sign_in(here), sign_in(there)
    assert here.post("/password", data={"old": "guess", "new": new, "again": new}).status_code == 400
    assert "Password changed" not in here.get("/password").text
    changed = here.post("/password", data={"old": PASSWORD, "new": new, "again": new}, follow_redirects=True)
    assert "<h1>Password changed</h1>" in changed.text
    assert (here.get("/beds").status_code, there.get("/beds").status_code) == (200, 303)
    assert sign_in(there, password=new).status_code == 303


def test_another_site_another_name_and_a_huge_form_are_refused(workspace, client_of):
    client = client_of(workspace)
    assert sign_in(client, headers={"origin": "http://127.0.0.1:9"}).status_code == 403
    assert sign_in(client, headers={"origin": "null"}).status_code == 403
    assert client.get("/sign-in", headers={"host": "rebound.invalid"}).status_code == 403
    assert sign_in(client, password="x" * 40_000).status_code == 413
    assert sign_in(client, headers={"origin": "http://127.0.0.1:8501"}).status_code == 303
    with (
        pytest.raises(WebSocketDisconnect),
        client.websocket_connect(STREAM, headers={"origin": "http://localhost:9"}),
    ):
        pass


def test_behind_a_declared_proxy_only_the_proxy_is_served(workspace, client_of):
    (workspace.root / "settings.toml").write_text(
        '[access]\nlisten = "0.0.0.0"\nurl = "https://flow.invalid"\nproxy = "192.0.2.0/28"\n'
    )
    assert client_of(workspace, "192.0.2.99").get("/sign-in").status_code == 403
    client = client_of(workspace, "192.0.2.1")
    answer = sign_in(client, headers={"origin": "https://flow.invalid"})
    assert answer.headers["set-cookie"].startswith("__Host-") and "Secure" in answer.headers["set-cookie"]
    assert "strict-transport-security" in answer.headers
    assert client.get("/beds", headers={"x-forwarded-for": "198.51.100.7"}).text.endswith("198.51.100.7")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"listen": "0.0.0.0"}, "unencrypted"),
        ({"listen": ""}, "unencrypted"),
        ({"listen": "0.0.0.0", "url": "https://flow.invalid"}, "unencrypted"),
        ({"listen": "0.0.0.0", "proxy": "192.0.2.1", "url": "http://flow.invalid"}, "with https"),
        ({"listen": "0.0.0.0", "proxy": "anyone"}, "proxy"),
        ({"listen": "0.0.0.0", "tls_certificate": "missing.pem"}, "PEM certificate"),
    ],
)
def test_serving_beyond_this_machine_needs_tls_or_a_proxy(settings, message, tmp_path):
    with pytest.raises(HospFlowError, match=message):
        Address(Access(**settings), 8501, tmp_path)
