"""From what the hospital's OpenID Connect provider says of a person, to their account and roles.

An account's `identity` is the provider's id for its person. Its `credential` is their present name
there, when that is no longer the account's.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hospflow_core.access import accounts, audit
from hospflow_core.access.accounts import Account, Kind, RefusedError
from hospflow_core.access.settings import Access
from hospflow_core.errors import HospFlowError
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.roles import Role
from hospflow_core.workspace.wording import counted

PROVIDER = "(identity provider)"
MOST_GROUPS_LOGGED = 30
_OBJECT_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")

Claims = Mapping[str, Any]


def lacks_claims(access: Access, claims: Claims) -> bool:
    """Whether the provider's user info should be asked for what its ID token left out."""
    needs_groups = bool(access.oidc_groups) and not _overflowed(access, claims)
    return access.oidc_name_claim not in claims or (needs_groups and access.oidc_groups_claim not in claims)


def account_for(workspace: Workspace, claims: Claims) -> Account:
    """An account is found by name once. From then on it is tied to `sub`, which is never given to another."""
    access = workspace.settings(Access)
    identity, name = f"{claims['iss']} {claims['sub']}", _name(claims, access.oidc_name_claim)
    known = accounts.find(workspace, Kind.SINGLE_SIGN_ON, identity=identity) or _by_name(workspace, name)
    old = known or Account(name, Kind.SINGLE_SIGN_ON, roles=())
    try:
        _check_owner(old, identity, name)
        roles = _roles(access, claims) if access.oidc_groups else old.roles
        if not roles:
            raise RefusedError(f"{name} has no role in HospFlow. Ask IT for one.")
        new = replace(old, roles=roles, identity=identity, credential=None if name == old.name else name)
        if not known:
            accounts.add(workspace, new, PROVIDER)
        elif new != old:
            changes = {"roles": roles, "identity": identity, "credential": new.credential}
            accounts.change(workspace, new.name, PROVIDER, f"signs in as {name}; {new.reach}", **changes)
    except HospFlowError as error:
        groups = ", ".join(_groups(access, claims)[:MOST_GROUPS_LOGGED]) if access.oidc_groups else ""
        sent = f" Groups sent: {groups!r}" if groups else ""
        audit.log(workspace, old.name, "refused", f"{Kind.SINGLE_SIGN_ON}: {error}{sent}")
        raise RefusedError(str(error)) from None
    return new


def rebind(workspace: Workspace, account: Account, by: str) -> None:
    """Tie the account to whoever next signs in under its person's name. Its roles and limits stay."""
    accounts.change(workspace, account.name, by, "to be tied anew at its next sign-in", identity=None)


def _by_name(workspace: Workspace, name: str) -> Account | None:
    renamed = accounts.find(workspace, Kind.SINGLE_SIGN_ON, credential=name)
    return renamed or accounts.find(workspace, Kind.SINGLE_SIGN_ON, name=name)


def _check_owner(account: Account, identity: str, name: str) -> None:
    if account.disabled:
        raise RefusedError(f"The account {account.name} is disabled. Ask IT.")
    if account.identity != identity and account.credential not in (None, name):
        raise RefusedError(f"The account {name} belongs to someone who had that name before. Ask IT.")
    if account.identity not in (None, identity):
        raise RefusedError(
            f"The account {account.name} is tied to another id at the provider. If it is yours, "
            "or HospFlow was registered anew, IT can run “hospflow user rebind”."
        )


def _roles(access: Access, claims: Claims) -> tuple[Role, ...]:
    """A Keycloak path matches with or without its first slash. Its last part alone could be another group's."""
    groups = _groups(access, claims)
    names = {*groups, *(group.removeprefix("/") for group in groups)}
    if roles := {role for group, role in access.oidc_groups.items() if group in names}:
        return tuple(sorted(roles))
    if _overflowed(access, claims):
        raise RefusedError(
            "You are in more groups than the provider can send. "
            "IT can have it send only the groups assigned to HospFlow, or use app roles."
        )
    if not groups:
        raise RefusedError(
            f"The provider sent no groups in its “{access.oidc_groups_claim}” claim. "
            "Either you are in none of HospFlow's, or IT has yet to turn that claim on."
        )
    raise RefusedError(
        f"The provider sent {counted(len(groups), 'group')}, and none has a role in [access.oidc_groups]."
        f"{_hint(access, groups)} IT can see them in the audit log."
    )


def _hint(access: Access, groups: list[str]) -> str:
    last_parts = {name.rpartition("/")[2].casefold() for name in access.oidc_groups}
    if near := [group for group in groups if group.rpartition("/")[2].casefold() in last_parts]:
        return f" The nearest is {near[0]}: its capitals and its whole path must match."
    if all(map(_OBJECT_ID.fullmatch, groups)) and not any(map(_OBJECT_ID.fullmatch, access.oidc_groups)):
        return " They are object ids, and the settings hold names."
    return ""


def _groups(access: Access, claims: Claims) -> list[str]:
    given = claims.get(access.oidc_groups_claim) or []
    return list(map(str, given if isinstance(given, list) else [given]))


def _overflowed(access: Access, claims: Claims) -> bool:
    """Past 200 groups, Entra leaves the claim out and says so in one of these."""
    is_flagged = access.oidc_groups_claim == "groups" and bool(claims.get("hasgroups"))
    return is_flagged or access.oidc_groups_claim in claims.get("_claim_names", ())


def _name(claims: Claims, claim: str) -> str:
    name = accounts.tidy(str(claims.get(claim) or ""))
    if not accounts.NAME.fullmatch(name) or (claim == "email" and claims.get("email_verified") is False):
        raise RefusedError(f"The provider gave no usable {claim}. IT can set [access] oidc_name_claim.")
    return name
