"""A table's Parquet parts. A change rewrites only the parts that it touches."""

from __future__ import annotations

import secrets
import shutil
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from hospflow_core.intake.source import Scratch
from hospflow_core.tables import Column, Table, Type
from hospflow_core.workspace import Change
from hospflow_core.workspace.facts import as_imported, bookkeeping, extras_in, identifier, literal, stored
from hospflow_core.workspace.manifest import Part

# Each night rewrites a table's last parts, and each query opens them all.
PART_ROWS, USUAL_PART_ROWS = {"notes": 24_576, "events": 491_520}, 122_880
GROUP_ROWS, USUAL_GROUP_ROWS = {"notes": 3_072}, 61_440
IN_ORDER = 0.98  # the correlation of place and time
VISIT_KEY = ("appointment_id", "patient_id", "starts_at")  # sources give several visits one id
INCOMPLETE = "no message has told enough of it"  # as `withdrawn`
LAST_MESSAGE = "coalesce(list_max(map_values(message_as_of)), TIMESTAMP '-infinity')"


def key_columns(table: Table) -> tuple[str, ...]:
    return VISIT_KEY if table.name == "appointments" else table.key


def key_of(table: Table, present: Collection[str], alias: str = "") -> list[str]:
    """SQL for the parts of a row's key. An absent column is NULL in every row."""
    key = [
        f"{alias}{name}" if name in present else f"NULL::{table[name].type.sql}"
        for name in key_columns(table)
    ]
    if not table.own_id:
        return key
    if table.own_id not in present:
        return ["NULL::VARCHAR", *key]
    own = f"{alias}{table.own_id}"
    return [own, *(f"CASE WHEN {own} IS NULL THEN {part} END" for part in key)]


def same_key(table: Table, columns: Collection[str], new: str = "new.", old: str = "old.") -> str:
    """SQL that pairs a new row, which has these columns, with a stored one."""
    if table.own_id in columns:
        pairs = zip(key_of(table, columns, new), key_of(table, table.stored, old), strict=True)
        return " AND ".join(f"({one}) IS NOT DISTINCT FROM ({other})" for one, other in pairs)
    terms = [f"{old}{table.own_id} IS NULL"] if table.own_id else []
    for name in key_columns(table):
        if name not in columns:
            terms.append(f"{old}{name} IS NULL")
        else:  # only `=` lets a join skip the row groups that cannot match
            is_always_there = name in table.key and table[name].required
            terms.append(f"{new}{name} {'=' if is_always_there else 'IS NOT DISTINCT FROM'} {old}{name}")
    return " AND ".join(terms)


def hashed_key(table: Table, alias: str = "") -> str:
    return f"hash({', '.join(key_of(table, table.stored, alias))})"


def part_rows(table: Table) -> int:
    return PART_ROWS.get(table.name, USUAL_PART_ROWS)


def group_rows(table: Table) -> int:
    return min(part_rows(table), GROUP_ROWS.get(table.name, USUAL_GROUP_ROWS))


def main_time(table: Table) -> str | None:
    """The column that dates a table's rows."""
    return next((c.name for c in table.columns if c.required and c.type in (Type.TIME, Type.DATE)), None)


def as_text(column: Column) -> str:
    """SQL for a stored column as a clean file would have it."""
    name = identifier(column.name)
    if column.type is Type.TIME:
        return f"if({column.name}_has_clock, {name}::VARCHAR, {name}::DATE::VARCHAR)"
    return (
        f"coalesce({name}::VARCHAR, {column.name}_missing)"
        if column.keeps_missing_kind
        else f"{name}::VARCHAR"
    )


def timestamp(moment: datetime | str | None) -> str:
    return f"TIMESTAMP {literal(moment or '-infinity')}"


