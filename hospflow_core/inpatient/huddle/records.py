"""What the huddle records. Rows belong to a stay, not a bed, and are only ever added, so none is lost."""

import json
from collections.abc import Iterator
from datetime import date, datetime
from enum import StrEnum
from typing import Any

import pandas as pd
import sqlalchemy as sa

from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.huddle.lookups import of_stay
from hospflow_core.inpatient.huddle.published import DAYS_SHOWN, GONE, PATIENTS
from hospflow_core.workspace import Workspace, work
from hospflow_core.workspace.roles import Permission, Role
from hospflow_core.workspace.viewer import Viewer
from hospflow_core.workspace.work import record_table

LONGEST_TEXT = 200
TASK_PARTS = ["action", "owner", "due_at"]


class Mark(StrEnum):
    ADDED = "added"
    WRONG = "wrong"
    RESOLVED = "resolved"
    RESTORED = "restored"
    NOT_REACHED = "not reached"  # a milestone that is wrong
    REACHED = "reached"  # and that mark taken back


class Cause(StrEnum):
    """Why a patient who was expected out is still here: those of Safavi and others (2019), with the waits apart."""

    CLINICAL = "Clinical barrier"
    IN_HOUSE = "Waiting for a test, consult or therapy"
    PAYER = "Waiting for the payer"
    FACILITY = "Waiting for a facility"
    HOME_CARE = "Waiting for care at home"
    EQUIPMENT = "Waiting for equipment"
    TRANSPORT = "Waiting for transport"
    PRACTICE = "Variation in clinical practice"
    FOLLOW_UP = "Progress not followed up"
    TRANSITION = "Move to home or a facility"
    REQUEST = "Patient or family asked to stay"
    NONE_FOUND = "No reason found"


def _about_a_stay(name: str, *columns: sa.Column) -> sa.Table:
    return record_table(
        name,
        sa.Column("stay_id", sa.Text, nullable=False, index=True),
        sa.Column("patient_id", sa.Text, nullable=False),
        sa.Column("unit", sa.Text, nullable=False),
        *columns,
    )


CALLS = _about_a_stay("huddle_calls", sa.Column("leaves_on", sa.Date))  # null: the call is cleared
MARKS = _about_a_stay(
    "huddle_marks",
    sa.Column("barrier", sa.Text, nullable=False),  # a key of the catalogue, or the user's own words
    sa.Column("mark", sa.Text, nullable=False),
    sa.Column("evidence_known_at", sa.DateTime),  # of the evidence on show, which later evidence outranks
)
TASKS = _about_a_stay(
    "huddle_tasks",
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("due_at", sa.DateTime, nullable=False),
)
TASK_EDITS = _about_a_stay(  # a null leaves that part as it was, so that two people's edits both hold
    "huddle_task_edits",
    sa.Column("task_id", sa.Integer, nullable=False),
    sa.Column("action", sa.Text),
    sa.Column("owner", sa.Text),
    sa.Column("due_at", sa.DateTime),
    sa.Column("removed", sa.Boolean, nullable=False),
)
TICKS = _about_a_stay(
    "huddle_ticks",
    sa.Column("task_id", sa.Integer, nullable=False),
    sa.Column("done", sa.Boolean, nullable=False),
)
DELAYS = _about_a_stay(
    "huddle_delays",
    sa.Column("expected_on", sa.Date, nullable=False),
    sa.Column("cause", sa.Text, nullable=False),
)


def call(viewer: Viewer, stay_id: str, leaves_on: date | None) -> None:
    """None clears the huddle's call, so that the health record's date stands again."""
    record(viewer, CALLS, stay_id, leaves_on=leaves_on)


def mark(
    viewer: Viewer, stay_id: str, barrier: str, mark: Mark, evidence_known_at: datetime | None = None
) -> None:
    barrier = text(barrier, "Say what the barrier is.")
    record(viewer, MARKS, stay_id, barrier=barrier, mark=mark.value, evidence_known_at=evidence_known_at)


def add_task(viewer: Viewer, stay_id: str, action: str, owner: str, due_at: datetime | None) -> None:
    """A task that is already open, word for word, is not added again."""
    task = _task(action=action, owner=owner, due_at=due_at)
    listed = standing_tasks(viewer, pd.Series([stay_id]))
    if task not in listed.loc[~listed["done"], TASK_PARTS].to_dict("records"):
        record(viewer, TASKS, stay_id, **task)


