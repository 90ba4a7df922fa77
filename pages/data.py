from dashboard import session, widgets
from dashboard.data import reports, upload
from hospflow_core.workspace.freshness import FEEDS

viewer = session.viewer()
widgets.heading(viewer, "Data", feeds=FEEDS)
reports.held_back(viewer)
views = {"Import files": lambda: upload.show(viewer), "Data report": lambda: reports.show(viewer)}
in_order = dict(reversed(views.items())) if viewer.workspace.manifest()["demo"] else views
widgets.views("data", in_order, kept="Import files")
