"""What every request meets first: where it may come from, and the headers on whatever goes back."""

import base64
import hashlib
import logging
import re

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from dashboard import paths
from hospflow_core.access.network import Address
from hospflow_core.errors import HospFlowError

log = logging.getLogger(__name__)


class Perimeter:
    def __init__(self, app: ASGIApp, address: Address) -> None:
        self.address = address
        self.app: ASGIApp = ProxyHeadersMiddleware(app, [str(proxy) for proxy in address.proxies])  # type: ignore
        self.headers = {
            "Content-Security-Policy": _content_policy(),
            "Cross-Origin-Opener-Policy": "same-origin",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "X-Frame-Options": "DENY",
        } | ({"Strict-Transport-Security": "max-age=31536000"} if address.secure else {})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(self.headers)
                if not scope["path"].startswith("/static/"):
                    headers["Cache-Control"] = "no-store"
            await send(message)

        objection = self._objection(HTTPConnection(scope))
        try:
            await (refusal(scope, 403, objection) if objection else self.app)(scope, receive, with_headers)
        except HospFlowError as error:  # a mistake in the settings, or the work database is down
            log.error("%s", error)
            await refusal(scope, 503, "HospFlow cannot answer. Its log says why.")(
                scope, receive, with_headers
            )
        return None

    def _objection(self, request: HTTPConnection) -> str | None:
        address, host = self.address, request.headers.get("host", "").lower()
        if request.client and not address.admits(request.client.host):
            return "This port serves only the declared proxy."
        name = re.sub(r":\d+$", "", host).strip("[]")
        if name not in address.hosts and request.scope["path"] != "/healthz":  # monitors call by number
            return "HospFlow does not answer to this name. IT sets the name in [access] url."
        # Browsers name the page behind each POST and websocket, which stops forged ones from another site.
        own = (None, address.url, f"{'https' if address.tls else 'http'}://{host}")
        listed = address.cds_origins if request.scope["path"].split("/")[1:2] == ["cds-services"] else []
        if request.headers.get("origin") not in (*own, *listed):
            return "This request came from another site."
        return None


def refusal(scope: Scope, status: int, message: str) -> ASGIApp:
    return PlainTextResponse(message, status) if scope["type"] == "http" else WebSocketClose(1008)


def _content_policy() -> str:
    """Nothing from or to another host, and no inline script but Streamlit's own."""
    shell = (paths.STATIC / "index.html").read_text(encoding="utf-8")
    inline = " ".join(
        f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
        for script in re.findall(r"<script>(.*?)</script>", shell, re.DOTALL)
    )
    return (
        f"default-src 'self' data: blob:; script-src 'self' blob: 'unsafe-eval' {inline}; "
        "style-src 'self' 'unsafe-inline'; object-src 'none'; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    )
