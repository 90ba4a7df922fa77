"""One pass over a file: every row typed and checked by itself, into a Parquet file in the same order."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import duckdb

from hospflow_core.intake import conventions, parsing, rules
from hospflow_core.intake.delimited import exactly
from hospflow_core.intake.parsing import Parser, Zones
from hospflow_core.intake.profiles import Profile
from hospflow_core.intake.reading import FAILED, PLANNED, Reading
from hospflow_core.intake.source import Scratch
from hospflow_core.intake.store import group_rows, key_of
from hospflow_core.tables import Column, Type
from hospflow_core.workspace.facts import literal

EMPTY, LEFT_OUT, SET_ASIDE = "empty", "left out", "set aside"
ROUNDED = "was rounded by Excel"


class Check(NamedTuple):
    when: str  # SQL
    reason: str
    column: str = ""
    fate: str = SET_ASIDE


@dataclass(frozen=True)
class Staged:
    """A row's `_check` is the place of the first check that it failed, and `_cells` then holds its text.

    `_key` is a hash of its key.
    """

    reading: Reading
    file: Path
    columns: list[str]  # the stored columns that the file has
    checks: list[Check]
    count: int
    filled: Counter[str]  # for each column of `file`, how many rows have a value
    date_orders: set[str]  # those that its dates needed
    has_offsets: bool = False  # then `_offset` is each move's from UTC, which tells autumn's two 01:30s apart

    @property
    def rows(self) -> str:
        return f"""(SELECT *, file_row_number + {self.reading.source.first_row} AS _row
                    FROM read_parquet({exactly(self.file)}, hive_partitioning = false))"""

    @property
    def failed(self) -> str:
        checks = ", ".join(
            f"({place}, '{check.fate}', nullif('{check.column}', ''), {literal(check.reason)})"
            for place, check in enumerate(self.checks)
        )
        return f"""(SELECT * FROM {self.rows} JOIN (VALUES {checks}) checks(_check, _fate, _column, _reason)
                    USING (_check) WHERE _check IS NOT NULL)"""


def stage(scratch: Scratch, reading: Reading, profile: Profile, hospital_zone: str | None) -> Staged:
    zones = Zones(hospital_zone or profile.hospital_time_zone or None, profile.time_zone or None)
    return reading.source.mended_if_needed(
        lambda read: _stage(scratch, replace(reading, source=read), profile, zones)
    )


def _stage(scratch: Scratch, reading: Reading, profile: Profile, zones: Zones) -> Staged:
    doubtful_numbers = reading.source.separator == ";" or profile.decimal_mark == ","  # even 1.234
    if not doubtful_numbers and not zones.written:
        try:
            return _write(scratch, reading, Parser(None, zones))
        except duckdb.InvalidInputException as error:
            if parsing.NOT_PLAIN not in str(error):
                raise
    return _write(scratch, reading, Parser(conventions.survey(scratch, reading, profile), zones))


def _write(scratch: Scratch, reading: Reading, parser: Parser) -> Staged:
    columns = conventions.columns_of(reading)
    checks = _checks(reading, columns, scratch.settings.max_note_characters)
    values = {name: sql for column in columns for name, sql in parser.values(column).items()}
    stored = {name: rules.repaired(reading.table, name, values) for name in values}
    if stored.pop(PLANNED.name, None):
        stored["value"] = f"if({PLANNED.name} IS NULL, value, {PLANNED.name}::VARCHAR)"

    typed = [f"{column.name} AS _text_{column.name}" for column in columns]
    typed += [f"{sql} AS {name}" for name, sql in values.items()]
    carried = ["_line"] * bool(reading.line)
    offsets = parser.offsets("moved_at") if reading.table.name == "moves" else {}
    typed += [f"{sql} AS {name}" for name, sql in offsets.items()]
    failed = " ".join(f"WHEN {check.when} THEN {place}" for place, check in enumerate(checks))
    kept = [f"{sql} AS {name}" for name, sql in stored.items()]
    kept += [f"{parsing.unknown(column)} AS _unknown_{column.name}" for column in columns if column.choices]
    kept += offsets
    cells = ", ".join(f"{literal(name)}: _text_{name}" for name in reading.fields)
    first_set_aside = min(place for place, check in enumerate(checks) if check.fate == SET_ASIDE)

    file = scratch.new_file(".parquet")
    scratch.database.execute("SET preserve_insertion_order = true")
    [(_, count, _, _, statistics, *_)] = scratch.rows(f"""
        COPY (
            WITH typed AS (SELECT {", ".join(typed + carried)}, _empty, _left_out, _damage
                           FROM {parser.with_helpers(columns, reading.cells())}),
                 checked AS (SELECT *, (CASE {failed} END)::SMALLINT AS _check FROM typed)
            SELECT {", ".join(kept + carried)}, _check, hash({", ".join(key_of(reading.table, stored))}) AS _key,
                   CASE WHEN _check >= {first_set_aside} THEN to_json({{{cells}}})::VARCHAR END AS _cells
            FROM checked
        ) TO {literal(file)} (ROW_GROUP_SIZE {group_rows(reading.table)}, WRITE_BLOOM_FILTER false, RETURN_STATS)""")
    scratch.database.execute("SET preserve_insertion_order = false")
    filled = Counter({name.strip('"'): count - int(one["null_count"]) for name, one in statistics.items()})
    orders = parser.conventions.date_orders.values() if parser.conventions else ()
    return Staged(reading, file, list(stored), checks, count, filled, set(orders), bool(offsets))


def _checks(reading: Reading, columns: list[Column], longest_text: int) -> list[Check]:
    checks = [Check("_empty AND _damage IS NULL", "", fate=EMPTY)]
    for reason in reading.mapping.leave_out:
        checks.append(Check(f"_left_out = {literal(reason)} AND _damage IS NULL", reason, fate=LEFT_OUT))
    checks += [
        Check(f"_damage = '{side}'", f"has {side} cells than the header") for side in ("fewer", "more")
    ]
    checks += [Check(f"is_rounded({c.name})", ROUNDED, c.name) for c in columns if c.type is Type.ID]
    for name, field in reading.fields.items():
        if field.formula:
            checks.append(Check(f"_text_{name} = '{FAILED}'", "defeats the profile's formula", name))
    for column in columns:
        if reading.line and column.name == "text":
            column = replace(column, required=False)  # an empty line of a note
        checks += [Check(when, reason, column.name) for when, reason in parsing.faults(column, longest_text)]
    return checks + [Check(*rule) for rule in rules.out_of_order(reading.table, reading.fields)]
