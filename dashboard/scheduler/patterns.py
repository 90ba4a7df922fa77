"""What goes with missed visits here, and whether calls work."""

import numpy as np
import pandas as pd
import streamlit as st

from dashboard import markup, session, takeaway
from hospflow_core.scheduling.desk import hold_out
from hospflow_core.scheduling.desk.records import published
from hospflow_core.scheduling.published import ASSOCIATIONS
from hospflow_core.workspace.viewer import Viewer

NARROWEST_SCALE = 4  # as an odds ratio


def view() -> None:
    viewer = session.viewer()
    left, right = st.columns([8, 3], gap="medium")
    with left:
        _associations(viewer)
    with right:
        markup.show("scheduler/trial.html", trial=hold_out.trial(viewer), share=hold_out.share(viewer))
        markup.show("scheduler/reading.html")


def _associations(viewer: Viewer) -> None:
    rows = published(viewer, ASSOCIATIONS)
    if rows.empty:
        st.info("There are too few past visits to say what goes with missing one.")
        return
    contrasts = rows["contrast"].unique().tolist()
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        contrast = st.segmented_control(
            "Comparison",
            contrasts,
            default=contrasts[0],
            required=True,
            label_visibility="collapsed",
            wrap=True,
            key="scheduler-contrast",
            persist_state="session",
        )
        takeaway.export(viewer, "missed-visit-associations", rows)
    rows = rows[rows["contrast"] == contrast]
    reach = max(np.log(NARROWEST_SCALE), 1.2 * np.log(rows["odds_ratio"]).abs().max())
    places = {f"{name}_at": _along(rows[name], reach) for name in ("low", "odds_ratio", "high")}
    markup.show("scheduler/associations.html", rows=rows.assign(**places).to_dict("records"))


def _along(ratios: pd.Series, reach: float) -> pd.Series:
    """Per cent of the way along a log scale with 1 in the middle."""
    return (50 + 50 * np.log(ratios) / reach).clip(0, 100).round(1)
