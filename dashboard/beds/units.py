"""Today by unit, and corrections to the staffed beds."""

import pandas as pd
import streamlit as st

from dashboard import failures, session, tables, words
from dashboard.beds.brief import TITLES
from dashboard.tables import Column
from hospflow_core.inpatient.census import staffing
from hospflow_core.inpatient.census.outlook import Outlook, named
from hospflow_core.workspace import wording
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer

SHORT = "Likely short"
COLUMNS = [
    Column("Unit", "name", "strong"),
    *(Column(TITLES[name], name, "number") for name in ("staffed", "at_midnight", "occupied")),
    *(Column(TITLES[name], name, "number", spec=".1f") for name in ("expected_in", "expected_out")),
    *(Column(TITLES[name], name, "number", spec="+z.1f") for name in ("other", "net")),
    Column("Tonight (range)", "tonight", "number", sort_by="p50", spec=""),
    Column("Free tonight", "free", "number"),
    Column(TITLES["overflow"], "overflow", "chance"),
    Column("Warning", "flag", "chips", tones={SHORT: "alert"}),
]
CORRECTIONS = [
    Column("Unit", "unit", "strong"),
    Column("Staffed", "beds"),
    Column("First night", "first_night", "day"),
    Column("Last night", "until", sort_by="last_night"),
    Column("Reason", "note"),
    Column("By", "author"),
    Column("When", "recorded_at", "time"),
]


def show(viewer: Viewer, outlook: Outlook, unit: str) -> None:
    rows = outlook.unit_table()
    rows = rows.assign(
        name=rows["unit"].map(named),
        tonight=[f"{row.p50} ({row.p10} to {row.p90})" for row in rows.itertuples()],
        flag=(rows["free"] < 0).map({True: SHORT}),
    )
    tables.table(rows, tables.filled(rows, COLUMNS), title="Units today", height=370)
    with st.container(horizontal=True, vertical_alignment="center"):
        late = ", less those who by this hour would have left" if rows["late_in_day"].any() else ""
        st.caption(
            f"Expected in: admissions still to come that will need a bed at midnight. "
            f"Expected out: the sum of the huddle's chances{late}.",
            width="stretch",
        )
        if viewer.may(Permission.STAFFING) and st.button("Correct staffed beds", icon=":material/edit:"):
            _correct(outlook, unit)
    _corrections(viewer)


@st.dialog("Correct staffed beds")
def _correct(outlook: Outlook, chosen: str) -> None:
    units, tonight = outlook.units, outlook.tonight.date()
    unit = st.selectbox("Unit to correct", units, units.index(chosen) if chosen in units else 0)
    now = outlook.unit_table().set_index("unit")["staffed"].get(unit)
    with st.form("staffed-beds", border=False):
        beds = st.number_input(
            "Staffed beds",
            0,
            staffing.MOST_BEDS,
            None if pd.isna(now) else int(now),
            help="Leave it empty to go back to the export's figure.",
        )
        left, right = st.columns(2)
        first = left.date_input("First night", tonight, format="YYYY-MM-DD")
        last = right.date_input(
            "Last night",
            None,
            format="YYYY-MM-DD",
            help="Left empty, it holds until the export has a later figure.",
        )
        note = st.text_input("Reason", max_chars=staffing.LONGEST_NOTE)
        if st.form_submit_button("Save", type="primary"):
            with failures.refusals():
                staffing.correct(session.viewer(), unit, beds, first, last, note)
                st.toast(f"Saved for {words.plain(unit)}.")
                st.rerun()


def _corrections(viewer: Viewer) -> None:
    rows = staffing.corrections(viewer).head(50)
    if len(rows):
        beds = rows["staffed_beds"].map("{:,.0f}".format, na_action="ignore")
        rows = rows.assign(
            beds=beds.astype("str").fillna("As exported"),
            until=[wording.day(night) or "Until the export's next figure" for night in rows["last_night"]],
        )
        tables.table(rows, CORRECTIONS, title="Corrections to staffed beds", height=220)
