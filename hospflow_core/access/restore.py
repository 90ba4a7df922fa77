"""Unpacking a backup as a new workspace."""

import logging
import shutil
import zipfile
import zlib
from pathlib import Path

from hospflow_core.access.backup import contents, copy_rows, is_backup, remedy
from hospflow_core.errors import HospFlowError
from hospflow_core.workspace import Workspace, manifest, work
from hospflow_core.workspace.folder import MANIFEST
from hospflow_core.workspace.settings import Site

log = logging.getLogger(__name__)


def restore(source: Path, root: Path, by: str) -> Workspace:
    """Into a new or empty folder, and an empty database, so that it can destroy nothing."""
    source = _newest(source) if source.is_dir() else source
    if not is_backup(source):
        raise HospFlowError(f"{source} is not a HospFlow backup, or is cut short.")
    workspace = Workspace(root.resolve())
    workspace.root.mkdir(parents=True, exist_ok=True)
    if contents(workspace.root):
        raise HospFlowError(
            f"{root} is not empty. Move it aside, or restore to a new folder with --workspace."
        )
    manifest.seal(workspace.root)
    try:
        state = _unpack(source, workspace.root)
        _restore_work(workspace, state, f"from {source.resolve()}", by)
    except BaseException:
        for path in contents(workspace.root):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        raise
    manifest.switch(workspace.root / MANIFEST, state)  # last: until now, the folder is no workspace
    for name in sorted(manifest.named(state)):
        if not (workspace.root / name).exists():
            log.warning("The backup lacks %s.%s", name, remedy(name))
    return workspace


def _newest(folder: Path) -> Path:
    """The last whole backup in a folder."""
    if not (files := sorted(folder.glob("hospflow-????????-??????.zip"))):
        raise HospFlowError(f"{folder} holds no backup. Name the file.")
    log.info("Taking the newest, %s", files[-1].name)
    return files[-1]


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
            copy_rows(saved, work.open_database(url))
    finally:
        saved.dispose()
    if url:
        file.unlink()
