"""The data report of an import, with the refresh and the undo that may follow it."""

from datetime import datetime

import pandas as pd
import streamlit as st

from dashboard import charts, jobs, markup, tables, takeaway
from dashboard.failures import refusals
from dashboard.tables import Column
from dashboard.words import plain
from hospflow_core.intake import Report, review, uploads
from hospflow_core.tables import TABLES
from hospflow_core.workspace import wording
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer

IMPORTS_LISTED = 30
IMPORTED = "data-imported"  # what to say about this tab's own last import


def held_back(viewer: Viewer) -> None:
    def accept() -> None:
        with refusals():
            uploads.accept_held_back(viewer)
            st.toast("The files were imported. Refresh to update the pages.")

    reasons = uploads.held_back(viewer)
    for file, reason in reasons.items():
        st.warning(
            plain(f"The last nightly import was held back by {file}: {reason}"), icon=":material/pause:"
        )
    if uploads.can_accept(viewer):
        st.button("The files are right: import them", on_click=accept)


def refresh_button(viewer: Viewer, key: str = "refresh") -> None:
    jobs.job_button(viewer, Permission.DATA, "Refresh now", ["refresh"], key=key)


def show(viewer: Viewer) -> None:
    reports = uploads.reports(viewer, IMPORTS_LISTED)
    if not reports:
        st.info("Nothing has been imported yet.")
        return
    choice, job = st.columns([2, 1], gap="medium")
    with job.container(horizontal_alignment="right"):
        refresh_button(viewer)
    with choice.container(horizontal=True):
        place = st.selectbox(
            "Import",
            range(len(reports)),
            format_func=lambda n: _title(reports[n]),
            label_visibility="collapsed",
            width=350,
        )
        report = reports[place]
        if report.set_aside_file:
            label = "Rows set aside" if report.rows_set_aside else "Rows removed"
            takeaway.download(viewer, label, "set-aside.csv", lambda: uploads.set_aside_rows(viewer, report))
        if place == 0 and not viewer.workspace.manifest()["demo"]:
            _undo(viewer, report)
    with choice:
        markup.show("sentence.html", sentence=_outcome(report), details=[_last_census(report)])
    for notice in report.notices:
        st.info(plain(notice))
    _files(report)
    left, right = st.columns(2)
    with left:
        _tables(report)
    if report.census:
        with right:
            _census(report)


def unlocks(viewer: Viewer) -> None:
    held = viewer.workspace.manifest()["facts"]
    rows = [
        (name, gain, ", ".join(TABLES[name].enough))
        for name, gain in review.UNLOCKS.items()
        if not held.get(name)
    ]
    if rows:
        st.subheader("What each further table would add" if held else "One table is enough to start")
        columns = [Column("Table", "table", "strong"), Column("Adds", "adds"), Column("Needs only", "needs")]
        tables.table(pd.DataFrame(rows, columns=["table", "adds", "needs"]), columns, title="Further tables")


def _title(report: Report) -> str:
    what = ", ".join(report.tables) if len(report.tables) < 3 else f"{len(report.tables)} tables"
    return f"Import of {wording.time(datetime.fromisoformat(report.imported_at))}: {what}"


def _outcome(report: Report) -> str:
    rows = wording.counted(sum(file.read for file in report.files), "row")
    aside = f"{report.rows_set_aside:,}" if report.rows_set_aside else "none"
    removed = sum(table.removed for table in report.tables.values())
    return (
        f"{rows} read, and {aside} set aside."
        + f" {wording.counted(removed, 'stored row')} removed." * bool(removed)
    )


def _last_census(report: Report) -> str:
    if not report.census:
        return ""
    day, patients = max(report.census.items())
    return (
        f"In a bed at 00:00 on {wording.day(pd.Timestamp(day))}: {patients:,}. Check it against your census."
    )


def _undo(viewer: Viewer, report: Report) -> None:
    def undo() -> None:
        with refusals():
            uploads.undo(viewer, report)
            st.session_state.pop(IMPORTED, None)
            st.toast("The import was undone. Refresh to update the pages.")

    with st.popover("Undo", icon=":material/undo:", key=f"undo-{report.imported_at}"):
        st.write(
            "The tables go back to how they were before this import, and the models and lists made from it "
            "are withdrawn. People's own entries stay."
        )
        st.button("Undo this import", on_click=undo)


def _files(report: Report) -> None:
    rows = pd.DataFrame(
        {
            "file": file.file,
            "table": file.table,
            "kind": {"full": "Full extract", "changes": "List of changes"}.get(file.extract, ""),
            "read": file.read,
            "kept": file.kept,
            "aside": sum(file.set_aside.values()),
            "details": file.details(),
            "ignored": f"Columns ignored: {', '.join(file.ignored_columns)}" if file.ignored_columns else "",
        }
        for file in sorted(report.files, key=lambda file: not file.details())  # trouble first
    )
    columns = [
        Column("File", "file", "strong"),
        Column("Table", "table", below="kind", spare=True),
        Column("Read", "read", "number"),
        Column("Kept", "kept", "number", spare=True),
        Column("Set aside", "aside", "number"),
        Column("Reasons", "details", below="ignored"),
    ]
    tables.table(rows, columns, title="Files")
    if report.skipped:
        st.caption(plain(f"Skipped, as they fill no table: {', '.join(report.skipped)}"))


def _tables(report: Report) -> None:
    st.subheader("Tables")
    rows = pd.DataFrame({"table": name} | vars(table) for name, table in report.tables.items())
    columns = [Column("Table", "table", "strong")]
    columns += [Column(name.title(), name, "number") for name in ("added", "updated", "removed", "rows")]
    columns += [Column("From", "first", "tight"), Column("To", "last", "tight")]
    tables.table(rows, columns, title="Tables")
    for name, table in report.tables.items():
        listed = "" if TABLES[name].snapshot else ", listed with the rows set aside"
        for reason, count in table.withdrawn.items():
            st.caption(plain(f"Removed from {name}: {count:,} ({reason}){listed}"))


def _census(report: Report) -> None:
    st.subheader("Census at 00:00, to compare with the official one")
    rows = pd.DataFrame(
        {"Day": pd.to_datetime(list(report.census)), "In a bed": list(report.census.values())}
    )
    charts.show(
        [charts.line("In a bed", rows["Day"], rows["In a bed"])],
        rows.iloc[::-1],
        title="Daily census",
        y=charts.Axis(whole=True),
        height=220,
    )
