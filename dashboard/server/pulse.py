"""`/live/version`: open pages ask it every two seconds, and run again only when its answer changes."""

import json

import sqlalchemy as sa
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from hospflow_core.workspace import Workspace, work
from hospflow_core.workspace.manifest import digest

PATH = "/live/version"  # two levels deep, so the gate does not take it for a person opening a page
CLOCK_SECONDS = 300  # with no news, orders still age

_LAST_EDIT = sa.select(sa.func.max(work.audit_log.c.id)).where(work.audit_log.c.action == "edit")


def route(workspace: Workspace) -> Route:
    def answer(_: Request) -> Response:
        return PlainTextResponse(version(workspace))

    return Route(PATH, answer)


def version(workspace: Workspace) -> str:
    """Changes with each publication or update, with anything that anyone records, and with the clock."""
    state = workspace.manifest()
    published = [mornings[-1:] for mornings in state["publications"].values()]
    with work.engine(workspace).connect() as connection:
        last_edit = connection.scalar(_LAST_EDIT)
    clock = workspace.now().timestamp() // CLOCK_SECONDS
    return digest(json.dumps([published, state["updates"], state["failures"], last_edit, clock]))[:16]
