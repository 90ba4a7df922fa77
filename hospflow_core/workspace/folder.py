"""Opening a workspace, and changing it whole or not at all."""

from __future__ import annotations

import logging
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from filelock import FileLock, Timeout

from hospflow_core.errors import HospFlowError, is_disk_full
from hospflow_core.workspace import cache, freshness, manifest, pruning, settings
from hospflow_core.workspace.manifest import Manifest, Scope
from hospflow_core.workspace.settings import S, Site

if TYPE_CHECKING:
    from hospflow_core.workspace.facts import Facts

log = logging.getLogger(__name__)

MANIFEST = "manifest.json"
T = TypeVar("T")


@lru_cache(maxsize=4)
def _parsed(file: Path, *stamp: int) -> Manifest:
    """A click asks for it many times."""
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
        return cache.note(self._manifest(), self._manifest)

    def look_up(self, find: Callable[..., T], *arguments: object) -> T:
        """`find(manifest, *arguments)`. A cached answer that asks this way outlives other changes to the manifest."""
        return cache.note(find(self._manifest(), *arguments), self.look_up, find, *arguments)

    def _manifest(self) -> Manifest:
        stat = self._manifest_file.stat()
        return _parsed(self._manifest_file, stat.st_ino, stat.st_mtime_ns, stat.st_size)

    def settings(self, kind: type[S]) -> S:
        return cache.note(settings.read(self.root, kind), self.settings, kind)

    def now(self) -> datetime:
        """The hospital's clock. A cached answer that reads it lasts to the end of the minute."""
        now = self._clock()
        cache.note(now.replace(second=0), self._minute)
        return now

    @cache.by_value
    def today(self) -> date:
        """By that clock. A cached answer that reads only this lasts until midnight."""
        return self.now().date()

    def _minute(self) -> datetime:
        return self._clock().replace(second=0)

    def _clock(self) -> datetime:
        """The demo's is pinned to its export."""
        state = self._manifest()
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
    def locked(self, *scopes: Scope) -> Iterator[None]:
        """Keep other writers out of these scopes, by default all. Readers never wait."""
        with ExitStack() as held:
            # In one order, the slowest first, so that nothing holds up the feed while it waits for a training run.
            for scope in (scope for scope in Scope if scope in scopes or not scopes):
                lock = FileLock(self.root / f"{scope.name.lower()}.lock", mode=0o600)
                try:
                    held.enter_context(lock.acquire(timeout=0))
                except Timeout:
                    log.info("Waiting for another import, training or refresh to finish")
                    held.enter_context(lock.acquire())
            yield

    @contextmanager
    def change(self, *scopes: Scope) -> Iterator[Change]:
        """Write new files and edit a copy of the manifest; all of it takes effect when the block ends.

        Only edits within `scopes` count, by default all.
        """
        scopes = scopes or tuple(Scope)
        with self.minding_disk(), self.locked(*scopes):
            change = Change(self, manifest.parse(self._manifest_file.read_bytes()))
            pruning.prune(self.root, change.manifest, scopes)
            try:
                yield change
                change.seal()
                self._switch(change.manifest, scopes)
            except BaseException:
                in_use = manifest.named(self.manifest())  # it may have been stopped just after the switch
                for folder in change.folders:
                    if not any(name.startswith(change.relative(folder)) for name in in_use):
                        shutil.rmtree(folder, ignore_errors=True)
                raise

    def _switch(self, edited: Mapping[str, Any], scopes: tuple[Scope, ...]) -> None:
        with FileLock(self.root / "manifest.lock", mode=0o600):
            before = manifest.parse(self._manifest_file.read_bytes())
            own = {key: edited[key] for scope in scopes for key in scope.keys}
            after = cast(Manifest, before | own)
            pruning.retire(self.root, after, manifest.named(before))
            manifest.switch(self._manifest_file, after)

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
    *(f"{scope.name.lower()}.lock" for scope in Scope),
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
