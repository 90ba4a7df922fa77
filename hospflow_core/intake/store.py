"""A table's Parquet parts. A change rewrites only the parts that it touches."""

from __future__ import annotations

import secrets
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from hospflow_core.intake.source import Desk
from hospflow_core.tables import Table, Type
from hospflow_core.workspace import Change
from hospflow_core.workspace.facts import literal, stored
from hospflow_core.workspace.manifest import Part

PART_ROWS = {"notes": 24_576}
USUAL_PART_ROWS = 491_520
IN_ORDER = 0.98  # the correlation of place and time
GROUPS_TO_A_PART = 8


def key_of(table: Table, present: Collection[str], alias: str = "") -> list[str]:
    """SQL for the parts of a row's key. An absent column is NULL in every row."""
    key = [f"{alias}{name}" if name in present else f"NULL::{table[name].type.sql}" for name in table.key]
    if not table.own_id:
        return key
    if table.own_id not in present:
        return ["NULL::VARCHAR", *key]
    own = f"{alias}{table.own_id}"
    return [own, *(f"CASE WHEN {own} IS NULL THEN {part} END" for part in key)]


def part_rows(table: Table) -> int:
    return PART_ROWS.get(table.name, USUAL_PART_ROWS)


def group_rows(table: Table) -> int:
    return part_rows(table) // GROUPS_TO_A_PART


def main_time(table: Table) -> str | None:
    """The column that dates a table's rows."""
    return next((c.name for c in table.columns if c.required and c.type in (Type.TIME, Type.DATE)), None)


