"""How the schedulers' calls went, for another system that asks what has changed."""

from datetime import datetime

import pandas as pd
import sqlalchemy as sa

from hospflow_core.workspace.calls import IS_OUTCOME, UNDO, reminder_calls
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer


def outcomes(viewer: Viewer, since: datetime) -> pd.DataFrame:
    """A row for each visit of each call that was made, or `undone`, since then."""
    changed = sa.select(reminder_calls.c.call_id).where(IS_OUTCOME, reminder_calls.c.recorded_at >= since)
    rows = viewer.records(Permission.SCHEDULE, reminder_calls, reminder_calls.c.call_id.in_(changed))
    last = rows.groupby("call_id")[["action", "author", "recorded_at"]].transform("last")
    rows = rows.assign(
        outcome_id=rows["id"],
        outcome=rows["action"],
        undone=last["action"] == UNDO,
        changed_by=last["author"],
        changed_at=last["recorded_at"],
    )
    return viewer.limited(rows[rows["action"] != UNDO], "clinic")
