"""A call from another program: who it is from, and a clear answer in JSON when it is wrong."""

import logging
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Request, Response, Security
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import BaseModel, StringConstraints
from pydantic_core import from_json
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from dashboard.server.bodies import body_of
from hospflow_core.access import audit
from hospflow_core.access.accounts import Account, RefusedError
from hospflow_core.errors import HospFlowError, NotAllowedError
from hospflow_core.workspace import Workspace, work
from hospflow_core.workspace.viewer import Viewer

log = logging.getLogger(__name__)

BODY_LIMIT = 1_000_000

Word = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Identify = Callable[[str, str], Account]  # from the bearer token and the path

_bearer = HTTPBearer(scheme_name="token", auto_error=False)


class Failure(BaseModel):
    error: str


def _viewer(request: Request) -> Viewer:
    return request.state.viewer


Caller = Annotated[Viewer, Depends(_viewer)]


def for_programs(workspace: Workspace, identify: Identify) -> FastAPI:
    """An app whose every route knows its caller before it reads a body."""

    class Guarded(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            answer = super().get_route_handler()

            async def guarded(request: Request) -> Response:
                bearer, who = await _bearer(request), audit.UNKNOWN
                if bearer is None:
                    raise RefusedError("Send a token, as `Authorization: Bearer TOKEN`.")
                try:
                    account = await run_in_threadpool(identify, bearer.credentials.strip(), self.path)
                    who, request.state.viewer = account.name, account.viewer(workspace)
                    if "patient_id" in request.query_params:
                        raise HTTPException(
                            400, "A patient's id must stay out of the address. Send it in a POST body."
                        )
                    MutableHeaders(scope=request.scope)["content-type"] = (
                        "application/json"  # curl -d says form
                    )
                    return await answer(_JsonRequest(request.scope, request.receive))
                except (RefusedError, NotAllowedError):
                    await run_in_threadpool(audit.log, workspace, who, "refused", self.path)
                    raise

            return guarded

    app = FastAPI(
        title="HospFlow",
        version="1",
        openapi_url=None,  # it would need no token, and its pages load scripts from elsewhere
        redirect_slashes=False,
        dependencies=[Security(_bearer)],
        responses={"4XX": {"model": Failure, "description": "Malformed, refused, or not yet published."}},
        exception_handlers=dict.fromkeys((HTTPException, RequestValidationError, HospFlowError), _failure),
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.router.route_class = Guarded
    return app


class _JsonRequest(Request):
    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            self._body = await body_of(self, BODY_LIMIT)
        return self._body

    async def json(self) -> Any:
        try:
            return from_json(await self.body())  # unlike `json`, it limits depth and refuses broken Unicode
        except ValueError as error:
            raise HTTPException(400, f"body: Invalid JSON: {error}.") from None


async def _failure(_: Request, error: Exception) -> Response:
    match error:
        case RequestValidationError():
            first = error.errors()[0]  # its message never quotes the value
            field = ".".join(map(str, first["loc"][1:]))[:100] or "body"
            return JSONResponse({"error": f"{field}: {first['msg']}."}, 400)
        case HTTPException():
            return JSONResponse({"error": error.detail}, error.status_code, error.headers)
        case RefusedError():
            return JSONResponse({"error": str(error)}, 401, {"WWW-Authenticate": "Bearer"})
        case NotAllowedError():
            return JSONResponse({"error": str(error)}, 403)
        case work.DatabaseError():
            log.error("%s", error)
            return JSONResponse({"error": "HospFlow cannot answer. Its log says why."}, 503)
    return JSONResponse({"error": str(error)}, 409)
