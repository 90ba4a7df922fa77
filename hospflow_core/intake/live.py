"""Storing a feed's changes, at a cost that does not grow with the hospital's history.

The rows of each patient with news are copied into a small *live part* of their table, where they hide the
originals, and only that part is rewritten. The next import, or midnight, folds it into the others.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import pyarrow as pa

from hospflow_core.intake import feeds, files, resolution, rules, updating
from hospflow_core.intake.batch import Batch, open_batch
from hospflow_core.intake.changes import Row, RowChange, Rows
from hospflow_core.intake.erased import leave_out_erased
from hospflow_core.intake.parsing import IS_EMPTY
from hospflow_core.intake.source import FileError
from hospflow_core.intake.staging import SET_ASIDE
from hospflow_core.intake.store import Store, as_text, columns_in, hashed_key, main_time
from hospflow_core.intake.validation import Validated
from hospflow_core.tables import TABLES, Column
from hospflow_core.workspace import Change, Workspace
from hospflow_core.workspace.facts import extras_in, identifier
from hospflow_core.workspace.manifest import Scope

CLOCKS_AGREE = timedelta(hours=1)
_MARKS = pa.schema(
    {
        "_row": pa.int64(),
        "withdrawn": pa.string(),
        "source_as_of": pa.timestamp("us"),
        "message_as_of": pa.map_(pa.string(), pa.timestamp("us")),
        "stored_key": pa.uint64(),
    }
)


@dataclass
class Stored:
    stays: set[str] = field(default_factory=set)  # those with news
    set_aside: list[tuple[RowChange, str]] = field(default_factory=list)


def store_changes(
    workspace: Workspace, changes: Iterable[RowChange], read: tuple[int, int] | None = None
) -> Stored:
    """Store the changes that pass a file's checks. `read` is the journal's position before and after them."""
    with open_batch(workspace) as batch, workspace.change(Scope.FACTS) as change:
        if read:
            if change.manifest["journal_position"] != read[0]:
                return Stored()  # an undo has gone back, so they will be read again
            change.manifest["journal_position"] = read[1]
        return store_in(change, batch, changes)


def store_in(change: Change, batch: Batch, changes: Iterable[RowChange]) -> Stored:
    storing = _Storing(change, batch)
    storing.run(list(changes))
    return storing.stored


class _Storing:
    def __init__(self, change: Change, batch: Batch) -> None:
        self.manifest, self.batch, self.scratch = change.manifest, batch, batch.scratch
        self.now, self.stored, folder = batch.workspace.now(), Stored(), change.new_folder("facts")
        self.settled = {name: Store(self.scratch, change, folder, table) for name, table in TABLES.items()}
        self.live = {name: Store(self.scratch, change, folder, one, True) for name, one in TABLES.items()}
        exported = self.manifest["exported"]
        self.exported = datetime.fromisoformat(exported) if exported else None
        self.survivors: dict[str, str] = {}
        self.shown_or_hidden: set[str] = set()  # the stays that came or went

    def run(self, changes: list[RowChange]) -> None:
        by_table: dict[str, list[RowChange]] = defaultdict(list)
        for change in sorted(changes, key=lambda change: change.at):
            if rules.is_in_the_future(change.at, self.exported, datetime.now()):
                self.stored.set_aside.append((change, "its time is in the future"))
            else:
                by_table[change.table].append(change)
        if not by_table:
            return
        latest = max(group[-1].at for group in by_table.values())
        for store in self.settled.values():
            feeds.adopt(store, self.now)
            if self.exported and latest.date() > self.exported.date() and store.fold():
                updating.forget_withdrawn(store, latest)
        self._store_all(by_table)
        self._note_moment(by_table, latest)

    def _store_all(self, by_table: dict[str, list[RowChange]]) -> None:
        """What follows from rows together is worked out within the live parts, so they hold whole patients."""
        everything = [change for group in by_table.values() for change in group]
        own_news = _named(by_table.get("patients", []), "patient_id", "merged_into")
        self.stored.stays = _named(everything, "stay_id")
        people = own_news | _named(by_table.get("stays", []), "patient_id")
        people |= self._in_stays("patient_id", "stay_id", self.stored.stays)
        people = self._under_every_id(people)
        self._store("patients", by_table.get("patients", []))
        if any("merged_into" in change.values for change in everything):
            people = self._under_every_id(people)
            self._copy(["appointments", "waitlist"], "patient_id", people)
        self._copy(["patients", "stays"], "patient_id", people)
        for name in TABLES:  # stays before their charts, so that an erased patient's are known
            if name != "patients":
                self._store(name, by_table.get(name, []))
        self._copy(resolution.OF_A_STAY, "stay_id", self.shown_or_hidden)
        resolution.resolve(self.live, set(by_table))
        self.stored.stays |= self._in_stays("stay_id", "patient_id", people if own_news else ())

    def _under_every_id(self, patients: set[str]) -> set[str]:
        resolution.find_merges(self.live["patients"])
        self.survivors = dict(self.scratch.rows("FROM merged"))
        people = {self.survivors.get(one, one) for one in patients}
        return people | patients | {old for old, new in self.survivors.items() if new in people}

    def _in_stays(self, wanted: str, by: str, ids: Collection[str]) -> set[str]:
        if not ids:
            return set()
        rows = self.live["stays"].everywhere()
        found = self.scratch.rows(f"SELECT {wanted} FROM {rows} WHERE {by} IN {self._listed(ids)}")
        return {one for (one,) in found if one}

    def _listed(self, ids: Collection[str]) -> str:
        self.scratch.database.register("listed", pa.table({"id": pa.array(list(ids), pa.string())}))
        return "(FROM listed)"

    def _copy(self, tables: Iterable[str], column: str, ids: Collection[str]) -> None:
        """Bring these rows into the live parts, with all that share the first column of their key."""
        for name in tables:
            settled, live, first = self.settled[name], self.live[name], TABLES[name].key[0]
            if not (ids and settled.parts):
                continue
            wanted = self._listed(ids)
            if column != first:
                wanted = f"(SELECT {first} FROM {settled.everywhere()} WHERE {column} IN {wanted})"
            missing = self.scratch.rows(f"{wanted} EXCEPT SELECT {first} FROM {live.rows()}")
            if missing:
                self.scratch.database.execute(f"""
                    CREATE OR REPLACE TEMP TABLE copied AS
                    FROM {settled.rows()} WHERE {first} IN {self._listed([one for (one,) in missing])}""")
                live.add("copied", columns_in(settled.parts))

    def _store(self, name: str, changes: list[RowChange]) -> None:
        """A change that fails the checks takes no other change to its row with it."""
        if not changes:
            return
        first = TABLES[name].key[0]
        self._copy([name], first, _named(changes, first))
        in_files = self.manifest["feeds"][name]["columns"] if name in self.manifest["feeds"] else {}
        rows = Rows(TABLES[name], self._stored_rows(name, changes), in_files, self.survivors)
        was_hidden = {key: bool(group[0].withdrawn) for key, group in rows.groups.items()}
        self.stored.set_aside += [(change, why) for change in changes if (why := rows.take(change))]
        if not (changed := rows.changed):
            return
        try:
            failed = self._write(self.live[name], changed)
        except FileError as error:  # it names no one row
            failed = [([change for row in changed for change in row.changes], error.reason)]
        for group, reason in failed:
            if len(group) == 1:
                self.stored.set_aside.append((group[0], reason))
            else:
                self._store(name, group[: len(group) // 2])
                self._store(name, group[len(group) // 2 :])
        if name == "stays":
            self.shown_or_hidden |= {
                key
                for key, [row] in rows.groups.items()
                if key and bool(row.withdrawn) != was_hidden.get(key, False)
            }

    def _stored_rows(self, name: str, changes: list[RowChange]) -> list[Row]:
        """Those that the changes may speak of, as text."""
        store, table = self.live[name], TABLES[name]
        if not store.parts:
            return []
        columns = [column for column in table.columns if column.name in columns_in(store.parts)]
        columns += map(Column, extras_in(store.parts))
        near = f"{table.key[0]} IN {self._listed(_named(changes, table.key[0]))}"
        if table.own_id and (time := main_time(table)):  # a stay has thousands of events
            asked = {
                one: pa.array([c.values.get(one) for c in changes], pa.string())
                for one in (time, table.own_id)
            }
            self.scratch.database.register("asked", pa.table(asked))
            near += f""" AND ({time} IN (SELECT try_cast({time} AS TIMESTAMP) FROM asked)
                              OR {table.own_id} IN (SELECT {table.own_id} FROM asked))"""
        found = self.scratch.rows(f"""
            SELECT withdrawn, source_as_of, message_as_of, {hashed_key(table)}, {", ".join(map(as_text, columns))}
            FROM {store.rows()} WHERE {near}""")
        names = [column.name for column in columns]
        return [
            Row(dict(zip(names, cells, strict=True)), withdrawn, as_of, stamps or {}, key)
            for withdrawn, as_of, stamps, key, *cells in found
        ]

    def _write(self, store: Store, rows: list[Row]) -> list[tuple[list[RowChange], str]]:
        """Store the rows that pass, and return the changes behind each of the rest, with the reason."""
        file = self._checked(store, rows)
        dropped = self.scratch.rows(
            f"SELECT _row, _fate, _column, _reason FROM dropped WHERE _file = {file.number}"
        )
        refused = {  # a hidden row may lack anything
            number: (fate, f"{column or 'the row'} {reason}")
            for number, fate, column, reason in dropped
            if not (reason == IS_EMPTY and rows[number - 1].withdrawn)
        }
        marks = [vars(row) | {"_row": number} for number, row in enumerate(rows, 1) if number not in refused]
        if marks:
            self.scratch.database.register("marks", pa.Table.from_pylist(marks, _MARKS))
            store.add(
                f"""(SELECT {", ".join(map(identifier, file.columns))}, marks.* EXCLUDE (_row, stored_key)
                     FROM {file.staged.rows} JOIN marks USING (_row))""",
                file.columns,
                replacing=f"{hashed_key(store.table)} IN (SELECT stored_key FROM marks)",
            )
        return [(rows[n - 1].changes, reason) for n, (fate, reason) in refused.items() if fate == SET_ASIDE]

    def _checked(self, store: Store, rows: list[Row]) -> Validated:
        required = [column.name for column in store.table.columns if column.required]
        names = dict.fromkeys([*required, *(name for row in rows for name in row.cells)])
        cells = {name: pa.array([row.cells.get(name) for row in rows], pa.string()) for name in names}
        self.scratch.database.register("changed_rows", pa.table(cells))
        self.batch.add(files.typed(self.scratch, "the feed", "changed_rows"), store.table.name)
        file = self.batch.validated[-1]
        leave_out_erased([file], self.manifest["erased"])
        file.drop_far_future(self.exported, datetime.now())
        return file

    def _note_moment(self, tables: Iterable[str], latest: datetime) -> None:
        reached = self.manifest["live_until"]
        if self.exported and reached and abs(latest - self.now) < CLOCKS_AGREE:
            # A sender with a wrong clock may have moved the moment ahead; one with the right time brings it back.
            limit = max(latest, self.now).isoformat()
            if self.manifest["exported"] == max(reached.values()) > limit:
                self.manifest["exported"] = limit
                reached |= {name: min(moment, limit) for name, moment in reached.items()}
        feeds.note_live(self.manifest, dict.fromkeys(tables, latest))


def _named(changes: Iterable[RowChange], *columns: str) -> set[str]:
    return {value for change in changes for column in columns if (value := change.values.get(column))}
