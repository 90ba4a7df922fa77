"""The drop folder of an unattended refresh. One file that looks wrong holds back the whole night's files,
since fresh events beside stale stays would make old data look new."""

from __future__ import annotations

import shlex
from pathlib import Path

from hospflow_core.errors import HospFlowError
from hospflow_core.intake import files, history
from hospflow_core.intake.applying import apply
from hospflow_core.intake.batch import open_batch
from hospflow_core.intake.guard import Guard, HeldBackError
from hospflow_core.intake.importing import refuse_real_data_in_demo
from hospflow_core.intake.profiles import Profile, ProfileName
from hospflow_core.intake.report import Report
from hospflow_core.intake.settings import Intake
from hospflow_core.intake.source import FileError
from hospflow_core.workspace import Workspace


def take_drop_folder(workspace: Workspace, folder: Path | str, profile: ProfileName = None) -> Report:
    """Import the folder's new and changed files, unless one looks wrong; then `held_back` says why."""
    refuse_real_data_in_demo(workspace)
    if not Path(folder).is_dir():
        raise HospFlowError(f"There is no drop folder at {folder}.")
    saved = sorted(path.stem for path in (workspace.root / "profiles").glob("*.toml"))
    profile = profile or workspace.settings(Intake).drop_profile or (saved[0] if len(saved) == 1 else None)
    taken = history.taken(workspace)
    new = [path for path in files.files_in([folder]) if taken.get(str(path.resolve())) != history.stamp(path)]
    new.sort(key=lambda path: path.stat().st_mtime_ns)
    try:
        report = _take(workspace, new, profile, unchosen=[] if profile else saved)
    except HeldBackError as error:
        report = Report(
            held_back=error.reasons, notices=["Nothing was imported. The last good data stays in use."]
        )
    history.note_held_back(
        workspace, report.held_back, new, None if isinstance(profile, Profile) else profile
    )
    if report.files or report.held_back:
        history.log(
            workspace, "held back" if report.held_back else "import", [*report.held_back, *report.tables]
        )
    return report


def accept_held_back(workspace: Workspace, *, newest: bool = False) -> Report:
    """Import the night's files that were held back, as they now are, with the profile that read them."""
    paths, profile = history.held_night(workspace)
    if not paths:
        raise HospFlowError("No files are being held back.")
    with open_batch(workspace, profile) as batch:
        batch.add_found(dict.fromkeys(paths, False))
        batch.require_a_table()
        batch.validate()
        report = apply(batch, newest=newest)
    history.note_held_back(workspace, {}, [], None)
    return report


def _take(workspace: Workspace, new: list[Path], profile: ProfileName, unchosen: list[str]) -> Report:
    accept = f"hospflow import --held-back --workspace {shlex.quote(str(workspace.root))}"
    with open_batch(workspace, profile) as batch:
        guard = Guard(batch, advice=f"If it is right, run `{accept}`.")
        try:
            batch.add_found(dict.fromkeys(new, False))
            batch.validate()
            guard.check_files(needs_every_file=bool(unchosen))
            if not batch.validated:
                return Report(skipped=batch.report.skipped, notices=["The drop folder holds no new export."])
            return apply(batch, guard=guard.check_result)
        except FileError as error:
            reasons = {error.file: error.reason}
        except HeldBackError as error:
            reasons = error.reasons
    if unchosen:
        cause = (
            f"the workspace has several profiles ({', '.join(unchosen)}) and none was chosen, so it was read with "
            "none. Name one as drop_profile under [intake] in settings.toml. Without one,"
        )
        reasons = {file: f"{cause} {reason.removesuffix(guard.advice)}" for file, reason in reasons.items()}
    raise HeldBackError(reasons)
