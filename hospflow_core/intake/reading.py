"""The SQL that gives the text of each canonical column from a file's own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from hospflow_core.intake import formulas
from hospflow_core.intake.matching import find, is_named, is_there, reads
from hospflow_core.intake.names import plain
from hospflow_core.intake.profiles import Field, Lookup, Mapping
from hospflow_core.intake.source import FileError, Source
from hospflow_core.tables import EXPECTED_DISCHARGE, TABLES, Column, Table, Type
from hospflow_core.workspace.facts import identifier, literal

PLANNED = Column("expected_date", Type.DATE)  # the value of a plan event, read as the date that it is
FAILED = "#FAILED"  # what a formula gives for a row that it cannot work out


@dataclass(frozen=True)
class Reading:
    """One mapping, fitted to one file."""

    source: Source
    mapping: Mapping
    others: Callable[[str], Source]  # the imported file whose name fits a pattern

    @property
    def table(self) -> Table:
        return TABLES[self.mapping.table]

    @cached_property
    def fields(self) -> dict[str, Field]:
        """The canonical columns that this file has."""
        columns = self.mapping.columns
        return {name: field for name, field in columns.items() if is_there(self.source, self.mapping, field)}

    @property
    def line(self) -> str | None:
        return find(self.source, self.mapping.line) if self.mapping.line else None

    @property
    def holds_plans(self) -> bool:
        return self.table.name == "events" and "value" in self.fields

    def header(self, column: str) -> str:
        """What the file calls a canonical column."""
        column = "value" if column == PLANNED.name else column
        headers = self.mapping.columns[column].headers if column in self.mapping.columns else []
        return next((self.source.headers[name] for h in headers if (name := find(self.source, h))), column)

    def used(self) -> set[str]:
        """The file's own columns that are read."""
        names = [name for field in self.fields.values() for name in (*field.headers, field.clock) if name]
        names += [
            *self._formula_inputs(),
            self.mapping.line,
            *(n for one in self.mapping.lookups for n in one.on),
        ]
        return {found for name in names if name and (found := find(self.source, name))}

    def _formulas(self) -> list[str]:
        written = [*self.mapping.leave_out.values(), *self.mapping.derive.values()]
        return list(filter(None, written + [field.formula for field in self.fields.values()]))

    def _formula_inputs(self) -> set[str]:
        return {name for formula in self._formulas() for name in formulas.inputs(formula)}

    def cells(self) -> str:
        """SQL for each row, in the file's order: its canonical columns as text, and why it is left out."""
        self._refuse_twins()
        reasons = [
            f"WHEN {formulas.enclosed(f)} THEN {literal(why)}" for why, f in self.mapping.leave_out.items()
        ]
        cells = [f"{self._text(field)} AS {name}" for name, field in self.fields.items()]
        cells.append(f"{'CASE ' + ' '.join(reasons) + ' END' if reasons else 'NULL::VARCHAR'} AS _left_out")
        cells.append(
            f"coalesce({', '.join(map(identifier, sorted(self.used())) or ['1'])}) IS NULL AS _empty"
        )
        cells.append("_damage")
        if self.holds_plans:
            name, value = self._text(self.fields["name"]), self._text(self.fields["value"])
            planned = f"strlen({name}) = {len(EXPECTED_DISCHARGE)} AND lower({name}) = '{EXPECTED_DISCHARGE}'"
            cells.append(f"CASE WHEN {planned} THEN {value} END AS {PLANNED.name}")
        if self.line:
            cells.append(f"try_cast({identifier(self.line)} AS DOUBLE) AS _line")
        fingerprinted = any(field.fingerprint for field in self.fields.values())
        # Only joins and windows shuffle the rows, which then have to be sorted back.
        reordered = bool(
            self.mapping.lookups or fingerprinted or any(map(formulas.has_window, self._formulas()))
        )
        return f"(SELECT {', '.join(cells)} FROM {self._rows(reordered)} {'ORDER BY _place' * reordered})"

    def _refuse_twins(self) -> None:
        for name, header in self.source.headers.items():
            if "__" in name and name.partition("__")[0] in self.used():
                raise FileError(self.source.name, f"two columns are called {header}. Remove or rename one.")

    def _rows(self, numbered: bool) -> str:
        own = [_tidied(self.source), "_damage" if self.source.marks_damage else "NULL::VARCHAR AS _damage"]
        own += ["row_number() OVER () AS _place"] * numbered
        rows, present = f"(SELECT {', '.join(own)} FROM {self.source.sql})", set(self.source.headers)
        for lookup in self.mapping.lookups:
            rows = self._joined(rows, lookup, present)
        read = self._formula_inputs().union(
            *(reads(self.source, self.mapping, f) for f in self.fields.values())
        )
        absent = [
            f"{identifier(found) if (found := find(self.source, name)) else 'NULL::VARCHAR'} AS {identifier(name)}"
            for name in sorted(read - present - set(map(plain, self.mapping.derive)))
        ]
        rows = f"(SELECT {', '.join(['*', *absent])} FROM {rows})"
        for name, formula in self.mapping.derive.items():
            rows = f"(SELECT *, {formulas.attempted(formula)} AS {identifier(plain(name))} FROM {rows})"
        return rows

    def _joined(self, rows: str, lookup: Lookup, present: set[str]) -> str:
        other = self.source if is_named(self.source.name, lookup.file) else self.others(lookup.file)
        keys = {identifier(plain(own)): identifier(plain(theirs)) for own, theirs in lookup.on.items()}
        added = {f"{plain(lookup.prefix)}_{name}": name for name in other.headers}
        added = {alias: name for alias, name in added.items() if alias not in present}
        present.update(added)
        order = [formulas.enclosed(lookup.first_by)] * bool(lookup.first_by) + list(
            map(identifier, other.headers)
        )
        return f"""(
            SELECT own.*, {", ".join(f"other.{identifier(n)} AS {identifier(a)}" for a, n in added.items())}
            FROM {rows} own LEFT JOIN (
                FROM (SELECT {_tidied(other)} FROM {other.sql}) WHERE {formulas.enclosed(lookup.where or "true")}
                QUALIFY row_number() OVER (PARTITION BY {", ".join(keys.values())} ORDER BY {", ".join(order)}) = 1
            ) other ON {" AND ".join(f"own.{own} = other.{theirs}" for own, theirs in keys.items())})"""

    def _text(self, field: Field) -> str:
        if field.constant:
            return literal(field.constant)
        if field.fingerprint:  # rows that are alike in every cell are told apart by counting them
            kept = [name for name in sorted(self.source.headers) if not name.startswith("column_")]
            cells = ", ".join(f"coalesce({identifier(name)}, '')" for name in kept)
            mark = f"left(md5(concat_ws(chr(31), {cells})), 20)"
            return f"{mark} || '-' || row_number() OVER (PARTITION BY {mark} ORDER BY _place)"
        if field.formula:
            text = formulas.attempted(field.formula, "[{}::VARCHAR]")  # a list tells a failure from NULL
            text = f"nullif(coalesce({text}, [{literal(FAILED)}])[1], '')"
        else:
            text = f"coalesce({', '.join(map(identifier, reads(self.source, self.mapping, field)))})::VARCHAR"
        if field.clock and (clock := find(self.source, field.clock)):
            text = f"with_clock({text}, {identifier(clock)})"
        if field.values:  # not a CASE, which would repeat the whole of `text` for each code
            codes = ", ".join(literal(code.strip()) for code in field.values)
            meanings = ", ".join(map(literal, field.values.values()))
            place = f"list_position(list_transform([{codes}], lambda code: as_code(code)), as_code({text}))"
            text = f"nullif(coalesce([{meanings}][{place}], {text}), '')"
        return text


def _tidied(source: Source) -> str:
    return ", ".join(f"tidy({identifier(name)}) AS {identifier(name)}" for name in source.headers)
