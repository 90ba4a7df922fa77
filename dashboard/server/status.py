"""Whether a task's predictions can be relied on, as the API, the cards and `/healthz` all report it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from hospflow_core.workspace import Workspace, results
from hospflow_core.workspace.manifest import Failure
from hospflow_core.workspace.settings import Site


@dataclass(frozen=True)
class Status:
    as_of: datetime
    method: str
    fresh: bool
    late_feeds: dict[str, datetime]  # of the tables that it reads
    failure: Failure | None  # of a refresh since it was published


def task_status(workspace: Workspace, task: str) -> Status | None:
    """None until the task has published."""
    publication = results.current(workspace, task)
    if publication is None:
        return None
    as_of = datetime.fromisoformat(publication["as_of"])
    is_recent = workspace.now() - as_of <= timedelta(hours=workspace.settings(Site).stale_after_hours)
    late = workspace.late_feeds(publication["tables"])
    failure = results.failures(workspace).get(task)
    return Status(as_of, publication["method"], is_recent and not late and not failure, late, failure)
