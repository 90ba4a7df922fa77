"""A whole workspace as one zip file. The work database goes in as SQLite, whichever engine holds it."""

import logging
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy as sa

from hospflow_core.access import audit, secret
from hospflow_core.access.tables import sessions, wrong_passwords
from hospflow_core.errors import HospFlowError
from hospflow_core.workspace import Workspace, journal, manifest, pruning, work
from hospflow_core.workspace.folder import MANIFEST

log = logging.getLogger(__name__)

NAME = "hospflow-%Y%m%d-%H%M%S.zip"
_DRAFT, _JOURNAL, _DRAFT_FOLDER = "draft.zip", "journal.sqlite", ".hospflow-"
_ABANDONED_AFTER = timedelta(days=1)


def back_up(workspace: Workspace, target: Path, by: str) -> Path:
    """Write a checked backup, and return it. A `target` that does not end in .zip is a folder.

    People go on working meanwhile; imports and refreshes wait. The file appears whole or not at all.
    """
    file = _destination(workspace, target.resolve())
    with workspace.locked(), _draft_folder(workspace, file.parent) as folder:
        audit.log(workspace, by, "backup", str(file))
        log.info("Copying people's work")
        draft, database = folder / _DRAFT, folder / work.SQLITE_FILE
        copy = work.open_database(database)
        copy_rows(work.engine(workspace), copy)
        copy.dispose()
        log.info("Checking and packing facts, models and predictions")
        with zipfile.ZipFile(draft, "w", strict_timestamps=False) as archive:  # Parquet is packed already
            archive.write(database, work.SQLITE_FILE, zipfile.ZIP_DEFLATED)
            _pack_journal(workspace, archive, folder / _JOURNAL)
            left_out = _pack(workspace, archive)
        manifest.seal(draft)
        with zipfile.ZipFile(draft) as archive:
            if archive.testzip():
                raise HospFlowError(
                    f"The backup did not read back as written. Check the disk of {file.parent}."
                )
        # People's work is worth saving even without the facts, but never over a whole backup.
        lost = _facts_among(left_out, workspace.manifest())
        file = draft.replace(file.with_stem(f"{file.stem}-incomplete") if lost else file)
    if lost:
        raise HospFlowError(
            f"Files of the facts are missing or damaged: {', '.join(lost)}. Copy them into the workspace "
            f"from an earlier backup, and back up again. Everything else is in {file}."
        )
    return file


def _destination(workspace: Workspace, target: Path) -> Path:
    names_a_file = target.suffix.lower() == ".zip" and not target.is_dir()
    file = target if names_a_file else target / f"{datetime.now():{NAME}}"
    if workspace.root in file.parents:
        raise HospFlowError("Keep the backup outside the workspace, best on another disk.")
    if target.is_file():
        if not is_backup(target):
            raise HospFlowError(f"{target} exists and is not a HospFlow backup. Name another file.")
        if target != file:  # a backup stands where the folder belongs, so it becomes the folder's first
            made = datetime.fromtimestamp(target.stat().st_mtime)
            aside = target.rename(target.with_name(f"{made:{NAME}}"))
            target.mkdir(mode=0o700)
            aside.rename(target / aside.name)
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


@contextmanager
def _draft_folder(workspace: Workspace, parent: Path) -> Iterator[Path]:
    """First clears what killed backups left. A recent draft of another workspace may still be in use."""
    ours = f"{_DRAFT_FOLDER}{manifest.digest(str(workspace.root))[:12]}-"
    for left in parent.glob(f"{_DRAFT_FOLDER}*/"):
        with suppress(OSError):
            is_draft = all(
                path.name.startswith((_DRAFT, _JOURNAL, work.SQLITE_FILE)) for path in left.iterdir()
            )
            age = datetime.now() - datetime.fromtimestamp(left.stat().st_mtime)
            if is_draft and (left.name.startswith(ours) or age > _ABANDONED_AFTER):
                shutil.rmtree(left)
    with tempfile.TemporaryDirectory(prefix=ours, dir=parent) as folder:
        yield Path(folder)


def _pack(workspace: Workspace, archive: zipfile.ZipFile) -> list[str]:
    """Returns the names of the files that are left out, as missing or damaged."""
    left_out = []
    for file in _files(workspace):
        name = file.relative_to(workspace.root).as_posix()
        if _is_whole(file):
            archive.write(file, name)
        else:
            left_out.append(name)
            log.warning("Left out %s, which is missing or damaged.%s", name, remedy(name))
    return left_out


def _pack_journal(workspace: Workspace, archive: zipfile.ZipFile, copy: Path) -> None:
    try:
        with journal.Journal.if_any(workspace) as messages:
            if messages:
                messages.copy_to(copy)
                archive.write(copy, journal.FILE)
    except journal.JournalError as error:
        log.warning("Left out the feed's messages. %s", error)


def _is_whole(file: Path) -> bool:
    """Every row of a table must decode: its footer can outlive damage further up."""
    try:
        if file.suffix == ".parquet":
            with pq.ParquetFile(file, page_checksum_verification=True) as table:
                return sum(map(len, table.iter_batches())) == table.metadata.num_rows
        return file.is_file()
    except PermissionError:
        raise  # not damage: the backup should run as the workspace's owner
    except (OSError, pa.ArrowException):
        return False


def _facts_among(names: list[str], state: manifest.Manifest) -> list[str]:
    return [part["file"] for parts in state["facts"].values() for part in parts if part["file"] in names]


def remedy(name: str) -> str:
    return " A refresh retrains a model that it needs." if name.startswith("models/") else ""


def contents(root: Path) -> list[Path]:
    return [path for path in root.iterdir() if path.name != "lost+found"]


def is_backup(file: Path) -> bool:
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
        for path in contents(root)
        if path.name not in (*pruning.MANAGED, pruning.SCRATCH, journal.FOLDER, secret.FILE)
        and not path.name.startswith(work.SQLITE_FILE)
        and path.suffix not in (".lock", ".draft")
    ]
    for path in [*own, *(root / name for name in sorted(manifest.named(workspace.manifest())))]:
        yield from filter(Path.is_file, path.rglob("*")) if path.is_dir() else [path]


def copy_rows(source: sa.Engine, target: sa.Engine) -> None:
    """Every table as it stood at one moment. Sessions stay behind, so a restore signs everyone out."""
    originals = {table.name: table for table in work.tables_in(source)}
    copies = [
        table for table in work.tables_in(target) if table.name not in (sessions.name, wrong_passwords.name)
    ]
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
