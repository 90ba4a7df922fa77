"""`/live/version`: open pages ask it every two seconds, and run again only when the version changes."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from hospflow_core.workspace import Workspace, work
from hospflow_core.workspace.manifest import digest

PATH = "/live/version"  # two levels deep, so the gate does not take it for a person opening a page
CLOCK_SECONDS = 300  # with no news, orders still age
BUSY_FROM = 0.5  # of a core

_LAST_EDIT = sa.select(sa.func.max(work.audit_log.c.id)).where(work.audit_log.c.action == "edit")

_running: set[int] = set()  # the threads that are running a page


class _Load:
    """This process's share of a core, over the last second or more."""

    def __init__(self) -> None:
        self._since, self._used, self._share = time.monotonic(), time.process_time(), 0.0

    def lately(self) -> float:
        now, used = time.monotonic(), time.process_time()
        if (passed := now - self._since) >= 1:
            self._since, self._used, self._share = now, used, (used - self._used) / passed
        return self._share


@contextmanager
def running() -> Iterator[None]:
    """Around the run of a page."""
    _running.add(threading.get_ident())
    try:
        yield
    finally:
        _running.discard(threading.get_ident())


def route(workspace: Workspace) -> Route:
    """While the server is `busy`, pages put off their updates, so that clicks stay quick."""
    load = _Load()

    def answer(_: Request) -> Response:
        is_busy = load.lately() > BUSY_FROM or bool(_running)
        return JSONResponse({"version": version(workspace), "busy": is_busy})

    return Route(PATH, answer)


def version(workspace: Workspace) -> str:
    """Changes with each publication or update, with anything that anyone records, and with the clock."""
    state = workspace.manifest()
    published = [mornings[-1:] for mornings in state["publications"].values()]
    with work.engine(workspace).connect() as connection:
        last_edit = connection.scalar(_LAST_EDIT)
    clock = workspace.now().timestamp() // CLOCK_SECONDS
    return digest(json.dumps([published, state["updates"], state["failures"], last_edit, clock]))[:16]
