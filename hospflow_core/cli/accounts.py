"""Commands that let people and programs in."""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hospflow_core.cli.options import DEFAULT_WORKSPACE, WorkspaceOption, say
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.roles import Role, operator

if TYPE_CHECKING:
    from hospflow_core.access.accounts import Account, Kind

user = typer.Typer(help="People's accounts.", no_args_is_help=True)
token = typer.Typer(help="Tokens for the API, and CDS Hooks clients.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="As it appears in the audit log.")]
Roles = Annotated[list[Role], typer.Option("--role", help="Repeat it for several roles.")]
Units = Annotated[list[str] | None, typer.Option("--unit", help="Only this unit. Repeat it for several.")]
Clinics = Annotated[
    list[str] | None, typer.Option("--clinic", help="Only this clinic. Repeat it for several.")
]
FromInput = Annotated[bool, typer.Option("--password-stdin", help="Read the password from standard input.")]


@user.command("add")
def add_user(
    name: Name,
    roles: Roles,
    units: Units = None,
    clinics: Clinics = None,
    from_input: FromInput = False,
    sso: Annotated[
        bool, typer.Option("--sso", help="Signs in through OpenID Connect, not a password.")
    ] = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Add a person, or a wall screen."""
    from hospflow_core.access import accounts, passwords

    kind = accounts.Kind.SINGLE_SIGN_ON if sso else accounts.Kind.PASSWORD
    account = accounts.Account.new(name, kind, roles, units, clinics)
    if not sso:
        account = replace(account, credential=passwords.hashed(_password(from_input), account.name))
    opened = Workspace.create(workspace)
    accounts.add(opened, account, operator())
    say(f"Added {account.name} ({account.reach}) to {opened.root}")
    _warn_of_unknown_places(opened, account)


@user.command()
def change(
    name: Name,
    roles: Annotated[list[Role] | None, typer.Option("--role", help="Repeat it for several roles.")] = None,
    units: Units = None,
    clinics: Clinics = None,
    everywhere: Annotated[
        bool, typer.Option("--everywhere", help="Lift its unit and clinic limits.")
    ] = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Replace a person's roles, units or clinics. What is not given stays."""
    from hospflow_core.access import accounts

    opened = Workspace.open(workspace)
    old = accounts.named(opened, name, accounts.PEOPLE)
    kept = replace(old, units=(), clinics=()) if everywhere else old
    new = accounts.Account.new(
        name, old.kind, roles or old.roles, units or kept.units, clinics or kept.clinics
    )
    accounts.change(
        opened, old.name, operator(), new.reach, roles=new.roles, units=new.units, clinics=new.clinics
    )
    say(f"{new.name} now has {new.reach}")
    _warn_of_unknown_places(opened, new)


@user.command()
def password(
    name: Name, from_input: FromInput = False, workspace: WorkspaceOption = DEFAULT_WORKSPACE
) -> None:
    """Set a new password, and sign the person out everywhere."""
    from hospflow_core.access import accounts, passwords

    opened = Workspace.open(workspace)
    account = accounts.named(opened, name, (accounts.Kind.PASSWORD,))
    passwords.replace(opened, account, _password(from_input), operator())
    say(f"{account.name} has a new password")


@user.command()
def rebind(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A single sign-on account.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Every single sign-on account.")] = False,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Let a person in again after the provider changed its id for them. Roles and limits stay."""
    from hospflow_core.access import accounts, oidc

    if bool(name) == everyone:
        raise typer.BadParameter("Give one NAME, or --all.")
    opened, kinds = Workspace.open(workspace), (accounts.Kind.SINGLE_SIGN_ON,)
    chosen = [accounts.named(opened, name, kinds)] if name else accounts.every(opened, kinds)
    for account in chosen:
        oidc.rebind(opened, account, operator())
        say(f"{account.name} will be tied to whoever next signs in as {account.credential or account.name}")
    if not chosen:
        say("There is no single sign-on account.")


@user.command()
def disable(name: Name, workspace: WorkspaceOption = DEFAULT_WORKSPACE) -> None:
    """Shut a person out, in open tabs too. Their work and audit lines stay."""
    _switch(workspace, name, "disabled")


@user.command()
def enable(name: Name, workspace: WorkspaceOption = DEFAULT_WORKSPACE) -> None:
    """Let a disabled person in again."""
    _switch(workspace, name, "enabled")


@user.command("list")
def list_users(workspace: WorkspaceOption = DEFAULT_WORKSPACE) -> None:
    """List people, with their roles."""
    from hospflow_core.access.accounts import PEOPLE

    _list(workspace, PEOPLE, "disabled")


@token.command("add")
def add_token(
    name: Name,
    roles: Roles,
    units: Units = None,
    clinics: Clinics = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Print a new API token. It is shown only this once."""
    from hospflow_core.access import accounts, programs

    opened = Workspace.open(workspace)
    account = accounts.Account.new(name, accounts.Kind.TOKEN, roles, units, clinics)
    say(programs.issue_token(opened, account, operator()))
    _warn_of_unknown_places(opened, account)


@token.command()
def trust(
    name: Name,
    roles: Roles,
    issuer: Annotated[str, typer.Option(help="The `iss` of its JWTs.")],
    keys: Annotated[str, typer.Option(metavar="FILE_OR_URL", help="Its public keys, as a JWK Set.")],
    units: Units = None,
    clinics: Clinics = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
) -> None:
    """Trust a CDS Hooks client, which signs tokens of its own."""
    from hospflow_core.access import accounts, programs, signatures

    opened = Workspace.open(workspace)
    account = accounts.Account.new(name, accounts.Kind.CDS_CLIENT, roles, units, clinics)
    key_set = (
        keys if signatures.is_url(keys) else Path(keys).read_text(encoding="utf-8-sig", errors="replace")
    )
    programs.trust_client(opened, account, issuer, key_set, operator())
    say(f"Trusting {issuer} as {account.name} ({account.reach})")
    _warn_of_unknown_places(opened, account)


@token.command()
def revoke(name: Name, workspace: WorkspaceOption = DEFAULT_WORKSPACE) -> None:
    """End a token, or the trust in a CDS Hooks client, for good."""
    _switch(workspace, name, "revoked")


@token.command("list")
def list_tokens(workspace: WorkspaceOption = DEFAULT_WORKSPACE) -> None:
    """List tokens and CDS Hooks clients, with their roles."""
    from hospflow_core.access.accounts import PROGRAMS

    _list(workspace, PROGRAMS, "revoked")


def _password(from_input: bool) -> str:
    """Never an argument, which other users and the shell's history would see."""
    if from_input or not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    return typer.prompt("Password", hide_input=True, confirmation_prompt=True)


def _switch(workspace: Path, name: str, to: str) -> None:
    from hospflow_core.access import accounts

    opened = Workspace.open(workspace)
    account = accounts.named(opened, name, accounts.PROGRAMS if to == "revoked" else accounts.PEOPLE)
    accounts.change(opened, account.name, operator(), to, disabled=to != "enabled")
    say(f"{account.name} is {to}")


def _list(workspace: Path, kinds: tuple[Kind, ...], off: str) -> None:
    from hospflow_core.access import accounts

    for account in accounts.every(Workspace.open(workspace), kinds):
        say(f"{account.name:24} {off if account.disabled else account.kind:15} {account.reach}")


def _warn_of_unknown_places(workspace: Workspace, account: Account) -> None:
    from hospflow_core.access import accounts

    for place in accounts.unknown_places(workspace, account):
        say(f"Note: nothing imported so far names {place!r}. Check its spelling and capitals.", error=True)
