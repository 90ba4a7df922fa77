"""Opening and migrating the work database."""

import math
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from filelock import FileLock
from sqlalchemy.schema import SchemaItem

from hospflow_core.errors import HospFlowError
from hospflow_core.workspace.folder import Workspace
from hospflow_core.workspace.manifest import Manifest
from hospflow_core.workspace.settings import Site

SQLITE_FILE = "work.sqlite"
MIGRATIONS = Path(__file__).with_name("migrations")

metadata = sa.MetaData()


class DatabaseError(HospFlowError):
    """The database is full or out of reach."""


def record_table(name: str, *columns: SchemaItem) -> sa.Table:
    """A table whose rows say who recorded them and when. A later row supersedes; none is overwritten."""
    return sa.Table(
        name,
        metadata,
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("recorded_at", sa.DateTime, nullable=False),
        *columns,
    )


def utc_now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


@cache
def engine(workspace: Workspace) -> sa.Engine:
    """The workspace's database, migrated to this version."""
    url = workspace.settings(Site).database_url
    with FileLock(workspace.root / "migrate.lock", mode=0o600):
        return open_database(url or workspace.root / SQLITE_FILE, (workspace.root, workspace.manifest()))


def check_writable(workspace: Workspace, seconds: float) -> None:
    """Raise `DatabaseError` unless every table could be written to within that time. It writes nothing."""
    url = engine(workspace).url
    if url.get_backend_name() == "sqlite":
        options: dict[str, Any] = {"timeout": seconds}
    else:
        options = {"connect_timeout": math.ceil(seconds)}
    probe = sa.create_engine(url, poolclass=sa.NullPool, connect_args=options)  # the pool may be stuck
    sa.event.listen(probe, "handle_error", _explain)
    with probe.connect() as connection:
        if probe.dialect.name == "postgresql":
            connection.exec_driver_sql(f"SET LOCAL statement_timeout = {seconds * 1000:.0f}")
        for name in _table_names():
            connection.exec_driver_sql(f"INSERT INTO {name} SELECT * FROM {name} WHERE false")


def open_database(where: str | Path, stored: tuple[Path, Manifest] | None = None) -> sa.Engine:
    """A database URL or a SQLite file, migrated to this version.

    `stored` is the folder and manifest that its rows refer to, which a migration may need to read.
    """
    url: str | sa.URL
    if isinstance(where, Path):
        with suppress(FileExistsError):  # opening a file in use would drop this process's locks on it
            where.touch(mode=0o600, exist_ok=False)
        url = sa.URL.create("sqlite", database=str(where))
    else:
        url = where
    try:
        opened = sa.create_engine(url, hide_parameters=True, pool_pre_ping=True, max_overflow=40)
    except sa.exc.ArgumentError:
        raise HospFlowError("[site] database_url must look like postgresql://user@host/database.") from None
    except ImportError:
        raise HospFlowError("PostgreSQL needs its driver: pip install 'hospflow[postgresql]'.") from None
    if opened.dialect.name == "sqlite":
        sa.event.listen(opened, "connect", _prepare_sqlite)
    sa.event.listen(opened, "handle_error", _explain)
    if not _is_current(opened):
        _migrate(opened, stored)
    return opened


def tables_in(opened: sa.Engine) -> list[sa.Table]:
    """Every package's tables, imported or not, and none of another program's in the same database."""
    found = sa.MetaData()
    found.reflect(opened, only=_table_names())
    return found.sorted_tables


@cache
def _table_names() -> list[str]:
    blank = sa.create_engine("sqlite://")
    _migrate(blank)
    return [name for name in sa.inspect(blank).get_table_names() if name != "alembic_version"]


def _prepare_sqlite(connection: Any, _record: object) -> None:
    connection.executescript(
        "PRAGMA busy_timeout = 30000; PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON"
    )


def _explain(failure: sa.engine.ExceptionContext) -> None:
    """A full disk or a server out of reach, in the driver's first line, which quotes no row."""
    if isinstance(failure.sqlalchemy_exception, sa.exc.OperationalError) and not failure.is_pre_ping:
        cause = str(failure.original_exception).partition("\n")[0]
        raise DatabaseError(f"The work database failed, so nothing was saved: {cause}.")


def _is_current(opened: sa.Engine) -> bool:
    """Told without Alembic, which is slow to import: a migration's file and revision are `<branch>_<number>`."""
    names = [file.stem.rpartition("_") for file in MIGRATIONS.glob("versions/*.py")]
    heads = {
        branch: f"{branch}_{number}" for branch, _, number in sorted(names, key=lambda name: int(name[2]))
    }
    with opened.connect() as connection:
        if not sa.inspect(connection).has_table("alembic_version"):
            return False
        return set(connection.scalars(sa.text("SELECT version_num FROM alembic_version"))) == {
            *heads.values()
        }


def _migrate(opened: sa.Engine, stored: tuple[Path, Manifest] | None = None) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.migration import MigrationContext
    from alembic.script import ScriptDirectory

    with opened.begin() as connection:
        if opened.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN")  # the driver would commit each CREATE on its own
        config = Config(attributes={"connection": connection, "stored": stored})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        if not known.issuperset(MigrationContext.configure(connection).get_current_heads()):
            raise HospFlowError("A newer HospFlow wrote this work database. Upgrade HospFlow to open it.")
        command.upgrade(config, "heads")
