"""Excel workbooks: each sheet is a table."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import replace
from datetime import date, datetime, time
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from hospflow_core.intake.delimited import BLOCK, HEAD_ROWS, from_rows, header_place
from hospflow_core.intake.matching import table_named
from hospflow_core.intake.names import squeezed
from hospflow_core.intake.settings import MB, Intake
from hospflow_core.intake.source import FileError, Scratch, Source, named

EXACT_UP_TO = 1e15  # Excel keeps 15 digits of a number
LAST_ROW, MOST_CELLS = 1_048_576, 20_000_000
_REMARKS = re.compile(
    r"read(me|this)\w*|about|cover\w*|info\w*|instructions|contents|legend|(data)?dictionary"
)
_CELL = re.compile(rb""" r=["']([A-Z]{1,3})(\d{1,9})["']""")


def open_workbook(scratch: Scratch, path: Path, name: str, known: Collection[str]) -> list[Source]:
    try:
        with zipfile.ZipFile(path) as archive:
            _hold_to_limits(archive, name, scratch.settings)
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
            sheets = [book.get_sheet_by_name(title, load_merged_cells=False) for title in book.sheet_names]
    except (zipfile.BadZipFile, zlib.error, CalamineError):
        raise FileError(
            name, "it is not a whole Excel workbook. Unzip an archive; copy a workbook again."
        ) from None
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise FileError(name, "it is empty. Export it again, with a header row.")
    remarks = [sheet for sheet in sheets if sheet.width < 2 or _REMARKS.fullmatch(squeezed(sheet.name))]
    remarks *= len(remarks) < len(sheets)
    tables = [sheet for sheet in sheets if sheet not in remarks]
    return [
        *(_sheet(scratch, sheet, _named(name, sheet, tables), known) for sheet in tables),
        *(Source(f"{name}/{sheet.name}", {}, "", is_prose=True) for sheet in remarks),
    ]


def _named(name: str, sheet: CalamineSheet, tables: list[CalamineSheet]) -> str:
    """A workbook's only table goes by the workbook's name, unless only the sheet's says what it is."""
    is_telling = table_named(sheet.name) and not table_named(name)
    return name if len(tables) == 1 and not is_telling else f"{name}/{sheet.name}"


def _hold_to_limits(archive: zipfile.ZipFile, name: str, limits: Intake) -> None:
    """A sheet is read as a full grid, so one stray cell in a far corner would fill the memory."""
    if sum(member.file_size for member in archive.infolist()) > limits.max_workbook_mb * MB:
        raise FileError(
            name, f"it unpacks to over the limit of {limits.max_workbook_mb:,} MB. Save it as CSV."
        )
    for member in archive.namelist():
        width = height = 0
        with archive.open(member) as stream:
            while block := stream.read(BLOCK) + stream.readline(100):
                places = _CELL.findall(block)
                width = max([width, *map(_column_number, {letters for letters, _ in places})])
                height = max([height, *map(int, {digits for _, digits in places})])
        if height >= LAST_ROW:
            raise FileError(
                name, "a sheet is filled to Excel's last row, so rows may be lost. Export it as CSV."
            )
        if width * height > MOST_CELLS:
            raise FileError(name, f"a sheet spans more than {MOST_CELLS:,} cells. Save it as CSV.")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _sheet(scratch: Scratch, sheet: CalamineSheet, name: str, known: Collection[str]) -> Source:
    cells = sheet.to_python(skip_empty_area=False)
    # Excel stores a date and its midnight alike, so the rest of the column says which is meant.
    clocked = {place for row in cells for place, cell in enumerate(row) if isinstance(cell, datetime)}
    rows = [[_text(cell, place in clocked) for place, cell in enumerate(row)] for row in cells]
    above = header_place(name, rows[:HEAD_ROWS], known)
    headers = named(name, rows[above], scratch.settings)
    source = from_rows(scratch, name, headers, rows[above + 1 :], first_row=above + 2, ends_line=True)
    return replace(source, separator=",")


def _text(cell: object, clocked: bool) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell)) if abs(cell) < EXACT_UP_TO else f"{cell:.14E}"
    if type(cell) is date and clocked:
        return str(datetime.combine(cell, time()))
    return str(cell)
