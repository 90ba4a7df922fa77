import streamlit as st

from dashboard import session, widgets
from dashboard.data import feed, reports, upload
from hospflow_core.workspace.freshness import FEEDS

viewer = session.viewer()
widgets.heading(viewer, "Data", feeds=FEEDS)
reports.held_back(viewer)
views = {"Import files": lambda: upload.show(viewer), "Data report": lambda: reports.show(viewer)}
# Decided once, so that the tabs do not change places under the first import.
has_data = st.session_state.setdefault("data-was-in", bool(viewer.workspace.manifest()["facts"]))
in_order = dict(reversed(views.items())) if has_data else views
in_order["Live feed"] = lambda: feed.show(viewer)
widgets.views("data", in_order, kept="Import files")
