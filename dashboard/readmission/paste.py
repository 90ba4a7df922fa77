"""A pasted note, scored and highlighted."""

import streamlit as st

from dashboard import markup, session
from dashboard.failures import refusals
from dashboard.readmission.patient import MOST_PHRASES, offer_second_opinion
from hospflow_core.readmission import published, worklist
from hospflow_core.readmission.cases import AT_DISCHARGE


@st.fragment
def show() -> None:
    viewer = session.viewer()
    if not worklist.read(viewer, published.ABOUT)["reads_notes"].iloc[0]:
        st.info("The model in use does not read notes, so there is nothing to try here.")
        return
    left, right = st.columns(2)
    with left:
        text = st.text_area(
            "Paste a note. It is scored here and not stored.", height=420, key="readmission-note"
        )
        st.button("Score it", type="primary")  # leaving the box sends the text
    if text.strip():
        from hospflow_core.readmission.paste import score_note

        with right, st.container(height=510), refusals():
            scored = score_note(viewer, text)
            markup.show("readmission/pasted.html", scored=scored, phrases=scored.phrases[:MOST_PHRASES])
            if scored.phrases:
                offer_second_opinion(viewer, [text], AT_DISCHARGE)
