"""Gaps, and who on the wait list fits each."""

import pandas as pd
import streamlit as st

from dashboard import markup, session, tables, takeaway
from dashboard.scheduler import parts
from dashboard.tables import Column, Tone
from hospflow_core.scheduling.desk import waitlist
from hospflow_core.scheduling.desk.outlook import in_clinics
from hospflow_core.scheduling.desk.records import published
from hospflow_core.scheduling.published import WAITLIST
from hospflow_core.workspace.viewer import Viewer

MOST_GAPS, MOST_CANDIDATES = 200, 30
TONES: dict[str, Tone] = {"Cancellation": "watch", "Filled": "good", waitlist.TOOK_IT: "good"}
EXPORTED = ["patient_id", "name", "record_number", "phone", "urgency", "added_at", "due_by", "answer"]


def view() -> None:
    viewer = session.viewer()
    left, right = st.columns([4, 8], gap="medium")
    with left:
        with st.container(horizontal=True, vertical_alignment="center"):
            gaps = in_clinics(waitlist.gaps(viewer), parts.clinic_filter(viewer))
            if not gaps["freed"].all() and not st.toggle(
                "All open slots", key="scheduler-all-gaps", persist_state="session"
            ):
                gaps = gaps[gaps["freed"]]
        if gaps.empty:
            st.info(
                "No gap is known in the next 14 days. A cancellation, in the export or on a call, opens one."
            )
            return
        gap = _pick(gaps)
    with right:
        if published(viewer, WAITLIST).empty:
            st.info(
                "Import a file of **waitlist** to see who could take each gap.", icon=":material/upload_file:"
            )
        else:
            _candidates(viewer, gap)


def _pick(gaps: pd.DataFrame) -> pd.Series:
    rows, key = parts.worded(gaps[:MOST_GAPS]), "scheduler-gap"
    rows["state"] = (
        rows["freed"].map({True: "Cancellation", False: "Open"}).mask(rows["taken_by"].notna(), "Filled")
    )
    if st.session_state.get(key) not in set(rows["gap_id"]):
        st.session_state[key] = rows["gap_id"].iloc[rows["taken_by"].isna().argmax()]  # the first still open
    columns = [
        Column("Gap", "when", "strong", below="where", sort_by="starts_at"),
        Column("Status", "state", "chips", tones=TONES),
    ]
    picked = tables.worklist(rows, columns, title="Gaps", ids="gap_id", key=key, height=500)
    if len(gaps) > MOST_GAPS:
        st.caption(f"The first {MOST_GAPS} of {len(gaps):,}. Choose a clinic to see further.")
    return rows[rows["gap_id"] == picked].iloc[0]


def _candidates(viewer: Viewer, gap: pd.Series) -> None:
    waiting = waitlist.candidates(viewer, gap)
    top = st.container(horizontal=True, vertical_alignment="center", wrap=False)
    with top:
        markup.show("scheduler/gap.html", gap=gap, fitting=len(waiting), filled=pd.notna(gap["taken_by"]))
    if waiting.empty:
        return
    with top:
        takeaway.export(viewer, "wait-list", waiting[EXPORTED])
    rows = waiting[:MOST_CANDIDATES].assign(
        due=lambda rows: parts.days("due by", rows["due_by"]),
        booked=lambda rows: parts.days("has a visit", rows["next_visit"]),
        actions=lambda rows: [_actions(answer, pd.notna(gap["taken_by"])) for answer in rows["answer"]],
    )
    columns = [
        Column("Patient", "name", "strong", below="record_number"),
        Column("Phone", "phone", "tight", below="language"),
        Column("Urgency", "urgency", "tight", below="due", sort_by="rank", spare=True),
        Column("Days waited", "days_waited", "number", minor=True),
        Column("Status", "answer", "chips", below="booked", tones=TONES),
        Column("Offer", "actions", "buttons"),
    ]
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


def _actions(answer: str, filled: bool) -> list[str]:
    if answer in (waitlist.TOOK_IT, waitlist.DECLINED):
        return [waitlist.UNDO]
    return [] if filled else list(waitlist.ANSWERS)
