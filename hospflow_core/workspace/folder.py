"""Opening a workspace, and changing it whole or not at all."""

from __future__ import annotations

import logging
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from hospflow_core.errors import HospFlowError, is_disk_full
from hospflow_core.workspace import cache, freshness, manifest, pruning, settings
from hospflow_core.workspace.manifest import Manifest
from hospflow_core.workspace.settings import S, Site

if TYPE_CHECKING:
    from hospflow_core.workspace.facts import Facts

log = logging.getLogger(__name__)

MANIFEST = "manifest.json"


@lru_cache(maxsize=4)
def _parsed(file: Path, *stamp: int) -> Manifest:
    """It grows with every refresh, and a click asks for it many times."""
    return manifest.parse(file.read_bytes())


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def open(cls, root: Path | str) -> Workspace:
        workspace = cls(Path(root).resolve())
        if not workspace._manifest_file.exists():
            raise HospFlowError(
                f"There is no workspace at {root}. `hospflow import` or `hospflow user add` creates one."
            )
        workspace.manifest()  # refuses a newer format
        return workspace

    @classmethod
    def create(cls, root: Path | str, *, demo: bool = False) -> Workspace:
        """Open the workspace at `root`, making an empty one if there is none."""
        workspace = cls(Path(root).resolve())
        if not workspace._manifest_file.exists():
            workspace.root.mkdir(parents=True, exist_ok=True)
            if any(path.name not in _BEFORE_FIRST_USE for path in workspace.root.iterdir()):
                raise HospFlowError(f"{root} holds other files. Name a new or empty folder as the workspace.")
            with workspace.locked():
                if not workspace._manifest_file.exists():
                    manifest.switch(workspace._manifest_file, manifest.empty(demo))
        return cls.open(root)

    @property
    def _manifest_file(self) -> Path:
        return self.root / MANIFEST

    def manifest(self) -> Manifest:
        """Shared between readers, so never edit it; `change` has a copy of its own."""
        stat = self._manifest_file.stat()
        parsed = _parsed(self._manifest_file, stat.st_ino, stat.st_mtime_ns, stat.st_size)
        return cache.note(parsed, self.manifest)

    def settings(self, kind: type[S]) -> S:
        return cache.note(settings.read(self.root, kind), self.settings, kind)

    def now(self) -> datetime:
        """The hospital's clock. A cached answer that reads it lasts to the end of the minute."""
        now = self._clock()
        cache.note(now.replace(second=0), self._minute)
        return now

    def _minute(self) -> datetime:
        return self._clock().replace(second=0)

    def _clock(self) -> datetime:
        """The demo's is pinned to its export."""
        state = self.manifest()
        if state["demo"] and state["exported"]:
            return datetime.fromisoformat(state["exported"])
        return datetime.now(self.settings(Site).time_zone).replace(tzinfo=None, microsecond=0)

    def late_feeds(self, tables: Iterable[str] = freshness.FEEDS) -> dict[str, datetime]:
        """Those of these tables whose files have stopped coming, each with the moment that it is as of."""
        oldest = self.now() - timedelta(hours=self.settings(Site).stale_after_hours)
        return freshness.late_feeds(self.manifest(), oldest, tables)

    def facts(self, moment: datetime | None = None) -> Facts:
        """The tables as known at `moment`; by default, at the moment of the export."""
        from hospflow_core.workspace.facts import Facts

        return Facts(self.root, self.manifest(), self.settings(Site), moment)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out. Readers never wait."""
        lock = FileLock(self.root / "write.lock", mode=0o600)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            log.info("Waiting for another import, training or refresh to finish")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def change(self) -> Iterator[Change]:
        """Write new files and edit a copy of the manifest; all of it takes effect when the block ends."""
        with self.minding_disk(), self.locked():
            change = Change(self, manifest.parse(self._manifest_file.read_bytes()))
            pruning.prune(self.root, change.manifest)
            in_use = manifest.named(change.manifest)
            try:
                yield change
                change.seal()
                pruning.retire(change.manifest, in_use)
                manifest.switch(self._manifest_file, change.manifest)
            except BaseException:
                if manifest.named(self.manifest()) != in_use:
                    raise  # interrupted just after the switch: the new files are in use
                for folder in change.folders:
                    shutil.rmtree(folder, ignore_errors=True)
                raise

    @contextmanager
    def minding_disk(self) -> Iterator[None]:
        """Say so when the disk is full."""
        try:
            yield
        except Exception as error:
            if is_disk_full(error):
                raise HospFlowError(
                    f"The disk that holds {self.root} is full, so nothing was changed. "
                    "Free some space, then try again."
                ) from None
            raise


_BEFORE_FIRST_USE = {
    "settings.toml",
    "barriers.toml",
    "profiles",
    "lost+found",
    "write.lock",
    "manifest.draft",
    MANIFEST,
}


@dataclass
class Change:
    workspace: Workspace
    manifest: Manifest
    folders: list[Path] = field(default_factory=list)

    def new_folder(self, under: str) -> Path:
        folder = self.workspace.root / under / f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        folder.mkdir(parents=True)
        self.folders.append(folder)
        return folder

    def relative(self, path: Path) -> str:
        return path.relative_to(self.workspace.root).as_posix()

    def seal(self) -> None:
        root = self.workspace.root
        written = {path for folder in self.folders for path in (*folder.rglob("*"), folder, *folder.parents)}
        for path in written:
            if root in path.parents and path.exists():
                manifest.seal(path)
