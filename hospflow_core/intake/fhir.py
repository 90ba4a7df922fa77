"""FHIR R4 bulk exports. fhir.sql flattens each kind of resource, and the `fhir` profile maps the result."""

from __future__ import annotations

from pathlib import Path

import duckdb

from hospflow_core.intake.delimited import exactly
from hospflow_core.intake.files import unpacked
from hospflow_core.intake.source import Desk, FileError, Source
from hospflow_core.workspace.facts import literal

FLATTENED = {
    "Patient": ["patient"],
    "Encounter": ["encounter", "encounter_location"],
    "Appointment": ["appointment"],
    "Slot": ["slot"],
    "Observation": ["observation"],
    "Condition": ["condition"],
    "Procedure": ["procedure"],
    "MedicationAdministration": ["medication_administration"],
    "DocumentReference": ["document_reference"],
}
KINDS = tuple(FLATTENED)
REFERRED_TO = ("Location", "Medication", "Schedule", "Encounter")  # each may use those before it
NOT_FHIR = "it is cut short, or a line of it is not a valid FHIR R4 resource. Export it again."


def is_json(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith((".ndjson", ".json"))


def open_export(desk: Desk, paths: list[Path]) -> tuple[dict[Path, list[Source]], list[Path]]:
    """The tables in each file, and the files that others refer to. Each file holds one kind of resource."""
    desk.database.execute(Path(__file__).with_suffix(".sql").read_text(encoding="utf-8"))
    files = {path: exactly(unpacked(desk, path)) for path in paths}
    kinds = {path: _kind(desk, path, file) for path, file in files.items()}
    referred_to = [path for kind in REFERRED_TO for path in paths if kinds[path] == kind]
    for path in referred_to:
        _run(desk, path, f"INSERT INTO {kinds[path]}s FROM {kinds[path]}s_in({files[path]})")
    sources = {
        path: [_flattened(desk, path, files[path], view) for view in FLATTENED.get(kinds[path], [])]
        for path in paths
    }
    return sources, referred_to


def _kind(desk: Desk, path: Path, file: str) -> str:
    query = f"SELECT DISTINCT resourceType FROM resources({file}, {{resourceType: 'VARCHAR'}})"
    kinds = [kind for (kind,) in _run(desk, path, query)]
    if len(kinds) > 1 and {*KINDS, *REFERRED_TO}.intersection(kinds):
        raise FileError(path.name, "it mixes kinds of FHIR resource. Export one file for each resourceType.")
    return kinds[0] if kinds else ""


def _flattened(desk: Desk, path: Path, file: str, view: str) -> Source:
    flat = desk.new_file(".parquet")
    _run(desk, path, f"COPY (SELECT COLUMNS(*)::VARCHAR FROM flat_{view}({file})) TO {literal(flat)}")
    rows = f"read_parquet({exactly(flat)})"
    headers = {name: name for name, *_ in desk.rows(f"DESCRIBE FROM {rows}")}
    return Source(f"{path.name}/fhir_{view}", headers, rows, first_row=1, separator=",", is_fhir=True)


def _run(desk: Desk, path: Path, sql: str) -> list[tuple]:
    try:
        return desk.rows(sql)
    except (duckdb.InvalidInputException, duckdb.ConversionException):
        raise FileError(path.name, NOT_FHIR) from None  # DuckDB's own message quotes the resource
