"""Programs that call in: with a token that HospFlow issued, or with a JWT that a CDS client signed."""

import secrets
import time
from dataclasses import replace
from datetime import timedelta

import sqlalchemy as sa

from hospflow_core.access import accounts
from hospflow_core.access.accounts import Account, Kind, RefusedError
from hospflow_core.access.tables import used_nonces
from hospflow_core.errors import HospFlowError
from hospflow_core.workspace import Workspace, work
from hospflow_core.workspace.manifest import digest

TOKEN_PREFIX = "hospflow_"  # so that a secret scanner can spot one
LONGEST_JWT_LIFE = timedelta(hours=1)  # each is remembered for its life, to refuse a replay


def issue_token(workspace: Workspace, account: Account, by: str) -> str:
    """The token is shown once: only its digest is stored."""
    token = TOKEN_PREFIX + secrets.token_urlsafe(32)
    accounts.add(workspace, replace(account, identity=digest(token)), by)
    return token


def holder_of(workspace: Workspace, token: str) -> Account:
    account = accounts.find(workspace, Kind.TOKEN, identity=digest(token))
    if account is None or account.disabled:
        raise RefusedError("The token is unknown or revoked.")
    return account


def trust_client(workspace: Workspace, account: Account, issuer: str, keys: str, by: str) -> None:
    """`keys` is the client's JWK Set, or the address where it keeps it."""
    from hospflow_core.access import signatures

    if any(key.is_private for key in signatures.key_set(keys)):
        raise HospFlowError("The JWK Set holds a private key. Give only the client's public keys.")
    if (other := accounts.find(workspace, Kind.CDS_CLIENT, identity=issuer)) and not other.disabled:
        raise HospFlowError(f"{other.name} already has that issuer. Revoke it first.")
    accounts.add(workspace, replace(account, identity=issuer, credential=keys), by)


def signer_of(workspace: Workspace, token: str, endpoint: str) -> Account:
    """The client that signed this JWT for this endpoint, as "Trusting CDS Clients" has it."""
    from hospflow_core.access import signatures

    issuer = signatures.unverified_issuer(token)
    client = accounts.find(workspace, Kind.CDS_CLIENT, identity=issuer) if issuer.isprintable() else None
    if client is None or client.disabled:
        raise RefusedError("The JWT's `iss` is not a trusted client.")
    keys = client.credential or ""
    signed = signatures.verified(token, keys, issuer=issuer, audience=endpoint)
    if "kid" not in signed.header or signed.header.get("typ") != "JWT":
        raise RefusedError("The JWT's header needs a `kid`, and `typ` set to JWT.")
    if not signed.claims["exp"] - time.time() <= LONGEST_JWT_LIFE.total_seconds() + signatures.LEEWAY:
        raise RefusedError("The JWT must expire within an hour.")
    _use_once(workspace, digest(f"{issuer} {signed.claims['jti']!a}"))
    return client


def _use_once(workspace: Workspace, nonce: str) -> None:
    now = work.utc_now()
    try:
        with work.engine(workspace).begin() as connection:
            connection.execute(used_nonces.delete().where(used_nonces.c.expires_utc < now))
            connection.execute(used_nonces.insert().values(key=nonce, expires_utc=now + 2 * LONGEST_JWT_LIFE))
    except sa.exc.IntegrityError:
        raise RefusedError("The JWT's `jti` has been used before.") from None
