"""Which patients a table, a file or a typed id is about, for the audit log."""

import io
from collections.abc import Iterable

import pandas as pd

from hospflow_core.workspace import Workspace

# For rows that give no `patient_id`, the table in which each other id leads to one.
_OTHER_IDS = {"stay_id": "stays", "appointment_id": "appointments", "record_number": "patients"}
ID_COLUMNS = ("patient_id", *_OTHER_IDS)


def in_rows(workspace: Workspace, rows: pd.DataFrame) -> set[str]:
    found: set[str] = set()
    for column in ID_COLUMNS:
        if column in rows and len(rows):
            is_given = rows[column].notna() & (rows[column] != "")
            ids = set(map(str, rows[column][is_given].tolist()))
            found |= ids if column == "patient_id" else _owners(workspace, column, ids)
            if is_given.all():
                break
            rows = rows[~is_given]
    return found


def in_csv(workspace: Workspace, content: bytes) -> set[str]:
    """For a CSV of ours. It may hold rows that were set aside, whose ids can disagree, so each id counts."""
    rows = pd.read_csv(io.BytesIO(content), dtype="str", na_filter=False, usecols=ID_COLUMNS.__contains__)
    # We put a quote before a cell that a spreadsheet would take for a formula.
    columns = (rows[name].str.replace(r"^'(?=\s*[=+@-])", "", regex=True).str.strip() for name in rows)
    return {one for ids in columns for one in in_rows(workspace, ids.to_frame())}


def numbered(workspace: Workspace, number: str) -> set[str]:
    """Those with this record number, whatever its capitals and leading zeros."""
    query = "SELECT patient_id FROM patients WHERE ltrim(lower(record_number), '0') = $number"
    return _ids(workspace, "patients", query, number=plain_number(number))


def plain_number(number: str) -> str:
    return number.strip().lower().lstrip("0")


def numbers_of(workspace: Workspace, ids: Iterable[str]) -> set[str]:
    query = "SELECT record_number FROM patients WHERE patient_id IN (SELECT unnest($ids))"
    return _ids(workspace, "patients", query, ids=list(ids))


def is_known(workspace: Workspace, patient_id: str) -> bool:
    return any(
        _ids(
            workspace, table, f"SELECT patient_id FROM {table} WHERE patient_id = $id LIMIT 1", id=patient_id
        )
        for table in ("patients", "stays", "appointments", "waitlist")
    )


def _owners(workspace: Workspace, column: str, ids: set[str]) -> set[str]:
    table = _OTHER_IDS[column]
    query = f"SELECT patient_id FROM {table} WHERE {column} IN (SELECT unnest($ids))"
    return _ids(workspace, table, query, ids=list(ids)) if ids else set()


def _ids(workspace: Workspace, table: str, query: str, **values: object) -> set[str]:
    if table not in workspace.manifest()["facts"]:
        return set()
    return set(workspace.facts().query(query, **values).squeeze("columns").dropna())
