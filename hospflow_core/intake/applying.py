"""Storing a batch: every file goes in, or none does."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from itertools import groupby

from hospflow_core.intake import (
    dating,
    extracts,
    feeds,
    history,
    identity,
    resolution,
    review,
    transfers,
    twins,
    updating,
)
from hospflow_core.intake.batch import Batch
from hospflow_core.intake.dating import Dated
from hospflow_core.intake.erased import leave_out_erased
from hospflow_core.intake.report import SET_ASIDE_FILE, FileReport, Report, TableReport
from hospflow_core.intake.set_aside import note_excluded, note_removed, write_set_aside
from hospflow_core.intake.store import Store, timestamp
from hospflow_core.tables import TABLES
from hospflow_core.workspace import Change
from hospflow_core.workspace.facts import literal, visible
from hospflow_core.workspace.manifest import Scope

log = logging.getLogger(__name__)

Guard = Callable[[Report, dict[str, Store]], None]  # sees the result, and may raise to leave all as it was


def apply(batch: Batch, *, newest: bool = False, live: bool = False, guard: Guard | None = None) -> Report:
    """`live` marks files that come through the day."""
    with batch.workspace.change(Scope.FACTS) as change:
        application = _Application(batch, change)
        application.run(newest, live)
        if guard:
            guard(batch.report, application.stores)
    history.note_taken(batch.workspace, batch.paths)
    return batch.report


class _Application:
    def __init__(self, batch: Batch, change: Change) -> None:
        self.batch, self.change, self.manifest = batch, change, change.manifest
        self.scratch, self.report, self.now = batch.scratch, batch.report, batch.workspace.now()
        facts = change.new_folder("facts")
        self.stores = {name: Store(self.scratch, change, facts, table) for name, table in TABLES.items()}
        for store in self.stores.values():
            feeds.adopt(store, self.now)
            store.fold()
        self.before = {name: store.parts for name, store in self.stores.items()}
        self.counts_before = {name: store.count for name, store in self.stores.items()}
        self.found: dict[int, FileReport] = {}  # by file number, what storing it showed

    def run(self, newest: bool, live: bool) -> None:
        files, folder = self.batch.validated, self.change.new_folder("imports")
        entry = history.entry_for(self.change, folder)
        shown_before = {name: store.shown() for name, store in self.stores.items() if store.parts}
        leave_out_erased(files, self.manifest["erased"])
        dated = dating.in_order(files, self.stores, max(self.now, datetime.now()), newest=newest)
        if live:
            feeds.note_live(self.manifest, feeds.through_the_day(self.manifest, dated))
        self._store_all(dated)
        resolution.resolve(self.stores, set(self.report.tables))
        self._note_exported()
        self.report.notices += transfers.infer_moves(self.stores, self.before["stays"], dated)
        feeds.note_freshness(self.stores, dated, self.now)
        messages = self._store_messages()
        self._count()
        self.report.imported_at = entry["imported_at"]
        self.report.files = self.batch.file_reports(self.found) + messages
        if write_set_aside(self.scratch, files, folder / SET_ASIDE_FILE):
            self.report.set_aside_file = str(folder / SET_ASIDE_FILE)
        review.review(self.report, files, shown_before, self.stores)
        self.report.save(folder)
        history.record(self.manifest, entry, self.scratch.settings.undoable_imports)

    def _store_messages(self) -> list[FileReport]:
        """After the other files, whose stays they may speak of."""
        if not self.batch.message_files:
            return []
        from hospflow_core.intake.hl7.importing import store_messages  # slow to import

        reports, tables = store_messages(self.change, replace(self.batch, validated=self.batch.validated[:]))
        for name, store in self.stores.items():
            store.fold()
            if name in tables:
                self.report.tables.setdefault(name, TableReport())
        self.report.exported = self.manifest["exported"]
        return reports

    def _store_all(self, dated: list[Dated]) -> None:
        for name, store in self.stores.items():  # patients first, as merges say who is who in the rest
            if files := [one for one in dated if one.file.table.name == name]:
                log.info("Storing %s", name)
                self.report.tables[name] = TableReport()
                if name == "planned_admissions":  # which of them are still to come depends on it
                    self._note_exported()
                for _, readings in groupby(files, key=lambda one: one.moment):
                    self._store(store, list(readings), dated)
                updating.forget_withdrawn(store, files[-1].moment)
            if name == "patients":
                resolution.find_merges(store)

    def _store(self, store: Store, readings: list[Dated], batch: list[Dated]) -> None:
        """Store one file, which a profile may read into the table in several ways."""
        name, before = store.table.name, store.rows()
        newest = dating.table_moment(self.manifest["feeds"].get(name))
        for one in readings:
            if store.parts and (reused := identity.set_aside_reused(one.file, before)) and name == "stays":
                self._set_aside_charts(reused, one, batch)
            one.file.drop_shared_ids()
            twins.remove_from_feed(store, one.file, one.moment)
            counts = updating.upsert(store, one.file, one.moment, feeds.note_columns(store, one, self.now))
            self.report.tables[name].updated += counts.updated
            self.found[one.file.number] = FileReport(
                one.file.name,
                name,
                as_of=one.moment.isoformat(),
                unchanged=counts.unchanged,
                outdated=counts.outdated,
                reopened=counts.reopened,
            )
        for one in readings:
            report = self.found[one.file.number]
            report.withdraws = updating.withdraw_left_out(store, one.file, one.moment)
            if newest > dating.LONG_AGO and (store.table.snapshot or name in extracts.PLACES):
                comparison = extracts.Comparison(store, one, before, report.unchanged)
                others = [other for other in batch if other.file.table is store.table and other is not one]
                report.extract, lacking = comparison.lacking(others)
                report.lacks = updating.withdraw(store, lacking, one.moment)
                if newest > one.moment:
                    updating.withdraw(store, comparison.gone_since(), newest)

    def _set_aside_charts(self, stays: list[str], dated: Dated, batch: list[Dated]) -> None:
        """What came with another patient's stay would land on the chart of the one who has its id."""
        ids = f"(SELECT unnest([{', '.join(map(literal, stays))}]) EXCEPT SELECT stay_id FROM {dated.file.kept})"
        for one in batch:
            if one.night == dated.night and one.file.table.name in resolution.OF_A_STAY:
                reason = literal(identity.REUSED.format("patient"))
                one.file.drop(f"{one.file.kept} WHERE stay_id IN {ids}", "'stay_id'", reason)

    def _note_exported(self) -> None:
        """The latest admission, booking or event; with no booking dates, the day after the last visit."""
        # It seldom goes back, so old rows are read only if no recent one is left.
        exported = self._last_moment(since=self.manifest["exported"]) or self._last_moment()
        self.manifest["exported"] = exported.isoformat() if exported else None
        feeds.note_live(self.manifest, {})
        self.report.exported = self.manifest["exported"]

    def _last_moment(self, since: str | None = None) -> datetime | None:
        first = timestamp(since)
        latest = [
            f"(SELECT max({visible(time)}) FROM {store.shown()} WHERE {time} >= {first} - INTERVAL 2 DAY)"
            for store in self.stores.values()
            if (time := store.table.dates_export) and store.parts
        ]
        if (visits := self.stores["appointments"]).parts:
            latest.append(f"""(SELECT max(starts_at::DATE) + INTERVAL 1 DAY FROM {visits.shown()}
                               WHERE status IN ('attended', 'no_show') HAVING count(booked_at) = 0)""")
        [(moment,)] = self.scratch.rows(f"""
            SELECT max(moment) FROM (SELECT greatest({", ".join([*latest, "NULL::TIMESTAMP"])}) AS moment)
            WHERE moment >= {first} - INTERVAL 1 DAY""")
        return moment

    def _count(self) -> None:
        """Account for every row that was shown before and is not now, whichever table it is in."""
        for name, store in self.stores.items():
            reasons = note_removed(store, self.before[name], self.batch.validated)
            if name == "stays" and any(part.get("hidden") for part in store.parts):
                note_excluded(store, self.batch.validated)
            if reasons or name in self.report.tables:
                summary = self.report.tables.setdefault(name, TableReport())
                summary.withdrawn, summary.removed, summary.rows = reasons, sum(reasons.values()), store.count
                summary.added = max(0, store.count - self.counts_before[name] + summary.removed)
