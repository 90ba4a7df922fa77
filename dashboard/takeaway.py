"""Taking data off the screen, as a file or on paper. Each time goes into the audit log."""

import codecs
import mimetypes
import secrets
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd
import streamlit as st

from dashboard import markup
from hospflow_core.access.patients import in_csv, in_rows
from hospflow_core.workspace import results
from hospflow_core.workspace.spreadsheets import csv_bytes, xlsx_bytes
from hospflow_core.workspace.viewer import Viewer


def download(
    viewer: Viewer, label: str, file_name: str, make: Callable[[], bytes], patients: Iterable[str] = ()
) -> None:
    """`make` runs only on a click. The file's name must hold no patient data: it reaches a URL.

    A CSV is logged with every patient whose id it holds. For any other file, name the `patients`.
    """
    named = list(patients)

    def audited() -> bytes:
        content = make()
        held = in_csv(viewer.workspace, content) if file_name.endswith(".csv") else ()
        viewer.audit("export", file_name, [*named, *held])
        return content

    st.download_button(
        label,
        audited,
        file_name,
        mimetypes.guess_type(file_name)[0],
        key=f"download-{file_name}",
        on_click="ignore",
        icon=":material/download:",
    )


def export(viewer: Viewer, name: str, rows: pd.DataFrame) -> None:
    """A list as xlsx or CSV."""
    menu = st.popover("Export", icon=":material/download:", key=f"export-{name}", on_change="rerun")
    if menu.open:
        patients = in_rows(viewer.workspace, rows)
        with menu:
            download(viewer, "Excel workbook", f"{name}.xlsx", lambda: xlsx_bytes({name: rows}), patients)
            download(viewer, "CSV", f"{name}.csv", lambda: codecs.BOM_UTF8 + csv_bytes(rows))


def print_button(
    viewer: Viewer,
    template: str,
    title: str,
    values: Callable[[], dict[str, Any]],
    patients: Iterable[str] = (),
    *,
    task: str,
) -> None:
    """Print a template that extends `sheet.html`, with the figures that `task` has published."""
    if not st.button("Print", key=f"print-{template}", icon=":material/print:"):
        return
    workspace = viewer.workspace
    stamp = {
        "printed_at": workspace.now(),
        "printed_by": viewer.user,
        "made_up": workspace.manifest()["demo"],
        "rule_of_thumb": results.rule_of_thumb(workspace, task),
    }
    html = markup.render(template, title=title, **stamp, **values())
    viewer.audit("print", title, patients)
    printer = st.components.v2.component("printer", js=markup.asset("print.js"))
    printer(data={"html": html, "job": secrets.token_hex(4)}, width="content", height=0)
