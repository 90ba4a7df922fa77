"""What schedulers record, and the turn-taking that keeps two of them from doing the same thing."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

import pandas as pd
import sqlalchemy as sa
from sqlalchemy.schema import SchemaItem

from hospflow_core.errors import HospFlowError
from hospflow_core.scheduling.clock import present
from hospflow_core.scheduling.published import TASK
from hospflow_core.workspace import results, work
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer

REMEMBERED = timedelta(days=31)
_NOTHING_YET = "No appointments have been scored yet. Run `hospflow refresh`."


def _table(name: str, *columns: SchemaItem) -> sa.Table:
    return work.record_table(
        name, sa.Column("patient_id", sa.Text, index=True), sa.Column("clinic", sa.Text), *columns
    )


def _turns() -> list[SchemaItem]:
    return [
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("turn", sa.Integer, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.UniqueConstraint("subject", "turn"),
    ]


reminder_calls = _table(
    "reminder_calls",
    *_turns(),
    sa.Column("topic", sa.Text, nullable=False),
    sa.Column("appointment_id", sa.Text),
)
gap_offers = _table("gap_offers", *_turns())
slot_offers = _table(
    "slot_offers",
    sa.Column("days_to_earliest", sa.Integer, nullable=False),
    sa.Column("days_to_recommended", sa.Integer, nullable=False),
)
call_trial = _table(
    "call_trial",
    sa.Column("appointment_id", sa.Text, nullable=False, index=True),
    sa.Column("held_out", sa.Boolean, nullable=False),
)


def published(viewer: Viewer, result: Result) -> pd.DataFrame:
    rows = viewer.read(result)
    if rows is None:
        raise HospFlowError(_NOTHING_YET)
    return rows


def desk_time(viewer: Viewer) -> datetime:
    """The moment from which the desk looks ahead."""
    publication = results.current(viewer.workspace, TASK)
    if publication is None:
        raise HospFlowError(_NOTHING_YET)
    return present(viewer.workspace, datetime.fromisoformat(publication["as_of"]))


def still_ahead(rows: pd.DataFrame, now: datetime) -> pd.DataFrame:
    """The rows whose `starts_at` has not passed. A bare date lasts all day."""
    starts_at = rows["starts_at"]
    return rows[(starts_at > now) | (~rows["starts_at_has_clock"] & (starts_at >= pd.Timestamp(now.date())))]


def lately(viewer: Viewer, table: sa.Table) -> pd.DataFrame:
    return viewer.records(
        Permission.SCHEDULE, table, table.c.recorded_at > viewer.workspace.now() - REMEMBERED
    )


def take_turn(
    viewer: Viewer, table: sa.Table, subject: str, check: Callable[[pd.DataFrame], None], **values: Any
) -> None:
    """Record something about `subject` if `check` accepts its earlier records, and nobody adds one meanwhile."""
    earlier = viewer.records(Permission.SCHEDULE, table, table.c.subject == subject)
    check(earlier)
    turn = int(earlier["turn"].max()) + 1 if len(earlier) else 0
    try:
        viewer.record(Permission.SCHEDULE, table, subject=subject, turn=turn, **nulled(values))
    except sa.exc.IntegrityError:
        raise HospFlowError("A colleague got there a moment before you.") from None


def nulled(values: dict[str, Any]) -> dict[str, Any]:
    return {name: None if pd.isna(value) else value for name, value in values.items()}
