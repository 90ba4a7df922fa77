from dashboard import session, widgets
from dashboard.data import feed, reports, upload
from hospflow_core.workspace.freshness import FEEDS

viewer = session.viewer()
widgets.heading(viewer, "Data", feeds=FEEDS)
reports.held_back(viewer)
views = {"Import files": lambda: upload.show(viewer), "Data report": lambda: reports.show(viewer)}
in_order = dict(reversed(views.items())) if viewer.workspace.manifest()["demo"] else views
in_order["Live feed"] = lambda: feed.show(viewer)
widgets.views("data", in_order, kept="Import files")
