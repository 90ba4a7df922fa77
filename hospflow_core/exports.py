"""People's work as it leaves for other systems, by the API or as a file, so that nobody types it twice."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import pandas as pd
from pydantic import BaseModel, Field

from hospflow_core.inpatient.delays import recorded as huddle
from hospflow_core.scheduling.desk import recorded as desk
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.rows import Inpatient, Moment, with_offset
from hospflow_core.workspace.settings import Site
from hospflow_core.workspace.viewer import Viewer

EVER = dt.datetime(1900, 1, 1)
OVERLAP = dt.timedelta(minutes=1)  # a row is stamped a moment before it can be read
_HOUR = dt.timedelta(hours=1)


class _Changed(BaseModel):
    changed_by: str
    changed_at: Moment


class CallRow(_Changed, Inpatient):
    """The team's last call on each stay."""

    called_for: dt.date | None = Field(description="Null once the call is cleared.")
    expected_on: dt.date | None = Field(
        description="The date that stands: the call, or the health record's if that is newer. Null after the stay."
    )


class TaskRow(_Changed, Inpatient):
    """Each task as it now stands. A removed one has no action, owner or due time."""

    task_id: int
    action: str | None = Field(description="As typed, so it may name a person.")
    owner: str | None
    due_at: Moment | None
    state: Literal["open", "done", "removed"]


class OutcomeRow(_Changed):
    """The outcome of a scheduler's call, for each visit that the call covered."""

    outcome_id: int
    call_id: str
    patient_id: str | None
    appointment_id: str | None = Field(description="As it was when the call was made.")
    starts_at: Moment | None = Field(description="Null for a follow-up that had no visit.")
    clinic: str | None
    purpose: str
    outcome: str
    undone: bool


@dataclass(frozen=True)
class Export:
    needs: Permission
    row: type[BaseModel]  # the only fields that leave
    read: Callable[[Viewer, dt.datetime], pd.DataFrame]

    def changes(self, viewer: Viewer, since: dt.datetime | None) -> pd.DataFrame:
        """The rows that changed at or after that moment, the oldest change first."""
        viewer.require(self.needs)
        rows = self.read(viewer, _on_the_hospitals_clock(viewer.workspace, since or EVER))
        return rows[list(self.row.model_fields)].sort_values("changed_at", kind="stable", ignore_index=True)


EXPORTS = {
    "calls": Export(Permission.HUDDLE, CallRow, huddle.calls),
    "tasks": Export(Permission.HUDDLE, TaskRow, huddle.tasks),
    "call-outcomes": Export(Permission.SCHEDULE, OutcomeRow, desk.outcomes),
}


def next_since(workspace: Workspace) -> dt.datetime:
    """What to ask for next time, so as to miss nothing. Take it before reading."""
    return with_offset(workspace.now() - OVERLAP, workspace.settings(Site).time_zone)


def _on_the_hospitals_clock(workspace: Workspace, moment: dt.datetime) -> dt.datetime:
    """Rows are stamped by that clock. When it is about to go back, the hour that it repeats is included."""
    if moment.tzinfo is None:
        return moment
    zone, utc = workspace.settings(Site).time_zone, moment.astimezone(dt.UTC)
    then, later = (one.astimezone(zone).replace(tzinfo=None) for one in (utc, utc + _HOUR))
    return min(then, later - _HOUR)
