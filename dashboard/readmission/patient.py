"""One patient: the risk, what has been done, and the notes with their highlights."""

from functools import partial

import pandas as pd
import streamlit as st

from dashboard import markup, session
from dashboard.failures import refusals
from hospflow_core.readmission import work, worklist
from hospflow_core.readmission.cases import AT_DISCHARGE, IN_BED, UPDATED
from hospflow_core.readmission.patient import chart
from hospflow_core.workspace.viewer import Viewer

MOST_PHRASES = 6


def show(viewer: Viewer, row: pd.Series) -> None:
    if st.session_state.get("readmission-opened") != row["stay_id"]:
        st.session_state["readmission-opened"] = row["stay_id"]
        viewer.audit("view", "readmission risk and notes", [row["patient_id"]])
    opened = chart(viewer, row["stay_id"], row["p_readmit"])
    markup.show(
        "readmission/patient.html",
        on_action=partial(_act, row["stay_id"]),
        patient=row.dropna().to_dict(),
        chart=opened,
        phrases=opened.phrases[:MOST_PHRASES],
        actions=work.ACTIONS,
        done=work.actions_done(viewer, [row["stay_id"]]).set_index("action").to_dict("index"),
        today=worklist.today(viewer),
    )
    if opened.phrases:
        stage = IN_BED if row["in_bed"] else UPDATED if row.get("updated") else AT_DISCHARGE
        offer_second_opinion(viewer, [note["text"] for note in reversed(opened.notes)], stage)


def offer_second_opinion(viewer: Viewer, notes: list[str], stage: str) -> None:
    if st.button("Second opinion", help="Which sentences matter, by a different method (LIME)."):
        from hospflow_core.readmission.second_opinion import second_opinion

        with refusals(), st.spinner("Leaving sentences out, to see what changes"):
            markup.show("readmission/opinion.html", sentences=second_opinion(viewer, notes, stage))


def _act(stay_id: str, action: str, subject: str) -> None:
    if action in ("done", "not done"):
        work.record_action(session.viewer(), stay_id, subject, done=action == "done")
    else:
        work.mark_phrase(session.viewer(), stay_id, subject, wrong=action == "wrong")