@dataclass
class Store:
    """In the SQL that its methods take, a stored row is `old`."""

    scratch: Scratch
    change: Change
    folder: Path
    table: Table
    is_live: bool = False  # whether it is the table's live parts, or the others

    @property
    def parts(self) -> list[Part]:
        return self._parts(self.is_live)

    @parts.setter
    def parts(self, parts: list[Part]) -> None:
        if self.is_live:
            parts = [*self._parts(False), *(part | {"live": True} for part in parts)]
        self.change.manifest["facts"][self.table.name] = parts + ([] if self.is_live else self._parts(True))

    def _parts(self, live: bool) -> list[Part]:
        parts = self.change.manifest["facts"].get(self.table.name, [])
        return [part for part in parts if part.get("live", False) == live]

    @property
    def count(self) -> int:
        return sum(part["rows"] - part.get("hidden", 0) for part in self.parts)

    def shown(self) -> str:
        return stored(self.change.workspace.root, self.table, self.parts)

    def everywhere(self) -> str:
        """SQL for the whole table's rows as imported, live or not."""
        return as_imported(self.change.workspace.root, self.table, self._parts(False) + self._parts(True))

    def rows(self, parts: list[Part] | None = None) -> str:
        """SQL for the rows as imported, hidden ones too, with their true `source_as_of`.

        A row's `_part` is the place of its part among these.
        """
        root, parts = self.change.workspace.root, self.parts if parts is None else parts
        computed = {"_part": "file_index::INTEGER" if parts else "0"}
        computed |= dict.fromkeys(sorted({*extras_in(self.parts)} - {*extras_in(parts)}), "NULL::VARCHAR")
        if any("as_of" in part for part in parts):
            confirmed = (
                f"[{', '.join(timestamp(part.get('as_of')) for part in parts)}][file_index::INTEGER + 1]"
            )
            computed["source_as_of"] = (
                f"if({{withdrawn}} IS NULL, greatest({{source_as_of}}, {confirmed}), {{source_as_of}})"
            )
        return as_imported(root, self.table, parts, **computed)

    def holding(self, clause: str) -> list[Part]:
        """The parts with a row that passes a join or a `WHERE`."""
        found = self.scratch.rows(f"SELECT DISTINCT old._part FROM {self.rows()} old {clause} ORDER BY 1")
        return [self.parts[number] for (number,) in found]

    def confirm(self, parts: list[Part], moment: datetime) -> None:
        """Note that a file repeated all of these parts' rows, without writing them again."""
        self.parts = [part | {"as_of": moment.isoformat()} if part in parts else part for part in self.parts]

    def update(self, values: dict[str, str], join: str = "") -> None:
        """Give columns the values of these expressions, which may read a `LEFT JOIN`."""
        differs = " OR ".join(f"({sql}) IS DISTINCT FROM old.{name}" for name, sql in values.items())
        if touched := self.holding(f"{join} WHERE {differs}"):
            self.rewrite(touched, values, join)

    def remove(self, where: str) -> int:
        """Delete the rows that meet a condition, leaving no trace, and return their number."""
        touched = self.holding(f"WHERE {where}")
        if not touched:
            return 0
        left = f"(SELECT * FROM {self.rows(touched)} old WHERE NOT coalesce({where}, false))"
        count = self.scratch.count(left)
        self._replace(touched, left, columns_in(touched), count)
        return sum(part["rows"] for part in touched) - count

    def add(self, rows: str, columns: list[str], replacing: str = "") -> None:
        """Store these rows, with what they have of the bookkeeping, in place of those that meet a condition."""
        touched = self.holding(f"WHERE {replacing}") if replacing and self.parts else []
        left = f"FROM {self.rows(touched)} old WHERE NOT coalesce({replacing or 'false'}, false)"
        both = f"{left} UNION ALL BY NAME FROM {rows}"
        if count := self.scratch.count(f"({both})"):
            self._replace(touched, both, list(dict.fromkeys(columns_in(touched) + columns)), count)

    def fold(self) -> bool:
        """Move the rows of the live parts into the others. Returns whether there were any."""
        live, first = replace(self, is_live=True), self.table.key[0]
        if not live.parts:
            return False
        rows, columns, live.parts = live.rows(), columns_in(live.parts), []
        self.add(rows, columns, replacing=f"{first} IN (SELECT {first} FROM {rows})")
        return True

    def rewrite(
        self, parts: list[Part], values: dict[str, str], join: str = "", added: str = "", count: int = 0
    ) -> None:
        """Write these parts again with new `values`, and with the `count` rows that `added` selects.

        Those have the columns that `values` names.
        """
        marks = bookkeeping(self.table)
        columns = list(dict.fromkeys([*columns_in(parts), *(name for name in values if name not in marks)]))
        cells = ", ".join(f"{values.get(name, f'old.{name}')} AS {name}" for name in [*columns, *marks])
        selects = [f"SELECT {cells} FROM {self.rows(parts)} old {join}"] * bool(parts) + [added] * bool(count)
        if selects:
            total = count + sum(part["rows"] for part in parts)
            self._replace(
                parts, " UNION ALL BY NAME ".join([*selects, f"FROM {self.rows([])}"]), columns, total
            )

    def _replace(self, old: list[Part], rows: str, columns: list[str], count: int) -> None:
        others = [part for part in self.parts if part not in old]
        # The last part is filled up first, so that top-ups do not pile up small files.
        if count and others and others[-1]["rows"] + count <= part_rows(self.table):
            last = others.pop()
            rows = f"({rows}) UNION ALL BY NAME FROM {self.rows([last])}"
            columns, count = list(dict.fromkeys(columns + columns_in([last]))), count + last["rows"]
        self.parts = others + (self._write(f"({rows})", columns, count) if count else [])

    def _write(self, rows: str, columns: list[str], count: int) -> list[Part]:
        target = self.folder / f"{self.table.name}-{secrets.token_hex(4)}"
        marks = [f"{name}::{sql} AS {name}" for name, sql in bookkeeping(self.table).items()]
        most, group = part_rows(self.table), group_rows(self.table)
        selected, split = ", ".join(columns + marks), f"ROW_GROUPS_PER_FILE {most // group}"
        if count > most and (span := self._span(rows, -(-count // most))):
            selected, split = f"{selected}, {span} AS _span", "PARTITION_BY _span"
        options = f"ROW_GROUP_SIZE {group}, {split}"
        written = self.scratch.rows(
            f"COPY (SELECT {selected} FROM {rows}) TO {literal(target)} (FORMAT parquet, RETURN_STATS, {options})"
        )
        parts = []
        for number, (file, held, *_) in enumerate(sorted(written, key=lambda one: (len(one[0]), one[0]))):
            if held:
                path = Path(file).rename(f"{target}-{number}.parquet")
                [(hidden, messaged)] = self.scratch.rows(f"""
                    SELECT count(coalesce(withdrawn, excluded)), count(message_as_of)
                    FROM read_parquet({literal(path)})""")
                part = Part(file=self.change.relative(path), rows=held, columns=columns, hidden=hidden)
                parts.append(part | {"messaged": messaged} if messaged else part)
        shutil.rmtree(target)
        return parts

    def _span(self, rows: str, spans: int) -> str | None:
        """SQL that cuts rows into spans of time, so that a top-up leaves old parts alone.

        None where they have no time, or already come about in its order.
        """
        if not (time := main_time(self.table)):
            return None
        shares = [number / spans for number in range(1, spans)]
        [(cuts, order)] = self.scratch.rows(f"""
            SELECT quantile_disc({time}, {shares}), corr(epoch({time}), place)
            FROM (SELECT {time}, row_number() OVER () AS place FROM {rows}) WHERE place % 200 = 0""")
        if not cuts or abs(order or 0) > IN_ORDER:
            return None
        cases = " ".join(f"WHEN {time} < {literal(cut)} THEN {n}" for n, cut in enumerate(cuts))
        return f"CASE {cases} ELSE {spans} END"


def columns_in(parts: list[Part]) -> list[str]:
    """Less the `imported_at` that format 1 stored with each row."""
    return list(dict.fromkeys(name for part in parts for name in part["columns"] if name != "imported_at"))
