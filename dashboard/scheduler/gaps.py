"""Gaps, and who on the wait list fits each."""

import pandas as pd
import streamlit as st

from dashboard import audit, live, markup, session, tables, takeaway
from dashboard.scheduler import parts
from dashboard.tables import Column, Tone
from hospflow_core.scheduling.desk import waitlist
from hospflow_core.scheduling.desk.gaps import BOOKED, CANCELLATION, CLASH, FILLED, OPEN, gaps
from hospflow_core.scheduling.desk.outlook import in_clinics, storms
from hospflow_core.scheduling.desk.records import published
from hospflow_core.scheduling.published import WAITLIST
from hospflow_core.workspace.calls import DECLINED, MESSAGE, UNDO, WRONG_NUMBER
from hospflow_core.workspace.viewer import Viewer

MOST_GAPS, MOST_CANDIDATES = 200, 30
TONES: dict[str, Tone] = {
    CANCELLATION: "watch",
    FILLED: "good",
    BOOKED: "good",
    CLASH: "alert",
    MESSAGE: "watch",
}
EXPORTED = ["patient_id", "name", "record_number", "phone", "urgency", "added_at", "due_by", "answer"]


def view() -> None:
    viewer = session.viewer()
    left, right = st.columns([4, 8], gap="medium")
    with left:
        with st.container(horizontal=True, vertical_alignment="center"):
            rows = in_clinics(gaps(viewer), parts.clinic_filter(viewer))
            never_booked = rows["status"] == OPEN
            if never_booked.any() and not st.toggle(
                "All open slots", key="scheduler-all-gaps", persist_state="session"
            ):
                rows = rows[~never_booked]
        if rows.empty:
            st.info(
                "No gap is known in the next 14 days. A cancellation, in the export or on a call, opens one."
            )
            return
        gap = _pick(rows, storms(viewer))
    with right:
        if pd.notna(gap["patient_id"]):
            _taker(gap)
        elif published(viewer, WAITLIST).empty:
            st.info(
                "Import a file of **waitlist** to see who could take each gap.", icon=":material/upload_file:"
            )
        else:
            _candidates(viewer, gap)


def _pick(found: pd.DataFrame, stormy: dict[pd.Timestamp, str]) -> pd.Series:
    rows, key = parts.worded(found[:MOST_GAPS]), "scheduler-gap"
    warnings = {day: f"{storm} expected" for day, storm in stormy.items()}
    rows["storm"] = [warnings.get(day, "") for day in rows["starts_at"].dt.normalize()]
    rows["state"] = list(zip(rows["status"], rows["storm"], strict=True))
    if st.session_state.get(key) not in set(rows["gap_id"]):
        first_open = rows["patient_id"].isna().argmax()
        st.session_state[key] = rows["gap_id"].iloc[first_open]
    columns = [
        Column("Gap", "when", "strong", below="where", sort_by="starts_at"),
        Column(
            "Status", "state", "chips", below="name", tones=TONES | dict.fromkeys(warnings.values(), "alert")
        ),
    ]
    picked = tables.worklist(rows, columns, title="Gaps", ids="gap_id", key=key, height=500)
    if len(found) > MOST_GAPS:
        st.caption(f"The first {MOST_GAPS} of {len(found):,}. Choose a clinic to see further.")
    return rows[rows["gap_id"] == picked].iloc[0]


def _taker(gap: pd.Series) -> None:
    audit.shown("A gap's taker", [gap["patient_id"]])
    markup.show(
        "scheduler/taker.html",
        on_action=lambda _, patient_id: waitlist.answer(session.viewer(), gap, patient_id, UNDO),
        gap=gap,
        details=parts.joined([gap["record_number"]], [gap["phone"]], [gap["language"]])[0],
    )


def _candidates(viewer: Viewer, gap: pd.Series) -> None:
    waiting = waitlist.candidates(viewer, gap)
    top = st.container(horizontal=True, vertical_alignment="center", wrap=False)
    with top:
        markup.show("scheduler/gap.html", gap=gap, fitting=len(waiting))
    if waiting.empty:
        return
    with top:
        takeaway.export(viewer, "wait-list", waiting[EXPORTED])
    rows = waiting[:MOST_CANDIDATES].assign(
        due=lambda rows: parts.days("due by", rows["due_by"]),
        number=lambda rows: rows["phone"].mask(rows["wrong_number"], WRONG_NUMBER),
        notes=lambda rows: parts.joined(
            parts.signed(viewer, rows["answer_by"], rows["answer_at"]),
            parts.days("has a visit", rows["next_visit"]),
        ),
        actions=lambda rows: [
            [UNDO] if answer == DECLINED else waitlist.ANSWERS for answer in rows["answer"]
        ],
    )
    columns = [
        Column("Patient", "name", "strong", below="record_number"),
        Column("Phone", "number", "tight", below="language"),
        Column("Urgency", "urgency", "tight", below="due", sort_by="rank", spare=True),
        Column("Days waited", "days_waited", "number", minor=True),
        Column("Status", "answer", "chips", below="notes", tones=TONES),
        Column("Offer", "actions", "buttons"),
    ]
    rows = live.steady(f"Candidates for {gap['gap_id']}", rows, "patient_id")
    rows.loc[rows["dropped"], "actions"] = None
    tables.worklist(
        rows,
        tables.filled(rows, columns),
        title="Wait-list candidates",
        ids="patient_id",
        key="scheduler-candidates",
        height=490,
        on_action=lambda action, patient_id: waitlist.answer(session.viewer(), gap, patient_id, action),
        pickable=False,
    )
