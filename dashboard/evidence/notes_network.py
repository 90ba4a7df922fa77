"""For the analyst: what the notes network has learned."""

import streamlit as st

from dashboard import markup
from hospflow_core.readmission.published import FILTERS
from hospflow_core.workspace.viewer import Viewer


def show(viewer: Viewer) -> None:
    phrases = viewer.read(FILTERS)
    if phrases is None or phrases.empty:
        st.info(
            "No notes network has been published. With notes for a few thousand discharges, "
            "`hospflow train readmission` fits one and `hospflow refresh` shows it here."
        )
        return
    filters = [rows.to_dict("records") for _, rows in phrases.groupby("filter", sort=False)]
    markup.show("evidence/notes_network.html", filters=filters, in_use=phrases["in_use"].iloc[0])
