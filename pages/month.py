"""For the administrator and the chief operating officer: where bed-days went, and whether that has changed."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from dashboard import session, widgets
from dashboard.month import avoidable, groups, overview, peers, pilot, toolbar, week
from hospflow_core.month import figures
from hospflow_core.month.published import TASK
from hospflow_core.month.report import Report
from hospflow_core.workspace import results

viewer = session.viewer()
workspace = viewer.workspace
widgets.heading(viewer, "Month", TASK)


def under_toolbar(view: Callable[[Report], None]) -> None:
    if not widgets.is_lit(viewer, TASK, "stays"):
        return
    if latest := figures.last_finished(viewer):
        view(toolbar.show(viewer, latest))
    else:
        st.info("No month has enough discharges or visits to report on yet.")


views: dict[str, Callable[[], None]] = {}
if results.current(workspace, TASK) or not results.current(workspace, "case-mix"):
    views["Summary"] = partial(under_toolbar, overview.show)
if results.current(workspace, TASK):
    views["Units and services"] = partial(under_toolbar, groups.show)
if results.current(workspace, TASK) and workspace.manifest()["facts"].get("stays"):
    views["Avoidable days"] = partial(under_toolbar, avoidable.show)
    views["Pilot"] = partial(pilot.show, viewer)
if results.current(workspace, "census"):
    views["This week"] = partial(week.show, viewer)
if results.current(workspace, "case-mix"):
    views["Against peers"] = partial(peers.show, viewer)
widgets.views("month-view", views)
