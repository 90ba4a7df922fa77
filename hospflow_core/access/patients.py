"""Which patients a table, a file or a typed id is about, for the audit log."""

import io
from collections.abc import Collection

import pandas as pd

from hospflow_core.tables import TABLES
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.facts import as_imported

# For rows that give no `patient_id`, the table in which each other id leads to one.
_OTHER_IDS = {"stay_id": "stays", "appointment_id": "appointments", "record_number": "patients"}
ID_COLUMNS = ("patient_id", *_OTHER_IDS)


def in_rows(workspace: Workspace, rows: pd.DataFrame) -> set[str]:
    found: set[str] = set()
    for column in ID_COLUMNS:
        if column in rows and len(rows):
            is_given = rows[column].notna() & (rows[column] != "")
            ids = set(map(str, rows[column][is_given].tolist()))
            found |= (
                ids
                if column == "patient_id"
                else _select(workspace, "patient_id", _OTHER_IDS[column], column, ids)
            )
            if is_given.all():
                break
            rows = rows[~is_given]
    return found


def in_csv(workspace: Workspace, content: bytes) -> set[str]:
    """For a CSV of ours, which puts a quote before a cell that a spreadsheet would take for a formula."""
    rows = pd.read_csv(io.BytesIO(content), dtype="str", na_filter=False, usecols=ID_COLUMNS.__contains__)
    return in_rows(workspace, rows.replace({r"^'(?=\s*[=+@-])": "", r"^\s+|\s+$": ""}, regex=True))


def numbered(workspace: Workspace, number: str) -> set[str]:
    """Those with this record number, whatever its capitals and leading zeros."""
    return _select(
        workspace, "patient_id", "patients", "ltrim(lower(record_number), '0')", [plain_number(number)]
    )


def plain_number(number: str) -> str:
    return number.strip().lower().lstrip("0")


def numbers_of(workspace: Workspace, ids: Collection[str]) -> set[str]:
    return _select(workspace, "record_number", "patients", "patient_id", ids)


def is_known(workspace: Workspace, patient_id: str) -> bool:
    tables = ("patients", "stays", "appointments", "waitlist")
    return any(_select(workspace, "patient_id", table, "patient_id", [patient_id]) for table in tables)


def _select(workspace: Workspace, column: str, table: str, key: str, values: Collection[str]) -> set[str]:
    """From the rows as imported, since a patient who was since withdrawn or merged may have been shown."""
    if not (values and (parts := workspace.manifest()["facts"].get(table))):
        return set()
    rows = as_imported(workspace.root, TABLES[table], parts)
    query = f"SELECT DISTINCT {column} FROM {rows} WHERE {key} IN (SELECT unnest($keys))"
    return set(workspace.facts().query(query, keys=list(values))[column].dropna())
