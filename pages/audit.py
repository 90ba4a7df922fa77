"""The audit log, searchable by patient and by user."""

import streamlit as st

from dashboard import session, tables, takeaway, widgets
from dashboard.tables import Column
from dashboard.words import plain
from hospflow_core.access import audit
from hospflow_core.workspace.wording import counted

SHOWN = 300
COLUMNS = (
    Column("When", "when", "tight"),
    Column("User", "user", "strong"),
    Column("Action", "action", "chips", tones={"refused": "alert", "export": "watch", "print": "watch"}),
    Column("Patient", "about", "tight"),
    Column("Detail", "detail"),
)


def about(patient_id: str, patients: int) -> str:
    if patients <= 1:
        return patient_id
    return (
        f"{patient_id} and {counted(patients - 1, 'other')}" if patient_id else counted(patients, "patient")
    )


viewer = session.viewer()
widgets.heading(viewer, "Audit log")

with st.container(horizontal=True, vertical_alignment="bottom"):
    patient = st.text_input(
        "Patient",
        placeholder="Id or record number",
        key="audit-patient",
        max_chars=200,
        persist_state="session",
    )
    user = st.selectbox(
        "User",
        audit.seen(viewer, "user"),
        None,
        placeholder="Anyone",
        key="audit-user",
        persist_state="session",
    )
    action = st.selectbox(
        "Action",
        audit.seen(viewer, "action"),
        None,
        placeholder="Any",
        key="audit-action",
        persist_state="session",
    )
    first = st.date_input("From", None, key="audit-first", format="YYYY-MM-DD", persist_state="session")
    last = st.date_input("To", None, key="audit-last", format="YYYY-MM-DD", persist_state="session")

ids = audit.identify(viewer, patient) if patient.strip() else None
wanted = audit.Search(ids, user or "", action or "", first, last)
if wanted != st.session_state.get("audit-searched"):
    st.session_state["audit-searched"] = wanted
    audit.note_search(viewer, wanted)

if ids is not None and not ids:
    st.warning(
        "No patient has that id or record number, and the log has never named it. Check it for a typo."
    )
    st.stop()
if ids and len(ids) > 1:
    st.info(
        plain(f"That leads to {len(ids)} patient ids, as it does after a merge: {', '.join(sorted(ids))}.")
    )

lines = audit.search(viewer, wanted, SHOWN + 1)
if lines.empty:
    st.info("No line matches.")
    st.stop()
with st.container(horizontal=True, vertical_alignment="center"):
    st.caption(
        f"The newest {SHOWN} lines. Narrow the search, or export it, to see more."
        if len(lines) > SHOWN
        else counted(len(lines), "line")
    )
    takeaway.download(viewer, "Export as CSV", "audit-log.csv", lambda: audit.as_csv(viewer, wanted))
shown = lines.assign(
    when=lines["at"].dt.strftime("%Y-%m-%d %H:%M:%S"),
    about=list(map(about, lines["patient_id"].fillna(""), lines["patients"])),
)
tables.table(shown[:SHOWN], COLUMNS, title="Audit log", height=500)
