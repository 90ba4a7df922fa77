"""What makes a night's file look wrong, beside the files of the nights before."""

from __future__ import annotations

from pathlib import Path

from hospflow_core.intake import extracts, files, history
from hospflow_core.intake.batch import Batch
from hospflow_core.intake.dating import FEW
from hospflow_core.intake.names import kind_of
from hospflow_core.intake.profiles import FULL
from hospflow_core.intake.report import FileReport, Report
from hospflow_core.intake.store import Store, main_time
from hospflow_core.tables import TABLES

NIGHTS_COMPARED = 7
FEWEST_TO_COMPARE = 20
FEWEST_WITHDRAWN = 5
MOST_SET_ASIDE = 0.2


class HeldBackError(Exception):
    def __init__(self, reasons: dict[str, str], *, can_accept: bool = False) -> None:
        self.reasons = reasons  # by file
        self.can_accept = can_accept  # the files only look unusual, and could be imported as they are


class Guard:
    def __init__(self, batch: Batch, live: bool = False) -> None:
        self.live = live  # files that come every few minutes may be of any size
        self.batch, self.settings = batch, batch.scratch.settings
        reports = history.past_reports(batch.workspace, 5 * NIGHTS_COMPARED)
        self.past = [file for report in reports for file in report.files]

    def check_files(self, needs_every_file: bool) -> None:
        """Before anything is stored: files that are not finished, or that no longer fill a table."""
        batch, kinds = self.batch, {kind_of(file.file) for file in self.past}
        changing = [path for path, stamp in batch.paths.items() if history.stamp(path) != stamp]
        reasons = {path.name: "it was still being written." for path in changing}
        for name, reason in batch.report.skipped.items():
            is_export = Path(name).suffix.lower() in set(files.SUFFIXES) - {".txt"}
            if kind_of(name) in kinds or (needs_every_file and is_export):
                reasons[name] = reason
        if reasons:
            raise HeldBackError(reasons)

    def check_result(self, report: Report, stores: dict[str, Store]) -> None:
        """Before the import takes effect: files that are unlike their usual selves."""
        reasons = {}
        for file in report.files:
            if file.table not in stores:  # messages, which say for themselves what they take back
                continue
            usual, store = self._alike(file), stores[file.table]
            doubt = (
                _is_dirty(file, usual)
                or _lost_a_column(file, usual)
                or _is_cut(file, usual, report, store)
                or self._is_too_small(file, usual)
                or self._withdraws_too_much(file, usual, store)
            )
            if doubt:
                reasons[file.file] = doubt
        if reasons:
            raise HeldBackError(reasons, can_accept=True)

    def _alike(self, file: FileReport) -> list[FileReport]:
        """The last few files of the same kind, newest first."""
        of_table = [other for other in self.past if other.table == file.table]
        alike = [other for other in of_table if kind_of(other.file) == kind_of(file.file)]
        if not alike and len({kind_of(other.file) for other in of_table}) == 1 and file.table != "events":
            alike = of_table
        return [other for other in alike if other.reading == file.reading][:NIGHTS_COMPARED]

    def _is_too_small(self, file: FileReport, usual: list[FileReport]) -> str | None:
        """A list of changes may be small or empty. It is held only to a whole week of its like."""
        smallest = min(usual, key=lambda other: other.read, default=None)
        share = self.settings.least_share_of_usual_rows
        if self.live and file.extract != FULL:
            return None
        if not smallest or smallest.read < FEWEST_TO_COMPARE or file.read >= share * smallest.read:
            return None
        follows_extracts = _repeats(usual[0]) and usual[0].extract in (FULL, "")
        if file.extract == FULL and TABLES[file.table].snapshot:
            is_wrong = file.table != "planned_admissions"
        elif not file.read:
            is_wrong = follows_extracts
        elif _repeats(file):
            is_top_up = file.days < smallest.days / 4 and (file.last or "") >= (smallest.last or "")
            is_wrong = not is_top_up and (follows_extracts or file.days >= smallest.days / 2 > 1)
        else:
            is_wrong = len(usual) == NIGHTS_COMPARED and not follows_extracts
        return f"it has {file.read:,} rows, where {smallest.read:,} or more are usual." if is_wrong else None

    def _withdraws_too_much(self, file: FileReport, usual: list[FileReport], store: Store) -> str | None:
        def is_unusual(name: str, of: int) -> bool:
            count, before = getattr(file, name), max((getattr(other, name) for other in usual), default=0)
            return count > max(
                FEWEST_WITHDRAWN, self.settings.most_share_withdrawn * (of + count), 2 * before
            )

        if store.table.snapshot or not (file.lacks or file.withdraws):
            return None
        still_open = store.scratch.count(
            f"{store.shown()} WHERE {extracts.is_open(store, store.table.stored)}"
        )
        if is_unusual("lacks", still_open):
            kind = "patients who are in a bed" if file.table == "stays" else "coming visits"
            return f"it lacks {file.lacks:,} {kind}, and would withdraw them."
        if is_unusual("withdraws", still_open):
            return f"it would withdraw {file.withdraws:,} stored rows, most as {next(iter(file.left_out))}."
        return None


def _repeats(file: FileReport) -> bool:
    return file.unchanged > file.kept / 2


def _is_dirty(file: FileReport, usual: list[FileReport]) -> str | None:
    bad = sum(file.set_aside.values())
    is_usual = any(sum(other.set_aside.values()) > MOST_SET_ASIDE / 2 * other.read for other in usual[:1])
    if bad > max(FEWEST_TO_COMPARE, MOST_SET_ASIDE * file.read) and not is_usual:
        return f"{bad:,} of its {file.read:,} rows cannot be used, most as {next(iter(file.set_aside))}."
    return None


def _lost_a_column(file: FileReport, usual: list[FileReport]) -> str | None:
    if (outcome := TABLES[file.table].outcome) and file.reopened > max(FEWEST_WITHDRAWN, file.kept / 100):
        return f"{file.columns[outcome]} is empty in {file.reopened:,} rows that had a value."
    lost = [
        header for other in usual[:1] for name, header in other.columns.items() if name not in file.columns
    ]
    return f"it has no column {', '.join(lost)}, which it had last time." if lost else None


def _is_cut(file: FileReport, usual: list[FileReport], report: Report, store: Store) -> str | None:
    if usual and usual[0].ends_line and not file.ends_line:
        return "it stops without a line end, unlike before, so it seems cut short."
    last_night = max((other.last or "" for other in usual[:1]), default="")
    tonight = [other.last or "" for other in report.files if kind_of(other.file) == kind_of(file.file)]
    # A whole file of an earlier night does no harm, and shows itself by rows that have since changed.
    is_harmless = file.outdated or store.table.snapshot or not _repeats(file)
    if not file.last or max(tonight) >= last_night or is_harmless:
        return None
    later = f"{store.shown()} WHERE {main_time(store.table)}::DATE > DATE '{file.last}'"
    if store.scratch.count(later) < FEW:
        return None
    return f"its last date is {file.last}, and last night's was {last_night}, so it seems cut short."
