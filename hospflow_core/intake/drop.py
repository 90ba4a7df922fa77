"""The drop folder of an unattended refresh. One file that looks wrong holds back the whole night's files,
since fresh events beside stale stays would make old data look new."""

from __future__ import annotations

import logging
import shlex
import time
from collections.abc import Sequence
from pathlib import Path

from hospflow_core.errors import HospFlowError
from hospflow_core.intake import files, history
from hospflow_core.intake.applying import apply
from hospflow_core.intake.batch import open_batch
from hospflow_core.intake.guard import Guard, HeldBackError
from hospflow_core.intake.importing import import_found, refuse_real_data_in_demo
from hospflow_core.intake.profiles import ProfileName, load_profile
from hospflow_core.intake.report import Report
from hospflow_core.intake.settings import Intake
from hospflow_core.intake.source import FileError
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.feed import Feed

log = logging.getLogger(__name__)

LOOK_SECONDS = 2.0


def take_drop_folder(workspace: Workspace, folder: Path | str, profile: ProfileName = None) -> Report:
    """Import the folder's new and changed files, unless one looks wrong; then `held_back` says why."""
    new, profile = list(_new_files(workspace, folder)), _chosen(workspace, profile)
    history.clear_held_back(workspace)
    return _take(workspace, new, profile)


class WatchedFolder:
    """A drop folder that is filled all day. Files that are held back do not hold up those that come later."""

    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self.workspace, self.folder, self.looked = workspace, folder, time.monotonic()
        self.waiting = _new_files(workspace, folder)
        self.tried: dict[Path, str] = {}

    def take_new_files(self) -> None:
        """Files are taken once two looks have found them the same."""
        if time.monotonic() - self.looked < LOOK_SECONDS:
            return
        found, self.looked = _new_files(self.workspace, self.folder), time.monotonic()
        self.tried = dict(self.tried.items() & found.items())
        before, self.waiting = self.waiting, {path: found[path] for path in found if path not in self.tried}
        if not self.waiting or self.waiting != before:
            return
        profile = _chosen(self.workspace, None)
        report = _take(self.workspace, list(self.waiting), profile, held=list(self.tried), live=True)
        self.tried |= self.waiting
        if report.held_back:
            log.error("Held back %s. The Data page says why.", ", ".join(report.held_back))


def _new_files(workspace: Workspace, folder: Path | str) -> dict[Path, str]:
    """Each with its stamp, oldest first."""
    refuse_real_data_in_demo(workspace)
    if not Path(folder).is_dir():
        raise HospFlowError(f"There is no drop folder at {folder}.")
    taken, stamps = history.taken(workspace), {path: history.stamp(path) for path in files.files_in([folder])}
    new = [path for path, stamp in stamps.items() if stamp and taken.get(str(path.resolve())) != stamp]
    return {path: stamps[path] for path in sorted(new, key=lambda path: path.stat().st_mtime_ns)}


def _saved_profiles(workspace: Workspace) -> list[str]:
    """Beside others, one that is only for the feed's messages is no candidate."""
    saved = sorted(path.stem for path in (workspace.root / "profiles").glob("*.toml"))
    feeds = workspace.settings(Feed).profile
    if len(saved) > 1 and feeds in saved and not load_profile(workspace.root, feeds).files:
        saved.remove(feeds)
    return saved


def _chosen(workspace: Workspace, profile: ProfileName) -> ProfileName:
    saved = _saved_profiles(workspace)
    return profile or workspace.settings(Intake).drop_profile or (saved[0] if len(saved) == 1 else None)


def accept_held_back(workspace: Workspace, *, newest: bool = False) -> Report:
    """Import the night's files that were held back, as they now are, with the profile that read them."""
    paths, profile = history.held_night(workspace)
    if not paths:
        raise HospFlowError("No files are being held back.")
    report = import_found(workspace, dict.fromkeys(paths, False), None, profile, newest)
    history.clear_held_back(workspace)
    return report


def _take(
    workspace: Workspace, new: list[Path], profile: ProfileName, held: Sequence[Path] = (), live: bool = False
) -> Report:
    """`held` are the files that were held back earlier, and still wait."""
    try:
        report = _guarded(workspace, new, profile, live)
    except HeldBackError as error:
        history.note_held_back(workspace, error.reasons, error.can_accept, [*held, *new], profile)
        report = Report(
            held_back=error.reasons, notices=["Nothing was imported. The last good data stays in use."]
        )
        if error.can_accept:
            accept = f"hospflow import --held-back --workspace {shlex.quote(str(workspace.root))}"
            report.notices.append(f"If the files are right, run `{accept}`.")
    if report.files or report.held_back:
        history.log(
            workspace, "held back" if report.held_back else "import", [*report.held_back, *report.tables]
        )
    return report


def _guarded(workspace: Workspace, new: list[Path], profile: ProfileName, live: bool) -> Report:
    unchosen = [] if profile else _saved_profiles(workspace)
    with open_batch(workspace, profile) as batch:
        guard = Guard(batch, live)
        try:
            batch.add_found(dict.fromkeys(new, False))
            batch.validate()
            guard.check_files(needs_every_file=bool(unchosen))
            if not (batch.validated or batch.message_files):
                return Report(skipped=batch.report.skipped, notices=["The drop folder holds no new export."])
            return apply(batch, live=live, guard=guard.check_result)
        except FileError as error:
            failure = HeldBackError({error.file: error.reason})
        except HeldBackError as error:
            failure = error
    if not unchosen:
        raise failure
    cause = (
        f"the workspace has several profiles ({', '.join(unchosen)}) and none was chosen, so it was read with "
        "none. Name one as drop_profile under [intake] in settings.toml. Without one,"
    )
    raise HeldBackError({file: f"{cause} {reason}" for file, reason in failure.reasons.items()})
