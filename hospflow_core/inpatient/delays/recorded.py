"""The team's calls and tasks as they stand, for another system that asks what has changed."""

from datetime import datetime

import pandas as pd
import sqlalchemy as sa

from hospflow_core.inpatient.huddle import published, records
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.workspace import results
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer


def calls(viewer: Viewer, since: datetime) -> pd.DataFrame:
    """The last call on each stay that has had one since then, and the `expected_on` that stands.

    That is the health record's date where it is newer, so a copy of the call never overwrites it.
    """
    rows = _since(viewer, records.CALLS, since).drop_duplicates("stay_id", keep="last")
    rows = _of_own_units(viewer, rows).merge(Board(viewer).patients[["stay_id", "team_date"]], how="left")
    names = {
        "leaves_on": "called_for",
        "team_date": "expected_on",
        "author": "changed_by",
        "recorded_at": "changed_at",
    }
    return rows.rename(columns=names)[["stay_id", "patient_id", "unit", *names.values()]]


def tasks(viewer: Viewer, since: datetime) -> pd.DataFrame:
    """Each task that was set, edited, ticked or removed since then, with its `state`."""
    changes = pd.concat(
        [
            _since(viewer, records.TASKS, since).assign(task_id=lambda rows: rows["id"]),
            *(_since(viewer, table, since) for table in (records.TASK_EDITS, records.TICKS)),
        ]
    )
    last = changes.sort_values("recorded_at", kind="stable").drop_duplicates("task_id", keep="last")
    last = _of_own_units(viewer, last.astype({"task_id": int}))
    standing = records.standing_tasks(viewer, last["stay_id"]).set_index("id").reindex(last["task_id"])
    standing = standing.set_axis(last.index)
    return last[["task_id", "stay_id", "patient_id", "unit"]].assign(
        **standing[records.TASK_PARTS],
        state=standing["done"].map({True: "done", False: "open"}).astype("str").fillna("removed"),
        changed_by=last["author"],
        changed_at=last["recorded_at"],
    )


def _since(viewer: Viewer, table: sa.Table, since: datetime) -> pd.DataFrame:
    return viewer.records(Permission.HUDDLE, table, table.c.recorded_at >= since)


def _of_own_units(viewer: Viewer, rows: pd.DataFrame) -> pd.DataFrame:
    """A patient in a bed belongs to the present unit; one who has left, to that of the record."""
    here = results.latest(viewer.workspace, published.PATIENTS)
    if here is not None:
        now_on = rows["stay_id"].map(here.set_index("stay_id")["unit"]).astype("str")
        rows = rows.assign(unit=now_on.fillna(rows["unit"]))
    return viewer.limited(rows, "unit")
