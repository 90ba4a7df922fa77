"""Calls, offers and the hold-out refer to a patient and a time, no longer to an appointment's or a slot's id.

An id is looked up in the publication that the scheduler was looking at, since a later export may have moved
the visit. A row whose id is in no publication is kept, with no time.
"""

from bisect import bisect_right
from collections import defaultdict
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import context, op

revision = "scheduling_2"
down_revision = "scheduling_1"

Row = dict[Any, Any]
SLOT = ["starts_at", "starts_at_has_clock", "provider", "visit_type"]
PURPOSES = {"visit": "reminder", "storm": "storm", "follow-up": "follow-up"}
REACHED = ("Confirmed", "Rebooked", "Cancelled")


class _Published:
    def __init__(self) -> None:
        root, manifest = context.config.attributes["stored"] or (Path(), None)
        publications = manifest["publications"].get("no-show", []) if manifest else []
        self._times = [datetime.fromisoformat(one["published_at"]) for one in publications]
        self._folders = [root / one["folder"] for one in publications]
        self._read = lru_cache(maxsize=16)(_rows_by)

    def rows(self, name: str, column: str, value: str | None, at: datetime) -> list[Row]:
        """From the publication in use at that moment; failing that the one before it, or the one after."""
        place = bisect_right(self._times, at) - 1
        for near in (place, place - 1, place + 1):
            if value and 0 <= near < len(self._folders):
                found = self._read(self._folders[near] / f"{name}.parquet", column).get(value)
                if found:
                    return found
        return []

    def first(self, name: str, column: str, value: str | None, at: datetime) -> Row:
        return next(iter(self.rows(name, column, value, at)), {})


def _rows_by(file: Path, column: str) -> dict[str, list[Row]]:
    import pyarrow.parquet as pq  # every start reads this module, and few have anything to migrate

    rows = defaultdict(list)
    with (
        suppress(OSError, ValueError),
        pq.ParquetFile(file) as stored,
    ):  # a lost file must not lock people out
        for row in stored.read(list({column, *SLOT, "clinic", "appointment_id", "phone"})).to_pylist():
            rows[row.get(column)].append(row)
    return rows


def upgrade() -> None:
    published = _Published()
    calls = _calls(_all("reminder_calls"), published)
    _rebuild(
        "reminder_calls",
        calls,
        sa.Column("call_id", sa.Text, nullable=False),
        sa.Column("purpose", sa.Text, nullable=False),
        sa.Column("appointment_id", sa.Text),
        sa.Column("phone", sa.Text),
    )
    _rebuild("gap_offers", [offer | _gap(offer, published) for offer in _all("gap_offers")])

    op.add_column("call_trial", sa.Column("starts_at", sa.DateTime))
    trial = sa.table("call_trial", sa.column("id"), sa.column("starts_at", sa.DateTime))
    for row in _all("call_trial"):
        if visit := published.first("visits", "appointment_id", row["appointment_id"], row["recorded_at"]):
            op.execute(trial.update().where(trial.c.id == row["id"]).values(starts_at=visit["starts_at"]))


def _calls(rows: list[Row], published: _Published) -> list[Row]:
    """An Undo takes the `call_id` of the last outcome on its topic."""
    calls: list[Row] = []
    last: dict[tuple[str, str], str] = {}
    for row in rows:
        action, at, topic = row["action"], row["recorded_at"], (row["subject"], row["topic"])
        visit = published.first("visits", "appointment_id", row["appointment_id"], at)
        call = row | _slot(visit) | {"purpose": PURPOSES.get(row["topic"].split()[0], "reminder")}
        call["call_id"] = last.get(topic, "") if action == "Undo" else str(row["id"])
        if action not in ("Claim", "Release", "Undo"):
            last[topic] = call["call_id"]
        if action == "Wrong number":
            call["phone"] = (visit or published.first("patients", "patient_id", row["patient_id"], at)).get(
                "phone"
            )
        calls.append(call)
        if action in REACHED and call["purpose"] == "reminder" and visit:
            calls += _also(call, published)
    return calls


def _also(call: Row, published: _Published) -> list[Row]:
    """A finished call settled the patient's other visits of the next three working days, without a row."""
    visits = published.rows("visits", "patient_id", call["patient_id"], call["recorded_at"])
    days = [call["recorded_at"].date() + timedelta(days=ahead) for ahead in range(1, 6)]
    last = [day for day in days if day.weekday() < 5][2]
    action = "Confirmed" if call["action"] == "Confirmed" else "Reminded"
    return [
        call
        | _slot(visit)
        | {"action": action, "clinic": visit["clinic"], "appointment_id": visit["appointment_id"]}
        for visit in visits
        if visit["appointment_id"] != call["appointment_id"] and days[0] <= visit["starts_at"].date() <= last
    ]


def _gap(offer: Row, published: _Published) -> Row:
    """A gap was "slot ID", or "visit ID" for a cancellation in the export or on a call."""
    gap, at = offer["subject"], offer["recorded_at"]
    kind, _, number = gap.partition(" ")
    listed = published.first("gaps", "gap_id", gap, at)
    if not listed and kind == "visit":
        listed = published.first("visits", "appointment_id", number, at)
    return _slot(listed)


def _slot(row: Row) -> Row:
    return {name: row.get(name) for name in SLOT}


def _all(name: str) -> list[Row]:
    table = sa.Table(name, sa.MetaData(), autoload_with=op.get_bind())
    return [dict(row) for row in op.get_bind().execute(table.select().order_by(table.c.id)).mappings()]


def _rebuild(name: str, rows: list[Row], *columns: sa.Column[Any]) -> None:
    op.drop_table(name)
    table = op.create_table(
        name,
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("recorded_at", sa.DateTime, nullable=False),
        sa.Column("patient_id", sa.Text, index=True),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("starts_at", sa.DateTime),
        sa.Column("starts_at_has_clock", sa.Boolean),
        *(sa.Column(text, sa.Text) for text in ("clinic", "provider", "visit_type")),
        *columns,
    )
    names = [column.name for column in table.c if column.name != "id"]
    op.bulk_insert(table, [{one: row.get(one) for one in names} for row in rows])
