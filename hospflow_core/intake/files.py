"""Finding files, holding them to the limits, and opening each by what it holds."""

from __future__ import annotations

import gzip
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path

import duckdb

from hospflow_core.errors import HospFlowError
from hospflow_core.intake.delimited import BLOCK, exactly, open_delimited
from hospflow_core.intake.settings import MB
from hospflow_core.intake.source import FileError, Scratch, Source, named
from hospflow_core.workspace.facts import identifier

JSON_SUFFIXES = (".ndjson", ".jsonl", ".json")
SUFFIXES = (".csv", ".tsv", ".txt", ".psv", ".dat", ".gz", ".xlsx", ".xlsm", ".parquet", *JSON_SUFFIXES)


def files_in(paths: Iterable[Path | str]) -> dict[Path, bool]:
    """Every file, and whether it was named itself rather than found in a folder."""
    found: dict[Path, bool] = {}
    for path in map(Path, paths):
        if path.is_dir():
            inside = [file for file in sorted(path.rglob("*")) if _is_export(file, path)]
            found = found | {file: False for file in inside if file not in found}
        elif path.is_file():
            found[path] = True
        else:
            raise HospFlowError(f"There is no file or folder at {path}.")
    return found


def _is_export(file: Path, folder: Path) -> bool:
    hidden = any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)
    return file.is_file() and not hidden


def open_file(
    scratch: Scratch, path: Path, known: Collection[str], encoding: str | None = None
) -> list[Source]:
    """The tables in a file: one, or one for each sheet of a workbook."""
    name = path.name
    try:
        path = unpacked(scratch, path)
        magic = _magic(path)
        if magic == b"PAR1":
            return [typed(scratch, name, f"read_parquet({exactly(path)}, hive_partitioning = false)")]
        if magic.startswith(b"PK\x03"):
            from hospflow_core.intake.workbooks import open_workbook

            return open_workbook(scratch, path, name, known)
        if magic == b"\xd0\xcf\x11\xe0":
            raise FileError(name, "it is an old or password-protected Excel file. Save it as .xlsx or CSV.")
        return [open_delimited(scratch, path, name, known, encoding)]
    except PermissionError:
        raise FileError(
            name, "it cannot be opened. Close it in other programs, and check who may read it."
        ) from None


def unpacked(scratch: Scratch, path: Path) -> Path:
    limits = scratch.settings
    if path.stat().st_size > limits.max_file_mb * MB:
        raise FileError(path.name, f"it is over the limit of {limits.max_file_mb:,} MB. Split it by date.")
    if not _magic(path).startswith(b"\x1f\x8b"):
        return path
    # Exports pack about tenfold, so a file that swells far more is refused before it fills the disk.
    most = min(limits.max_unpacked_mb * MB, max(200 * path.stat().st_size, 50 * MB))
    copy = scratch.new_file("")
    try:
        with gzip.open(path) as packed, copy.open("wb") as stream:
            while block := packed.read(BLOCK):
                if stream.tell() + stream.write(block) > most:
                    raise FileError(
                        path.name, f"it unpacks to over the limit of {most // MB:,} MB. Split it."
                    )
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise FileError(path.name, "it is cut short or damaged. Export or copy it again.") from None
    return copy


def _magic(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(4)


def typed(scratch: Scratch, name: str, relation: str) -> Source:
    """A Parquet file or a data frame, with its typed values written as a clean file would have them."""
    try:
        described = scratch.rows(f"DESCRIBE FROM {relation}")
    except duckdb.Error:
        raise FileError(name, "it is cut short or damaged. Export or copy it again.") from None
    headers = named(name, [row[0] for row in described], scratch.settings)
    cells = [
        f"{_as_text(scratch, relation, identifier(column), kind)} AS {identifier(plain)}"
        for plain, (column, kind, *_) in zip(headers, described, strict=True)
    ]
    return Source(name, headers, f"(SELECT {', '.join(cells)} FROM {relation})", first_row=1, separator=",")


def _as_text(scratch: Scratch, relation: str, column: str, kind: str) -> str:
    if kind in ("DOUBLE", "FLOAT"):  # an id column with gaps is often saved as 123.0
        return rf"if(isnan({column}), NULL, regexp_replace({column}::VARCHAR, '\.0$', ''))"
    if kind == "TIMESTAMP WITH TIME ZONE":
        return f"({column} AT TIME ZONE 'UTC')::VARCHAR || 'Z'"
    if kind.startswith("TIMESTAMP"):
        clocked = scratch.rows(f"SELECT 1 FROM {relation} WHERE {column} <> {column}::DATE LIMIT 1")
        return f"{column}::{'TIMESTAMP' if clocked else 'DATE'}::VARCHAR"
    return f"{column}::VARCHAR"
