"""The work database: what people record, kept apart from the facts so that it survives every import."""

from hospflow_core.workspace.work.audit import (
    AUDIT_TABLES,
    audit_erased,
    audit_lists,
    audit_log,
    log,
    log_command,
)
from hospflow_core.workspace.work.database import (
    SQLITE_FILE,
    DatabaseError,
    check_writable,
    engine,
    metadata,
    open_database,
    record_table,
    tables_in,
    utc_now,
)

__all__ = [
    "AUDIT_TABLES",
    "SQLITE_FILE",
    "DatabaseError",
    "audit_erased",
    "audit_lists",
    "audit_log",
    "check_writable",
    "engine",
    "log",
    "log_command",
    "metadata",
    "open_database",
    "record_table",
    "tables_in",
    "utc_now",
]
