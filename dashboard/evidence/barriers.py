"""How the chart is read: try a sentence, see how each barrier is doing, and find the names that nothing reads."""

import pandas as pd
import streamlit as st

from dashboard import session
from dashboard.failures import refusals
from dashboard.tables import Column, table
from hospflow_core.evidence.report import Report
from hospflow_core.inpatient.huddle.published import BARRIER_USE, DAYS_SCORED, UNREAD

TRIED = (
    Column("Barrier", "label", "strong", below="sentence"),
    Column("Reading", "does", "chips", tones={"Raises": "alert", "Clears": "good"}),
    Column("Open", "open", "chance"),
    Column("Cleared", "cleared", "chance"),
)
USE = (
    Column("Barrier", "label", "strong", below="barrier"),
    Column("Prevalence", "prevalence", "number", spec=".1%"),
    Column("Patients", "patients", "number"),
    Column("Weight, in points", "points", "number", spec="+z.1f"),
    Column("Marked wrong", "wrong_rate", "number", spec=".0%"),
    Column("Added by hand", "added", "number"),
    Column("Milestones marked wrong", "wrong_milestones", "number"),
)
NAMES = (
    Column("Charted as", "charted", "strong", below="route"),
    Column("Kind", "kind"),
    Column("Patients", "patients", "number"),
    Column("Entries", "entries", "number"),
)


def show(report: Report) -> None:
    viewer = report.viewer
    use, unread = viewer.read(BARRIER_USE), viewer.read(UNREAD)
    if use is None or unread is None:
        st.info("This fills at the next refresh.")
        return
    left, right = st.columns([3, 2], gap="medium")
    with left:
        _try_a_sentence()
    with right:
        _unread(unread)
    st.subheader("Each barrier")
    st.caption(
        f"Over the mornings published in the past {DAYS_SCORED} days. Prevalence is the share of a morning's "
        "patients. Weight is the mean gain in the chance of leaving that day when the model is told that the barrier "
        "has cleared; it is blank where the model has no estimate. Marked wrong is a share of the patients who had it, "
        "as of the last refresh."
    )
    table(use.assign(points=100 * use["weight"]), USE, title="Each barrier")


@st.fragment
def _try_a_sentence() -> None:
    st.subheader("Try a sentence")
    text = st.text_area(
        "Paste a sentence or a note. It is read here and not stored.",
        placeholder="Accepted at Elm House, auth still pending.",
        key="evidence-sentence",
    )
    st.button("Read it", type="primary")  # leaving the box sends the text
    if text.strip():
        from hospflow_core.inpatient.huddle.trying import try_text  # loads scikit-learn

        with refusals():
            if len(tried := try_text(session.viewer(), text)):
                table(tried, TRIED, title="What the text raises", height=300)
            else:
                st.caption("It speaks of no barrier.")


def _unread(unread: pd.DataFrame) -> None:
    st.subheader("Chart names that nothing reads")
    if unread.empty:
        st.caption("Every name that several of today's patients share is read.")
        return
    st.caption("Among today's patients. Most are no barrier; for one that is, add a rule to `barriers.toml`.")
    table(unread, NAMES, title="Chart names that nothing reads", height=300)
