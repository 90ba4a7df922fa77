from datetime import datetime, timedelta

import pytest

from hospflow_core.access import accounts, passwords, programs, sessions
from hospflow_core.access.accounts import Account, Kind, RefusedError
from hospflow_core.errors import HospFlowError
from hospflow_core.workspace import Workspace, work
from hospflow_core.workspace.manifest import digest
from hospflow_core.workspace.roles import Role
from tests.access import rows
from tests.browser.signing_in import PASSWORD, add_account


@pytest.fixture
def later(monkeypatch):
    """`later(minutes=5)` moves the clock on."""
    now = [work.utc_now()]
    monkeypatch.setattr(work, "utc_now", lambda: now[0])
    return lambda **time: now.insert(0, now[0] + timedelta(**time))


def signed_in(workspace, name="ann", role=Role.CASE_MANAGER):
    account = Account.new(name, Kind.SINGLE_SIGN_ON, [role], ["4 West"])
    accounts.add(workspace, account, "it")
    return digest(sessions.start(workspace, account, "10.0.0.1"))


def test_a_session_ends_after_fifteen_idle_minutes_however_often_it_is_checked(workspace, later):
    key = signed_in(workspace)
    later(minutes=14)
    assert sessions.find(workspace, key, active=True).account.viewer(workspace).units == {"4 West"}
    later(minutes=14)
    assert sessions.find(workspace, key).left == timedelta(minutes=1)
    later(minutes=1)
    assert sessions.find(workspace, key, active=True) is None
    assert sessions.find(workspace, key) is None
    assert [action for _, action, _ in rows.audit_lines(workspace)] == ["account", "sign in", "sign out"]


def test_a_busy_session_ends_with_the_shift_and_a_wall_screens_does_not(workspace, later):
    busy, wall = signed_in(workspace), signed_in(workspace, "wall", Role.WALL)
    for _ in range(14 * 5 - 1):
        later(minutes=12)
        assert sessions.find(workspace, busy, active=True)
    later(minutes=12)
    assert sessions.find(workspace, busy, active=True) is None
    later(days=30)
    assert sessions.find(workspace, wall)


@pytest.mark.parametrize("change", [{"disabled": True}, {"roles": (Role.SCHEDULER,)}])
def test_changing_an_account_ends_its_sessions_alone(workspace, change):
    ann, bo = signed_in(workspace), signed_in(workspace, "bo")
    accounts.change(workspace, "ann", "it", "changed", **change)
    assert sessions.find(workspace, ann) is None
    assert sessions.find(workspace, bo)


def test_accounts_that_would_be_unsafe_or_ambiguous_are_refused(workspace):
    signed_in(workspace)
    for name, roles, message in [
        ("ANN", [Role.ANALYST], "already"),
        ("(unknown)", [Role.ANALYST], "letters"),
        ("tv", [Role.WALL, Role.CASE_MANAGER], "no other role"),
        ("bo", [], "at least one"),
    ]:
        with pytest.raises(HospFlowError, match=message):
            accounts.add(workspace, Account.new(name, Kind.PASSWORD, roles), "it")


def test_a_token_works_until_revoked_and_is_not_stored(workspace):
    token = programs.issue_token(workspace, Account.new("feed", Kind.TOKEN, [Role.SCHEDULER]), "it")
    assert programs.holder_of(workspace, token).roles == (Role.SCHEDULER,)
    assert token not in str(rows.everything(workspace))
    accounts.change(workspace, "feed", "it", "revoked", disabled=True)
    with pytest.raises(RefusedError):
        programs.holder_of(workspace, token)


@pytest.mark.parametrize("password", ["short", "a" * 20, "ann.o'malley-jones", "x1y2" * 300])
def test_a_weak_or_endless_password_is_refused(password):
    with pytest.raises(HospFlowError):
        passwords.hashed(password, "ann.o'malley-jones")


def test_a_password_is_stored_with_argon2_and_its_accents_match_however_typed(tmp_path):
    workspace = Workspace.create(tmp_path)
    account = accounts.named(workspace, add_account(workspace), accounts.PEOPLE)
    passwords.replace(workspace, account, "café at seven sharp", "it")
    checked = passwords.Doorkeeper(workspace).check("pat", "cafe\u0301 at seven sharp", "10.0.0.1")
    assert checked.credential.startswith("$argon2id$")


def test_guessing_is_slowed_and_the_right_password_works_after_the_wait(workspace):
    now = [datetime(2026, 3, 5)]
    add_account(workspace, "ann")
    door = passwords.Doorkeeper(workspace, lambda: now[0])

    for guess in range(5):
        with pytest.raises(RefusedError, match="do not match"):
            door.check("ann", "wrong", f"10.0.0.{guess}")
    with pytest.raises(passwords.TooSoonError, match="15 seconds"):
        passwords.Doorkeeper(workspace, lambda: now[0]).check("ann", PASSWORD, "10.0.0.9")  # another process
    now[0] += timedelta(seconds=15)
    with pytest.raises(RefusedError, match="do not match"):
        door.check("ann", "wrong", "10.0.0.9")
    with pytest.raises(passwords.TooSoonError, match="30 seconds"):
        door.check("ann", PASSWORD, "10.0.0.9")
    now[0] += timedelta(seconds=30)
    assert door.check(" Ann ", PASSWORD, "10.0.0.9").name == "ann"


def test_one_address_trying_many_names_is_slowed_and_no_name_is_logged(tmp_path, monkeypatch):
    monkeypatch.setitem(passwords.FREE_GUESSES, "address", 2)
    workspace = Workspace.create(tmp_path)
    door = passwords.Doorkeeper(workspace, lambda: datetime(2026, 3, 5))
    for name in ("hunter2", "\0"):
        with pytest.raises(RefusedError, match="do not match"):
            door.check(name, "", "10.0.0.1")
    with pytest.raises(passwords.TooSoonError):
        door.check("cy", "", "10.0.0.1")
    assert rows.audit_lines(workspace) == [("(unknown)", "refused", None)] * 2
    assert "hunter2" not in str(rows.everything(workspace))


def test_a_names_misses_last_while_it_is_tried_and_an_addresses_lapse_one_by_one(tmp_path, monkeypatch):
    monkeypatch.setattr(passwords, "FREE_GUESSES", {"name": 3, "address": 3})
    now = [datetime(2026, 3, 5)]
    door = passwords.Doorkeeper(Workspace.create(tmp_path), lambda: now[0])

    def must_wait(name, minutes_later):
        now[0] += timedelta(minutes=minutes_later)
        with pytest.raises(RefusedError) as refusal:
            door.check(name, "wrong", "10.0.0.1")
        return refusal.type is passwords.TooSoonError

    assert [must_wait("ann", later) for later in (0, 10, 10, 0)] == [False, False, False, True]
    assert not must_wait("bo", 0)
    assert [must_wait("ann", later) for later in (15, 0)] == [False, False]
