"""For the analyst: whether each model works on this hospital's own patients."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from dashboard import session, widgets
from dashboard.evidence import (
    barriers,
    card,
    case_mix,
    drivers,
    groups,
    monitoring,
    one_case,
    results,
    training,
)
from dashboard.huddle import scorecard
from hospflow_core.evidence.report import Report, reports
from hospflow_core.workspace.roles import Permission

viewer = session.viewer()
viewer.require(Permission.EVIDENCE)
evaluated = reports(viewer)
widgets.heading(viewer, "Evidence", "evidence", *(report.task.name for report in evaluated.values()))
if not evaluated:
    training.nothing_yet(viewer)
    st.stop()

with st.container(horizontal=True, horizontal_alignment="distribute"):
    title = st.segmented_control(
        "Model",
        list(evaluated),
        default=next(iter(evaluated)),
        required=True,
        key="evidence-subject",
        persist_state="session",
        label_visibility="collapsed",
        wrap=True,
    )
    report = evaluated[title]
    card.download(report)

results.verdict(report)
views: dict[str, Callable[[Report], None]] = {
    "Results": results.show,
    "Curves": results.curves,
    "What drives it": drivers.show,
    "Patient groups": groups.show,
    "In use": monitoring.show,
    "Training": training.show,
}
if not report.outcome.of_patients:
    del views["Patient groups"]
if report.outcome.observe is None:
    del views["In use"]
if report.outcome.name == "discharge":
    views["Barriers"] = barriers.show
    views["Scorecard"] = lambda _: scorecard.show(viewer)
if report.outcome.name == "case-mix":
    views["By diagnosis"] = lambda _: case_mix.accuracy(viewer)
    views["Tree"] = lambda _: case_mix.tree(viewer)
    views["Estimate one case"] = lambda _: one_case.show(viewer)
widgets.views("evidence-view", {title: partial(view, report) for title, view in views.items()})
