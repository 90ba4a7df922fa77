"""Corrections to the staffed and the blocked beds."""

import pandas as pd
import streamlit as st

from dashboard import failures, session, tables, words
from dashboard.tables import Column
from hospflow_core.inpatient.census import staffing
from hospflow_core.inpatient.census.exported_beds import Figure
from hospflow_core.inpatient.census.outlook import Outlook
from hospflow_core.inpatient.census.staffing import State
from hospflow_core.workspace import wording
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer

CORRECTIONS = [
    Column("Unit", "unit", "strong"),
    Column("Beds", "said"),
    Column("First day", "first_night", "day"),
    Column("Last day", "until", below="why", sort_by="holds_to"),
    Column("State", "state", "chips", below="withdrawn", tones={State.IN_FORCE: "good"}),
    Column("Reason", "note"),
    Column("By", "author", below="when", sort_by="recorded_at"),
]
TAKE_BACK, MOST_LISTED = "Take back", 50


def button(viewer: Viewer) -> None:
    if viewer.may(Permission.STAFFING) and st.button("Correct beds", icon=":material/edit:"):
        _correct()


@st.dialog("Correct beds")
def _correct() -> None:
    viewer = session.viewer()
    today = pd.Timestamp(viewer.workspace.now()).normalize()
    unit = st.selectbox("Unit to correct", staffing.units(viewer))
    figure = st.segmented_control(
        "Figure", list(Figure), default=Figure.STAFFED, required=True, format_func=str.capitalize
    )
    now = dict(zip(Figure, staffing.beds(viewer, pd.DatetimeIndex([today]), [unit]), strict=True))[figure]
    with st.form(f"{figure}-beds-{unit}", border=False):
        beds = st.number_input(
            f"{figure.capitalize()} beds",
            0,
            staffing.MOST_BEDS,
            None,  # Streamlit puts a default back into a box that is emptied
            placeholder="No figure now" if now[unit].isna().all() else f"Now {now.at[today, unit]:,.0f}",
        )
        st.caption("Leave it empty to go back to the export's figure.")
        left, right = st.columns(2)
        first = left.date_input("First day", today, required=True, format="YYYY-MM-DD")
        last = right.date_input(
            "Last day",
            None,
            format="YYYY-MM-DD",
            help="It holds through that night. Left empty, it holds until the export's figure changes.",
        )
        note = st.text_input("Reason", max_chars=staffing.LONGEST_NOTE)
        if st.form_submit_button("Save", type="primary"):
            with failures.refusals():
                staffing.correct(viewer, unit, beds, first, last, note, figure)
                said = "the export's figure" if beds is None else wording.counted(beds, f"{figure} bed")
                st.toast(f"{words.plain(unit)}: {said} from {wording.day(first)}.")
                st.rerun()


def show(viewer: Viewer, outlook: Outlook) -> None:
    rows = staffing.corrections(viewer, outlook.nights_to_come["night"].min())
    if rows.empty:
        return
    stands = rows["state"].isin([State.IN_FORCE, State.TO_COME])
    by_export = rows["last_night"].isna() & rows["holds_to"].notna()
    rows = rows.assign(
        said=[
            f"{row.figure.capitalize()}: {'as exported' if pd.isna(row.beds) else f'{row.beds:,.0f}'}"
            for row in rows.itertuples()
        ],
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
        title="Corrections to beds",
        ids="id",
        key="beds-corrections",
        height=220,
        on_action=lambda _, correction: staffing.take_back(session.viewer(), int(correction)),
        pickable=False,
    )
