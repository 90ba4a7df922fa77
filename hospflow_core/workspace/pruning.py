"""Deleting the files that the manifest no longer names, once no reader can need them."""

import secrets
import shutil
import time
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePosixPath

from hospflow_core.workspace.manifest import Manifest, Scope, named

MANAGED, SCRATCH = tuple(folder for scope in Scope for folder in scope.folders), "scratch"
GRACE = timedelta(minutes=3)  # a reader takes no lock; one that needs its files for longer takes a `Lease`
SCRATCH_LIFE = timedelta(days=1)


class Lease:
    """Keeps these files from being deleted for as long as it is referred to, up to a day."""

    def __init__(self, root: Path, files: Iterable[str]) -> None:
        lease = root / SCRATCH / f"{secrets.token_hex(6)}.lease"
        lease.write_text("\n".join(files), encoding="utf-8")
        weakref.finalize(self, lease.unlink, missing_ok=True)


def retire(root: Path, manifest: Manifest, in_use_before: set[str]) -> None:
    given_up = dict.fromkeys(sorted(in_use_before - named(manifest)), datetime.now(UTC).isoformat())
    manifest["retired"] = {
        path: since for path, since in _in_grace(manifest).items() if (root / path).exists()
    }
    manifest["retired"] |= given_up


def prune(root: Path, manifest: Manifest, scopes: Iterable[Scope] = Scope, *, at_once: bool = False) -> None:
    """Clear what is past its grace, and what a killed command left. The caller holds the scopes' locks.

    `at_once` waits for no reader.
    """
    needed = named(manifest) | (set() if at_once else set(_in_grace(manifest)))
    for path in list(root.glob(f"{SCRATCH}/*")):
        with suppress(FileNotFoundError):  # its owner may be just finishing
            if at_once or time.time() - path.stat().st_mtime > SCRATCH_LIFE.total_seconds():
                _delete(path)
            elif path.suffix == ".lease":
                needed.update(path.read_text(encoding="utf-8").splitlines())
    for path in list(_unneeded(root, [folder for scope in scopes for folder in scope.folders], needed)):
        _delete(path)


def _in_grace(manifest: Manifest) -> dict[str, str]:
    oldest = datetime.now(UTC) - GRACE
    return {
        path: since for path, since in manifest["retired"].items() if datetime.fromisoformat(since) > oldest
    }


def _unneeded(root: Path, under: list[str], needed: set[str]) -> Iterator[Path]:
    """Each outermost file or folder that is not needed, and holds nothing that is."""
    above = {parent.as_posix() for path in needed for parent in PurePosixPath(path).parents}
    folders = [name for name in under if (root / name).is_dir()]
    for folder in folders:
        for path in (root / folder).iterdir():
            name = f"{folder}/{path.name}"
            if name in above:
                folders.append(name)
            elif name not in needed:
                yield path


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
