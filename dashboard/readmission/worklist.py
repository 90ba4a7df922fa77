"""Today's list, with the chosen patient beside it."""

import pandas as pd
import streamlit as st

from dashboard import markup, session, tables, takeaway, widgets
from dashboard.readmission import patient
from dashboard.tables import Column
from dashboard.units import chosen_unit, covered
from hospflow_core.readmission import bookings, published, work, worklist
from hospflow_core.readmission.settings import ReadmissionSettings
from hospflow_core.workspace.viewer import Viewer

PICKED = "readmission-patient"
PLACES = {"Everyone": None, "In a bed": True, "Discharged": False}
MOST_LISTED = 500
_FOLLOW_UP = "Follow-\u2060up\xa0and\xa0call"  # unbroken, so that long reasons cannot squeeze its column
_TONES: dict[str, tables.Tone] = {
    published.NOT_BOOKED: "alert",
    published.IN_DOUBT: "watch",
    bookings.UNCONFIRMED: "watch",
    published.SEEN: "good",
}
_EXPORTED = [
    "patient_id",
    "name",
    "record_number",
    "phone",
    "where",
    "p_readmit",
    "band",
    "lace",
    "why",
    "follow_up",
    "to_do",
    "call",
]


@st.fragment
def show() -> None:
    viewer = session.viewer()
    everyone, about = worklist.ranked(viewer), worklist.read(viewer, published.ABOUT).iloc[0]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        unit = chosen_unit(viewer, everyone["unit"].unique(), "visible")
        matching, capacity = _filtered(viewer, unit)
        listed = worklist.within(matching, capacity)
        rows = worklist.described(viewer, matching[listed])
        takeaway.export(viewer, "readmission-list", rows[_EXPORTED])
        takeaway.print_button(
            viewer,
            "readmission/sheet.html",
            f"Readmission list, {covered(viewer, unit)}",
            lambda: {"rows": rows.to_dict("records"), "actions": work.ACTIONS},
            rows["patient_id"],
            task="readmission",
        )
    if rows.empty:
        st.info("Nobody is on the list with these choices.")
    else:
        _list_and_patient(viewer, rows)
    left_off = matching[~listed]
    markup.show(
        "readmission/about.html",
        about=about,
        left_off=len(left_off),
        high=(left_off["band"] == published.HIGH).sum(),
    )


def _filtered(viewer: Viewer, unit: str | None) -> tuple[pd.DataFrame, int]:
    who = st.segmented_control(
        "Show",
        list(PLACES),
        default="Everyone",
        required=True,
        key="readmission-who",
        persist_state="session",
    )
    usual = min(max(viewer.workspace.settings(ReadmissionSettings).capacity, 1), MOST_LISTED)
    capacity = st.number_input(
        "Patients today",
        1,
        MOST_LISTED,
        usual,
        key="readmission-capacity",
        persist_state="session",
        width=130,
        help="How many patients you have time for. The list is cut there.",
    )
    sought = st.text_input(
        "Find a patient",
        placeholder="Name or number",
        key="readmission-find",
        live=True,
        autocomplete="off",
        persist_state="session",
    ).strip()
    return worklist.matching(viewer, sought, unit, PLACES[who]), capacity


def _list_and_patient(viewer: Viewer, rows: pd.DataFrame) -> None:
    if st.session_state.get(PICKED) not in rows["stay_id"].tolist():
        st.session_state[PICKED] = rows["stay_id"].iloc[0]
    has_visits = (rows["follow_up"] != published.UNKNOWN).any()
    columns = [
        Column("Patient", "name", "tight", below="where"),
        Column("Risk", "p_readmit", "chance"),
        Column("LACE", "lace", "number", minor=True),
        Column("Why", "why", spare=True),
        Column(_FOLLOW_UP, "follow_up", "chips", below="progress", tones=_TONES)
        if has_visits
        else Column("To do", "to_do"),
    ]
    rows = rows.assign(
        progress=[". ".join(filter(None, lines)) for lines in zip(rows["call"], rows["to_do"], strict=True)]
    )
    left, right = st.columns([3, 2])
    with left:
        tables.worklist(rows, columns, title="Readmission list", ids="stay_id", key=PICKED)
    picked = rows[rows["stay_id"] == st.session_state[PICKED]].iloc[0]
    with right, widgets.side_panel(f"readmission-{picked.name}"):
        patient.show(viewer, picked)
