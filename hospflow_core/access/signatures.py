"""Checking a signed JWT, as a CDS Hooks client sends."""

import json
from contextlib import suppress
from typing import Any

from joserfc import jws, jwt
from joserfc.errors import InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet

from hospflow_core.access import outbound
from hospflow_core.access.accounts import RefusedError
from hospflow_core.errors import HospFlowError

LEEWAY = 60  # seconds by which two clocks may differ
# Never `none`, and never a shared secret.
ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]


def verified(token: str, keys: str, *, issuer: str, audience: str) -> jwt.Token:
    """`keys` is a JWK Set, or its address. A token's own `jku` is never followed."""
    registry = jws.JWSRegistry(algorithms=ALGORITHMS, strict_check_header=False)
    rules: dict[str, Any] = {name: {"essential": True} for name in ("exp", "iat", "jti")}
    rules |= {"iss": {"essential": True, "value": issuer}, "aud": {"essential": True, "value": audience}}
    try:
        with suppress(InvalidKeyIdError):  # the keys may have been rotated since they were fetched
            return _checked(jwt.decode(token, key_set(keys), registry=registry), rules)
        return _checked(jwt.decode(token, key_set(keys, fresh_within=5), registry=registry), rules)
    except (JoseError, ValueError, TypeError) as error:
        raise RefusedError(f"The JWT was refused: {str(error)[:200]!a}.") from None


def unverified_issuer(token: str) -> str:
    """Who it claims to be from, which tells whose keys to try."""
    try:
        return str(json.loads(jws.extract_compact(token.encode()).payload)["iss"])
    except (JoseError, ValueError, TypeError, KeyError, RecursionError):
        raise RefusedError("The bearer token is not a JWT with an `iss`.") from None


def key_set(keys: str, fresh_within: int = 600) -> KeySet:
    try:
        return KeySet.import_key_set(
            outbound.document(keys, fresh_within) if is_url(keys) else json.loads(keys)
        )
    except (JoseError, ValueError, TypeError, KeyError):
        raise HospFlowError('The keys are not a JWK Set, which starts {"keys": [.') from None


def is_url(text: str) -> bool:
    return text.startswith(("https://", "http://"))


def _checked(token: jwt.Token, rules: dict[str, Any]) -> jwt.Token:
    jwt.JWTClaimsRegistry(leeway=LEEWAY, **rules).validate(token.claims)
    return token
