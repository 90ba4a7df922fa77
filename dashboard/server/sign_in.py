"""The sign-in pages. They are plain HTML, so nothing of Streamlit runs for a stranger."""

import logging
from typing import Any
from urllib.parse import parse_qsl

from anyio import CapacityLimiter, to_thread
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from dashboard import markup
from dashboard.navigation import PAGES
from dashboard.server import gate
from dashboard.server.bodies import body_of
from dashboard.server.provider import Provider
from hospflow_core.access import accounts, oidc, passwords, secret, sessions
from hospflow_core.access.accounts import Account, Kind, RefusedError
from hospflow_core.access.network import Address
from hospflow_core.errors import HospFlowError
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.settings import Site

log = logging.getLogger(__name__)

FORM_LIMIT = 32_000
ATTEMPT_SECONDS = 600  # for a trip to the provider and back


class SignIn:
    def __init__(self, workspace: Workspace, address: Address) -> None:
        self.workspace, self.address, self.access = workspace, address, address.access
        self.cookie = gate.cookie_name(address.secure)
        self.provider = Provider(address)
        self.doorkeeper = passwords.Doorkeeper(workspace)
        # A queue of guesses must not hold the threads that pages need.
        self.one_at_a_time = CapacityLimiter(1)

    def routes(self) -> list[Route]:
        return [
            Route("/sign-in", self.form),
            Route("/sign-in", self.with_password, methods=["POST"]),
            Route("/sign-out", self.sign_out, methods=["POST"]),
            Route("/session", self.watch, methods=["POST"]),
            Route("/password", self.password_form),
            Route("/password", self.change_password, methods=["POST"]),
            *(self._provider_routes() if self.access.oidc_issuer else []),
        ]

    def form(self, request: Request, status: int = 200, error: str = "", name: str = "") -> Response:
        onward = _onward(request.query_params.get("next"))
        if not error and self._session(request):
            return RedirectResponse(onward, 303)
        return self._page(
            "sign_in.html",
            status,
            error,
            name=name,
            onward=onward,
            ended=self.cookie in request.cookies,
            provider=bool(self.access.oidc_issuer),
            passwords=bool(accounts.every(self.workspace, [Kind.PASSWORD])),
        )

    async def with_password(self, request: Request) -> Response:
        fields = await _fields(request)
        name = fields.get("name", "")
        try:
            account = await self._checked(request, name, fields.get("password", ""))
        except RefusedError as error:
            status = 429 if isinstance(error, passwords.TooSoonError) else 401
            return await run_in_threadpool(self.form, request, status, str(error), name)
        return await run_in_threadpool(
            self._admit, request, account, _onward(request.query_params.get("next"))
        )

    def _provider_routes(self) -> list[Route]:
        attempt = Middleware(
            SessionMiddleware,
            secret.derived(self.workspace, "sign-in attempt"),  # another process may hear the answer
            session_cookie=f"{self.cookie}-attempt",
            max_age=ATTEMPT_SECONDS,
            https_only=self.address.secure,
        )
        return [
            Route("/sign-in/provider", self.to_provider, middleware=[attempt]),
            Route("/sign-in/callback", self.from_provider, middleware=[attempt]),
        ]

    async def to_provider(self, request: Request) -> Response:
        request.session["next"] = _onward(request.query_params.get("next"))
        try:
            return await self.provider.redirect(request, ask_again=self.cookie in request.cookies)
        except HospFlowError as error:
            return await run_in_threadpool(self._provider_failed, request, error)

    async def from_provider(self, request: Request) -> Response:
        try:
            account = await run_in_threadpool(
                oidc.account_for, self.workspace, await self.provider.claims(request)
            )
        except HospFlowError as error:
            return await run_in_threadpool(self._provider_failed, request, error)
        return await run_in_threadpool(
            self._admit, request, account, _onward(request.session.pop("next", None))
        )

    def sign_out(self, request: Request) -> Response:
        """The dead cookie stays, as the sign that this browser must be asked for a password again."""
        if session := self._session(request):
            sessions.end(self.workspace, session)
        return RedirectResponse("/sign-in", 303)

    def watch(self, request: Request) -> Response:
        """Each open tab asks whether its session still stands, and says whether anyone has touched it."""
        session = self._session(request, active="active" in request.query_params)
        if session is None:
            return JSONResponse({}, 401)
        return JSONResponse({"session": session.key, "seconds": session.left.total_seconds()})

    def password_form(self, request: Request) -> Response:
        return self._page("password_changed.html" if "changed" in request.query_params else "password.html")

    async def change_password(self, request: Request) -> Response:
        fields, session = await _fields(request), await run_in_threadpool(self._session, request)
        if session is None:
            return RedirectResponse("/sign-in", 303)
        try:
            account = await self._checked(request, session.account.name, fields.get("old", ""))
            if fields.get("new") != fields.get("again"):
                raise HospFlowError("The two new passwords differ.")
            await run_in_threadpool(
                passwords.replace, self.workspace, account, fields.get("new", ""), account.name
            )
        except HospFlowError as error:
            return self._page("password.html", 400, str(error))
        return await run_in_threadpool(self._admit, request, account, "/password?changed")

    async def _checked(self, request: Request, name: str, password: str) -> Account:
        return await to_thread.run_sync(
            self.doorkeeper.check, name, password, _peer(request), limiter=self.one_at_a_time
        )

    def _session(self, request: Request, active: bool = False) -> sessions.Session | None:
        key = gate.session_key(request.cookies, self.address.secure)
        return sessions.find(self.workspace, key, active=active)

    def _admit(self, request: Request, account: Account, onward: str) -> Response:
        if earlier := self._session(request):
            sessions.end(self.workspace, earlier)
        cookie = sessions.start(self.workspace, account, _peer(request))
        life = int(sessions.WALL_LIFE.total_seconds()) if account.is_wall else None
        response = RedirectResponse(onward, 303)
        response.set_cookie(
            self.cookie, cookie, life, secure=self.address.secure, httponly=True, samesite="lax"
        )
        return response

    def _provider_failed(self, request: Request, error: HospFlowError) -> Response:
        log.warning("Single sign-on failed: %s", error)
        return self.form(request, 401 if isinstance(error, RefusedError) else 502, str(error))

    def _page(self, template: str, status: int = 200, error: str = "", **values: Any) -> Response:
        site = self.workspace.settings(Site).name
        html = markup.render(
            f"server/{template}", logo=markup.asset("logo.svg"), site=site, error=error, **values
        )
        return HTMLResponse(html, status)


async def _fields(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await body_of(request, FORM_LIMIT)).decode(errors="replace")))


def _onward(path: str | None) -> str:
    """Only to a page of ours, so that a link to the sign-in cannot lead elsewhere."""
    return path if path and path in {f"/{page.path}" for page in PAGES} else "/"


def _peer(request: Request) -> str:
    return request.client.host if request.client else "unknown"
