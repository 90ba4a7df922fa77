"""Text files of rows: finding the encoding, the separator and the header."""

from __future__ import annotations

import csv
import io
import shutil
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from hospflow_core.intake.names import squeezed
from hospflow_core.intake.source import FileError, Scratch, Source, named
from hospflow_core.workspace.facts import literal

SEPARATORS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
BLOCK = 1 << 20
HEAD_ROWS = 50
LONGEST_ROW = 4_000_000  # bytes; above the longest note allowed

csv.field_size_limit(LONGEST_ROW)


def open_delimited(
    scratch: Scratch, path: Path, name: str, known: Collection[str], encoding: str | None
) -> Source:
    """`known` holds the squeezed headers that may be expected; they tell the header from a title."""
    path, has_blank_lines = _in_utf8(scratch, path, name, encoding)
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
        head = stream.read(BLOCK // 4)
    separator = max(SEPARATORS, key=lambda mark: _fit(_head_rows(head, mark), known))
    rows = _head_rows(head, separator)
    above = header_place(name, rows, known)
    headers = named(name, rows[above], scratch.settings)

    def mended() -> Source:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            body = islice(_rows(stream, name, separator), above + 1, None)
            rewritten = from_rows(scratch, name, headers, body, first_row=above + 2, ends_line=ends_line)
        return replace(rewritten, separator=separator)

    with path.open("rb") as raw:
        raw.seek(-1, io.SEEK_END)
        last = raw.read()
    ends_line = last in b"\r\n"
    if above or has_blank_lines or last == b'"':  # DuckDB would misnumber rows, or miss an open quote
        return mended()
    sql = _read_csv(path, list(headers), separator)
    return Source(name, headers, sql, separator=separator, ends_line=ends_line, mended=mended)


def header_place(name: str, rows: list[list[str]], known: Collection[str]) -> int:
    """The first row that is mostly expected headers, or else that is about as full as the fullest."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise FileError(name, "it is empty. Export it again, with a header row.")
    named_well = [_matches(row, known) >= max(2, count / 2) for row, count in zip(rows, filled, strict=True)]
    if any(named_well):
        return named_well.index(True)
    return next(place for place, count in enumerate(filled) if count > 0.6 * max(filled))


def from_rows(
    scratch: Scratch,
    name: str,
    headers: dict[str, str],
    rows: Iterable[list[str]],
    *,
    first_row: int,
    ends_line: bool,
) -> Source:
    """Write rows out evenly, marking those that had fewer or more cells than the header."""
    path, width, last_is_short = scratch.new_file(".csv"), len(headers), False
    written = list(headers.values())
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow([*headers, "_damage"])
        for row in rows:
            cells = [] if row == written else row  # a header repeated on each page
            last_is_short = len(cells) < width and any(map(str.strip, cells))
            uneven = last_is_short or any(map(str.strip, cells[width:]))
            damage = ("fewer" if last_is_short else "more") if uneven else ""
            writer.writerow([*cells[:width], *[""] * (width - len(cells)), damage])
    if last_is_short and not ends_line:
        raise FileError(
            name, "it stops in the middle of a row, so it was cut short. Export or copy it again."
        )
    sql = _read_csv(path, [*headers, "_damage"], ",")
    return Source(name, headers, sql, first_row, ends_line=ends_line, marks_damage=True)


def _read_csv(path: Path, names: list[str], separator: str) -> str:
    columns = ", ".join(f"{literal(name)}: 'VARCHAR'" for name in names)
    return f"""read_csv({exactly(path)}, columns = {{{columns}}}, header = true, auto_detect = false,
                        sep = {literal(separator)}, quote = '"', escape = '"', compression = 'none',
                        max_line_size = {LONGEST_ROW}, buffer_size = {2 * LONGEST_ROW},
                        nullstr = ['', 'NULL', 'null', '\\N'], hive_partitioning = false)"""


def exactly(path: Path) -> str:
    """SQL for this one file: DuckDB would take `stays [1].csv` for a pattern."""
    return literal("".join(f"[{c}]" if c in "[*?" else c for c in str(path)))


def _in_utf8(scratch: Scratch, path: Path, name: str, encoding: str | None) -> tuple[Path, bool]:
    """The file in UTF-8, and whether it has empty lines between its rows."""
    has_blank_lines, quotes = False, 0
    with path.open("rb") as stream:
        while block := stream.read(BLOCK):
            block += b"" if b"\0" in block else stream.readline(LONGEST_ROW)
            if not has_blank_lines and stream.tell() < 64 * BLOCK:
                pieces = block.split(b'"')  # every other one is within a cell, such as a note
                outside = b'"'.join(pieces[quotes % 2 :: 2])
                has_blank_lines, quotes = b"\n\n" in outside or b"\n\r\n" in outside, quotes + len(pieces) - 1
            if not encoding and (not block.isascii() or b"\0" in block):
                encoding = _encoding_of(block, name)
            if encoding and stream.tell() >= 64 * BLOCK:
                break
    if encoding in (None, "utf_8"):
        return path, has_blank_lines
    copy = scratch.new_file(".csv")
    try:
        with (
            path.open(encoding=encoding, newline="") as old,
            copy.open("w", encoding="utf-8", newline="") as new,
        ):
            shutil.copyfileobj(old, new)
    except UnicodeError:
        raise FileError(name, f"it is not all {encoding} text. Save it as UTF-8.") from None
    return _in_utf8(scratch, copy, name, "utf_8")


def _encoding_of(block: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    found = from_bytes(block, cp_isolation=ENCODINGS, threshold=1, language_threshold=1)
    possible = {encoding for match in found for encoding in match.could_be_from_charset}
    for encoding in ["utf_16"] if b"\0" in block else ["utf_8", "cp1252"]:
        if encoding in possible:
            return encoding
    raise FileError(name, "it is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8.")


def _head_rows(head: str, separator: str) -> list[list[str]]:
    return list(islice(csv.reader(io.StringIO(head, newline=""), delimiter=separator), HEAD_ROWS))


def _matches(row: list[str], known: Collection[str]) -> int:
    return len({squeezed(cell) for cell in row if len(cell) < 100}.intersection(known))


def _fit(rows: list[list[str]], known: Collection[str]) -> tuple[int, int, int]:
    """How well a separator fits: by the headers it reveals, then by how evenly it splits the rows."""
    width, even = (Counter(len(row) for row in rows if len(row) > 1).most_common(1) or [(0, 0)])[0]
    return max((_matches(row, known) for row in rows), default=0), even, width


def _rows(stream: Iterable[str], name: str, separator: str) -> Iterator[list[str]]:
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)
    ended = 0
    try:
        for row in reader:
            ended = reader.line_num
            yield row
    except UnicodeError:
        raise FileError(name, "it mixes UTF-8 with another encoding. Save it as UTF-8.") from None
    except csv.Error as error:
        cause = (
            "is too long" if "limit" in str(error) else "has a quotation mark that is not closed or doubled"
        )
        reason = f"the row at line {ended + 1:,} {cause}. If the file was cut short, export it again."
        raise FileError(name, reason) from None
