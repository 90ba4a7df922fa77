"""FHIR R4 exports, as tables that the `fhir` profile maps.

`resources` sorts the files' resources by kind, and the SQL files flatten them into the `fhir_…` views. What a later
export may refer to without repeating it is kept in the table `fhir_references`.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import duckdb

from hospflow_core.errors import HospFlowError
from hospflow_core.intake.delimited import exactly
from hospflow_core.intake.fhir.resources import KINDS, NOT_FHIR, ORDERS, Delivery, Resources, deliveries
from hospflow_core.intake.files import JSON_SUFFIXES
from hospflow_core.intake.profiles import CHANGES, FULL, Profile, load_profile
from hospflow_core.intake.source import FileError, Scratch, Source
from hospflow_core.tables import TABLES
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.facts import as_imported, identifier, literal
from hospflow_core.workspace.settings import Site

__all__ = ["Export", "is_json", "open_export"]

SQL = Path(__file__).parent
ALWAYS_RUN = ("directory", "patients", "moves", "encounters", "chart")  # each uses those before it
VIEWS = {  # each with its SQL file, and the kinds of resource that can give it rows
    "fhir_patient": ("patients", ["Patient"]),
    "fhir_patient_link": ("patients", ["Patient"]),
    "fhir_encounter": ("encounters", ["Encounter"]),
    "fhir_encounter_location": ("encounters", ["Encounter"]),
    "fhir_encounter_planned": ("encounters", ["Encounter"]),
    "fhir_code": ("codes", ["Condition", "Procedure", "Encounter"]),
    "fhir_event_expected_end": ("chart", ["Encounter"]),
    "fhir_event_observation": ("observations", ["Observation"]),
    "fhir_event_procedure": ("treatments", ["Procedure"]),
    "fhir_event_dose": ("treatments", ["MedicationAdministration"]),
    "fhir_event_order": ("orders", list(ORDERS)),
    "fhir_event_device": ("devices", ["DeviceUseStatement", "Device"]),
    "fhir_document_reference": ("notes", ["DocumentReference"]),
    "fhir_appointment": ("scheduling", ["Appointment"]),
    "fhir_appointment_waiting": ("scheduling", ["Appointment"]),
    "fhir_slot": ("scheduling", ["Slot"]),
    "fhir_reference": ("directory", list(KINDS)),
}


@dataclass
class Export:
    sources: dict[Path, list[Source]]  # each table, under the first file that gave it rows
    read: set[Path]  # the files that were of use, even if only to give names
    notices: list[str]


def is_json(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(JSON_SUFFIXES)


def open_export(scratch: Scratch, workspace: Workspace, profile: Profile, paths: list[Path]) -> Export:
    """All the files open together, since their resources refer to each other."""
    with Resources(scratch) as resources:
        for night in deliveries(paths):
            resources.add_delivery(night)
    export = Export({path: [] for path in paths}, resources.read, resources.notices())
    if not resources.counts:
        return export
    with scratch.database.cursor() as database:
        database.execute("CREATE SCHEMA fhir; USE fhir; SET preserve_insertion_order = true")
        if zone := workspace.settings(Site).time_zone:
            database.execute(f"SET TimeZone = {literal(zone.key)}")
        _load_stored(database, workspace)
        _run(database, "types")
        _load_codes(database, profile, load_profile(workspace.root, "fhir"))
        for kind in KINDS:
            _load(scratch, database, resources, kind)
        needed = [step for step, kinds in VIEWS.values() if any(resources.counts[kind] for kind in kinds)]
        for step in dict.fromkeys([*ALWAYS_RUN, *needed]):
            _run(database, step)
        for number, delivery in enumerate(resources.deliveries):
            for view, (_, kinds) in VIEWS.items():
                held = list(dict.fromkeys(path for kind in kinds for path in delivery.files.get(kind, [])))
                if not held:
                    continue
                rows, name = f"{view} WHERE delivery_of(place) = {number}", f"{_named(held)}/{view}"
                if source := _flattened(scratch, database, rows, name):
                    export.sources[held[0]].append(
                        replace(source, extract=_extract(database, view, source, delivery))
                    )
        export.notices += [notice for (notice,) in database.execute("FROM notices").fetchall()]
        database.execute("USE main; DROP SCHEMA fhir CASCADE; SET preserve_insertion_order = false")
    return export


def _run(database: duckdb.DuckDBPyConnection, step: str) -> None:
    database.execute((SQL / f"{step}.sql").read_text(encoding="utf-8"))


def _load_codes(database: duckdb.DuckDBPyConnection, site: Profile, starter: Profile) -> None:
    elements = {*starter.codes, "device"}
    if unknown := sorted(site.codes.keys() - elements):
        raise HospFlowError(
            f"The profile's codes.{unknown[0]} means nothing. Use {', '.join(sorted(elements))}."
        )
    rows = [
        f"({literal(element)}, lower(trim({literal(key)})), {literal(meaning)}, {preference})"
        for preference, profile in enumerate([site, starter])
        for element, meanings in profile.codes.items()
        for key, meaning in meanings.items()
    ]
    if rows:
        database.execute(f"INSERT INTO meanings VALUES {', '.join(rows)}")


def _load_stored(database: duckdb.DuckDBPyConnection, workspace: Workspace) -> None:
    manifest = workspace.manifest()
    for name in ("patients", "stays", "moves", "events", "notes", "slots", "fhir_references"):
        rows = as_imported(workspace.root, TABLES[name], manifest["facts"].get(name, []))
        database.execute(f"CREATE VIEW stored_{name} AS FROM {rows} WHERE withdrawn IS NULL")
    database.execute(f"SET VARIABLE exported = nullif({literal(manifest['exported'] or '')}, '')")


def _load(scratch: Scratch, database: duckdb.DuckDBPyConnection, resources: Resources, kind: str) -> None:
    """A view named after the kind, with the latest version of each resource and its `place` in the files."""
    fields = f"SELECT unnest(NULL::any_resource), unnest(NULL::{kind}_resource)"
    if not resources.counts[kind]:
        database.execute(f'CREATE VIEW "{kind}" AS {fields}, 0 AS place WHERE false')
        return
    shape = ", ".join(
        f"{identifier(name)}: {literal(sql)}"
        for name, sql, *_ in database.execute(f"DESCRIBE {fields}").fetchall()
    )
    typed = scratch.new_file(".parquet")
    try:
        database.execute(f"""COPY (FROM read_json(
            {exactly(resources.lines(kind))}, columns = {{{shape}}}, format = 'newline_delimited',
            maximum_object_size = {resources.longest}, hive_partitioning = false)) TO {literal(typed)}""")
    except (duckdb.InvalidInputException, duckdb.ConversionException):
        # DuckDB's own message quotes the resource.
        raise FileError(_named(resources.files_of(kind)), NOT_FHIR) from None
    resources.lines(kind).unlink()
    each_night = kind == "Appointment"  # a miss is not undone by a later night's new date
    starts = [delivery.starts.get(kind, 0) for delivery in resources.deliveries]
    database.execute(f"""
        CREATE VIEW {kind}_versions AS SELECT * REPLACE (coalesce(id, md5(own::VARCHAR)) AS id),
                   place_of(file_row_number, {starts}) AS place
            FROM read_parquet({exactly(typed)}, hive_partitioning = false) own;
        CREATE TABLE {kind}_outdated AS FROM outdated({kind}_versions, {each_night});
        CREATE VIEW "{kind}" AS FROM {kind}_versions ANTI JOIN {kind}_outdated USING (place);
        INSERT INTO notices SELECT format('Earlier or repeated versions of a {kind}, passed over: {{:,}}', count(*))
            FROM {kind}_outdated HAVING count(*) > 0""")


def _flattened(scratch: Scratch, database: duckdb.DuckDBPyConnection, view: str, name: str) -> Source | None:
    flat = scratch.new_file(".parquet")
    cells = f"SELECT COLUMNS(* EXCLUDE (place))::VARCHAR FROM {view} ORDER BY place"
    if database.execute(f"COPY ({cells}) TO {literal(flat)}").fetchone() == (0,):
        return None
    rows = f"read_parquet({exactly(flat)}, hive_partitioning = false)"
    # The last change dates the whole file, even if it was a deletion.
    [(updated,)] = database.execute(f"SELECT arg_max(updated, instant(updated)) FROM {rows}").fetchall()
    rows = f"(SELECT * REPLACE (nullif({literal(updated or '')}, '') AS updated) FROM {rows})"
    headers = {header: header for header, *_ in scratch.rows(f"DESCRIBE FROM {rows}")}
    return Source(name, headers, rows, first_row=1, separator=",", is_fhir=True)


def _extract(database: duckdb.DuckDBPyConnection, view: str, source: Source, delivery: Delivery) -> str:
    """Slots are a full list only if they repeat most of those still free, which a list of changes does not."""
    if delivery.changes_only:
        return CHANGES
    if view != "fhir_slot":
        return ""
    [(share,)] = database.execute(f"""
        SELECT avg((slot_id IN (SELECT id FROM {source.sql} WHERE status = 'free'))::INTEGER) FROM stored_slots
        WHERE starts_at >= instant(getvariable('exported'))""").fetchall()
    return FULL if share is not None and share > 0.5 else CHANGES


def _named(files: list[Path]) -> str:
    return files[0].name + f" and {len(files) - 1:,} more" * (len(files) > 1)
