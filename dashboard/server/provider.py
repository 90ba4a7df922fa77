"""The trip to the hospital's OpenID Connect provider and back. Authlib runs the code flow, with PKCE."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2
from authlib.integrations.base_client import errors
from authlib.integrations.starlette_client import OAuth
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from hospflow_core.access import oidc, outbound
from hospflow_core.access.accounts import RefusedError
from hospflow_core.access.network import Address
from hospflow_core.access.signatures import LEEWAY
from hospflow_core.errors import HospFlowError

_ADVICE = {
    "invalid_client": " IT should check HospFlow's client id and secret, which may have expired.",
    "invalid_scope": " IT should check [access] oidc_scopes.",
}


class Provider:
    """Its state, nonce and verifier wait in `request.session`, which ties a trip to the browser that began it."""

    def __init__(self, address: Address) -> None:
        self.access = access = address.access
        self.redirect_uri = f"{address.url}/sign-in/callback"
        options = {
            "scope": access.oidc_scopes,
            "code_challenge_method": "S256",
            "event_hooks": {"request": [_require_https]},
        }
        self.client = OAuth().register(
            "provider",
            client_id=access.oidc_client_id,
            client_secret=access.oidc_client_secret or None,
            client_kwargs=options | outbound.options(access.oidc_issuer),
        )

    async def redirect(self, request: Request, *, ask_again: bool) -> Response:
        """`ask_again` keeps the provider's own session from undoing a sign-out or an idle lock."""
        with _explained():
            await self._metadata()
            prompt = {"prompt": "login"} if ask_again else {}
            return await self.client.authorize_redirect(request, self.redirect_uri, **prompt)

    async def claims(self, request: Request) -> dict[str, Any]:
        """What the provider vouches for, once it has sent the browser back."""
        if request.query_params.get("iss", self.access.oidc_issuer) != self.access.oidc_issuer:
            raise RefusedError("This answer came from another provider.")
        with _explained():
            metadata = await self._metadata()
            methods = metadata.get("token_endpoint_auth_methods_supported", ["client_secret_basic"])
            if self.access.oidc_client_secret and "client_secret_basic" not in methods:
                self.client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
            rules = {"sub": {"essential": True}}
            token = await self.client.authorize_access_token(request, claims_options=rules, leeway=LEEWAY)
            if not (claims := token.get("userinfo")) or "id_token" not in token:
                raise HospFlowError("The provider sent no ID token. [access] oidc_scopes must hold openid.")
            if oidc.lacks_claims(self.access, claims) and "userinfo_endpoint" in metadata:
                return {**await self.client.userinfo(token=token), **claims}
            return dict(claims)

    async def _metadata(self) -> dict[str, Any]:
        """Authlib would keep the first answer for good, and a provider's addresses can change."""
        issuer = self.access.oidc_issuer
        url = f"{issuer.rstrip('/')}/.well-known/openid-configuration"
        metadata = await run_in_threadpool(outbound.document, url)
        if metadata.get("issuer") != issuer:
            raise HospFlowError(f"[access] oidc_issuer must be exactly {metadata.get('issuer')}.")
        self.client.server_metadata.update(metadata)
        return metadata


async def _require_https(request: httpx2.Request) -> None:
    outbound.require_https(str(request.url))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        with outbound.explained("The hospital's sign-in"):
            yield
    except errors.MismatchingStateError:
        raise RefusedError("This sign-in began in another browser or too long ago. Try again.") from None
    except (errors.InvalidIDTokenError, errors.InvalidUserInfoError) as error:
        raise RefusedError(f"The provider's token was refused: {error.description or error.error}.") from None
    except errors.OAuthError as error:
        # Anyone can make a link that carries an error, so only a plain code is repeated.
        code = error.error if re.fullmatch(r"[a-z_]{1,30}", str(error.error)) else "error"
        advice = _ADVICE.get(code, "")
        raise RefusedError(f"The hospital's sign-in did not let you through ({code}).{advice}") from None
