import html
import http.client
import re
from urllib.parse import urlsplit

import pytest
from joserfc.jwk import OctKey, RSAKey
from typer.testing import CliRunner

from hospflow_core.access import accounts, outbound
from hospflow_core.access.accounts import Account, Kind
from hospflow_core.cli import app
from hospflow_core.errors import HospFlowError
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.roles import Role
from tests.access.rows import everything
from tests.browser.signing_in import add_account
from tests.server.provider import CLIENT, SECRET, running

GROUPS = '[access.oidc_groups]\n"Ward staff" = "case-manager"\nBookings = "scheduler"\n'


@pytest.fixture(scope="module")
def _provider():
    with running() as provider:
        yield provider


@pytest.fixture
def provider(_provider):
    _provider.reset()
    return _provider


@pytest.fixture
def workspace(tmp_path, provider):
    created = Workspace.create(tmp_path)
    (tmp_path / "settings.toml").write_text(provider.settings())
    accounts.add(created, Account.new("ann", Kind.SINGLE_SIGN_ON, [Role.ANALYST]), "it")
    return created


def way_back(client):
    """Go to the provider, and return the address that it sends the browser back to."""
    url = urlsplit(client.get("/sign-in/provider?next=/beds").headers["location"])
    connection = http.client.HTTPConnection(url.netloc)
    connection.request("GET", f"{url.path}?{url.query}")
    with connection.getresponse() as response:
        return response.headers["Location"]


def gets_in(client):
    client.get(way_back(client))
    return client.get("/beds").status_code == 200


def test_a_listed_person_signs_in_and_is_asked_again_after_signing_out(workspace, client_of):
    client = client_of(workspace)
    assert "prompt=login" not in client.get("/sign-in/provider").headers["location"]
    assert client.get(way_back(client)).headers["location"] == "/beds"
    assert client.get("/beds").status_code == 200
    client.post("/sign-out")
    assert "prompt=login" in client.get("/sign-in/provider").headers["location"]


@pytest.mark.parametrize(
    "claims",
    [
        {"iss": "https://other.invalid"},
        {"aud": "another-app"},
        {"aud": [CLIENT, "another-app"]},
        {"azp": "another-app"},
        {"exp": 1_000_000},
        {"nonce": "from another sign-in"},
        {"sub": None},
        {"preferred_username": "nobody"},
    ],
    ids=str,
)
def test_a_token_for_someone_or_something_else_is_refused(workspace, client_of, provider, claims):
    provider.claims |= claims
    assert not gets_in(client_of(workspace))


def test_only_the_providers_own_key_is_trusted(workspace, client_of, provider):
    provider.signing_key = RSAKey.generate_key()
    assert not gets_in(client_of(workspace))
    provider.signing_key, provider.algorithm = OctKey.import_key(SECRET), "HS256"
    assert not gets_in(client_of(workspace))


def test_the_way_back_works_only_in_the_browser_that_set_out(workspace, client_of):
    first, second = client_of(workspace), client_of(workspace)
    link = way_back(first)
    assert second.get(link).status_code == 401
    way_back(second)
    assert second.get(link).status_code == 401
    assert first.get(link).status_code == 303


def test_a_name_does_not_pass_to_another_person_or_open_a_local_account(workspace, client_of, provider):
    assert gets_in(client_of(workspace))
    provider.claims = {"sub": "u-2", "preferred_username": "ann"}
    assert not gets_in(client_of(workspace))
    provider.claims = {"sub": "u-2", "preferred_username": add_account(workspace)}
    assert not gets_in(client_of(workspace))
    provider.claims = {"sub": "u-1", "preferred_username": "ann.married"}
    assert gets_in(client_of(workspace))
    accounts.change(workspace, "ann", "it", "disabled", disabled=True)
    assert not gets_in(client_of(workspace))


def test_groups_give_and_take_roles(workspace, client_of, provider):
    (workspace.root / "settings.toml").write_text(provider.settings(GROUPS))
    provider.claims = {"sub": "u-3"}
    provider.user_info = {"sub": "u-3", "preferred_username": "bo", "groups": ["Bookings", "Canteen"]}
    assert gets_in(client_of(workspace))
    assert accounts.named(workspace, "bo", accounts.PEOPLE).roles == (Role.SCHEDULER,)
    provider.user_info["groups"] = ["Ward staff"]
    assert gets_in(client_of(workspace))
    assert accounts.named(workspace, "bo", accounts.PEOPLE).roles == (Role.CASE_MANAGER,)
    provider.user_info["groups"] = ["Canteen"]
    assert not gets_in(client_of(workspace))
    provider.user_info = {"sub": "someone else", "preferred_username": "bo", "groups": ["Bookings"]}
    assert not gets_in(client_of(workspace))


