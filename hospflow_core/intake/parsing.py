"""SQL that turns a column's text into its stored value, and says what is wrong where it cannot."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date

from hospflow_core.intake.conventions import Conventions, is_dated, may_be_number, shape
from hospflow_core.tables import CODE_SYSTEMS, MISSING_KINDS, Column, Type
from hospflow_core.workspace.facts import literal

IS_EMPTY = "is empty"
NOT_PLAIN = "not plain"
# In these, what looks alike must be alike.
GROUPED_BY = ("unit", "clinic", "service", "provider", "visit_type", "facility")

# Only words with one meaning. Digits differ between systems, so a profile must map them.
SYNONYMS = {
    "sex": {"f": "female", "m": "male", "u": "unknown", "woman": "female", "man": "male"},
    "status": {
        "noshow": "no_show",
        "did_not_attend": "no_show",
        "dna": "no_show",
        "scheduled": "booked",
        "completed": "attended",
        "canceled": "cancelled",
        "clinic_canceled": "clinic_cancelled",
    },
    "disposition": {"expired": "died", "deceased": "died", "against_medical_advice": "against_advice"},
}


@dataclass(frozen=True)
class Zones:
    hospital: str | None
    written: str | None  # of the times that carry no offset


@dataclass(frozen=True)
class Parser:
    """With no conventions, it reads only plainly written values, fast, and stops at the first other one."""

    conventions: Conventions | None
    zones: Zones

    def with_helpers(self, columns: list[Column], cells: str) -> str:
        """SQL for the cells, beside what `values` reads more than once."""
        if not self.conventions:
            return cells
        usual, parts, written = ["*"], ["*"], ["*"]
        for column in filter(is_dated, columns):
            name, ways = column.name, _iso(column.name)
            if form := self.conventions.forms.get(name):
                ways += (
                    f" WHEN regexp_full_match({name}, '{shape(form)}') THEN try_strptime({name}, '{form}')"
                )
            usual.append(f"CASE {ways} END AS _usual_{name}")
            parts.append(
                f"CASE WHEN _usual_{name} IS NULL AND {name} NOTNULL THEN time_parts({name}) END AS _parts_{name}"
            )
            moment, clocked = self._read_time(column)
            written += [f"{moment} AS _written_{name}", f"{clocked} AS _clocked_{name}"]
        for added in (usual, parts, written):
            cells = f"(SELECT {', '.join(added)} FROM {cells})"
        return cells

    def values(self, column: Column) -> dict[str, str]:
        """SQL for each stored column."""
        name = column.name
        if is_dated(column):
            return self._time(column)
        values = {name: self._value(column)}
        if column.keeps_missing_kind:
            kinds = ", ".join(map(literal, MISSING_KINDS))
            values[f"{name}_missing"] = f"CASE WHEN word({name}) IN ({kinds}) THEN word({name}) END"
        return values

    def offsets(self, name: str) -> dict[str, str]:
        """SQL for the minutes by which a stored time is ahead of UTC, and the hospital was an hour before it."""
        if not self.conventions:
            return {}
        column, zone = Column(name, Type.TIME, required=True), f"_parts_{name}.zone"
        written = f"_written_{name}"
        unmarked = (
            f"rezoned({written}, {literal(self.zones.written)}, 'UTC')" if self.zones.written else "NULL"
        )
        utc = f"if({zone} <> '', {written} - offset_of({zone}), {unmarked})"
        offset = f"date_diff('minute', {utc}, {self._time(column)[name]})"
        earlier, hospital = f"{utc} - INTERVAL 1 HOUR", literal(self.zones.hospital)
        before = f"date_diff('minute', {earlier}, rezoned({earlier}, 'UTC', {hospital}))"
        return {"_offset": offset, "_offset_before": before if self.zones.hospital else offset}

    def _value(self, column: Column) -> str:
        name = column.name
        if column.type is Type.NUMBER:
            return f"nullif(try_cast({self._digits(name, always=True)} AS DOUBLE), 'nan'::DOUBLE)"
        if column.type is Type.FLAG:
            return f"read_flag({name})"
        if column.choices:
            return choice(column)
        if name == "system":
            return _code_system(name)
        if name in GROUPED_BY:
            return (
                f"if(strlen({name}) = length({name}), {name}, replace(nfc_normalize({name}), chr(160), ' '))"
            )
        return self._digits(name, always=False) if may_be_number(column) else name

    def _digits(self, name: str, always: bool) -> str:
        if self.conventions:
            return f"in_digits({name}, {literal(self.conventions.decimal_mark)})"
        odd = f"try_cast({name} AS DOUBLE) IS NULL" if always else f"contains({name}, ',')"
        return f"""CASE WHEN {odd} AND regexp_matches({name}, '\\d') AND (fits_comma({name}) OR fits_point({name}))
                        THEN error('{NOT_PLAIN}') ELSE {name} END"""

    def _read_time(self, column: Column) -> tuple[str, str]:
        """SQL for a time before any change of zone, and for whether it has a clock."""
        name, usual, parts = column.name, f"_usual_{column.name}", f"_parts_{column.name}"
        if not self.conventions:
            moment = f"CASE {_iso(name)} WHEN regexp_matches({name}, '\\d') THEN error('{NOT_PLAIN}') END"
            clocked = f"CASE WHEN strlen({name}) >= 10 THEN strlen({name}) > 10 END"
        else:
            last_year = date.today().year + (0 if name == "birth_date" else 10)
            order = literal(self.conventions.date_orders.get(name, "dmy"))
            moment = f"""CASE WHEN {usual} NOTNULL THEN {usual}
                              WHEN {parts}.a <> '' THEN day_of({parts}, {order}, {last_year}) + clock_of({parts})
                              WHEN is_serial({name}) THEN from_serial({name}) END"""
            clocked = f"""CASE WHEN {usual} NOTNULL THEN contains({name}, ':')
                               WHEN {parts}.a <> '' THEN {parts}.hour <> ''
                               WHEN is_serial({name}) THEN strlen({name}) > 5 END"""
        if _may_be_open(column):
            moment, clocked = (
                f"CASE WHEN NOT is_placeholder({name}) THEN {sql} END" for sql in (moment, clocked)
            )
        return moment, clocked

    def _time(self, column: Column) -> dict[str, str]:
        name, parts = column.name, f"_parts_{column.name}"
        moment, clocked = (
            (f"_written_{name}", f"_clocked_{name}") if self.conventions else self._read_time(column)
        )
        if column.type is Type.DATE:
            return {name: f"({moment})::DATE"}
        if self.conventions and name in self.conventions.bare_dates:
            return {name: moment, f"{name}_has_clock": clocked}
        return {name: self._local(moment, clocked, f"{parts}.zone"), f"{name}_has_clock": clocked}

    def _local(self, moment: str, clocked: str, zone: str) -> str:
        """With no zone set for the hospital, an offset is taken to be its own, and UTC goes by this machine's."""
        hospital = literal(self.zones.hospital) if self.zones.hospital else "current_setting('TimeZone')"
        cases = []
        if self.conventions:
            foreign = (
                f"{zone} <> ''" if self.zones.hospital else f"{zone} IN ('z', 'utc', 'gmt', '+00', '+00:00')"
            )
            cases.append(f"WHEN {foreign} THEN rezoned({moment} - offset_of({zone}), 'UTC', {hospital})")
            cases.append(f"WHEN {zone} <> '' THEN {moment}")
        if self.zones.written:
            cases.append(f"WHEN {clocked} THEN rezoned({moment}, {literal(self.zones.written)}, {hospital})")
        return f"CASE {' '.join(cases)} ELSE {moment} END" if cases else moment


