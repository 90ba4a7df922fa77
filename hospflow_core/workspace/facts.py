"""The as-of view: the only way that features read the hospital's tables.

`Facts` shows every table as it was known at one moment. Where each case has a moment of its own, as
in training and replay, `seen` hides what was not yet known case by case, by the same declarations.
"""

from __future__ import annotations

import copy
import secrets
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from hospflow_core.tables import EXTRA_PREFIX, TABLES, Table, Type
from hospflow_core.workspace import freshness
from hospflow_core.workspace.manifest import Manifest, Part
from hospflow_core.workspace.pruning import Lease
from hospflow_core.workspace.settings import Site

if TYPE_CHECKING:
    import pandas as pd

END_OF_TIME = datetime(9999, 1, 1)
RESOLVED = {  # in every table, or in the one named
    "patient_id": None,
    "appointment_id": "appointments",
    **dict.fromkeys(("discharged_at", "discharged_at_has_clock", "disposition"), "stays"),
    **dict.fromkeys(("deceased_at", "deceased_at_has_clock", "do_not_contact"), "patients"),
}


def connect(root: Path) -> duckdb.DuckDBPyConnection:
    """An in-memory DuckDB that spills inside the workspace and never fetches an extension."""
    (root / "scratch").mkdir(exist_ok=True)
    config: dict[str, Any] = {
        "temp_directory": str(root / "scratch" / secrets.token_hex(4)),
        "autoinstall_known_extensions": False,
        "preserve_insertion_order": False,
    }
    connection = duckdb.connect(config=config)
    # No Parquet file is ever changed in place, so what is known of one holds.
    connection.execute("SET enable_progress_bar = false; SET GLOBAL parquet_metadata_cache = true")
    return connection


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def extras_in(parts: list[Part]) -> list[str]:
    return sorted({name for part in parts for name in part["columns"] if name.startswith(EXTRA_PREFIX)})


def resolved_columns(table: Table) -> list[str]:
    """The columns whose shown value may differ from the source's, and is then in `resolved_<column>`."""
    return [name for name in RESOLVED if name in table.stored and RESOLVED[name] in (None, table.name)]


def bookkeeping(table: Table) -> dict[str, str]:
    """What is stored beside a row, with the SQL types.

    `source_as_of` is the moment of the newest file that had it. `withdrawn` says why the source took it
    back, and `excluded` why other rows rule it out. `message_as_of` has the time of the newest message
    about each column, and about `withdrawn`.
    """
    marks = {"source_as_of": "TIMESTAMP", "withdrawn": "VARCHAR", "excluded": "VARCHAR"}
    marks["message_as_of"] = "MAP(VARCHAR, TIMESTAMP)"
    return marks | {f"resolved_{name}": table.stored[name] for name in resolved_columns(table)}


def as_imported(root: Path, table: Table, parts: list[Part], **computed: str) -> str:
    """SQL for every row as the source wrote it, with its bookkeeping, and NULL for columns that no file had.

    `computed` holds SQL for further columns, or in place of stored ones. In it, `{name}` is a stored one.
    """
    live = [part for part in parts if part.get("live")]
    if live and len(live) < len(parts):
        settled, changed = (as_imported(root, table, some) for some in (parts[: -len(live)], live))
        return f"(FROM {settled} ANTI JOIN {changed} USING ({table.key[0]}) UNION ALL BY NAME FROM {changed})"
    present = {name for part in parts for name in part["columns"]}
    if any("hidden" in part for part in parts):
        present.update(bookkeeping(table))
    if not any(part.get("messaged") for part in parts):
        present.discard("message_as_of")
    wanted = table.stored | dict.fromkeys(extras_in(parts), "VARCHAR") | bookkeeping(table)
    cells = {name: identifier(name) if name in present else f"NULL::{sql}" for name, sql in wanted.items()}
    columns = [
        sql if sql == identifier(name) else f"{sql} AS {identifier(name)}"
        for name, sql in (cells | {name: sql.format(**cells) for name, sql in computed.items()}).items()
    ]
    files = ", ".join(literal(root / part["file"]) for part in parts)
    source = f"FROM read_parquet([{files}], union_by_name = true)" if parts else "WHERE false"
    return f"(SELECT {', '.join(columns)} {source})"


