"""A file of any kind, opened as a table of text."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import duckdb

from hospflow_core.errors import HospFlowError
from hospflow_core.intake.names import plain
from hospflow_core.intake.settings import Intake

T = TypeVar("T")


class FileError(HospFlowError):
    """A file that cannot be used."""

    def __init__(self, file: str, reason: str) -> None:
        super().__init__(f"{file}: {reason}")
        self.file, self.reason = file, reason


class NoTableError(FileError):
    """A file that is not meant for any table."""


@dataclass(frozen=True)
class Scratch:
    """Where files are worked on: a database, a folder that is cleared afterwards, and the limits."""

    database: duckdb.DuckDBPyConnection
    folder: Path
    settings: Intake

    def new_file(self, suffix: str) -> Path:
        return self.folder / f"{secrets.token_hex(6)}{suffix}"

    def rows(self, sql: str) -> list[tuple]:
        return self.database.execute(sql).fetchall()

    def count(self, relation: str) -> int:
        return self.rows(f"SELECT count(*) FROM {relation}")[0][0]

    def create(self, name: str, sql: str) -> int:
        """Make a temporary table, in place of any of that name, and return its number of rows."""
        return self.rows(f"CREATE OR REPLACE TEMP TABLE {name} AS {sql}")[0][0]


@dataclass(frozen=True)
class Source:
    name: str
    headers: dict[str, str]  # each column's plain name, with its header as written
    sql: str  # every column as text, under its plain name, in the file's order
    first_row: int = 2  # as a spreadsheet would number it
    separator: str = ""
    ends_line: bool = True  # false where the file stops without a line end
    mended: Callable[[], Source] | None = None  # a slower reading, which marks damaged rows in `_damage`
    marks_damage: bool = False
    is_fhir: bool = False
    extract: str = ""  # "full" or "changes", where the export itself tells
    is_prose: bool = False  # the read-me of a workbook

    def mended_if_needed(self, use: Callable[[Source], T]) -> T:
        """Use the quick reading, and the slower one where the rows turn out to be uneven."""
        try:
            return use(self)
        except (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.IOException) as error:
            if "Could not write" in str(error):  # the disk is at fault, not the file
                raise
            if not self.mended or "CSV" not in str(error):
                # DuckDB's own message quotes the row, which is patient data.
                cause = (
                    "a formula of the profile fails on it" if "Conversion" in str(error) else "it is damaged"
                )
                raise FileError(self.name, f"it could not be read, as {cause}.") from None
        except (duckdb.BinderException, duckdb.CatalogException) as error:
            cause = str(error).partition("\n")[0]
            raise FileError(self.name, f"the profile does not fit it. {cause}") from None
        return self.mended().mended_if_needed(use)


def named(file: str, headers: Sequence[str], settings: Intake) -> dict[str, str]:
    """Plain names for headers. A second `unit` becomes `unit__2`, which a mapping refuses to pass over."""
    if len(headers) > settings.max_columns:
        raise FileError(file, f"it has more than {settings.max_columns:,} columns. Export only those needed.")
    names: dict[str, str] = {}
    for place, header in enumerate(headers, 1):
        name = plain(header) or f"column_{place}"
        names[f"{name}__{place}" if name in names else name] = header.strip() or f"column {place}"
    return names
