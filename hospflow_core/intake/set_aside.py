"""The file of rows that were set aside: where each was, what is wrong with it, and what it held."""

from __future__ import annotations

from pathlib import Path

from hospflow_core.intake.source import Desk
from hospflow_core.intake.staging import SET_ASIDE
from hospflow_core.intake.validation import Validated
from hospflow_core.workspace.facts import literal

EARLIER = 0  # the `_file` of a stored stay that this import showed to be impossible
LONGEST_CELL = 500


def write_set_aside(desk: Desk, files: list[Validated], path: Path) -> bool:
    """Write the file, if there are such rows. Its cells cannot run as formulas."""
    rows = f"(FROM dropped WHERE _fate = '{SET_ASIDE}')"
    keys = desk.rows(f"SELECT json_keys(any_value(_cells)) FROM {rows} GROUP BY _file ORDER BY _file")
    if not keys:
        return False
    names = dict.fromkeys(name for (found,) in keys for name in found)
    cells = ", ".join(f"inert(left(_cells ->> '{name}', {LONGEST_CELL})) AS {name}" for name in names)
    origins = [(EARLIER, "an earlier import", "stays"), *((f.number, f.name, f.table.name) for f in files)]
    listed = ", ".join(f"({number}, {literal(file)}, {literal(table)})" for number, file, table in origins)
    desk.database.execute(f"""
        COPY (SELECT inert(file) AS file, _row AS row, "table", _column AS column, _reason AS reason, {cells}
              FROM {rows} JOIN (VALUES {listed}) origins(_file, file, "table") USING (_file)
              ORDER BY _file, _row) TO {literal(path)}""")
    return True