def edit_task(viewer: Viewer, task_id: int, **changed: Any) -> None:
    """`changed` has those of `TASK_PARTS` that the user changed."""
    if changed:
        _record_on_task(viewer, TASK_EDITS, task_id, removed=False, **_task(**changed))


def remove_task(viewer: Viewer, task_id: int) -> None:
    _record_on_task(viewer, TASK_EDITS, task_id, removed=True)


def tick(viewer: Viewer, task_id: int, done: bool = True) -> None:
    _record_on_task(viewer, TICKS, task_id, done=done)


def standing_tasks(viewer: Viewer, stays: pd.Series) -> pd.DataFrame:
    """These stays' tasks as last edited, with who has `done` or `edited` each, and when."""
    tasks = read(viewer, TASKS, stays).astype({"id": int}).set_index("id")
    edits, ticks = (
        read(viewer, table, tasks["stay_id"])
        .astype({"task_id": int})
        .groupby("task_id")
        .last()
        .reindex(tasks.index)
        for table in (TASK_EDITS, TICKS)
    )
    done = ticks["done"].eq(True)
    tasks = tasks.assign(
        **{part: edits[part].fillna(tasks[part]) for part in TASK_PARTS},
        edited_by=edits["author"],
        edited_at=edits["recorded_at"],
        done=done,
        done_by=ticks["author"].where(done),
        done_at=ticks["recorded_at"].where(done),
    )
    return tasks[~edits["removed"].eq(True)].reset_index()


def give_cause(viewer: Viewer, stay_id: str, expected_on: date, cause: Cause) -> None:
    record(viewer, DELAYS, stay_id, expected_on=expected_on, cause=cause.value)


def whole_hospital(workspace: Workspace) -> Viewer:
    """For working out totals: it reads every unit, sees no names and can record nothing."""
    return Viewer(workspace, "", frozenset([Role.WALL]))


def read(viewer: Viewer, table: sa.Table, stays: pd.Series) -> pd.DataFrame:
    """Oldest first. `stays` must come from what this viewer may see."""
    # As one JSON list, since a thousand parameters take longer to bind than the query takes to run.
    listed = json.dumps(stays.dropna().unique().tolist())
    if work.engine(viewer.workspace).dialect.name == "sqlite":
        each = sa.func.json_each(listed)
    else:
        each = sa.func.json_array_elements_text(sa.cast(sa.literal(listed), sa.JSON))
    wanted = sa.select(sa.column("value", sa.Text)).select_from(each.table_valued("value"))
    return viewer.records(Permission.HUDDLE, table, table.c.stay_id.in_(wanted))


def record(viewer: Viewer, table: sa.Table, stay_id: str, **values: object) -> None:
    """A patient who has just left or moved on is still found, so that a click during a refresh is kept."""
    viewer.require(Permission.HUDDLE_WORK)
    for listed in _lists(viewer):
        if listed is not None and len(found := of_stay(listed, stay_id)):
            who = found[["stay_id", "patient_id", "unit"]].iloc[-1].to_dict()
            return viewer.record(Permission.HUDDLE_WORK, table, **who, **values)
    raise HospFlowError("That patient is not on your list.")


def _lists(viewer: Viewer) -> Iterator[pd.DataFrame | None]:
    yield viewer.read(PATIENTS)
    yield viewer.read(GONE)
    yield viewer.mornings(PATIENTS, DAYS_SHOWN)


def _record_on_task(viewer: Viewer, table: sa.Table, task_id: int, **values: object) -> None:
    stay = viewer.records(Permission.HUDDLE_WORK, TASKS, TASKS.c.id == task_id)["stay_id"]
    if task_id not in standing_tasks(viewer, stay)["id"].tolist():
        raise HospFlowError("That task has been removed.")
    record(viewer, table, stay.iloc[0], task_id=task_id, **values)


def _task(**parts: Any) -> dict[str, Any]:
    if "due_at" in parts and parts["due_at"] is None:
        raise HospFlowError("Give the task a due time.")
    if_empty = {"action": "Say what is to be done.", "owner": "Name the task's owner."}
    return parts | {part: text(parts[part], refusal) for part, refusal in if_empty.items() if part in parts}


def text(written: str | None, if_empty: str) -> str:
    words = " ".join((written or "").replace("\0", "").split())
    if not words:
        raise HospFlowError(if_empty)
    if len(words) > LONGEST_TEXT:
        raise HospFlowError(f"Keep it to {LONGEST_TEXT} characters.")
    return words
