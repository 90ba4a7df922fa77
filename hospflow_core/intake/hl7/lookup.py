"""Reading the stored rows that some messages speak of, as canonical text."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import duckdb
import pyarrow as pa

from hospflow_core.intake import dating, twins
from hospflow_core.intake.changes import RowChange
from hospflow_core.intake.hl7.message import Message
from hospflow_core.intake.hl7.records import FOUND_BY, Row
from hospflow_core.intake.hl7.rewinding import MADE_WITH
from hospflow_core.intake.store import as_text, main_time, same_key, timestamp
from hospflow_core.tables import TABLES, Table
from hospflow_core.workspace.facts import as_imported, connect, literal
from hospflow_core.workspace.manifest import Manifest

LASTING = ("order", "device", "diet", "plan")  # the kinds of event that a later message may speak of


@dataclass
class Subjects:
    """The ids that messages name."""

    patients: set[str] = field(default_factory=set)
    stays: set[str] = field(default_factory=set)
    bookings: set[str] = field(default_factory=set)
    without_stay: set[str] = field(default_factory=set)  # patients whose messages name no visit
    renumbered: set[str] = field(default_factory=set)  # stays whose whole chart may move

    def add(self, message: Message) -> Subjects:
        for part in message.groups("PID"):
            self.patients |= _ids(part.text("patient_id"), part.text("prior_patient_id"))
            for visit in [part, *part.groups("MRG")]:  # an A45 may move several
                self.stays |= _ids(visit.text("stay_id"), visit.text("prior_stay_id"))
            self.bookings |= _ids(part.text("planned_id"), part.text("request_id"))
            self.renumbered |= _ids(part.text("prior_stay_id"))
            if not part.text("stay_id"):
                self.without_stay |= _ids(part.text("patient_id"))
        self.bookings |= _ids(message.text("appointment_id"))
        return self


class Lookup:
    """Gives a table's rows for these subjects. It takes no lock, and reads a table only when asked."""

    def __init__(self, root: Path, manifest: Manifest, subjects: Subjects) -> None:
        self._root, self._parts, self._subjects = root, manifest["facts"], subjects
        self._feeds = manifest["feeds"]

    @cached_property
    def _database(self) -> duckdb.DuckDBPyConnection:
        return connect(self._root)

    def __call__(self, table: str) -> list[Row]:
        if not self._parts.get(table):
            return []
        columns = [f"{as_text(column)} AS {column.name}" for column in TABLES[table].columns]
        columns += ["withdrawn", *["resolved_patient_id AS survivor"] * (table in ("stays", "patients"))]
        if made_with := MADE_WITH.get(table):  # when messages made the row, withdrew it, and last changed it
            is_exported = f"source_as_of > {timestamp(dating.LONG_AGO)}"
            columns += [
                f"if({is_exported}, NULL, message_as_of['{made_with}'])::VARCHAR AS made_at",
                "message_as_of['withdrawn']::VARCHAR AS withdrawn_at",
                "list_max(map_values(message_as_of))::VARCHAR AS changed_at",
            ]
        found = self._database.execute(f"SELECT {', '.join(columns)} FROM {self._rows(table)}")
        names = [name for name, *_ in found.description]
        return [dict(zip(names, row, strict=True)) for row in found.fetchall()]

    def without_exported(self, changes: list[RowChange]) -> list[RowChange]:
        """Leave out the results and notes of late messages, where an export has since brought their twins."""
        doubles: set[int] = set()
        for name in twins.CHECKED_ON_ARRIVAL:
            table, exported = TABLES[name], dating.table_moment(self._feeds.get(name))
            late = [
                {column.name: change.values.get(column.name) for column in table.columns}
                | {"_id": str(place)}
                for place, change in enumerate(changes)
                if change.table == name and change.at <= exported and not change.withdrawn
            ]
            if late:
                doubles |= self._with_twins(table, late)
        return [change for place, change in enumerate(changes) if place not in doubles]

    def _with_twins(self, table: Table, late: list[Row]) -> set[int]:
        time, stored = main_time(table), as_imported(self._root, table, self._parts.get(table.name, []))
        self._database.register(
            "late", pa.Table.from_pylist(late, pa.schema(dict.fromkeys(late[0], pa.string())))
        )
        self._database.execute(f"""
            CREATE OR REPLACE TABLE sent AS SELECT * REPLACE (try_cast({time} AS TIMESTAMP) AS {time}) FROM late;
            CREATE OR REPLACE TABLE held AS FROM {stored}
            WHERE stay_id IN (SELECT stay_id FROM sent) AND {time} >= (SELECT min({time})::DATE FROM sent)""")
        same = same_key(table, table.stored)
        fed = f"(FROM sent new ANTI JOIN (FROM held WHERE message_as_of NOTNULL) old ON {same})"
        found = self._database.execute(twins.find(table, "(FROM held WHERE message_as_of IS NULL)", fed))
        return {int(place) for (place,) in found.fetchall()}

    def _rows(self, table: str) -> str:
        rows = as_imported(self._root, TABLES[table], self._parts.get(table, []))
        return f"(FROM {rows} WHERE {self._theirs(table)})"

    def _theirs(self, table: str) -> str:
        subjects = self._subjects
        if table == "patients":
            return _among("patient_id", subjects.patients)
        if FOUND_BY[table] != "stay_id":
            return _among(FOUND_BY[table], subjects.bookings)
        named = _among("stay_id", subjects.stays)
        if table == "stays":
            of_patients = (
                _among(name, subjects.without_stay) for name in ("patient_id", "resolved_patient_id")
            )
            return " OR ".join([named, *of_patients])
        if subjects.without_stay:
            named = f"({named} OR stay_id IN (SELECT stay_id FROM {self._rows('stays')}))"
        if table == "bed_requests":
            theirs = f"{_among('patient_id', subjects.patients)} OR {_among('request_id', subjects.bookings)}"
            return f"{named} OR stay_id IS NULL AND ({theirs})"
        whole = _among("stay_id", subjects.renumbered)
        return {"events": f"{named} AND (kind IN {LASTING} OR {whole})", "notes": whole}.get(table, named)


def _ids(*values: str | None) -> set[str]:
    return set(filter(None, values))


def _among(column: str, ids: Iterable[str]) -> str:
    listed = ", ".join(map(literal, ids))
    return f"{column} IN (SELECT unnest([{listed}]))" if listed else "false"
