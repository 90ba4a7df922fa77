"""The stored rows that some messages speak of, kept up to date as those are translated.

A message often says only "the last move" or "that order", and so needs them to name a row by its key.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from datetime import datetime

from hospflow_core.intake.changes import RowChange
from hospflow_core.intake.store import key_columns
from hospflow_core.tables import TABLES

Row = dict[str, str | None]  # canonical text, `withdrawn`, and what `lookup` adds
NEVER = "9999"  # sorts after every time
Loader = Callable[[str], list[Row]]

# The column by which each table's rows are looked up.
FOUND_BY = {
    "patients": "patient_id",
    "stays": "stay_id",
    "moves": "stay_id",
    "events": "stay_id",
    "notes": "stay_id",
    "bed_requests": "stay_id",
    "planned_admissions": "planned_id",
    "appointments": "appointment_id",
}


class Records:
    def __init__(self, load: Loader = lambda table: []) -> None:
        self._load = load
        self._tables: dict[str, dict[str | None, dict[tuple, Row]]] = {}
        self._groups: dict[tuple[str, tuple], str | None] = {}  # a row may pass from one stay to another
        self._stays_of: dict[str | None, set[str]] = defaultdict(set)
        self.begin(0, datetime.min)

    def begin(self, number: int, at: datetime) -> None:
        """From now on, `changes` holds those of this message."""
        self._number, self.at = number, at
        self.changes: list[RowChange] = []

    def rows(self, table: str, found_by: str | None, **having: str | None) -> list[Row]:
        """Those that stand, oldest first."""
        rows = self.every_row(table, found_by)
        found = [row for row in rows if all(row.get(name) == value for name, value in having.items())]
        time = next((column.name for column in TABLES[table].columns if column.name.endswith("_at")), "")
        return sorted((row for row in found if not row.get("withdrawn")), key=lambda row: row.get(time) or "")

    def every_row(self, table: str, found_by: str | None) -> list[Row]:
        return list(self._table(table).get(found_by, {}).values())

    def row(self, table: str, found_by: str | None) -> Row | None:
        return next(iter(self.rows(table, found_by)), None)

    def latest(self, table: str, values: Mapping[str, str | None]) -> Row:
        """The row with this key, withdrawn or not. Empty if there is none."""
        groups, key = self._table(table), key_of(table, values)
        return groups.get(self._groups.get((table, key)), {}).get(key, {})

    def stays_of(self, patient_id: str) -> list[Row]:
        self._table("stays")
        stays = (self.row("stays", stay_id) for stay_id in sorted(self._stays_of[patient_id]))
        return [stay for stay in stays if stay and patient_id in (stay["patient_id"], stay.get("survivor"))]

    def put(self, table: str, values: Mapping[str, str | None]) -> None:
        """Add or change a row. Empty text leaves its column as it is."""
        said = {name: value for name, value in values.items() if value != ""}
        self.changes.append(RowChange(table, said, self.at, message=self._number))
        self._keep(table, {**said, "withdrawn": None})

    def amend(self, table: str, row: Row, **values: str | None) -> None:
        self.put(table, naming(table, row) | values)

    def withdraw(self, table: str, row: Row, reason: str) -> None:
        self.changes.append(RowChange(table, naming(table, row), self.at, reason, message=self._number))
        self._keep(table, naming(table, row) | {"withdrawn": reason})

    def _table(self, table: str) -> dict[str | None, dict[tuple, Row]]:
        if table not in self._tables:
            self._tables[table] = {}
            for row in self._load(table):
                self._keep(table, row)
        return self._tables[table]

    def _keep(self, table: str, values: Row) -> None:
        groups, key = self._table(table), key_of(table, values)
        row = groups.get(self._groups.get((table, key)), {}).pop(key, {}) | values
        self._groups[table, key] = group = row.get(FOUND_BY[table])
        groups.setdefault(group, {})[key] = row
        if table == "stays":
            for patient in filter(None, (row.get("patient_id"), row.get("survivor"))):
                self._stays_of[patient].add(key[0])


def key_of(table: str, row: Mapping[str, str | None]) -> tuple:
    if own := row.get(TABLES[table].own_id or ""):
        return (own,)
    return tuple(row.get(name) for name in key_columns(TABLES[table]))


def naming(table: str, row: Row) -> Row:
    """The columns that say which row this is, and whose."""
    declared = TABLES[table]
    names = (*key_columns(declared), declared.own_id, declared.owner, FOUND_BY[table])
    return {name: row[name] for name in names if name and row.get(name)}


def columns_of(table: str, row: Row) -> Row:
    return {column.name: row[column.name] for column in TABLES[table].columns if column.name in row}


def time_of(row: Row, name: str) -> str:
    """For comparing: ISO times sort as text, and an empty one comes first."""
    return row.get(name) or ""


def same_minute(one: str | None, other: str | None) -> bool:
    """An export often drops the seconds that a feed has."""
    return bool(one and other and one[:16] == other[:16])
