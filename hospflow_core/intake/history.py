"""Past imports: their reports, the files that they took, and undoing the last one."""

from __future__ import annotations

import json
from collections.abc import Iterable
from copy import deepcopy
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from hospflow_core.errors import HospFlowError
from hospflow_core.intake.profiles import Profile, ProfileName
from hospflow_core.intake.report import Report
from hospflow_core.intake.settings import Intake
from hospflow_core.workspace import Change, Workspace
from hospflow_core.workspace.feed import Feed
from hospflow_core.workspace.manifest import (
    Import,
    Manifest,
    Publication,
    Scope,
    Version,
    import_count,
    switch,
)

Made = TypeVar("Made", Version, Publication)
REPORTS_KEPT = 100
HELD_BACK = "held.json"
TAKEN = "taken.json"  # outside the manifest, so that a file whose import was undone is not taken again


def entry_for(change: Change, folder: Path) -> Import:
    """What undoing an import needs. Call it before anything is stored."""
    before = deepcopy(change.manifest)
    return Import(
        folder=change.relative(folder),
        imported_at=change.workspace.now().isoformat(),
        facts_before=before["facts"],
        exported_before=before["exported"],
        feeds_before=before["feeds"],
        live_until_before=before["live_until"],
        journal_position_before=before["journal_position"],
    )


def record(manifest: Manifest, entry: Import, undoable: int) -> None:
    manifest["imports"].append(entry)
    for old in manifest["imports"][: -max(undoable, 1)]:
        old["facts_before"], old["feeds_before"] = None, {}
    forgotten = manifest["imports"][: -max(undoable, REPORTS_KEPT)]
    manifest["earlier_imports"] += len(forgotten)
    del manifest["imports"][: len(forgotten)]


def past_reports(workspace: Workspace, most: int) -> list[Report]:
    """The latest reports, newest first."""
    entries = workspace.manifest()["imports"][::-1][:most]
    return [Report.load(workspace.root / entry["folder"]) for entry in entries]


def undo_import(workspace: Workspace, only: Report | None = None) -> Report:
    """Take back the last import, with all that was trained and published from it, and return its report."""
    with workspace.change() as change:
        manifest = change.manifest
        if not manifest["imports"]:
            raise HospFlowError("There is no import to undo.")
        last = manifest["imports"].pop()
        if last["facts_before"] is None:
            raise HospFlowError("Older imports can no longer be undone. Import the right files over them.")
        _require_messages_since(workspace, last)
        report = Report.load(workspace.root / last["folder"])
        if only and only != report:
            raise HospFlowError("Another import has run since. Read its report first.")
        manifest["facts"], manifest["exported"] = last["facts_before"], last["exported_before"]
        manifest["feeds"] = last.get("feeds_before", {})
        # The listener stores the messages since then again.
        manifest["live_until"] = last.get("live_until_before", {})
        manifest["journal_position"] = last.get("journal_position_before", 0)
        manifest["updates"] = {}
        kept = import_count(manifest)
        manifest["models"] = _not_made_from(manifest["models"], kept, set(report.tables))
        manifest["publications"] = _not_made_from(manifest["publications"], kept, set(report.tables))
        return report


def _require_messages_since(workspace: Workspace, entry: Import) -> None:
    """What the feed has stored since an import is undone with it, and has to be stored again from the journal."""
    days = workspace.settings(Feed).keep_days
    has_fed = workspace.manifest()["journal_position"] > entry.get("journal_position_before", 0)
    if has_fed and workspace.now() - datetime.fromisoformat(entry["imported_at"]) > timedelta(days=days - 1):
        raise HospFlowError(
            f"The feed's messages are kept for {days} days, so undoing the import of {entry['imported_at']} "
            "would lose some that came after it. Import the right files over it."
        )


def _not_made_from(by_task: dict[str, list[Made]], imports: int, tables: set[str]) -> dict[str, list[Made]]:
    """The models or publications that read none of these tables after so many imports."""
    left = {
        task: [one for one in made if one["imports"] <= imports or tables.isdisjoint(one["tables"])]
        for task, made in by_task.items()
    }
    for one in chain.from_iterable(left.values()):
        one["imports"] = min(one["imports"], imports)
    return {task: made for task, made in left.items() if made}


def held_back(workspace: Workspace) -> dict[str, str]:
    """The files that are being held back, with the reasons. One that is changed, removed or imported is not."""
    night, imported = _read(workspace, HELD_BACK), taken(workspace)
    if not night or night["setup"] != _setup(workspace):
        return {}
    waiting = {
        Path(path).name
        for path, was in night["stamps"].items()
        if stamp(Path(path)) == was != imported.get(path)
    }
    return {file: why for file, why in night["reasons"].items() if file.partition("/")[0] in waiting}


def can_accept(workspace: Workspace) -> bool:
    """Whether files are being held back that could all be imported as they are."""
    unusable = _read(workspace, HELD_BACK).get("unusable", ())
    return bool(reasons := held_back(workspace)) and reasons.keys().isdisjoint(unusable)


def held_night(workspace: Workspace) -> tuple[list[Path], str | None]:
    """All the files of the night that was held back, and the profile that read them."""
    night = _read(workspace, HELD_BACK)
    return [path for path in map(Path, night.get("stamps", ())) if path.exists()], night.get("profile")


def note_held_back(
    workspace: Workspace, reasons: dict[str, str], acceptable: bool, night: list[Path], profile: ProfileName
) -> None:
    """Add to what is noted. `night` holds all the files that wait, with or without a reason of their own."""
    named = None if isinstance(profile, Profile) or not profile else str(profile)
    earlier = set(_read(workspace, HELD_BACK).get("unusable", ())) - set(reasons)
    content = {
        "reasons": held_back(workspace) | reasons,
        "unusable": sorted(earlier.union(() if acceptable else reasons)),
        "stamps": {str(path.resolve()): stamp(path) for path in night},
        "profile": str(Path(named).resolve()) if named and Path(named).is_file() else named,
        "setup": _setup(workspace),
    }
    with workspace.locked(Scope.FACTS):
        switch(workspace.root / HELD_BACK, content)


def clear_held_back(workspace: Workspace) -> None:
    with workspace.locked(Scope.FACTS):
        (workspace.root / HELD_BACK).unlink(missing_ok=True)


def _setup(workspace: Workspace) -> list[str]:
    """What changes when the analyst mends a profile, or names one."""
    profiles = sorted((workspace.root / "profiles").glob("*.toml"))
    return [workspace.settings(Intake).drop_profile, *map(stamp, profiles)]


def log(workspace: Workspace, action: str, about: Iterable[str]) -> None:
    """Add what a command did to the audit log."""
    from hospflow_core.workspace.work import audit  # slow to import

    audit.log_command(workspace, action, ", ".join(about))


def stamp(path: Path) -> str:
    """What changes when a file does."""
    status = path.stat() if path.exists() else None
    return f"{status.st_size} {status.st_mtime_ns}" if status else ""


def taken(workspace: Workspace) -> dict[str, str]:
    """The stamp of each file as it was last imported."""
    return _read(workspace, TAKEN)


def note_taken(workspace: Workspace, stamps: dict[Path, str]) -> None:
    with workspace.locked(Scope.FACTS):
        still_there = {path: mark for path, mark in taken(workspace).items() if Path(path).exists()}
        switch(
            workspace.root / TAKEN, still_there | {str(path.resolve()): mark for path, mark in stamps.items()}
        )


def _read(workspace: Workspace, name: str) -> dict[str, Any]:
    file = workspace.root / name
    return json.loads(file.read_bytes()) if file.exists() else {}
