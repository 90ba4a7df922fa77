"""What messages say about rows. Each column keeps its newest account, so their order does not matter."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from hospflow_core.intake.dating import LONG_AGO
from hospflow_core.intake.identity import REUSED
from hospflow_core.intake.store import INCOMPLETE, key_columns, main_time
from hospflow_core.tables import Table, Type

Cells = dict[str, str | None]


@dataclass(frozen=True)
class RowChange:
    """`values` holds the row's key and the columns that the message speaks of, as a clean file has them."""

    table: str
    values: Cells  # None clears a column
    at: datetime  # when the source made the change
    withdrawn: str = ""  # why it takes the row back
    create: bool = True  # if false, the row stays hidden until another change or a file creates it
    message: int = 0  # its number in the journal


@dataclass
class Row:
    cells: Cells = field(default_factory=dict)
    withdrawn: str | None = INCOMPLETE
    source_as_of: datetime = LONG_AGO  # of the newest file that had it
    message_as_of: dict[str, datetime] = field(default_factory=dict)  # by column, and for `withdrawn`
    stored_key: int | None = None  # a hash
    changes: list[RowChange] = field(default_factory=list)

    @property
    def as_of(self) -> datetime:
        return max([self.source_as_of, *self.message_as_of.values()])

    def take(self, table: Table, change: RowChange, in_files: Collection[str]) -> None:
        """`in_files` names the columns that the table's files have."""
        self.changes.append(change)
        for name, value in change.values.items():
            # A file's empty cell says nothing, unless it is one that is filled when the time comes.
            has_spoken = name in in_files and (self.cells.get(name) is not None or bool(table[name].known))
            if self._is_newest(name, change.at, has_spoken):
                self.cells[name] = value
        if (change.withdrawn or change.create) and self._is_newest("withdrawn", change.at, True):
            self.withdrawn = change.withdrawn or None
        if self.withdrawn in (None, INCOMPLETE):
            exists = self.withdrawn is None or "withdrawn" in self.message_as_of
            is_whole = all(self.cells.get(column.name) for column in table.columns if column.required)
            self.withdrawn = None if exists and is_whole else INCOMPLETE

    def _is_newest(self, name: str, at: datetime, is_in_file: bool) -> bool:
        if at < max(self.message_as_of.get(name, LONG_AGO), self.source_as_of if is_in_file else LONG_AGO):
            return False
        self.message_as_of[name] = at
        return True


class Rows:
    """The stored rows of one table that some changes may speak of, and those that the changes add."""

    def __init__(
        self, table: Table, stored: Iterable[Row], in_files: Collection[str], survivors: Mapping[str, str]
    ) -> None:
        self.table, self.in_files, self.survivors = table, in_files, survivors
        self.groups: dict[str | None, list[Row]] = {}  # by the first column of the key
        for row in stored:
            self.groups.setdefault(row.cells[table.key[0]], []).append(row)

    @property
    def changed(self) -> list[Row]:
        return [row for group in self.groups.values() for row in group if row.changes]

    def take(self, change: RowChange) -> str | None:
        """Returns why the change cannot be used, if so."""
        if not (first := change.values.get(self.table.key[0])):
            return f"{self.table.key[0]} is empty"
        group = self.groups.setdefault(first, [])
        row = self._visit(group, change) if self.table.name == "appointments" else self._row(group, change)
        if row is None:
            group.append(row := Row())
        elif self._is_anothers(row, change):
            return f"{self.table.key[0]} {REUSED.format(str(self.table.owner).removesuffix('_id'))}"
        row.take(self.table, change, self.in_files)
        return None

    def _row(self, group: list[Row], change: RowChange) -> Row | None:
        own = self.table.own_id or ""
        if own_id := change.values.get(own):
            if known := next((row for row in group if row.cells.get(own) == own_id), None):
                return known
            group = [row for row in group if not row.cells.get(own)]
        return next((row for row in group if self._agree(row, change, *key_columns(self.table))), None)

    def _visit(self, group: list[Row], change: RowChange) -> Row | None:
        """The patient's visit at that time; else the one that was moved, which a later outcome does not hide."""
        theirs = [row for row in group if not self._is_other_patient(row, change)]
        exact = [row for row in theirs if self._agree(row, change, "starts_at")]
        moved = [
            row
            for row in theirs
            if row.cells.get("status") not in ("attended", "no_show") or row.as_of > change.at
        ]
        return max(exact or moved, key=lambda row: row.as_of, default=None)

    def _is_other_patient(self, row: Row, change: RowChange) -> bool:
        old, new = row.cells.get("patient_id"), change.values.get("patient_id")
        return bool(old and new and self.survivors.get(old, old) != self.survivors.get(new, new))

    def _is_anothers(self, row: Row, change: RowChange) -> bool:
        """As for files: with the very same time, it is the same row, put right."""
        owner, time = self.table.owner, main_time(self.table)
        if not (owner and time and change.values.get(time) and change.values.get(owner)) or row.withdrawn:
            return False
        differs = (
            self._is_other_patient(row, change)
            if owner == "patient_id"
            else not self._agree(row, change, owner)
        )
        return differs and not self._agree(row, change, time)

    def _agree(self, row: Row, change: RowChange, *names: str) -> bool:
        return all(self._read(name, row.cells) == self._read(name, change.values) for name in names)

    def _read(self, name: str, cells: Cells) -> object:
        text = cells.get(name)
        if text and self.table[name].type in (Type.TIME, Type.DATE):
            with suppress(ValueError):  # the checks will say so
                return datetime.fromisoformat(text)
        return text
