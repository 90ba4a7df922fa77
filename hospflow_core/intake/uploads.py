"""What the Data page does with uploaded files. Their copies live under `scratch/` until they are imported."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from hospflow_core.intake import drop, history, matching, parsing
from hospflow_core.intake.batch import Batch, open_batch
from hospflow_core.intake.hl7.files import is_hl7
from hospflow_core.intake.hl7.importing import report_of
from hospflow_core.intake.importing import import_files, refuse_real_data_in_demo
from hospflow_core.intake.profiles import Mapping, Profile
from hospflow_core.intake.proposals import Sheet, starter_for
from hospflow_core.intake.reading import Reading
from hospflow_core.intake.report import FileReport, Report
from hospflow_core.intake.saving import added_to, require_plain_name, save_profile
from hospflow_core.intake.source import FileError, NoTableError, Source
from hospflow_core.tables import TABLES
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer

SAMPLES, SAMPLED_ROWS, PREVIEW_ROWS = 2, 200, 8
MOST_CODES = 60  # a column with more different values holds no codes


@dataclass(frozen=True)
class Code:
    written: str
    rows: int
    meaning: str | None  # where the word itself, or the mapping, says


def keep(viewer: Viewer, files: Iterable[tuple[str, bytes]]) -> Path:
    """Write uploaded files to a new folder."""
    viewer.require(Permission.DATA)
    refuse_real_data_in_demo(viewer.workspace)
    scratch = viewer.workspace.root / "scratch"
    scratch.mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="upload-", dir=scratch))
    for number, (name, content) in enumerate(files):
        path = folder / f"{number:04}" / (re.sub(r"[^\w ().-]", "_", name)[-100:].strip(". ") or "file")
        path.parent.mkdir()
        path.write_bytes(content)
    viewer.audit("view", "uploaded files")
    return folder


def discard(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def inspect(viewer: Viewer, folder: Path, profile: Profile) -> list[Sheet]:
    viewer.require(Permission.DATA)
    sheets = []
    with open_batch(viewer.workspace, profile) as batch:
        batch.paths = dict.fromkeys(sorted(folder.glob("*/*")), "")
        for path in batch.paths:
            try:
                if is_hl7(path):
                    sheets.append(Sheet(path.name, path, needs_no_mapping=True))
                    continue
                sheets += [_sheet(batch, path, source) for source in batch.open(path)]
            except NoTableError:
                sheets.append(Sheet(path.name, path, needs_no_mapping=True))
            except FileError as error:
                sheets.append(Sheet(path.name, path, refusal=error.reason))
    return sheets


def _sheet(batch: Batch, path: Path, source: Source) -> Sheet:
    if source.is_fhir:
        return Sheet(source.name, path, needs_no_mapping=True)
    if source.is_prose:
        return Sheet(source.name, path)
    rows = source.mended_if_needed(lambda read: batch.scratch.rows(f"FROM {read.sql} LIMIT {SAMPLED_ROWS}"))
    samples = {}
    for place, header in enumerate(source.headers.values()):
        cells = filter(None, ((row[place] or "").strip()[:40] for row in rows))
        samples[header] = list(dict.fromkeys(cells))[:SAMPLES]
    return Sheet(
        source.name, path, samples, matching.fitting(source, batch.profile.files), starter_for(source)
    )


def codes(viewer: Viewer, sheet: Sheet, profile: Profile, mapping: Mapping, column: str) -> list[Code]:
    """The different values behind a column of choices, commonest first."""
    viewer.require(Permission.DATA)
    chosen = mapping.columns[column]
    as_written = replace(mapping, columns={column: replace(chosen, values={})}, line="")
    with open_batch(viewer.workspace, profile) as batch:
        batch.paths = dict.fromkeys(sorted(sheet.path.parent.parent.glob("*/*")), "")
        source = next(source for source in batch.open(sheet.path) if source.name == sheet.name)
        found = source.mended_if_needed(
            lambda read: batch.scratch.rows(f"""
                SELECT min({column}), count(*), min({parsing.choice(TABLES[mapping.table][column])})
                FROM {Reading(read, as_written, batch.other).cells()}
                WHERE NOT says_nothing({column}) AND _left_out IS NULL AND _damage IS NULL
                GROUP BY lower({column}) ORDER BY 2 DESC, 1 LIMIT {MOST_CODES + 1}""")
        )
    mapped = {written.lower(): meaning for written, meaning in chosen.values.items()}
    return [Code(written, rows, mapped.get(written.lower(), meaning)) for written, rows, meaning in found]


def preview(viewer: Viewer, paths: list[Path], profile: Profile) -> list[tuple[FileReport, pd.DataFrame]]:
    """What an import would make of each file, with its first rows."""
    viewer.require(Permission.DATA)
    with open_batch(viewer.workspace, profile) as batch:
        batch.add_files(paths)
        batch.require_a_table()
        batch.validate()
        shown = []
        for validated, report in zip(batch.validated, batch.file_reports(), strict=True):
            cells = [
                f"{_as_text(name, f'{name}_has_clock' in validated.staged.columns)} AS {name}"
                for name in validated.staged.reading.fields
            ]
            first = (
                f"SELECT {', '.join(cells)} FROM (FROM {validated.kept} ORDER BY _row LIMIT {PREVIEW_ROWS})"
            )
            shown.append((report, batch.scratch.database.execute(f"{first} ORDER BY _row").df()))
        for file in batch.message_files:
            shown.append(
                (report_of(file), pd.DataFrame(file.types.most_common(), columns=["type", "messages"]))
            )
        return shown


def _as_text(name: str, is_time: bool) -> str:
    if is_time:
        return f"left(strftime({name}, '%d %b %Y %H:%M'), if({name}_has_clock, 17, 11))"
    return f"if(typeof({name}) = 'DOUBLE', regexp_replace({name}::TEXT, '[.]0$', ''), left({name}::TEXT, 80))"


def take(viewer: Viewer, paths: list[Path], profile: Profile, name: str, started_from: str = "") -> Report:
    """Import the files, and save the profile with the order of dates that they showed.

    A saved profile of that name is added to, unless this one is that profile, amended.
    """
    viewer.require(Permission.DATA)
    saved = profile
    if profile.files:
        require_plain_name(name)
        saved = profile if name == started_from else added_to(viewer.workspace, name, profile)
    report = import_files(viewer.workspace, paths, profile=profile)
    orders = {order for file in report.files for order in file.date_orders}
    if len(orders) == 1 and not saved.date_order:  # a small top-up may not show it
        saved = replace(saved, date_order=orders.pop())
    if profile.files:
        save_profile(viewer.workspace, name, saved)
    viewer.audit("import", ", ".join(report.tables))
    return report


def reports(viewer: Viewer, most: int) -> list[Report]:
    viewer.require(Permission.DATA)
    return history.past_reports(viewer.workspace, most)


def held_back(viewer: Viewer) -> dict[str, str]:
    viewer.require(Permission.DATA)
    return history.held_back(viewer.workspace)


def can_accept(viewer: Viewer) -> bool:
    viewer.require(Permission.DATA)
    return history.can_accept(viewer.workspace)


def accept_held_back(viewer: Viewer) -> None:
    viewer.require(Permission.DATA)
    viewer.audit("import", ", ".join(drop.accept_held_back(viewer.workspace).tables))


def set_aside_rows(viewer: Viewer, report: Report) -> bytes:
    viewer.require(Permission.DATA)
    return Path(report.set_aside_file or "").read_bytes()


def undo(viewer: Viewer, seen: Report) -> None:
    """Undo the last import, provided that it is still the one on the viewer's screen."""
    viewer.require(Permission.DATA)
    history.undo_import(viewer.workspace, only=seen)
    viewer.audit("undo", f"the import of {seen.imported_at}")
