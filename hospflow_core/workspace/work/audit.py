"""Writing the audit log. One action is one line, however many patients it concerns."""

import json
from collections.abc import Iterable
from importlib import import_module

import sqlalchemy as sa

from hospflow_core.workspace.folder import Workspace
from hospflow_core.workspace.manifest import digest
from hospflow_core.workspace.roles import operator
from hospflow_core.workspace.work.database import engine, metadata, utc_now

audit_log = sa.Table(
    "audit_log",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("at_utc", sa.DateTime, nullable=False, index=True),
    sa.Column("user", sa.Text, nullable=False, index=True),
    sa.Column("action", sa.Text, nullable=False, index=True),
    sa.Column("patient_id", sa.Text, index=True),  # for one patient
    sa.Column("detail", sa.Text, nullable=False),
    sa.Column("list_key", sa.Text, index=True),  # for several
)

# A list's key is the digest of its patients, so it is stored once, however often it is shown.
audit_lists = sa.Table(
    "audit_lists",
    metadata,
    sa.Column("list_key", sa.Text, primary_key=True),
    sa.Column("patient_id", sa.Text, primary_key=True, index=True),
    sqlite_with_rowid=False,
)

# An erased patient's record number is gone from the facts. Its digest still leads to their lines.
audit_erased = sa.Table(
    "audit_erased",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("number_digest", sa.Text, nullable=False, index=True),
    sa.Column("patient_id", sa.Text, nullable=False),
)

AUDIT_TABLES = (audit_log.name, audit_lists.name, audit_erased.name)  # append-only, so erasure leaves them


def log(
    connection: sa.Connection, user: str, action: str, detail: str = "", patients: Iterable[str] = ()
) -> None:
    line = {"at_utc": utc_now(), "user": user, "action": action, "detail": detail}
    ids = sorted({one.replace("\0", "") for one in patients})  # PostgreSQL stores no NUL
    if len(ids) > 1:
        line["list_key"] = _stored_list(connection, ids)
    elif ids:
        line["patient_id"] = ids[0]
    connection.execute(audit_log.insert(), line)


def log_command(workspace: Workspace, action: str, detail: str = "") -> None:
    """Log what a command did, in the name of whoever ran it."""
    with engine(workspace).begin() as connection:
        log(connection, operator(), action, detail)


def _stored_list(connection: sa.Connection, ids: list[str]) -> str:
    key = digest(json.dumps(ids))[:20]
    if not connection.scalar(sa.select(sa.exists().where(audit_lists.c.list_key == key))):
        insert = import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert
        rows = [{"list_key": key, "patient_id": one} for one in ids]
        connection.execute(insert(audit_lists).on_conflict_do_nothing(), rows)  # a colleague may be first
    return key