def _iso(name: str) -> str:
    return f"WHEN is_iso({name}) THEN try_cast({name} AS TIMESTAMP)"


def _may_be_open(column: Column) -> bool:
    return is_dated(column) and not column.required and bool(column.known or column.type is Type.DATE)


def choice(column: Column) -> str:
    """SQL for the choice that a cell spells out, in any letter case."""
    name = column.name
    words = {one.replace("-", "_"): one for one in column.choices} | SYNONYMS.get(name, {})
    exact = " OR ".join(f"{name} = {literal(one)}" for one in column.choices)
    spelled = f"MAP {{{', '.join(f'{literal(k)}: {literal(v)}' for k, v in words.items())}}}[word({name})]"
    return f"CASE WHEN {exact} THEN {name} ELSE {spelled} END"


def _code_system(name: str) -> str:
    spellings = {system: system for system in CODE_SYSTEMS}
    spellings |= {"icd10cm": "icd10", "icd9cm": "icd9", "icd9proc": "icd9pcs", "icd9cmvol3": "icd9pcs"}
    pairs = ", ".join(f"{literal(k)}: {literal(v)}" for k, v in spellings.items())
    return f"coalesce(MAP {{{pairs}}}[regexp_replace(lower({name}), '[^a-z0-9]', '', 'g')], {name})"


def unknown(column: Column) -> str:
    """SQL for the text of a choice that is none of the column's."""
    text = f"_text_{column.name}"
    return (
        f"CASE WHEN {column.name} IS NULL AND {text} IS NOT NULL AND NOT says_nothing({text}) THEN {text} END"
    )


def faults(column: Column, longest_text: int) -> list[tuple[str, str]]:
    """Conditions that set a row aside, each with its reason. The cell's text is `_text_<name>`."""
    name, text = column.name, f"_text_{column.name}"
    found = [(f"{text} IS NULL", IS_EMPTY)] if column.required else []
    unread = f"{name} IS NULL AND {text} IS NOT NULL" + (
        "" if column.required else f" AND NOT says_nothing({text})"
    )
    if _may_be_open(column):
        unread += f" AND NOT is_placeholder({text})"
    if column.keeps_missing_kind:
        unread += f" AND {name}_missing IS NULL"
    if is_dated(column):
        found.append((unread, "is not a date that can be read"))
        found.append(
            (f"{name} < DATE '1880-01-01' OR {name} >= DATE '2260-01-01'", "is not a plausible date")
        )
    elif column.type is Type.NUMBER:
        found.append((f"{unread} OR NOT isfinite({name})", "is not a number"))
        if column.bounds:
            low, high = column.bounds
            found.append((f"{name} NOT BETWEEN {low} AND {high}", f"is outside {low:,} to {high:,}"))
    elif column.type is Type.FLAG:
        found.append((unread, "is neither yes nor no"))
    elif column.choices and column.required:
        found.append((unread, f"is not one of {', '.join(column.choices)}"))
    elif name == "text":
        found.append(
            (f"length({name}) > {longest_text}", f"is over the limit of {longest_text:,} characters")
        )
    return found