@dataclass
class Store:
    desk: Desk
    change: Change
    folder: Path
    table: Table
    imported_at: datetime

    @property
    def parts(self) -> list[Part]:
        return self.change.manifest["facts"].get(self.table.name, [])

    @property
    def _most(self) -> int:
        return part_rows(self.table)

    def rows(self, parts: list[Part] | None = None) -> str:
        return stored(self.change.workspace.root, self.table, self.parts if parts is None else parts)

    def same_key(self, columns: Collection[str]) -> str:
        """SQL that pairs a `new` row, which has these columns, with its `old` one."""
        pairs = zip(
            key_of(self.table, columns, "new."), key_of(self.table, self.table.stored, "old."), strict=True
        )
        return " AND ".join(f"({new}) IS NOT DISTINCT FROM ({old})" for new, old in pairs)

    def upsert(self, rows: str, columns: list[str], count: int) -> tuple[int, int]:
        """Add or update `count` rows, and return how many were added and how many changed."""
        replaced = self._remove_twins(rows, columns)
        same_key = self.same_key(columns)
        own = ", ".join(f"new.{name}" for name in columns)
        stamped = f"SELECT {own}, TIMESTAMP '{self.imported_at}' AS imported_at"
        holding = self._holding(f"SEMI JOIN {rows} new ON {same_key}")
        if not holding:
            self._replace([], f"{stamped} FROM {rows} new", columns, count)
            return count - replaced, replaced
        had = _columns(holding)
        old = self.rows(holding)
        values = [
            f"new.{name} IS NOT DISTINCT FROM {f'old.{name}' if name in had else 'NULL'}" for name in columns
        ]
        kept = [name for name in had if name not in columns]
        self.desk.database.execute(f"""
            CREATE OR REPLACE TEMP TABLE changed AS
            {stamped}, {"".join(f"old.{name}, " for name in kept)} old.imported_at IS NULL AS _added
            FROM {rows} new LEFT JOIN {old} old ON {same_key}
            WHERE old.imported_at IS NULL OR NOT ({" AND ".join(values)})""")
        [(changed, added)] = self.desk.rows("SELECT count(*), count(*) FILTER (_added) FROM changed")
        touched = self._holding(f"SEMI JOIN changed new ON {same_key}", holding)
        merged = f"""SELECT * EXCLUDE (_added) FROM changed UNION ALL BY NAME
                     SELECT old.* FROM {self.rows(touched)} old ANTI JOIN changed new ON {same_key}"""
        self._replace(touched, merged, columns + kept, added + sum(part["rows"] for part in touched))
        return added - replaced, changed - added + replaced

    def _remove_twins(self, rows: str, columns: list[str]) -> int:
        """Where an export has gained or lost its own ids, the rest of the key says which rows it replaces."""
        own = self.table.own_id
        unlike = [part for part in self.parts if (own in part["columns"]) != (own in columns)]
        if not own or not unlike:
            return 0
        key, new_id = ", ".join(self.table.key), own if own in columns else "NULL"
        twin = f"row({key}, {own} IS NULL) IN (SELECT row({key}, {new_id} IS NOT NULL) FROM {rows})"
        return min(self.remove(twin), self.desk.count(rows))

    def remove(self, where: str) -> int:
        """Remove the `old` rows that meet a condition, and return their number."""
        touched = self._holding(f"WHERE {where}")
        if not touched:
            return 0
        left = f"(SELECT * FROM {self.rows(touched)} old WHERE NOT coalesce({where}, false))"
        count = self.desk.count(left)
        self._replace(touched, left, _columns(touched), count)
        return sum(part["rows"] for part in touched) - count

    def _holding(self, clause: str, among: list[Part] | None = None) -> list[Part]:
        parts = self.parts if among is None else among
        if not parts:
            return []
        each = " UNION ALL BY NAME ".join(
            f"SELECT {n} AS _part, * FROM {self.rows([p])}" for n, p in enumerate(parts)
        )
        return [
            parts[n]
            for (n,) in self.desk.rows(f"SELECT DISTINCT _part FROM ({each}) old {clause} ORDER BY 1")
        ]

    def _replace(self, old: list[Part], rows: str, columns: list[str], count: int) -> None:
        others = [part for part in self.parts if part not in old]
        # The last part is filled up first, so that top-ups do not pile up small files.
        if count and others and others[-1]["rows"] + count <= self._most:
            last = others.pop()
            rows = f"({rows}) UNION ALL BY NAME FROM {self.rows([last])}"
            columns, count = list(dict.fromkeys(columns + _columns([last]))), count + last["rows"]
        written = self._write(f"({rows})", [*columns, "imported_at"], count) if count else []
        self.change.manifest["facts"][self.table.name] = others + written

    def _write(self, rows: str, columns: list[str], count: int) -> list[Part]:
        target = self.folder / f"{self.table.name}-{secrets.token_hex(4)}"
        selected, split = ", ".join(columns), f"ROW_GROUPS_PER_FILE {GROUPS_TO_A_PART}"
        if count > self._most and (span := self._span(rows, -(-count // self._most))):
            selected, split = f"{selected}, {span} AS _span", "PARTITION_BY _span"
        options = f"ROW_GROUP_SIZE {group_rows(self.table)}, {split}"
        written = self.desk.rows(
            f"COPY (SELECT {selected} FROM {rows}) TO {literal(target)} (FORMAT parquet, RETURN_STATS, {options})"
        )
        parts = []
        for number, (file, held, *_) in enumerate(sorted(written, key=lambda one: (len(one[0]), one[0]))):
            if held:
                path = Path(file).rename(f"{target}-{number}.parquet")
                parts.append(Part(file=self.change.relative(path), rows=held, columns=columns))
        shutil.rmtree(target)
        return parts

    def _span(self, rows: str, spans: int) -> str | None:
        """SQL that cuts rows into spans of time, so that a top-up leaves old parts alone.

        None where they have no time, or already come about in its order.
        """
        if not (time := main_time(self.table)):
            return None
        shares = [number / spans for number in range(1, spans)]
        [(cuts, order)] = self.desk.rows(f"""
            SELECT quantile_disc({time}, {shares}), corr(epoch({time}), place)
            FROM (SELECT {time}, row_number() OVER () AS place FROM {rows}) WHERE place % 200 = 0""")
        if not cuts or abs(order or 0) > IN_ORDER:
            return None
        cases = " ".join(f"WHEN {time} < {literal(cut)} THEN {n}" for n, cut in enumerate(cuts))
        return f"CASE {cases} ELSE {spans} END"


def _columns(parts: list[Part]) -> list[str]:
    return list(dict.fromkeys(name for part in parts for name in part["columns"] if name != "imported_at"))
