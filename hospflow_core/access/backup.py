"""A whole workspace as one zip file. The work database goes in as SQLite, whichever engine holds it."""

import logging
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import sqlalchemy as sa

from hospflow_core.access import audit
from hospflow_core.access.tables import sessions
from hospflow_core.errors import HospFlowError
from hospflow_core.workspace import Workspace, manifest, pruning, work
from hospflow_core.workspace.folder import MANIFEST
from hospflow_core.workspace.settings import Site

log = logging.getLogger(__name__)


def back_up(workspace: Workspace, target: Path, by: str) -> None:
    """People go on working meanwhile; imports and refreshes wait. `target` appears whole or not at all."""
    target = target.resolve()
    if workspace.root in target.parents:
        raise HospFlowError("Keep the backup outside the workspace, best on another disk.")
    if target.exists() and not _is_backup(target):
        raise HospFlowError(f"{target} exists and is not a HospFlow backup. Name another file.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with workspace.locked(), tempfile.TemporaryDirectory(prefix=".hospflow-", dir=target.parent) as desk:
        audit.log(workspace, by, "backup", str(target))
        log.info("Copying people's work")
        draft, database = Path(desk) / "draft.zip", Path(desk) / work.SQLITE_FILE
        copy = work.open_database(database)
        _copy_rows(work.engine(workspace), copy)
        copy.dispose()
        log.info("Packing facts, models and predictions")
        with zipfile.ZipFile(draft, "w", strict_timestamps=False) as archive:  # Parquet is packed already
            archive.write(database, work.SQLITE_FILE, zipfile.ZIP_DEFLATED)
            for file in _files(workspace):
                archive.write(file, file.relative_to(workspace.root))
        manifest.seal(draft)
        draft.replace(target)


def restore(source: Path, root: Path, by: str) -> Workspace:
    """Into a new or empty folder, and an empty database, so that it can destroy nothing."""
    if not _is_backup(source):
        raise HospFlowError(f"{source} is not a HospFlow backup, or is cut short.")
    workspace = Workspace(root.resolve())
    workspace.root.mkdir(parents=True, exist_ok=True)
    if _contents(workspace.root):
        raise HospFlowError(
            f"{root} is not empty. Move it aside, or restore to a new folder with --workspace."
        )
    manifest.seal(workspace.root)
    try:
        state = _unpack(source, workspace.root)
        _restore_work(workspace, state, f"from {source.resolve()}", by)
    except BaseException:
        for path in _contents(workspace.root):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        raise
    manifest.switch(workspace.root / MANIFEST, state)  # last: until now, the folder is no workspace
    return workspace


def _contents(root: Path) -> list[Path]:
    return [path for path in root.iterdir() if path.name != "lost+found"]


def _is_backup(file: Path) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return {MANIFEST, work.SQLITE_FILE} <= set(archive.namelist())
    except (zipfile.BadZipFile, IsADirectoryError):
        return False


def _files(workspace: Workspace) -> Iterator[Path]:
    """What the manifest names, and the site's own files: settings, profiles and the like."""
    root = workspace.root
    own = [
        path
        for path in _contents(root)
        if path.name not in (*pruning.MANAGED, pruning.SCRATCH)
        and not path.name.startswith(work.SQLITE_FILE)
        and path.suffix not in (".lock", ".draft")
    ]
    for path in [*own, *(root / name for name in sorted(manifest.named(workspace.manifest())))]:
        yield from filter(Path.is_file, path.rglob("*")) if path.is_dir() else [path]


def _unpack(source: Path, root: Path) -> manifest.Manifest:
    log.info("Unpacking")
    try:
        with zipfile.ZipFile(source) as archive:
            state = manifest.parse(archive.read(MANIFEST))
            archive.extractall(root, set(archive.namelist()) - {MANIFEST})
    except (zipfile.BadZipFile, zlib.error):
        raise HospFlowError(f"{source} is damaged: a checksum does not match. Use another backup.") from None
    for path in root.rglob("*"):
        manifest.seal(path)
    return state


def _restore_work(workspace: Workspace, state: manifest.Manifest, detail: str, by: str) -> None:
    file, url = workspace.root / work.SQLITE_FILE, workspace.settings(Site).database_url
    saved = work.open_database(file, (workspace.root, state))
    try:
        with saved.begin() as connection:
            work.log(connection, by, "restore", detail)
        if url:
            _copy_rows(saved, work.open_database(url))
    finally:
        saved.dispose()
    if url:
        file.unlink()


def _copy_rows(source: sa.Engine, target: sa.Engine) -> None:
    """Every table as it stood at one moment. Sessions stay behind, so a restore signs everyone out."""
    originals = {table.name: table for table in work.tables_in(source)}
    copies = [table for table in work.tables_in(target) if table.name != sessions.name]
    with source.connect() as reading, target.begin() as writing:
        if any(writing.execute(table.select().limit(1)).first() for table in copies):
            raise HospFlowError(
                "The backup's settings name a database that is in use. "
                "Set HOSPFLOW_SITE_DATABASE_URL to an empty one, and restore again."
            )
        if source.dialect.name == "sqlite":
            reading.exec_driver_sql("BEGIN")
        else:
            reading.execution_options(isolation_level="REPEATABLE READ")
        for table in copies:
            rows = reading.execute(originals[table.name].select().execution_options(yield_per=10_000))
            for some in rows.mappings().partitions():
                writing.execute(table.insert(), [dict(row) for row in some])
            if target.dialect.name == "postgresql" and (serial := table.autoincrement_column) is not None:
                sequence = sa.func.pg_get_serial_sequence(table.name, serial.name)
                writing.execute(sa.select(sa.func.setval(sequence, sa.func.max(serial))))
