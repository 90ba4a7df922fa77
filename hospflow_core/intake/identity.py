"""Who is who across files: ids that a spreadsheet respelled, and ids that were given out twice."""

from __future__ import annotations

from collections.abc import Collection

from hospflow_core.intake.source import FileError, Scratch
from hospflow_core.intake.store import main_time, same_key
from hospflow_core.intake.validation import Validated
from hospflow_core.tables import Table
from hospflow_core.workspace.facts import literal

HOMES = {  # for each id, the tables that say who has it
    "patient_id": ("patients", "stays", "appointments"),
    "stay_id": ("stays",),
    "appointment_id": ("appointments",),
    "note_id": ("notes",),
    "planned_id": ("planned_admissions",),
    "abstract_id": ("abstracts",),
    "event_id": ("events",),
}
ALIASES = {"merged_into": "patient_id"}
AS_A_NUMBER = r"\d+[.,]0{1,2}|\d{1,3}([,.''’ \x{A0}]\d{3})+([.,]0{1,2})?"
ODD = r"id < ':' AND regexp_matches(id, '^0|\W')"  # a quick test for ids that need a closer look
REUSED = "already belongs to another {}"


def join_spellings(scratch: Scratch, files: list[Validated], stored: dict[str, str]) -> None:
    """Write 7000031.0 and 1,458 as their twins are written, and refuse ids that have lost or gained zeros.

    `stored` holds SQL for each table that has rows.
    """
    for name, homes in HOMES.items():
        columns = [(file, own) for file in files for own in file.columns if ALIASES.get(own, own) == name]
        held = [f"SELECT {name} FROM {stored[home]}" for home in homes if home in stored]
        every = " UNION ALL ".join(_brought(columns) + held)
        if not columns or not scratch.rows(f"SELECT 1 FROM ({every}) ids(id) WHERE {ODD} LIMIT 1"):
            continue
        for file, own in columns:
            _respell(file, own, _ids(held), _ids(held + _brought(columns)))
        brought = _brought(columns)
        for lost in (True, False):
            for (file, own), ids in zip(columns, brought, strict=True):
                _refuse_twins(
                    file, own, _ids([ids]), _ids(held + [one for one in brought if one != ids]), lost
                )


def _brought(columns: list[tuple[Validated, str]]) -> list[str]:
    return [f"SELECT {name} FROM {file.staged.rows}" for file, name in columns]


def _ids(selects: list[str]) -> str:
    stacked = " UNION ALL ".join(["SELECT NULL::VARCHAR AS id", *selects])
    return f"(SELECT DISTINCT id FROM ({stacked}) WHERE id NOTNULL)"


def _respell(file: Validated, name: str, stored: str, known: str) -> None:
    """An id takes its stored twin's spelling, or else its digits. With no twin, 1.458 may be meant as it is."""
    bare = r"regexp_replace(regexp_replace(id, '[.,]0{1,2}$', ''), '\D', '', 'g')"
    digits = f"if(regexp_full_match(id, {literal(AS_A_NUMBER)}), {bare}, id)"
    own = _ids([f"SELECT {name} FROM {file.staged.rows}"])
    spellings = rf"""
        SELECT own.id AS written, coalesce(twin.id, digits) AS meant
        FROM (SELECT id, {digits} AS digits FROM {own} WHERE id NOT IN {stored}) own
        LEFT JOIN (SELECT {digits} AS digits, min(id) AS id FROM {stored} GROUP BY 1) twin USING (digits)
        WHERE written <> meant
              AND (twin.id NOTNULL OR digits IN {known} OR NOT regexp_full_match(own.id, '[\d.]+\.\d{{3}}'))"""
    if file.scratch.create("spellings", spellings):
        file.restage(name, f"coalesce(meant, {name})", f"LEFT JOIN spellings ON written = {name}")


def _refuse_twins(file: Validated, name: str, own: str, others: str, lost: bool) -> None:
    """007 and 7 may be two people, so neither is taken for the other. A source that has both kinds is believed."""
    padded, bare = (others, own) if lost else (own, others)
    twins = file.scratch.count(rf"""{padded} WHERE regexp_full_match(id, '0\d+') AND ltrim(id, '0') IN {bare}
                                 AND ltrim(id, '0') NOT IN {padded}
                                 AND NOT EXISTS (FROM {bare} WHERE regexp_full_match(id, '0\d+'))""")
    if twins:
        cause = "lack the leading zeros that they have" if lost else "have leading zeros that they lack"
        raise FileError(
            file.name,
            f"{twins:,} ids in {file.staged.reading.header(name)} {cause} in other files, so they would not join. "
            "A spreadsheet drops such zeros. Export the file without them again, keeping that column as text, "
            "and undo its import if it is already in.",
        )


def is_anothers(table: Table, columns: Collection[str]) -> str:
    """SQL for a `new` row with the id of an `old` one that is someone else's.

    With the very same time it is the same row, put right by the source.
    """
    owner, time = table.owner, main_time(table)
    if owner not in columns:
        return "false"

    def person(alias: str) -> str:
        if owner != "patient_id":
            return f"{alias}.{owner}"
        return f"coalesce((SELECT survivor FROM merged WHERE merged.patient_id = {alias}.{owner}), {alias}.{owner})"

    return f"""coalesce(new.{owner} <> old.{owner} AND {person("new")} <> {person("old")}
                        AND NOT (new.{time} = old.{time} AND new.{time}_has_clock), false)"""


def set_aside_reused(file: Validated, stored: str) -> list[str]:
    """Set aside the rows whose ids other patients already have, and return those ids."""
    table = file.table
    name = table.own_id or table.key[0]
    if not table.owner or name not in file.columns:
        return []
    rows = f"""(SELECT new.* FROM {file.kept} new JOIN {stored} old ON {same_key(table, file.columns)}
                WHERE old.withdrawn IS NULL AND {is_anothers(table, file.columns)})"""
    ids = [one for (one,) in file.scratch.rows(f"SELECT {name} FROM {rows}")]
    if ids:
        file.drop(rows, literal(name), literal(REUSED.format(table.owner.removesuffix("_id"))))
    return ids
