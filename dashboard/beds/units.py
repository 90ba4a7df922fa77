"""Today by unit, and corrections to the staffed beds."""

import numpy as np
import pandas as pd
import streamlit as st

from dashboard import failures, session, tables, words
from dashboard.beds.brief import TITLES
from dashboard.tables import Column
from hospflow_core.inpatient.census import staffing
from hospflow_core.inpatient.census.outlook import Outlook, named
from hospflow_core.inpatient.census.staffing import State
from hospflow_core.workspace import wording
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer

SHORT, NO_FIGURE, EMPTY = "Likely short", "No bed figure", "No patient yet"
COLUMNS = [
    Column("Unit", "name", "strong"),
    *(Column(TITLES[name], name, "number") for name in ("staffed", "at_midnight", "occupied")),
    *(Column(TITLES[name], name, "number", spec=".1f") for name in ("expected_in", "expected_out")),
    *(Column(TITLES[name], name, "number", spec="+z.1f") for name in ("other", "net")),
    Column("Tonight (range)", "tonight", "number", sort_by="p50", spec=""),
    Column("Free tonight", "free", "number"),
    Column(TITLES["overflow"], "overflow", "chance"),
    Column("Warning", "flag", "chips", tones={SHORT: "alert", NO_FIGURE: "watch"}),
]
CORRECTIONS = [
    Column("Unit", "unit", "strong"),
    Column("Staffed", "beds"),
    Column("First night", "first_night", "day"),
    Column("Last night", "until", below="why", sort_by="holds_to"),
    Column("State", "state", "chips", below="withdrawn", tones={State.IN_FORCE: "good"}),
    Column("Reason", "note"),
    Column("By", "author", below="when", sort_by="recorded_at"),
]
TAKE_BACK, MOST_LISTED = "Take back", 50


def show(viewer: Viewer, outlook: Outlook, unit: str) -> None:
    rows = outlook.unit_table()
    lacks_figure = rows["staffed"].isna() & rows["staffed"].notna().any()
    rows = rows.assign(
        name=rows["unit"].map(named),
        tonight=[f"{row.p50} ({row.p10} to {row.p90})" for row in rows.itertuples()],
        flag=np.select([rows["free"] < 0, lacks_figure, rows["is_empty"]], [SHORT, NO_FIGURE, EMPTY], ""),
    )
    if outlook.days_late:
        st.warning(
            f"The export is late: “today” and “tonight” in this table are {wording.day(outlook.first_night)}."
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
    _corrections(viewer, outlook.nights_to_come["night"].min())


@st.dialog("Correct staffed beds")
def _correct(outlook: Outlook, chosen: str) -> None:
    units, first_night = staffing.units(session.viewer()), outlook.first_night.date()
    unit = st.selectbox("Unit to correct", units, units.index(chosen) if chosen in units else 0)
    now = outlook.unit_table().set_index("unit")["staffed"].get(unit)
    with st.form(f"staffed-beds-{unit}", border=False):
        beds = st.number_input(
            "Staffed beds",
            0,
            staffing.MOST_BEDS,
            None,  # Streamlit puts a default back into a box that is emptied
            placeholder="No figure now" if pd.isna(now) else f"Now {now:,.0f}",
        )
        st.caption("Leave it empty to go back to the export's figure.")
        left, right = st.columns(2)
        first = left.date_input("First night", first_night, required=True, format="YYYY-MM-DD")
        last = right.date_input(
            "Last night",
            None,
            format="YYYY-MM-DD",
            help="Left empty, it holds until the export's figure changes.",
        )
        note = st.text_input("Reason", max_chars=staffing.LONGEST_NOTE)
        if st.form_submit_button("Save", type="primary"):
            with failures.refusals():
                staffing.correct(session.viewer(), unit, beds, first, last, note)
                figure = "the export's figure" if beds is None else wording.counted(beds, "bed")
                st.toast(f"{words.plain(unit)}: {figure} from {wording.day(first)}.")
                st.rerun()


def _corrections(viewer: Viewer, tonight: pd.Timestamp) -> None:
    rows = staffing.corrections(viewer, tonight)
    if rows.empty:
        return
    stands = rows["state"].isin([State.IN_FORCE, State.TO_COME])
    by_export = rows["last_night"].isna() & rows["holds_to"].notna()
    rows = rows.assign(
        beds=rows["staffed_beds"]
        .map("{:,.0f}".format, na_action="ignore")
        .astype("str")
        .fillna("As exported"),
        until=[wording.day(night) or "Until the export's figure changes" for night in rows["holds_to"]],
        why=by_export.map({True: "then the export's newer figure"}),
        when=rows["recorded_at"].map(wording.time),
        withdrawn="by " + rows["withdrawn_by"] + ", " + [wording.time(at) for at in rows["withdrawn_at"]],
        button=stands.map({True: TAKE_BACK}),
    )
    tables.worklist(
        pd.concat([rows[stands], rows[~stands].head(MOST_LISTED)]),
        [*CORRECTIONS, Column("Action", "button", "buttons")]
        if viewer.may(Permission.STAFFING)
        else CORRECTIONS,
        title="Corrections to staffed beds",
        ids="id",
        key="beds-corrections",
        height=220,
        on_action=lambda _, correction: staffing.take_back(session.viewer(), int(correction)),
        pickable=False,
    )
