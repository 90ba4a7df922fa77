"""Who is looking. Every read and write from a page or a route passes through here."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd
import sqlalchemy as sa
from sqlalchemy.sql import operators, visitors

from hospflow_core.errors import NotAllowedError
from hospflow_core.workspace import cache, merges, results, work
from hospflow_core.workspace.folder import Workspace
from hospflow_core.workspace.results import ALL_UNITS, Place, Result
from hospflow_core.workspace.roles import GRANTS, Permission, Role


@dataclass(frozen=True)
class Viewer:
    workspace: Workspace
    user: str
    roles: frozenset[Role]
    units: frozenset[str] = frozenset()  # empty: every unit
    clinics: frozenset[str] = frozenset()

    def may(self, permission: Permission) -> bool:
        return any(permission in GRANTS[role] for role in self.roles)

    def require(self, permission: Permission) -> None:
        if not self.may(permission):
            raise NotAllowedError(f"Your role may not {permission}.")

    def read(self, result: Result) -> pd.DataFrame | None:
        """The rows of the last publication that this viewer may see; None if there is none yet."""
        self.require(result.needs)
        rows = results.latest(self.workspace, result)
        return None if rows is None else self._shown(result, rows)

    def mornings(self, result: Result, days: int) -> pd.DataFrame | None:
        """Likewise, as the result stood on each of the last mornings; see `results.mornings`."""
        self.require(result.needs)
        rows = results.mornings(self.workspace, result, days)
        return None if rows is None else self._shown(result, rows)

    def limited(self, rows: pd.DataFrame, by: Place) -> pd.DataFrame:
        """Only the rows of this viewer's units, or clinics. The hospital's totals are everyone's."""
        places, allowed = rows[by], self.units if by == "unit" else self.clinics
        totals = [ALL_UNITS] if by == "unit" and "patient_id" not in rows else []
        return rows[places.isin([*allowed, *totals])] if allowed else rows

    def _shown(self, result: Result, rows: pd.DataFrame) -> pd.DataFrame:
        """Limited as the result's schema says, with initials where the role may not see names."""
        for place in result.places:
            rows = self.limited(rows, place)
        rows = self._merged(rows)
        if result.has("name") and not self.may(Permission.NAMES):
            hidden = dict.fromkeys(filter(result.has, ("record_number", "phone")), "")
            rows = rows.assign(name=initials(rows["name"]), **hidden)
        return rows

    @contextmanager
    def work(self, permission: Permission) -> Iterator[sa.Connection]:
        """One transaction on the work database."""
        self.require(permission)
        cache.check_again()
        with work.engine(self.workspace).begin() as connection:
            yield connection
        cache.check_again()

    def record(self, permission: Permission, table: sa.Table, **values: Any) -> None:
        """Add a row to a `record_table` in this viewer's name, with its line in the audit log."""
        for place, allowed in (("unit", self.units), ("clinic", self.clinics)):
            if allowed and place in values and values[place] not in allowed:
                raise NotAllowedError(f"That {place} is not one of yours.")
        with self.work(permission) as connection:
            connection.execute(
                table.insert().values(author=self.user, recorded_at=self.workspace.now(), **values)
            )
            self._audit(connection, "edit", table.name, [values.get("patient_id")])

    def records(
        self, permission: Permission, table: sa.Table, *where: sa.ColumnElement[bool]
    ) -> pd.DataFrame:
        """Rows of a `record_table`, oldest first. They are not limited by unit, since patients move."""
        where = tuple(map(self._under_any_id, where))
        self.require(permission)
        with work.engine(self.workspace).connect() as connection:
            lines = connection.execute(table.select().where(*where).order_by(table.c.id)).all()
        newest = max((line.recorded_at for line in lines), default=None)
        cache.note((len(lines), newest), self._count_and_newest, table, *where)
        columns = zip(table.c, zip(*lines, strict=True) if lines else [()] * len(table.c), strict=True)
        cells = {str(column.name): pd.Series(values, dtype=_dtype(column)) for column, values in columns}
        return self._merged(pd.DataFrame(cells))

    def _merged(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows with each merged patient under the id that survived."""
        if "patient_id" not in rows or not (survivors := merges.survivors(self.workspace)):
            return rows
        ids = rows["patient_id"]
        return rows.assign(patient_id=ids.map(survivors).astype(ids.dtype).fillna(ids))

    def _under_any_id(self, condition: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
        """A search for some patients that also finds what was recorded before they were merged."""

        def widened(element: Any, **_: Any) -> Any:
            asks = isinstance(element, sa.BinaryExpression) and element.operator in (
                operators.eq,
                operators.in_op,
            )
            if (
                asks
                and getattr(element.left, "name", "") == "patient_id"
                and isinstance(element.right, sa.BindParameter)
            ):
                asked: Any = (
                    element.right.value if element.operator is operators.in_op else [element.right.value]
                )
                return element.left.in_(sorted(merges.ids_of(self.workspace, *asked)))
            return None

        return (
            visitors.replacement_traverse(condition, {}, widened)
            if merges.survivors(self.workspace)
            else condition
        )

    def _count_and_newest(self, table: sa.Table, *where: sa.ColumnElement[bool]) -> tuple[Any, ...]:
        """Rows are never edited. The count alone would miss an erasure followed by a new row."""
        query = sa.select(sa.func.count(), sa.func.max(table.c.recorded_at)).where(*where)
        with work.engine(self.workspace).connect() as connection:
            return tuple(connection.execute(query).one())

    def audit(self, action: str, detail: str = "", patients: Iterable[str | None] = ()) -> None:
        """Log a view, print or export, with the patients in it."""
        with work.engine(self.workspace).begin() as connection:
            self._audit(connection, action, detail, patients)

    def _audit(
        self, connection: sa.Connection, action: str, detail: str, patients: Iterable[str | None]
    ) -> None:
        work.log(connection, self.user, action, detail, [str(one) for one in patients if pd.notna(one)])


def _dtype(column: sa.Column[Any]) -> str | None:
    if isinstance(column.type, sa.DateTime | sa.Date):
        return "datetime64[us]"
    return "str" if isinstance(column.type, sa.String) else None


def initials(names: pd.Series) -> pd.Series:
    words = names.astype("str").fillna("").str.replace(r"[.,]", " ", regex=True).str.split()
    return words.map(lambda parts: "".join(f"{part[0].upper()}." for part in parts)).astype("str")