def stored(root: Path, table: Table, parts: list[Part]) -> str:
    """SQL for the rows that stand, with merged patients as one."""
    resolved = ", ".join(f"coalesce(resolved_{name}, {name}) AS {name}" for name in resolved_columns(table))
    shown = "withdrawn IS NULL AND excluded IS NULL" if any(part.get("hidden") for part in parts) else "true"
    return f"""(SELECT * EXCLUDE ({", ".join(bookkeeping(table))}) {f"REPLACE ({resolved})" if resolved else ""}
                FROM {as_imported(root, table, parts)} WHERE {shown})"""


def age_on(day: str, age: str = "age") -> str:
    """SQL for the age that a row gives, or else the years from `birth_date` to a day."""
    return f"coalesce({age}, date_sub('year', birth_date, {day}::DATE))"


def visible(column: str) -> str:
    """SQL for the moment a time becomes visible: a bare date counts once its day is over."""
    return f"if({column}_has_clock, {column}, {column} + INTERVAL 1 DAY)"


class Facts:
    """Every canonical table as a SQL view, holding only what was known at `moment`.

    Each view adds `known_at`, and `<column>_known_at` for a column that is known later than its row.
    """

    def __init__(self, root: Path, manifest: Manifest, site: Site, moment: datetime | None = None) -> None:
        exported = manifest["exported"]
        self.exported = (
            datetime.fromisoformat(exported) if exported else datetime.now().replace(microsecond=0)
        )
        self.moment = moment or self.exported
        self.site = site
        self._root, self._manifest, self._parts = root, manifest, manifest["facts"]
        self._added: dict[str, pd.DataFrame] = {}
        self._hidden: frozenset[str] = frozenset()
        self._database = connect(root)
        self._lease = Lease(root, (part["file"] for parts in self._parts.values() for part in parts))

    def at(self, moment: datetime) -> Facts:
        other = copy.copy(self)
        other.moment = moment
        return other

    def fresh_until(self, table: str) -> datetime:
        """The table holds all that happened up to this moment. Past it, silence is no news."""
        return freshness.as_of(self._manifest, table) or self.exported

    def with_rows(self, table: str, rows: pd.DataFrame) -> Facts:
        """These facts as if `rows`, in the table's stored columns, had been imported too."""
        other = copy.copy(self)
        other._added = self._added | {table: rows}
        return other

    def without(self, extras: Iterable[str]) -> Facts:
        other = copy.copy(self)
        other._hidden = frozenset(extras)
        return other

    def has(self, table: str, column: str | None = None) -> bool:
        """Whether any import brought this table, or this column of it."""
        parts = self._parts.get(table, [])
        shown = [part for part in parts if part["rows"] > part.get("hidden", 0)]
        return any(column is None or column in part["columns"] for part in shown)

    def extras(self, table: str) -> list[str]:
        return [name for name in extras_in(self._parts.get(table, [])) if name not in self._hidden]

    def query(self, sql: str, **given: Any) -> pd.DataFrame:
        """Run SQL over the views. A data frame in `given` is a table; any other value is a `$parameter`."""
        tables = {name: value for name, value in given.items() if hasattr(value, "columns")}
        parameters = {name: value for name, value in given.items() if name not in tables}
        with self._database.cursor() as cursor:
            for name, rows in self._added.items():
                cursor.register(f"added_{name}", rows)
            for name in TABLES.keys() - tables.keys():
                if name in sql:
                    cursor.execute(f"CREATE TEMP VIEW {name} AS {self._view(TABLES[name])}")
            for name, frame in tables.items():
                cursor.register(name, frame)
            return cursor.execute(sql, parameters).df()

    def seen(self, table: str, by: str, cases: str = "cases", latest: int | None = None) -> str:
        """SQL for each case beside the rows that share its `by`, as they were known at its `as_of`.

        `cases` names a table with `case_id`, `as_of` and `by`. With `latest`, a case gets only that many of the
        rows that became known last, and the cost no longer grows with how many share its `by`.
        """

        def beside(joined: str) -> str:
            return f"""SELECT {cases}.case_id, {cases}.as_of, {_masked(TABLES[table], f"{cases}.as_of")}
                       FROM {joined} WHERE fact.known_at <= {cases}.as_of"""

        if not latest:
            return f"({beside(f'{cases} JOIN {table} fact ON fact.{by} = {cases}.{by}')})"
        # Most keys have fewer rows than that, and need no ranking.
        few = f"(FROM {cases} ANTI JOIN crowded USING ({by})) {cases} JOIN {table} fact USING ({by})"
        many = f"""(
            SELECT case_id, as_of, {by}, unnest(range(last, greatest(last - {latest}, 0), -1)) AS place
            FROM {cases} ASOF JOIN (SELECT {by}, known_at AS as_of, max(place) AS last FROM ranked GROUP BY ALL)
            USING ({by}, as_of)) {cases} JOIN ranked fact USING ({by}, place)"""
        return f"""(
            WITH crowded AS (
                SELECT {by} FROM {table} SEMI JOIN {cases} USING ({by}) GROUP BY ALL HAVING count(*) > {latest}),
            ranked AS (
                SELECT *, row_number() OVER (
                    PARTITION BY {by} ORDER BY known_at, {", ".join(TABLES[table].key)}) AS place
                FROM {table} SEMI JOIN crowded USING ({by}))
            {beside(few)} UNION ALL BY NAME {beside(many)})"""

    def own(self, table: str) -> str:
        """SQL for what a prediction always sees of its own row: admission or booking, never the outcome."""
        hidden = [name for names in _late_columns(TABLES[table]).values() for name in names]
        return f"(SELECT * EXCLUDE ({', '.join(hidden)}) FROM {table})"

    def _view(self, table: Table) -> str:
        moment = f"TIMESTAMP {literal(self.moment)}"
        terms = {column.name: visible(column.name) for column in table.columns if column.type is Type.TIME}
        terms |= {
            "exported": f"TIMESTAMP {literal(self.exported)}",
            "coding_delay": f"INTERVAL {self.site.coding_delay_days} DAY",
            "admitted": "stay.admitted",
            "discharged": "stay.discharged",
        }
        rules = {"known_at": table.known}
        rules |= {f"{column.name}_known_at": column.known for column in table.columns if column.known}
        known = ", ".join(f"({rule.format(**terms)})::TIMESTAMP AS {name}" for name, rule in rules.items())
        source = f"{self._stored(table)} own"
        if "stay." in known:
            source += f""" LEFT JOIN (
                SELECT stay_id, {visible("admitted_at")} AS admitted, {visible("discharged_at")} AS discharged
                FROM {self._stored(TABLES["stays"])}) stay USING (stay_id)"""
        return f"""SELECT {_masked(table, moment)}
                   FROM (SELECT own.*, {known} FROM {source}) fact
                   WHERE known_at <= {moment}"""

    def _stored(self, table: Table) -> str:
        imported = stored(self._root, table, self._parts.get(table.name, []))
        if table.name not in self._added:
            return imported
        typed = ", ".join(f"{name}::{sql} AS {name}" for name, sql in table.stored.items())
        added = f"(SELECT * REPLACE ({typed}) FROM added_{table.name})"
        return f"(FROM {imported} ANTI JOIN {added} USING ({', '.join(table.key)}) UNION ALL BY NAME {added})"


def _late_columns(table: Table) -> dict[str, list[str]]:
    """For each column that is known later than its row, everything that would give it away."""
    return {
        column.name: [*column.stored, f"{column.name}_known_at"] for column in table.columns if column.known
    }


def _masked(table: Table, moment: str) -> str:
    masks = [
        f"if(fact.{late}_known_at <= {moment}, fact.{name}, "
        f"{table[late].until_known if name == late else 'NULL'}) AS {name}"
        for late, names in _late_columns(table).items()
        for name in names
    ]
    return f"fact.* REPLACE ({', '.join(masks)})" if masks else "fact.*"
