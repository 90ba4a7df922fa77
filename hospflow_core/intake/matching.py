"""Which table a file fills, and which of its columns a mapping reads."""

from __future__ import annotations

from dataclasses import replace
from fnmatch import fnmatchcase

from hospflow_core.intake import formulas
from hospflow_core.intake.names import plain, squeezed, stem
from hospflow_core.intake.profiles import Field, Mapping, Profile
from hospflow_core.intake.source import FileError, NoTableError, Source
from hospflow_core.tables import EXTRA_PREFIX, TABLES, UPDATED_AT, Table


def expected_headers(profile: Profile) -> set[str]:
    mapped = [field for mapping in profile.files for field in mapping.columns.values()]
    names = [column.name for table in TABLES.values() for column in table.columns]
    return {squeezed(name) for name in [*names, *(header for field in mapped for header in field.headers)]}


def is_named(name: str, pattern: str) -> bool:
    return fnmatchcase(stem(name), pattern.lower())


def table_named(name: str) -> str | None:
    """The table in a name such as `2024-05 Stays (1).csv`."""
    found = [table for table in TABLES if f"_{table}_" in f"_{stem(name)}_"]
    return found[0] if len(found) == 1 else None


def fitting(source: Source, mappings: list[Mapping]) -> list[Mapping]:
    return [
        mapping
        for mapping in mappings
        if is_named(source.name, mapping.file) and not lacking(source, mapping)
    ]


def mappings_for(source: Source, profile: Profile, table: str | None) -> list[Mapping]:
    """The profile's mappings that fit this file, or else the canonical one."""
    return [_with_change_columns(source, mapping) for mapping in _chosen(source, profile, table)]


def _with_change_columns(source: Source, mapping: Mapping) -> Mapping:
    """Any file may date its rows in `updated_at`, and take one back by `deleted` or `status`."""
    if source.is_fhir:
        return mapping
    own = {name for field in mapping.columns.values() for name in reads(source, mapping, field)}
    statuses = "entered.in.error|in.error|deleted|void(ed)?"
    if mapping.table == "appointments":  # a cancelled visit is history, as is a dated cancelled admission
        own.discard("status")
    elif "cancelled_at" not in own:
        statuses += "|cancell?ed"
    rules = {
        "deleted": ("deleted", "lower(deleted) IN ('true', 't', 'yes', 'y', '1', '1.0')"),
        "cancelled or entered in error": ("status", f"regexp_matches(lower(status), '^({statuses})$')"),
    }
    taken_back = {why: rule for why, (header, rule) in rules.items() if header in source.headers.keys() - own}
    dated = {UPDATED_AT.name: Field([UPDATED_AT.name])} if find(source, UPDATED_AT.name) else {}
    return replace(mapping, columns=dated | mapping.columns, leave_out=taken_back | mapping.leave_out)


def _chosen(source: Source, profile: Profile, table: str | None) -> list[Mapping]:
    offered = [mapping for mapping in profile.files if table in (None, mapping.table)]
    named = [mapping for mapping in offered if is_named(source.name, mapping.file)]
    if found := fitting(source, offered) or [
        m for m in offered if table and not named and not lacking(source, m)
    ]:
        return found
    meant = [mapping for mapping in named if mapping.file != "*" or _is_mostly_there(source, mapping)]
    if name := table or table_named(source.name) or _table_by_headers(source):
        meant.append(canonical(source, TABLES[name]))
        if not lacking(source, meant[-1]):
            return meant[-1:]
    if not meant:
        raise NoTableError(
            source.name,
            "neither its name nor its columns match a table. "
            "Name it after one (such as stays.csv), pass --table or --profile, or map it on the Data page.",
        )
    missing = ", ".join(lacking(source, meant[0]))
    raise FileError(
        source.name,
        f"it has no column {missing}, which {meant[0].table} needs. Rename one, pass --profile, or use the Data page.",
    )


def canonical(source: Source, table: Table) -> Mapping:
    columns = {column.name: Field([column.name]) for column in table.columns}
    for column in table.columns:
        base = column.name.removesuffix("_at")
        for day, clock in (
            (column.name, "_time"),
            (f"{column.name}_date", "_time"),
            (f"{base}_date", "_time"),
        ):
            clock = day.removesuffix("_date") + clock
            if column.name != base and {day, clock} <= source.headers.keys():
                columns[column.name] = Field([day], clock=clock)
    if table.takes_extras:
        columns |= {name: Field([name]) for name in source.headers if name.startswith(EXTRA_PREFIX)}
    return Mapping(table.name, columns, line="line" if table.name == "notes" else "")


def _table_by_headers(source: Source) -> str | None:
    def fits(mapping: Mapping) -> bool:
        used = sum(bool(reads(source, mapping, field)) for field in mapping.columns.values())
        return not lacking(source, mapping) and used > max(1, len(source.headers) / 2)

    found = [name for name, table in TABLES.items() if fits(canonical(source, table))]
    return found[0] if len(found) == 1 else None


def _is_mostly_there(source: Source, mapping: Mapping) -> bool:
    read = [field for field in mapping.columns.values() if field.headers or field.formula]
    return sum(bool(reads(source, mapping, field)) for field in read) > len(read) / 2


def lacking(source: Source, mapping: Mapping) -> list[str]:
    """The headers that the file would need for this mapping."""
    missing = [header for header in mapping.needs if not find(source, header)]
    for column in TABLES[mapping.table].columns:
        field = mapping.columns.get(column.name, Field([column.name]))
        if column.required and not (column.name in mapping.columns and is_there(source, mapping, field)):
            missing += field.headers[:1] or sorted(formulas.inputs(field.formula))
    if mapping.table == "weather" and sum(is_there(source, mapping, f) for f in mapping.columns.values()) < 2:
        missing.append("temperature_c or other measure")  # its only required column is the date
    return missing


def find(source: Source, header: str) -> str | None:
    if header in source.headers or (header := plain(header)) in source.headers:
        return header
    return next((name for name in source.headers if name.replace("_", "") == header.replace("_", "")), None)


def reads(source: Source, mapping: Mapping, field: Field) -> list[str]:
    """The columns behind a field that this file, or a lookup, has."""
    wanted = field.headers or (sorted(formulas.inputs(field.formula)) if field.formula else [])
    found = [plain(name) if mapping.makes(name) else find(source, name) for name in wanted]
    return [name for name in found if name]


def is_there(source: Source, mapping: Mapping, field: Field) -> bool:
    return bool(field.constant or field.fingerprint or reads(source, mapping, field))
