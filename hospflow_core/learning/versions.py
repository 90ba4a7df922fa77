"""Trained models in the workspace: which version serves, storing and loading it, and rolling back."""

import secrets
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import pandas as pd

from hospflow_core.errors import HospFlowError, StaleModelError
from hospflow_core.learning import storage
from hospflow_core.learning.task import M, Model
from hospflow_core.workspace import Change, Workspace, results
from hospflow_core.workspace.manifest import Manifest, Scope, Version, import_count

VERSIONS_KEPT = 6  # of each task: half a year of monthly renewals
HELD = "Held by a rollback: not retrained until you train it."


def serving(manifest: Manifest, task: str, moment: datetime) -> Version | None:
    """The version that knows most, but nothing after `moment`, and is built on the versions that serve."""

    def fits(version: Version) -> bool:
        bases = ((serving(manifest, need, moment), built_on) for need, built_on in version["needs"].items())
        return all(base and base["id"] == built_on for base, built_on in bases)

    return next(filter(fits, _eligible(manifest, task, moment)), None)


def _eligible(manifest: Manifest, task: str, moment: datetime) -> list[Version]:
    """The one that knows most comes first; of equals, the last trained."""
    versions = [
        version
        for version in manifest["models"].get(task, [])
        if datetime.fromisoformat(version["as_of"]) <= moment
        and not (version["rolled_back"] or version["rejected"])
    ]
    return sorted(versions, key=lambda version: version["as_of"])[::-1]


def roll_back(workspace: Workspace, task: str, as_of: datetime | None = None) -> dict[str, Version]:
    """Retire the task's newest version, with all that was trained together with it or on it.

    Returns each task that changes, with the version that it now holds until it is next trained by hand.
    """
    with workspace.change(Scope.MODELS) as change:
        manifest, moment = change.manifest, as_of or datetime.max
        if len(eligible := _eligible(manifest, task, moment)) < 2:
            raise HospFlowError(f"There is no earlier version of {task} to roll back to.")
        before = {name: serving(manifest, name, moment) for name in manifest["models"]}
        newest, earlier, *_ = eligible
        retired = [newest]
        for need, built_on in earlier["needs"].items():
            ids = [version["id"] for version in _eligible(manifest, need, moment)]
            if built_on not in ids:
                raise HospFlowError(
                    f"The {need} model that the earlier {task} was built on is no longer kept."
                )
            retired += _eligible(manifest, need, moment)[: ids.index(built_on)]
        gone = {version["id"] for version in retired}
        for versions in manifest["models"].values():
            for version in versions:
                version["rolled_back"] |= not gone.isdisjoint([version["id"], *version["needs"].values()])
        after = {name: serving(manifest, name, moment) for name in before}
        changed = {
            name: one for name, one in after.items() if one and (name == task or one is not before[name])
        }
        for version in changed.values():
            version["held"] = True
        return changed


def drop_old(manifest: Manifest) -> None:
    """Keep each task's latest few, the one that serves or is published, and those that any of these is built on."""
    kept = []
    for task, versions in manifest["models"].items():
        published = [one["model"] for one in manifest["publications"].get(task, [])[-1:]]
        kept += [*versions[-VERSIONS_KEPT:], *(one for one in versions if one["folder"] in published)]
        kept += filter(None, [serving(manifest, task, datetime.max)])
    ids = {one for version in kept for one in (version["id"], *version["needs"].values())}
    for versions in manifest["models"].values():
        versions[:] = [version for version in versions if version["id"] in ids]


def history(workspace: Workspace) -> pd.DataFrame:
    """Every version, each task's newest first."""
    manifest = workspace.manifest()
    lines = []
    for task, versions in manifest["models"].items():
        published = {one["model"] for one in manifest["publications"].get(task, [])[-1:]}
        chosen = serving(manifest, task, datetime.max)
        for version in reversed(versions):
            state = "rolled back" if version["rolled_back"] else "rejected" if version["rejected"] else "kept"
            if version["folder"] in published:
                state = "in use"
            elif version is chosen:
                state = "from the next refresh"
            trained, data_to = (
                when[:16].replace("T", " ") for when in (version["trained_at"], version["as_of"])
            )
            note = HELD if version["held"] and version is chosen else version["reason"]
            lines.append((task, state, trained, data_to, version["method"], note))
    return pd.DataFrame(lines, columns=["Task", "State", "Trained", "Data up to", "Method", "Why"])


def load(workspace: Workspace, version: Version, kind: type[M]) -> M:
    """Raises `StaleModelError` unless the files are as they were saved, and this code can read them."""
    folder = workspace.root / version["folder"]
    if not folder.is_dir():
        raise StaleModelError("Its files are missing.")
    if not version["checksum"]:
        raise StaleModelError("It was stored by an earlier HospFlow.")
    stamps = tuple((file.name, file.stat().st_mtime_ns) for file in folder.iterdir())
    model = _read(folder, version["checksum"], stamps)
    if not isinstance(model, kind):
        raise StaleModelError("Its files are damaged, or this HospFlow cannot read them.")
    return model


@lru_cache(maxsize=8)
def _read(folder: Path, checksum: str, _stamps: object) -> object:
    try:
        return storage.load(folder) if storage.checksum(folder) == checksum else None
    except Exception:  # each library fails in its own way, and the remedy is the same
        return None


def in_use(workspace: Workspace, kind: type[M]) -> M:
    """The model behind a task's published results, for scoring live."""
    publication = results.current(workspace, kind.task)
    if publication is None:
        raise HospFlowError(f"Nothing is published for {kind.task} yet. Run `hospflow refresh`.")
    try:
        if (version := named(workspace.manifest(), kind.task, publication["model"])) is None:
            raise StaleModelError("It is no longer kept.")
        return load(workspace, version, kind)
    except StaleModelError as error:
        raise HospFlowError(
            f"The {kind.task} model cannot be used. {error} The next refresh rebuilds it."
        ) from None


def named(manifest: Manifest, task: str, folder: str) -> Version | None:
    return next(
        (version for version in manifest["models"].get(task, []) if version["folder"] == folder), None
    )


def store(
    change: Change, model: Model, as_of: datetime, fingerprint: dict[str, str], tables: list[str]
) -> Version:
    """Save the model, and describe it as a version that is not yet in the manifest."""
    folder = change.new_folder(f"models/{model.task}")
    storage.save(model, folder)
    return Version(
        id=secrets.token_hex(6),
        folder=change.relative(folder),
        checksum=storage.checksum(folder),
        fingerprint=fingerprint,
        as_of=as_of.isoformat(),
        trained_at=change.workspace.now().isoformat(),
        method=model.method,
        reason="",
        needs={},
        compared=False,
        provisional=model.holdout(model.task) is None,
        rolled_back=False,
        rejected=False,
        held=False,
        imports=import_count(change.manifest),
        tables=tables,
    )
