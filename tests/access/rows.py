"""Filling and reading every package's work tables, whatever their columns."""

import importlib
from collections import defaultdict
from datetime import date, datetime
from pathlib import Path

import sqlalchemy as sa

import hospflow_core
from hospflow_core.workspace import work

_PACKAGE = Path(hospflow_core.__file__).parent
for _file in _PACKAGE.rglob("*.py"):  # a table is declared when its module is imported
    _source = _file.read_text(encoding="utf-8")
    if _file.stem != "__init__" and ("record_table(" in _source or "work.metadata" in _source):
        importlib.import_module(".".join(_file.relative_to(_PACKAGE.parent).with_suffix("").parts))

RECORDS = [table for table in work.metadata.sorted_tables if "author" in table.c]
_SAMPLES = {int: 3, float: 0.25, bool: True, date: date(2026, 2, 11), datetime: datetime(2026, 2, 10, 8, 30)}


def sample(table, word):
    """A row in which every text is `word`."""
    return {
        column.name: word
        if isinstance(column.type, sa.String | sa.JSON)
        else _SAMPLES[column.type.python_type]
        for column in table.c
        if column.name != "id"
    }


def fill(workspace, word):
    """One row in each table of people's work."""
    with work.engine(workspace).begin() as connection:
        for table in work.metadata.sorted_tables:
            if table in RECORDS or "patient_id" in table.c:
                connection.execute(table.insert().values(sample(table, word)))


def everything(workspace):
    with work.engine(workspace).connect() as connection:
        return {
            table.name: [
                row._asdict() for row in connection.execute(table.select().order_by(*table.primary_key))
            ]
            for table in work.metadata.sorted_tables
        }


def audit_lines(workspace):
    """Each line's user and action, once for each of its patients."""
    tables, lists = everything(workspace), defaultdict(list)
    for row in tables["audit_lists"]:
        lists[row["list_key"]].append(row["patient_id"])
    return [
        (line["user"], line["action"], patient)
        for line in tables["audit_log"]
        for patient in lists.get(line["list_key"], [line["patient_id"]])
    ]
