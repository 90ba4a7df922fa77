"""Full extracts, which withdraw the open rows that they lack, and lists of changes, which do not."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from hospflow_core.intake.dating import Dated, last_happening
from hospflow_core.intake.profiles import CHANGES, FULL
from hospflow_core.intake.store import Store, columns_in, main_time, timestamp

LACKING = "no longer in the full extract"
PLACES = {"stays": "unit", "appointments": "clinic", "slots": "clinic", "waitlist": "clinic"}
PLACES |= {"code_groups": "system"}  # AHRQ's file for each system has its own year in its name
ENOUGH = 5  # rows to tell by
OF_THE_CLOSED = 0.95  # history hardly changes, so only a full extract repeats this much of it
OF_THE_OPEN = 0.8


def is_open(store: Store, present: Collection[str], alias: str = "") -> str:
    """SQL for the rows that a full extract is sure to list."""
    if store.table.name == "stays":
        return f"({alias}discharged_at IS NULL)" if "discharged_at" in present else "true"
    if store.table.name == "appointments":
        return f"({alias}status = 'booked')"
    if store.table.name == "planned_admissions":  # the rest are history, which the forecast learns from
        waits = [f"{alias}{name} IS NULL" for name in ("stay_id", "cancelled_at") if name in present]
        today = f"{timestamp(store.change.manifest['exported'])}::DATE"
        return f"({' AND '.join([*waits, f'{alias}planned_for >= {today}'])})"
    return "true"


def _alike(columns: Collection[str]) -> str:
    return " AND ".join(f"new.{name} IS NOT DISTINCT FROM old.{name}" for name in columns) or "true"


@dataclass
class Comparison:
    """One file beside the rows that were stored before it, which may be older or newer than it."""

    store: Store
    dated: Dated
    before: str
    unchanged: int  # of the file's rows

    def lacking(self, others: list[Dated]) -> tuple[str, str]:
        """What kind of file it is, and SQL for the stored rows that it withdraws. `others` came with it."""
        file, earlier = self.dated.file, f"source_as_of < {timestamp(self.dated.moment)}"
        kind, covered = self._judged(file.kept, f"(FROM {self.before} WHERE withdrawn IS NULL AND {earlier})")
        if not file.table.snapshot and self.dated.seen_until:  # it cannot lack what it is too early to know
            happened = last_happening(file.table, file.columns, "old.")
            covered += f" AND coalesce({happened} <= {timestamp(self.dated.seen_until)}, true)"
        spared = [file.set_aside, *(other.file.staged.rows for other in others if not self._replaces(other))]
        listed = " UNION ALL BY NAME ".join(f"FROM {rows}" for rows in spared)
        is_spared = f"EXISTS (FROM ({listed}) new WHERE {_alike(set(file.table.key) & set(file.columns))})"
        return kind, self._open(f"{earlier} AND {covered} AND NOT {is_spared}")

    def gone_since(self) -> str:
        """SQL for the rows of a file that came late, which a newer full extract no longer had."""
        at = timestamp(self.dated.moment)
        _, covered = self._judged(f"(FROM {self.before} WHERE source_as_of > {at})", self.dated.file.kept)
        return self._open(f"source_as_of = {at} AND {covered}")

    def _open(self, where: str) -> str:
        return f"""(SELECT *, '{LACKING}' AS _reason FROM {self.store.rows()} old
                    WHERE withdrawn IS NULL AND {is_open(self.store, self.store.table.stored)} AND {where})"""

    def _replaces(self, other: Dated) -> bool:
        """Whether the other file is the same list on an earlier night, and not another piece of tonight's."""
        file, place = self.dated.file, PLACES.get(self.store.table.name)
        if other.moment >= self.dated.moment:
            return False
        shared = [name for name in file.table.key if name in file.columns and name in other.file.columns]
        if file.table.snapshot and other.night != self.dated.night:
            shared = [place] if place else []
        return bool(
            file.scratch.count(f"{file.kept} new SEMI JOIN {other.file.kept} old ON {_alike(shared)}")
        )

    def _judged(self, later: str, earlier: str) -> tuple[str, str]:
        """Whether the `later` rows are a full extract, and if so, SQL for the `old` rows that they cover."""
        file, scratch = self.dated.file, self.store.scratch
        table, said = file.table, file.staged.reading.mapping.extract
        if table.snapshot:
            return (CHANGES, "false") if said == CHANGES else (FULL, "true")
        time, place = main_time(table), PLACES[table.name]
        [(first, last, holds_open)] = scratch.rows(f"""
            SELECT min({time})::DATE, max({time}), bool_or({is_open(self.store, file.columns)}) FROM {later}""")
        outcome = table.outcome or "status"
        cannot_tell = outcome not in file.columns and outcome in columns_in(self.store.parts)
        if not first or cannot_tell or not scratch.count(earlier):
            return "", "false"
        [(step,)] = scratch.rows(f"""
            SELECT median(step) FROM (SELECT {time} - lag({time}) OVER (ORDER BY {time}) AS step
                                      FROM (SELECT DISTINCT {time} FROM {later} ORDER BY 1 DESC LIMIT 20))""")
        if step and table.name == "appointments":  # the farthest visit may be the one that is gone
            last += 2 * step
        covered = f"old.{time}::DATE BETWEEN '{first}' AND '{last.date()}'"
        if place in file.columns:
            covered += f" AND coalesce(old.{place}, '') IN (SELECT coalesce({place}, '') FROM {later})"
        kind = said or (FULL if self._repeats_enough(later, earlier, covered) else CHANGES)
        return kind, covered if kind == FULL and holds_open else "false"

    def _repeats_enough(self, later: str, earlier: str, covered: str) -> bool:
        file, [key] = self.dated.file, self.store.table.key
        is_still_open, happened = is_open(self.store, file.columns), last_happening(file.table, file.columns)
        # An extract of "open, or ended lately" reaches back only as far as its first end.
        is_recent = (
            f"coalesce({happened} >= (SELECT min({happened}) FROM {later} WHERE NOT {is_still_open}), true)"
        )
        listed = f"SELECT {key} FROM {later} UNION ALL SELECT {key} FROM {file.left_out} WHERE {key} NOTNULL"
        groups = ("true", "NOT is_open", "NOT is_open AND is_recent", "is_open AND NOT is_recent")
        counts = ", ".join(
            f"[count(*) FILTER ({one}), count(*) FILTER (is_listed AND {one})]" for one in groups
        )
        [found] = self.store.scratch.rows(f"""
            SELECT {counts} FROM (
                SELECT {is_still_open} AS is_open, {is_recent} AS is_recent, {key} IN ({listed}) AS is_listed
                FROM {earlier} old WHERE {covered})""")
        every, closed, closed_lately, long_quiet = (_Repeated(*pair) for pair in found)
        if closed.at_least(OF_THE_CLOSED):
            return True
        if self.unchanged < max(2, every.repeated / 3):
            return False
        if closed.rows < ENOUGH:
            return every.repeated >= min(OF_THE_OPEN * every.rows, every.rows - 1)
        return closed_lately.at_least(OF_THE_CLOSED) and long_quiet.at_least(OF_THE_OPEN)


class _Repeated(NamedTuple):
    rows: int
    repeated: int

    def at_least(self, share: float) -> bool:
        return self.rows >= ENOUGH and self.repeated >= share * self.rows
