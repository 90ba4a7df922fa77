"""The weekly look: long stays, and the beds that delays keep filled."""

import streamlit as st

from dashboard import charts, tables
from dashboard.month import avoidable
from dashboard.tables import Column
from dashboard.words import plain
from hospflow_core.inpatient.census import looking_back
from hospflow_core.inpatient.census.outlook import Outlook, named
from hospflow_core.inpatient.census.published import LONG_STAYS
from hospflow_core.month import figures, published, records, report
from hospflow_core.workspace import results
from hospflow_core.workspace.results import ALL_UNITS
from hospflow_core.workspace.viewer import Viewer

PAST = {f"past_{nights}": f"{nights}+ nights" for nights in LONG_STAYS}
STAYS = [
    Column("Unit", "name", "strong"),
    Column("Patients", "census", "number"),
    *(Column(title, name, "number") for name, title in PAST.items()),
    Column("7+ against last week", "change", "number", spec="+z.0f"),
]


def show(viewer: Viewer) -> None:
    stays, delays = st.columns([1.15, 1], gap="medium")
    with stays:
        if outlook := Outlook.of(viewer):
            rows = looking_back.long_stays(outlook)
            st.markdown("**Long stays at midnight**")
            tables.table(rows.assign(name=rows["unit"].map(named)), STAYS, title="Long stays", height=270)
            _trend(outlook)
    with delays:
        if results.current(viewer.workspace, published.TASK):
            _avoidable(viewer)


def _avoidable(viewer: Viewer) -> None:
    rows, cost = figures.weeks_causes(viewer), records.bed_day_cost(viewer)
    if rows.empty:
        st.markdown("**No avoidable bed-day is recorded in the last seven nights.**")
        st.caption(avoidable.SOURCES)
    else:
        st.markdown(f"**Last seven nights: {plain(report.lost_days(rows, cost))}**")
        avoidable.table(rows, cost)


def _trend(outlook: Outlook) -> None:
    rows = outlook.recent[outlook.recent["unit"] == ALL_UNITS]
    rows = rows[["night", *PAST]].rename(columns=PAST | {"night": "Night"})
    lines = [
        charts.line(title, rows["Night"], rows[title], style) for style, title in enumerate(PAST.values())
    ]
    charts.show(lines, rows, title="Long stays by night", y=charts.Axis("Patients", whole=True), height=220)
