"""Reading messages again, after one has come out of order.

Moves, waits for a bed and changes of the expected date are inferred from what came before. So what those
messages made is first forgotten, and whatever they do not make again is withdrawn.
"""

from __future__ import annotations

from datetime import datetime

from hospflow_core.intake.hl7.records import Records, Row, columns_of, naming, same_minute
from hospflow_core.tables import EXPECTED_DISCHARGE

REREAD = "a message that came late showed otherwise"
# For each table, a column that is given only when a row is made, or for a stay, with its place.
MADE_WITH = {"moves": "unit", "bed_requests": "source", "events": "value", "stays": "unit"}


class Rewind:
    def __init__(self, records: Records, read_again: dict[str, set[datetime]]) -> None:
        """`read_again` holds the times of those messages, by stay."""
        self.records = records
        self._rows: list[tuple[str, Row]] = []
        for stay_id, times in read_again.items():
            self._rewind(stay_id, times)

    def _rewind(self, stay_id: str, times: set[datetime]) -> None:
        def is_theirs(row: Row, stamp: str) -> bool:
            return bool((at := row.get(stamp)) and datetime.fromisoformat(at) in times)

        stay = self.records.latest("stays", {"stay_id": stay_id})
        is_exported = bool(stay and not stay.get("made_at"))
        if is_theirs(stay, "made_at"):
            stay.update(unit=None, bed=None)
        for table in ("moves", "bed_requests", "events"):
            for row in self.records.every_row(table, stay_id):
                if table == "events" and row["name"] != EXPECTED_DISCHARGE:
                    continue
                # The first move of an exported stay holds its first unit, which no message repeats.
                is_kept = is_exported and same_minute(row.get("moved_at"), stay["admitted_at"])
                if is_theirs(row, "made_at") and not is_kept:
                    self._rows.append((table, row.copy()))
                    row.update(dict.fromkeys(columns_of(table, row)) | naming(table, row), withdrawn=REREAD)
                elif row["withdrawn"] and is_theirs(row, "withdrawn_at"):
                    self._rows.append((table, row.copy()))
                    row["withdrawn"] = None

    def finish(self) -> None:
        """Say how each of those rows now stands, as of the last that was said of it."""
        for table, before in self._rows:
            row = self.records.latest(table, before)
            self.records.at = datetime.fromisoformat(before["changed_at"] or "")
            if row["withdrawn"]:
                self.records.withdraw(table, row, row["withdrawn"])
            else:
                self.records.put(table, columns_of(table, row))
