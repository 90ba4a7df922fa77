"""Searching the audit log, and writing to it when nobody is signed in."""

import codecs
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import product
from typing import Any

import pandas as pd
import sqlalchemy as sa

from hospflow_core.access import patients
from hospflow_core.workspace import Workspace, merges, work
from hospflow_core.workspace.manifest import digest
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.settings import Site
from hospflow_core.workspace.spreadsheets import csv_bytes
from hospflow_core.workspace.viewer import Viewer
from hospflow_core.workspace.work import audit_erased, audit_lists, audit_log

UNKNOWN = "(unknown)"
MOST_EXPORTED = 1_000_000


def log(workspace: Workspace, user: str, action: str, detail: str = "", ids: Iterable[str] = ()) -> None:
    with work.engine(workspace).begin() as connection:
        work.log(connection, user, action, detail, ids)


def log_erasure(
    workspace: Workspace, connection: sa.Connection, by: str, patient_id: str, detail: str
) -> None:
    """Call it while the facts still hold the patient, so that their record number goes on finding the log."""
    ids = merges.ids_of(workspace, patient_id)
    work.log(connection, by, "erase", detail, ids)
    names = patients.numbers_of(workspace, ids) | (ids if len(ids) > 1 else set())  # the merge is erased too
    for name, one in product(sorted(names), sorted(ids)):
        connection.execute(audit_erased.insert().values(number_digest=_digest(name), patient_id=one))


@dataclass(frozen=True)
class Search:
    patients: frozenset[str] | None = None  # see `identify`; None does not narrow the search
    user: str = ""
    action: str = ""
    first: date | None = None
    last: date | None = None


def identify(viewer: Viewer, typed: str) -> frozenset[str]:
    """The ids under which the log may hold the patient with this id or record number. Empty if there is none."""
    typed = typed.replace("\0", "").strip()
    erased = sa.select(audit_erased.c.patient_id).where(audit_erased.c.number_digest == _digest(typed))
    logged = sa.select(audit_log.c.id).where(_about([typed]), audit_log.c.action != "search").limit(1)
    with viewer.work(Permission.AUDIT) as connection:
        ids = {*connection.scalars(erased), *patients.numbered(viewer.workspace, typed)}
        if connection.scalar(logged) or patients.is_known(viewer.workspace, typed):
            ids.add(typed)
    return frozenset(merges.ids_of(viewer.workspace, *ids))


def search(viewer: Viewer, wanted: Search, limit: int) -> pd.DataFrame:
    """The lines that match, newest first, in the hospital's time, each with its number of `patients`.

    A line about a list has a `patient_id` only in a search for that patient.
    """
    members = audit_lists.c.list_key == audit_log.c.list_key
    size = sa.select(sa.func.count()).where(members).scalar_subquery()
    asked_for = sa.select(sa.func.min(audit_lists.c.patient_id)).where(
        members, audit_lists.c.patient_id.in_(wanted.patients or ())
    )
    patient_id = sa.func.coalesce(audit_log.c.patient_id, asked_for.scalar_subquery())
    count = sa.case((audit_log.c.patient_id.is_not(None), 1), else_=size).label("patients")
    return _read(viewer, _matching(viewer, wanted, patient_id).add_columns(count).limit(limit))


def as_csv(viewer: Viewer, wanted: Search) -> bytes:
    """A row for each patient of each line; in a search for a patient, only theirs."""
    members = audit_lists.c.list_key == audit_log.c.list_key
    if wanted.patients is not None:
        members &= audit_lists.c.patient_id.in_(wanted.patients)
    patient_id = sa.func.coalesce(audit_log.c.patient_id, audit_lists.c.patient_id)
    query = _matching(viewer, wanted, patient_id).outerjoin(audit_lists, members)
    lines = _read(viewer, query.limit(MOST_EXPORTED + 1))
    if len(lines) > MOST_EXPORTED:
        lines.loc[MOST_EXPORTED] = pd.Series({"detail": "Older lines are left out. Export them by date."})
    return codecs.BOM_UTF8 + csv_bytes(lines)


def note_search(viewer: Viewer, wanted: Search) -> None:
    """Reading the log is itself logged."""
    detail = f"audit log of {wanted.user}" if wanted.user else "audit log"
    viewer.audit("search", detail, wanted.patients or ())


def seen(viewer: Viewer, column: str) -> list[str]:
    """Each user, or each action, in the log. It hops along the column's index, however long the log."""
    values, following = audit_log.c[column], sa.select(sa.func.min(audit_log.c[column]))
    found: list[str] = []
    with viewer.work(Permission.AUDIT) as connection:
        while value := connection.scalar(following.where(values > (found[-1] if found else ""))):
            found.append(value)
    return found


def _matching(viewer: Viewer, wanted: Search, patient_id: sa.ColumnElement[Any]) -> sa.Select[Any]:
    zone, line = viewer.workspace.settings(Site).time_zone, audit_log.c

    def utc(day: date) -> datetime:
        return datetime.combine(day, time(), zone).astimezone(UTC).replace(tzinfo=None)

    query = sa.select(
        line.at_utc.label("at"), line.user, line.action, patient_id.label("patient_id"), line.detail
    )
    if wanted.patients is not None:
        query = query.where(_about(wanted.patients))
    if wanted.user:
        query = query.where(line.user == wanted.user)
    if wanted.action:
        query = query.where(line.action == wanted.action)
    if wanted.first:
        query = query.where(line.at_utc >= utc(wanted.first))
    if wanted.last:
        query = query.where(line.at_utc < utc(wanted.last + timedelta(days=1)))
    return query.select_from(audit_log).order_by(line.id.desc())


def _about(ids: Collection[str]) -> sa.ColumnElement[bool]:
    lists = audit_lists.alias()
    holding = sa.select(lists.c.list_key).where(lists.c.patient_id.in_(ids))
    return audit_log.c.patient_id.in_(ids) | audit_log.c.list_key.in_(holding)


def _read(viewer: Viewer, query: sa.Select[Any]) -> pd.DataFrame:
    zone = viewer.workspace.settings(Site).time_zone
    with viewer.work(Permission.AUDIT) as connection:
        found = connection.execute(query)
        lines = pd.DataFrame(
            [(_local(line.at, zone), *line[1:]) for line in found], columns=list(found.keys())
        )
    return lines.astype({"at": "datetime64[us]", "patient_id": "str"})


def _digest(record_number: str) -> str:
    return digest(patients.plain_number(record_number))


def _local(moment: datetime, zone: tzinfo | None) -> datetime:
    return moment.replace(tzinfo=UTC).astimezone(zone).replace(tzinfo=None, microsecond=0)
