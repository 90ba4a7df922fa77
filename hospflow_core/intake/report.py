"""The data report of one import. It holds counts, headers and unknown codes, and no patient's row."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

REPORT_FILE, SET_ASIDE_FILE = "report.json", "set_aside.csv"


@dataclass
class FileReport:
    """`read` is `kept`, `repeats`, and the rows left out and set aside."""

    file: str
    table: str
    read: int = 0
    kept: int = 0
    repeats: int = 0  # exact copies of a kept row, and further lines of a note
    left_out: dict[str, int] = field(default_factory=dict)  # by the profile's own reason
    set_aside: dict[str, int] = field(default_factory=dict)  # by column and reason
    unknown_values: dict[str, dict[str, int]] = field(default_factory=dict)  # by column
    ignored_columns: list[str] = field(default_factory=list)
    ends_line: bool = True
    date_orders: list[str] = field(default_factory=list)
    reading: int = 0  # a profile may read one file into one table in several ways
    columns: dict[str, str] = field(default_factory=dict)  # the table's that it has, each with its header
    as_of: str | None = None  # the moment that it speaks for
    extract: str = ""  # "full" or "changes", where there were stored rows to tell by
    unchanged: int = 0  # kept rows that the table already had, just so
    outdated: int = 0  # kept rows that differ from what a newer file said, and so changed nothing
    reopened: int = 0  # stored rows whose outcome it emptied
    lacks: int = 0  # open rows that it withdrew by not having them
    withdraws: int = 0  # stored rows that its rows left out took back
    days: int = 0  # the span of the middle half of its rows
    last: str | None = None  # the day of its latest row

    def details(self) -> list[str]:
        """What happened to the rows and values that were not kept."""
        lines = [f"{self.repeats:,} merged into a kept row"] * bool(self.repeats)
        lines += [f"{count:,} left out: {reason}" for reason, count in self.left_out.items()]
        lines += [f"{count:,} set aside: {reason}" for reason, count in self.set_aside.items()]
        if self.outdated:
            lines.append(
                f"{self.outdated:,} not applied, as a newer file says otherwise. "
                "If this one corrects it, import it with --newest"
            )
        for column, values in self.unknown_values.items():
            listed = ", ".join(f"{value!r} ({count:,})" for value, count in values.items())
            lines.append(f"unknown values in {column}, to map in a profile: {listed}")
        return lines


@dataclass
class TableReport:
    added: int = 0
    updated: int = 0
    removed: int = 0
    withdrawn: dict[str, int] = field(default_factory=dict)  # the removed rows, by reason
    rows: int = 0  # in the workspace afterwards
    first: str | None = None
    last: str | None = None


@dataclass
class Report:
    imported_at: str = ""
    exported: str | None = None
    files: list[FileReport] = field(default_factory=list)
    tables: dict[str, TableReport] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # files meant for no table
    held_back: dict[str, str] = field(default_factory=dict)  # files of a drop folder that look wrong
    notices: list[str] = field(default_factory=list)
    census: dict[str, int] = field(default_factory=dict)  # in a bed at 00:00, over the last days
    unlocks: dict[str, str] = field(default_factory=dict)  # what each further table would bring
    set_aside_file: str | None = None

    @property
    def rows_set_aside(self) -> int:
        return sum(sum(file.set_aside.values()) for file in self.files)

    def save(self, folder: Path) -> None:
        (folder / REPORT_FILE).write_text(json.dumps(asdict(self), indent=1), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Report:
        saved = json.loads((folder / REPORT_FILE).read_bytes())
        saved["files"] = [FileReport(**file) for file in saved["files"]]
        saved["tables"] = {name: TableReport(**table) for name, table in saved["tables"].items()}
        saved["set_aside_file"] = saved["set_aside_file"] and str(folder / SET_ASIDE_FILE)
        return cls(**saved)

    def lines(self) -> list[str]:
        """The report in plain text."""
        lines = [line for file in self.files for line in _file_lines(file)]
        for name, table in self.tables.items():
            removed = f", {table.removed:,} removed" if table.removed else ""
            span = f", from {table.first} to {table.last}" if table.first else ""
            lines.append(
                f"{name}: {table.added:,} added, {table.updated:,} updated{removed}; now {table.rows:,}{span}"
            )
            lines += [f"  {count:,} removed: {reason}" for reason, count in table.withdrawn.items()]
        if self.skipped:
            lines.append(f"Skipped, as they fill no table: {', '.join(self.skipped)}")
        lines += [f"Held back {file}: {reason}" for file, reason in self.held_back.items()]
        lines += self.notices
        if self.set_aside_file:
            lines.append(f"The rows set aside are in {self.set_aside_file}")
        if self.census:
            recent = ", ".join(f"{day}: {count:,}" for day, count in list(self.census.items())[-3:])
            lines.append(f"Census at 00:00, to compare with the official one: {recent}")
        if self.unlocks:
            lines += [
                "Further tables would add:",
                *(f"  {name}: {gain}" for name, gain in self.unlocks.items()),
            ]
        return lines

    def __str__(self) -> str:
        return "\n".join(self.lines())


def _file_lines(file: FileReport) -> list[str]:
    ignored = [f"columns ignored: {', '.join(file.ignored_columns)}"] * bool(file.ignored_columns)
    heading = f"{file.file} as {file.table}: {file.read:,} rows read, {file.kept:,} kept"
    heading += {"full": ", as a full extract", "changes": ", as a list of changes"}.get(file.extract, "")
    return [heading, *(f"  {line}" for line in file.details() + ignored)]
