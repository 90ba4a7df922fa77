"""The file of rows that were set aside: where each was, what is wrong with it, and what it held."""

from __future__ import annotations

from pathlib import Path

from hospflow_core.intake.source import Scratch
from hospflow_core.intake.staging import SET_ASIDE
from hospflow_core.intake.store import Store, key_columns, same_key
from hospflow_core.intake.validation import Validated
from hospflow_core.tables import TABLES
from hospflow_core.workspace.facts import literal
from hospflow_core.workspace.manifest import Part

LONGEST_CELL = 500
NAMING = ("patient_id", "stay_id", "event_id", "note_id", "admitted_at", "discharged_at")


def _earlier(table: str) -> int:
    """The `_file` of the rows that this import removed from a table."""
    return -list(TABLES).index(table)


def note_excluded(stays: Store, files: list[Validated]) -> None:
    """Count the files' stays that other stays rule out as set aside. Each reason begins with its column."""
    excluded = f"(SELECT stay_id, excluded FROM {stays.rows()} WHERE excluded NOTNULL)"
    for file in files:
        if file.table is stays.table:
            rows = f"{file.kept} JOIN {excluded} USING (stay_id)"
            file.drop(rows, "split_part(excluded, ' ', 1)", "excluded[strpos(excluded, ' ') + 1:]")


def note_removed(store: Store, before: list[Part], files: list[Validated]) -> dict[str, int]:
    """List the rows that were shown in the parts `before` and are not now, and count them by reason."""
    scratch, table = store.scratch, store.table
    unchanged = {part["file"] for part in before} & {part["file"] for part in store.parts}
    old = [part for part in before if part["file"] not in unchanged]
    new = [part for part in store.parts if part["file"] not in unchanged and part.get("hidden")]
    removed = f"""
        FROM (SELECT *, coalesce(withdrawn, excluded) AS _why FROM {store.rows(new)} WHERE _why NOTNULL) new
        SEMI JOIN (FROM {store.rows(old)} WHERE coalesce(withdrawn, excluded) IS NULL) old
               ON {same_key(table, table.stored)}"""
    if not (old and new and scratch.create("removed", removed)):
        return {}
    names = dict.fromkeys([*key_columns(table), *(name for name in NAMING if name in table.stored)])
    again = [
        f"SELECT stay_id FROM {file.kept}" for file in files if file.table is table and table.name == "stays"
    ]
    listed = f"excluded NOTNULL AND stay_id IN ({' UNION ALL '.join(again)})" if again else "false"
    if not table.snapshot:  # theirs come and go by the thousand
        scratch.database.execute(f"""
            INSERT INTO dropped SELECT {_earlier(table.name)}, NULL, '{SET_ASIDE}', NULL, _why,
                                       to_json(struct_pack({", ".join(names)})) FROM removed WHERE NOT ({listed})""")
    return dict(scratch.rows("SELECT _why, count(*) FROM removed GROUP BY 1 ORDER BY 2 DESC, 1"))


def write_set_aside(scratch: Scratch, files: list[Validated], path: Path) -> bool:
    """Write the file, if there are such rows. Its cells cannot run as formulas."""
    rows = f"(FROM dropped WHERE _fate = '{SET_ASIDE}')"
    keys = scratch.rows(f"SELECT json_keys(any_value(_cells)) FROM {rows} GROUP BY _file ORDER BY _file")
    if not keys:
        return False
    names = dict.fromkeys(name for (found,) in keys for name in found)
    cells = ", ".join(f"inert(left(_cells ->> '{name}', {LONGEST_CELL})) AS {name}" for name in names)
    origins = [(_earlier(table), "an earlier import", table) for table in TABLES]
    origins += [(file.number, file.name, file.table.name) for file in files]
    listed = ", ".join(f"({number}, {literal(file)}, {literal(table)})" for number, file, table in origins)
    scratch.database.execute(f"""
        COPY (SELECT inert(file) AS file, _row AS row, "table", _column AS column, _reason AS reason, {cells}
              FROM {rows} JOIN (VALUES {listed}) origins(_file, file, "table") USING (_file)
              ORDER BY _file, _row) TO {literal(path)}""")
    return True
