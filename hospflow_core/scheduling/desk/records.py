"""What schedulers record, and the lock that keeps two of them from doing the same thing.

Work is recorded against a patient and a time, never against an id that the next export may change.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import pandas as pd
import sqlalchemy as sa

from hospflow_core.errors import HospFlowError, NotAllowedError
from hospflow_core.scheduling.clock import present
from hospflow_core.scheduling.published import TASK
from hospflow_core.workspace import results, work
from hospflow_core.workspace.cache import by_value
from hospflow_core.workspace.calls import slot_columns
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer

Write = Callable[[sa.Table, Iterable[Mapping[Any, Any]]], None]

LOOK_BACK = timedelta(days=31)
_ADVISORY_LOCK = 0x6465736B  # PostgreSQL names a lock by any fixed number
_NOTHING_YET = "No appointments have been scored yet. Run `hospflow refresh`."

gap_offers = work.record_table(
    "gap_offers",
    sa.Column("patient_id", sa.Text, index=True),
    sa.Column("action", sa.Text, nullable=False),
    *slot_columns(),
)
slot_offers = work.record_table(
    "slot_offers",
    sa.Column("patient_id", sa.Text, index=True),
    sa.Column("clinic", sa.Text),
    sa.Column("days_to_earliest", sa.Integer, nullable=False),
    sa.Column("days_to_recommended", sa.Integer, nullable=False),
)
call_trial = work.record_table(
    "call_trial",
    sa.Column("patient_id", sa.Text, index=True),
    sa.Column("clinic", sa.Text),
    sa.Column("starts_at", sa.DateTime),
    sa.Column("appointment_id", sa.Text, nullable=False, index=True),
    sa.Column("held_out", sa.Boolean, nullable=False),
)


def published(viewer: Viewer, result: Result) -> pd.DataFrame:
    rows = viewer.read(result)
    if rows is None:
        raise HospFlowError(_NOTHING_YET)
    return rows


def in_every_clinic(viewer: Viewer) -> Viewer:
    """For checks and counts that must see past the viewer's clinics. Never show what it reads."""
    return replace(viewer, clinics=frozenset())


def desk_time(viewer: Viewer) -> datetime:
    """The moment from which the desk looks ahead."""
    publication = results.current(viewer.workspace, TASK)
    if publication is None:
        raise HospFlowError(_NOTHING_YET)
    return present(viewer.workspace, datetime.fromisoformat(publication["as_of"]))


@by_value
def desk_day(viewer: Viewer) -> pd.Timestamp:
    return pd.Timestamp(desk_time(viewer).date())


def still_ahead(viewer: Viewer, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows whose `starts_at` has not passed. A bare date lasts all day."""
    starts_at, day = rows["starts_at"], desk_day(viewer)
    today = starts_at[starts_at.between(day, day + timedelta(days=1), "left")]
    passed = _last_passed(viewer, tuple(today.unique())) or day
    return rows[(starts_at > passed) | (~rows["starts_at_has_clock"] & (starts_at >= day))]


@by_value
def _last_passed(viewer: Viewer, moments: tuple[datetime, ...]) -> datetime | None:
    """So that a list is worked out again when a visit starts, rather than every minute."""
    now = desk_time(viewer)
    return max((moment for moment in moments if moment <= now), default=None)


def current_records(viewer: Viewer, table: sa.Table, *where: sa.ColumnElement[bool]) -> pd.DataFrame:
    """The rows that are recent, or about a time still to come."""
    today = desk_day(viewer).to_pydatetime()
    current = (table.c.recorded_at >= today - LOOK_BACK) | (table.c.starts_at >= today)
    rows = viewer.records(Permission.SCHEDULE, table, current, *where)
    return rows.assign(**{name: rows[name].eq(True) for name in rows if name.endswith("_has_clock")})


@contextmanager
def exclusively(viewer: Viewer) -> Iterator[Write]:
    """A transaction in which no colleague records anything, so that a check still holds when it is acted on.

    The lock covers the whole desk because its rules span tables: a call opens a gap, and a patient takes one.
    """
    with viewer.work(Permission.SCHEDULE) as connection:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
        yield partial(_write, viewer, connection)


def _write(
    viewer: Viewer, connection: sa.Connection, table: sa.Table, rows: Iterable[Mapping[Any, Any]]
) -> None:
    signed = {"author": viewer.user, "recorded_at": viewer.workspace.now()}
    names = [name for name in table.c.keys() if name != "id"]  # noqa: SIM118 (a table iterates over columns)
    values: list[dict[str, Any]] = [nulled({name: row.get(name) for name in names}) | signed for row in rows]
    if viewer.clinics and any(row["clinic"] not in {*viewer.clinics, None} for row in values):
        raise NotAllowedError("That clinic is not one of yours.")
    if values:
        connection.execute(table.insert(), values)
        work.log(
            connection, viewer.user, "edit", table.name, filter(None, (row["patient_id"] for row in values))
        )


def nulled(values: dict[str, Any]) -> dict[str, Any]:
    return {name: None if pd.isna(value) else value for name, value in values.items()}
