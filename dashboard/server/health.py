"""`/healthz`. Status 503 says that people cannot work; `fresh` says whether the data is up to date.

It needs no token, so it names tables, tasks and pages, and never quotes a message.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from anyio import CapacityLimiter, to_thread
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from dashboard.server.status import task_status
from hospflow_core.errors import HospFlowError
from hospflow_core.tasks import TASKS
from hospflow_core.workspace import Workspace, results, settings, work
from hospflow_core.workspace.feed import feed_status
from hospflow_core.workspace.rows import with_offset
from hospflow_core.workspace.settings import Section, Site

log = logging.getLogger(__name__)

LOCK_SECONDS = 3  # far longer than any write of ours holds the database
PAGE_FAILURE_SECONDS = 600

_failed_pages: dict[str, float] = {}  # by title, when its last run failed


def route(workspace: Workspace) -> Route:
    own_thread = CapacityLimiter(1)  # the shared ones may all be waiting for the database

    async def health(_: Request) -> Response:
        report = await to_thread.run_sync(_report, workspace, limiter=own_thread)
        return JSONResponse(report, 503 if "faults" in report else 200)

    return Route("/healthz", health)


@contextmanager
def watching(page: str) -> Iterator[None]:
    """Run a page. A crash is a fault until the page next runs cleanly, or for ten minutes."""
    _failed_pages.pop(page, None)
    try:
        yield
    except HospFlowError:
        raise  # a refusal, which the page explains
    except Exception:
        _failed_pages[page] = time.monotonic()
        raise


def _report(workspace: Workspace) -> dict[str, Any]:
    """Whatever has nothing to say is left out, so a healthy site answers `{"fresh": true}`."""
    try:
        for kind in Section.__subclasses__():
            workspace.settings(kind)
        statuses = [status for task in TASKS if (status := task_status(workspace, task))]
    except (HospFlowError, OSError) as error:
        log.error("%s", error)
        return {"fresh": False, "faults": ["The workspace's manifest or settings cannot be read."]}
    zone, failed = workspace.settings(Site).time_zone, results.failures(workspace)
    late = workspace.late_feeds()
    is_mistaken = settings.mistake(workspace.root)
    live_feed = _live_feed(workspace)
    details = {
        "live_feed": live_feed,
        "late_feeds": {table: with_offset(moment, zone).isoformat() for table, moment in late.items()},
        "failed_tasks": sorted(failed),
        "warnings": ["settings.toml has a mistake, so earlier settings are in use."] if is_mistaken else [],
        "faults": [*_database_faults(workspace), *_file_faults(workspace), *_page_faults()],
    }
    fresh = (
        bool(statuses)
        and all(one.fresh for one in statuses)
        and not (late or live_feed or failed.keys() & TASKS)
    )
    return {"fresh": fresh} | {name: found for name, found in details.items() if found}


def _live_feed(workspace: Workspace) -> dict[str, str]:
    """Since when it has been quiet or behind, if so."""
    if not (status := feed_status(workspace)):
        return {}
    if status.is_unreadable:
        return {"journal": "unreadable"}
    zone = workspace.settings(Site).time_zone
    since = {
        "quiet_since": status.last_message_at if status.is_quiet else None,
        "behind_since": status.behind_since,
    }
    return {name: with_offset(moment, zone).isoformat() for name, moment in since.items() if moment}


def _database_faults(workspace: Workspace) -> Iterator[str]:
    try:
        work.check_writable(workspace, LOCK_SECONDS)
    except HospFlowError as error:
        log.error("%s", error)
        yield "The work database is locked, read-only or out of reach."


def _file_faults(workspace: Workspace) -> Iterator[str]:
    root = workspace.root
    files = {
        f"the {table} table": [root / part["file"] for part in parts]
        for table, parts in workspace.manifest()["facts"].items()
    }
    for name, task in TASKS.items():
        if publication := results.current(workspace, name):
            served = task.served.file(workspace, publication)
            files[f"the {name} predictions"] = [served, *served.parent.glob("*.parquet")]
    for what, paths in files.items():
        try:
            for path in paths:
                pq.read_metadata(path)
        except (OSError, pa.ArrowException):
            yield f"A file of {what} is missing or damaged."


def _page_faults() -> Iterator[str]:
    for page, failed_at in _failed_pages.copy().items():
        if time.monotonic() - failed_at < PAGE_FAILURE_SECONDS:
            yield f"The {page} page failed when it was last opened."
