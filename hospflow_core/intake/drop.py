"""The drop folder of an unattended refresh. One file that looks wrong holds back the whole night's files,
since fresh events beside stale stays would make old data look new."""

from __future__ import annotations

from pathlib import Path

from hospflow_core.errors import HospFlowError
from hospflow_core.intake import files, history
from hospflow_core.intake.applying import apply
from hospflow_core.intake.batch import Batch, open_batch
from hospflow_core.intake.importing import refuse_real_data_in_demo
from hospflow_core.intake.names import kind_of
from hospflow_core.intake.profiles import ProfileName
from hospflow_core.intake.report import FileReport, Report
from hospflow_core.intake.settings import Intake
from hospflow_core.intake.source import FileError
from hospflow_core.tables import TABLES
from hospflow_core.workspace import Workspace

NIGHTS_COMPARED = 7
FEWEST_TO_COMPARE = 20
MOST_SET_ASIDE = 0.2
IF_RIGHT = "If it is right, import it with `hospflow import`."


def take_drop_folder(workspace: Workspace, folder: Path | str, profile: ProfileName = None) -> Report:
    """Import the folder's new and changed files, unless one looks wrong; then `held_back` says why."""
    refuse_real_data_in_demo(workspace)
    if not Path(folder).is_dir():
        raise HospFlowError(f"There is no drop folder at {folder}.")
    report = _take(workspace, Path(folder), profile or _usual_profile(workspace))
    history.note_held_back(workspace, report.held_back)
    return report


def _take(workspace: Workspace, folder: Path, profile: ProfileName) -> Report:
    taken = history.taken(workspace)
    new = [path for path in files.files_in([folder]) if taken.get(str(path.resolve())) != history.stamp(path)]
    new.sort(key=lambda path: path.stat().st_mtime_ns)
    with open_batch(workspace, profile) as batch:
        try:
            batch.add_found(dict.fromkeys(new, False))
            batch.validate()
        except FileError as error:
            return _held({error.file: error.reason})
        if doubts := _doubts(batch):
            return _held(doubts)
        if not batch.validated:
            return Report(skipped=batch.report.skipped, notices=["The drop folder holds no new export."])
        return apply(batch)


def _usual_profile(workspace: Workspace) -> ProfileName:
    saved = list((workspace.root / "profiles").glob("*.toml"))
    return workspace.settings(Intake).drop_profile or (saved[0] if len(saved) == 1 else None)


def _held(reasons: dict[str, str]) -> Report:
    return Report(held_back=reasons, notices=["Nothing was imported. The last good data stays in use."])


def _doubts(batch: Batch) -> dict[str, str]:
    changing = [path for path, stamp in batch.paths.items() if history.stamp(path) != stamp]
    doubts = {path.name: "it was still being written." for path in changing}
    past = [
        file for report in history.past_reports(batch.workspace, 5 * NIGHTS_COMPARED) for file in report.files
    ]
    kinds = {kind_of(file.file) for file in past}
    doubts |= {name: reason for name, reason in batch.report.skipped.items() if kind_of(name) in kinds}
    pairs = [(file, _usual(file, past)) for file in batch.file_reports()]
    tops_up = any(usual and _is_shorter_window(file, usual) for file, usual in pairs)
    share = batch.desk.settings.least_share_of_usual_rows
    for file, usual in pairs:
        bad = sum(file.set_aside.values())
        if bad > max(FEWEST_TO_COMPARE, MOST_SET_ASIDE * file.read) and not (usual and _was_as_dirty(usual)):
            doubts[file.file] = (
                f"{bad:,} of its {file.read:,} rows cannot be used, most as {next(iter(file.set_aside))}."
            )
        elif usual and usual.ends_line and not file.ends_line:
            doubts[file.file] = (
                f"it stops without a line end, unlike before, so it seems cut short. {IF_RIGHT}"
            )
        elif usual and _is_too_small(file, usual, share, tops_up):
            doubts[file.file] = (
                f"it has {file.read:,} rows, where {usual.read:,} or more are usual. {IF_RIGHT}"
            )
    return doubts


def _usual(file: FileReport, past: list[FileReport]) -> FileReport | None:
    """The smallest of the last few files of the same kind."""
    of_table = [other for other in past if other.table == file.table]
    alike = [other for other in of_table if kind_of(other.file) == kind_of(file.file)]
    if not alike and len({kind_of(other.file) for other in of_table}) == 1 and file.table != "events":
        alike = of_table
    return min(alike[:NIGHTS_COMPARED], key=lambda other: other.read, default=None)


def _was_as_dirty(usual: FileReport) -> bool:
    return sum(usual.set_aside.values()) > MOST_SET_ASIDE / 2 * usual.read


def _is_shorter_window(file: FileReport, usual: FileReport) -> bool:
    """A top-up after a full history: fewer days, and the latest ones."""
    return bool(file.last and usual.last and file.last >= usual.last and file.days < usual.days / 4)


def _is_too_small(file: FileReport, usual: FileReport, share: float, tops_up: bool) -> bool:
    if usual.read < FEWEST_TO_COMPARE or file.read >= share * usual.read:
        return False
    if TABLES[file.table].snapshot and file.table != "planned_admissions":
        return True
    if _is_shorter_window(file, usual):
        return file.read / file.days < share / 4 * usual.read / usual.days
    return bool(file.last or not file.read or not tops_up)
