"""Erasing a patient from facts, predictions, models' cases, set-aside rows, the feed's journal and people's work."""

import logging
import shutil
from collections import Counter
from functools import cache
from itertools import chain
from pathlib import Path

import sqlalchemy as sa

from hospflow_core.access import audit
from hospflow_core.access.traces import Traces, hidden_in, tables_under
from hospflow_core.errors import HospFlowError
from hospflow_core.workspace import Change, Workspace, manifest, merges, pruning, work
from hospflow_core.workspace.journal import Journal
from hospflow_core.workspace.manifest import digest

log = logging.getLogger(__name__)


def erase(workspace: Workspace, patient_id: str, by: str) -> Counter[str]:
    """Returns the rows removed, by where they were. If it is cut short, running it again finishes it."""
    with workspace.change() as change:
        log.info("Finding the patient's rows")
        files = [
            file for name in manifest.named(change.manifest) for file in tables_under(workspace.root / name)
        ]
        eraser = _Eraser(change, Traces.of(merges.ids_of(workspace, patient_id), files))
        eraser.from_facts()
        eraser.from_folders()
        eraser.from_journal()
        erased = change.manifest["erased"]
        with work.engine(workspace).begin() as connection:
            eraser.from_work(connection)
            if not eraser.removed.total() and digest(patient_id) not in erased.get("patient_id", ()):
                raise HospFlowError("No row has that patient_id. Give the id, not the record number.")
            audit.log_erasure(workspace, connection, by, patient_id, f"{eraser.removed.total()} rows")
        for name, ids in eraser.traces.ids.items():
            erased[name] = sorted({*erased.get(name, ()), *map(digest, ids)})
    eraser.from_journal()  # what arrived meanwhile. From now on, the listener keeps nothing of theirs
    with workspace.change() as change:
        pruning.prune(workspace.root, change.manifest, at_once=True)
    if work.engine(workspace).dialect.name == "sqlite":
        with work.engine(workspace).connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")  # its journal still has the rows
    return +eraser.removed


class _Eraser:
    """A file in use never changes, as readers cache it by name. So each is copied, and the copy put in use."""

    def __init__(self, change: Change, traces: Traces) -> None:
        self.change, self.traces, self.root = change, traces, change.workspace.root
        self.removed: Counter[str] = Counter()
        self.renamed: dict[str, str] = {}

    def from_facts(self) -> None:
        cleaned = cache(self._cleaned_part)  # snapshots share parts
        for facts in manifest.snapshots(self.change.manifest):
            for parts in facts.values():
                for part in parts:
                    part["file"], count = cleaned(part["file"])
                    part["rows"] -= count
                    if count and part.get("hidden"):
                        part["hidden"] = hidden_in(self.root / part["file"])

    def from_folders(self) -> None:
        state, cleaned = self.change.manifest, cache(self._cleaned_folder)
        for entry in state["imports"]:
            entry["folder"] = cleaned(entry["folder"])
        for versions in state["models"].values():
            for version in versions:
                version["folder"] = cleaned(version["folder"])
        for publications in state["publications"].values():
            for publication in publications:
                publication["folder"] = cleaned(publication["folder"])
                publication["model"] = publication["model"] and cleaned(publication["model"])
        for archive in chain.from_iterable(state["archives"].values()):
            archive["folder"] = cleaned(archive["folder"])
        for update in state["updates"].values():
            update["folder"] = cleaned(update["folder"])
            update["amends"] = self.renamed.get(update["amends"], update["amends"])

    def from_journal(self) -> None:
        with Journal.if_any(self.change.workspace) as journal:
            if journal:
                self.removed["feed"] += journal.erase(self.traces.ids["patient_id"])

    def from_work(self, connection: sa.Connection) -> None:
        for table in reversed(work.tables_in(connection.engine)):
            theirs = [table.c[name].in_(ids) for name, ids in self.traces.ids.items() if name in table.c]
            if theirs and "patient_id" in table.c:  # a group shares its appointment id
                theirs = [theirs[0], sa.and_(table.c.patient_id.is_(None), sa.or_(*theirs))]
            if theirs and table.name not in work.AUDIT_TABLES:
                self.removed["work"] += connection.execute(table.delete().where(sa.or_(*theirs))).rowcount

    def _cleaned_part(self, name: str) -> tuple[str, int]:
        file = self.root / name
        if not (count := self.traces.count(file)):
            return name, 0
        copy = self.change.new_folder("facts") / file.name
        self.traces.copy_without(file, copy)
        self.removed["facts"] += count
        return self.change.relative(copy), count

    def _cleaned_folder(self, name: str) -> str:
        folder = self.root / name
        counts = {file: count for file in tables_under(folder) if (count := self.traces.count(file))}
        if not counts:
            return name
        copy = self.change.new_folder(Path(name).parent.as_posix())
        shutil.copytree(folder, copy, dirs_exist_ok=True)
        for file in counts:
            self.traces.copy_without(file, copy / file.relative_to(folder))
        self.removed[Path(name).parts[0]] += sum(counts.values())
        self.renamed[name] = self.change.relative(copy)
        return self.renamed[name]