def refusal(client):
    answer = client.get(way_back(client))
    assert answer.status_code == 401
    return html.unescape(re.search(r'role="alert">(.*?)</p>', answer.text)[1])


def rebind(workspace, *which):
    return CliRunner().invoke(app, ["user", "rebind", *which, "--workspace", str(workspace.root)]).exit_code


def test_after_a_new_registration_it_can_rebind_everyone(workspace, client_of, provider):
    (workspace.root / "settings.toml").write_text(provider.settings(GROUPS))
    accounts.add(workspace, Account.new("bo", Kind.SINGLE_SIGN_ON, [Role.CASE_MANAGER], ["4 West"]), "it")

    def come(sub, name):
        provider.claims = {"sub": sub, "preferred_username": name, "groups": ["Ward staff"]}
        return client_of(workspace)

    assert (
        gets_in(come("old-1", "ann"))
        and gets_in(come("old-2", "bo"))
        and gets_in(come("old-2", "bo.married"))
    )
    assert "hospflow user rebind" in refusal(come("new-1", "ann"))
    assert "hospflow user rebind" in refusal(come("new-2", "bo.married"))
    assert (rebind(workspace), rebind(workspace, "ann", "--all")) == (2, 2)
    assert rebind(workspace, "Ann") == 0
    assert gets_in(come("new-1", "ann")) and not gets_in(come("new-2", "bo.married"))

    assert rebind(workspace, "--all") == 0
    assert "had that name before" in refusal(come("new-3", "bo"))
    assert gets_in(come("new-2", "bo.married")) and gets_in(come("new-1", "ann"))
    assert not gets_in(come("old-1", "ann"))
    people = accounts.every(workspace, accounts.PEOPLE)
    assert [(one.name, one.units) for one in people] == [("ann", ()), ("bo", ("4 West",))]


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        ({"_claim_names": {"groups": "src1"}}, "more groups than the provider can send"),
        ({"hasgroups": True}, "more groups than the provider can send"),
        ({}, "no groups in its “groups” claim"),
        ({"groups": ["Canteen", "Car park"]}, "sent 2 groups, and none has a role"),
        ({"groups": ["0a1b2c3d-0000-4000-8000-123456789abc"]}, "They are object ids"),
        ({"groups": ["/Students/Ward staff"]}, "The nearest is /Students/Ward staff"),
        ({"groups": "ward STAFF"}, "The nearest is ward STAFF"),
    ],
    ids=str,
)
def test_groups_that_give_no_role_are_explained_to_the_person_and_in_the_log(
    workspace, client_of, provider, claims, cause
):
    (workspace.root / "settings.toml").write_text(provider.settings(GROUPS))
    provider.claims |= claims
    provider.user_info = {"sub": "u-1"}
    assert cause in refusal(client_of(workspace))
    line = everything(workspace)["audit_log"][-1]
    assert (line["user"], line["action"]) == ("ann", "refused") and cause in line["detail"]
    assert all(group in line["detail"] for group in claims.get("groups", ()))


def test_keycloaks_group_paths_give_roles(workspace, client_of, provider):
    nested = '"/Staff/Data" = "analyst"\n"Staff/Beds" = "administrator"\n'
    (workspace.root / "settings.toml").write_text(provider.settings(GROUPS + nested))
    provider.claims["groups"] = ["/Ward staff", "/Staff/Data", "/Staff/Beds", "/Students/Bookings"]
    assert gets_in(client_of(workspace))
    roles = accounts.named(workspace, "ann", accounts.PEOPLE).roles
    assert roles == (Role.ADMINISTRATOR, Role.ANALYST, Role.CASE_MANAGER)


def test_a_wrong_secret_or_issuer_is_named(workspace, client_of, provider, monkeypatch):
    monkeypatch.setenv("HOSPFLOW_ACCESS_OIDC_CLIENT_SECRET", "expired")
    assert "client id and secret" in refusal(client_of(workspace))
    monkeypatch.setenv("HOSPFLOW_ACCESS_OIDC_ISSUER", f"{provider.issuer}/")
    answer = client_of(workspace).get("/sign-in/provider")
    assert answer.status_code == 502 and f"oidc_issuer must be exactly {provider.issuer}." in answer.text


def test_a_link_cannot_put_its_own_words_on_the_sign_in_page(workspace, client_of):
    answer = client_of(workspace).get("/sign-in/callback?error=Phone+us&error_description=Phone+us")
    assert answer.status_code == 401 and "Phone" not in answer.text


def test_the_provider_must_use_https_beyond_this_machine():
    with pytest.raises(HospFlowError, match="must start with https"):
        outbound.require_https("http://login.invalid/token")
