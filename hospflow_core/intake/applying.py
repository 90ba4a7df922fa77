"""Storing a batch: every file goes in, or none does."""

from __future__ import annotations

import logging
from datetime import datetime

from hospflow_core.intake import history, review, rules
from hospflow_core.intake.batch import Batch
from hospflow_core.intake.erased import leave_out_erased
from hospflow_core.intake.report import SET_ASIDE_FILE, Report, TableReport
from hospflow_core.intake.set_aside import EARLIER, write_set_aside
from hospflow_core.intake.staging import SET_ASIDE
from hospflow_core.intake.store import Store
from hospflow_core.intake.validation import Validated
from hospflow_core.tables import TABLES
from hospflow_core.workspace import Change
from hospflow_core.workspace.facts import visible
from hospflow_core.workspace.manifest import Import

log = logging.getLogger(__name__)
OF_A_STAY = ("moves", "events", "codes", "notes")


def apply(batch: Batch) -> Report:
    with batch.workspace.change() as change:
        _Application(batch, change).run()
    history.note_taken(batch.workspace, batch.paths)
    return batch.report


class _Application:
    def __init__(self, batch: Batch, change: Change) -> None:
        self.batch, self.change, self.manifest = batch, change, change.manifest
        self.desk, self.report, self.now = batch.desk, batch.report, batch.workspace.now()
        facts = change.new_folder("facts")
        self.stores = {
            name: Store(self.desk, change, facts, table, self.now) for name, table in TABLES.items()
        }
        self.before = {name: store.rows() for name, store in self.stores.items() if store.parts}

    def run(self) -> None:
        folder = self.change.new_folder("imports")
        entry = Import(
            folder=self.change.relative(folder),
            imported_at=self.now.isoformat(),
            facts_before=dict(self.manifest["facts"]),
            exported_before=self.manifest["exported"],
        )
        leave_out_erased(self.batch.validated, self.manifest["erased"])
        for name, store in self.stores.items():
            if files := [validated for validated in self.batch.validated if validated.table.name == name]:
                self._store(store, files)
        exported = self._exported()
        self.manifest["exported"] = self.report.exported = exported.isoformat() if exported else None
        self.report.imported_at, self.report.files = entry["imported_at"], self.batch.file_reports()
        if write_set_aside(self.desk, self.batch.validated, folder / SET_ASIDE_FILE):
            self.report.set_aside_file = str(folder / SET_ASIDE_FILE)
        review.review(self.report, self.before, self.stores, exported)
        self.report.save(folder)
        history.record(self.manifest, entry, self.desk.settings.undoable_imports)

    def _exported(self) -> datetime | None:
        """The latest admission, booking or event; with no booking dates, the day after the last visit."""
        latest = [
            f"(SELECT max({visible(store.table.dates_export)}) FROM {store.rows()})"
            for store in self.stores.values()
            if store.table.dates_export
        ]
        latest.append(f"""(SELECT max(starts_at::DATE) + INTERVAL 1 DAY FROM {self.stores["appointments"].rows()}
                           WHERE status IN ('attended', 'no_show') HAVING count(booked_at) = 0)""")
        return self.desk.rows(f"SELECT greatest({', '.join(latest)})")[0][0]

    def _store(self, store: Store, files: list[Validated]) -> None:
        name = store.table.name
        log.info("Storing %s", name)
        summary = self.report.tables[name] = TableReport()
        for validated in files:  # in the order given, so that a later file updates an earlier one
            added, updated = store.upsert(validated.kept, validated.staged.columns, validated.count_kept())
            summary.added += added
            summary.updated += updated
        if name in OF_A_STAY:
            self.report.notices += review.unknown_stays(self.stores["stays"], _stay_ids(files), name)
        if store.table.snapshot:
            summary.removed = store.remove(self._open_and_gone(store, files))
        if name == "stays" and store.parts:
            self._remove_impossible_stays(store, files, summary)

    def _open_and_gone(self, store: Store, files: list[Validated]) -> str:
        gone = [f"NOT EXISTS (FROM {f.kept} new WHERE {store.same_key(f.staged.columns)})" for f in files]
        if store.table.name == "planned_admissions":  # the rest are history, which the forecast learns from
            today = (self._exported() or self.now).date()
            gone += ["old.stay_id IS NULL", "old.cancelled_at IS NULL", f"old.planned_for >= DATE '{today}'"]
        return " AND ".join(gone)

    def _remove_impossible_stays(self, store: Store, files: list[Validated], summary: TableReport) -> None:
        """These rules look at all of a patient's stays, so they may also remove one that was stored before."""
        stays = rules.impossible_stays(store.rows(), self.desk.settings.longest_open_stay_days)
        self.desk.database.execute(f"CREATE TEMP TABLE impossible AS FROM {stays}")
        if not (count := self.desk.count("impossible")):
            return
        earlier = f"impossible ANTI JOIN {_stay_ids(files)} USING (stay_id)"
        for reason, times in self.desk.rows(
            f"SELECT _column || ' ' || _reason, count(*) FROM {earlier} GROUP BY 1"
        ):
            self.report.notices.append(f"Stays of earlier imports set aside, as {reason}: {times:,}")
        self.desk.database.execute(f"""
            INSERT INTO dropped SELECT {EARLIER}, NULL, '{SET_ASIDE}', _column, _reason,
                to_json(struct_pack(stay_id, patient_id, admitted_at, discharged_at)) FROM {earlier}""")
        for validated in files:
            rows = f"{validated.kept} JOIN (SELECT stay_id, _column, _reason FROM impossible) USING (stay_id)"
            validated.drop(rows, "_column", "_reason")
        if "stays" in self.before:
            summary.removed = self.desk.count(f"impossible SEMI JOIN {self.before['stays']} USING (stay_id)")
        summary.added -= count - summary.removed
        store.remove("old.stay_id IN (SELECT stay_id FROM impossible)")


def _stay_ids(files: list[Validated]) -> str:
    return f"({' UNION ALL '.join(f'SELECT stay_id FROM {validated.kept}' for validated in files)})"
