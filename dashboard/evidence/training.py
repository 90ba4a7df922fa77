"""Retraining, comparing, confirming an input and rolling back."""

import streamlit as st

from dashboard.jobs import job_button
from dashboard.tables import plain_columns, table
from dashboard.words import plain
from hospflow_core.evidence.report import Report
from hospflow_core.learning.versions import history
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer


def nothing_yet(viewer: Viewer) -> None:
    if not viewer.workspace.manifest()["facts"]:
        st.info("Import a file on the Data page, and the evidence for its model appears here.")
        return
    st.info("The evidence is worked out at the next refresh.", icon=":material/hourglass:")
    job_button(viewer, Permission.EVIDENCE, "Refresh now", ["refresh"])


def show(report: Report) -> None:
    viewer, task = report.viewer, report.subject.task
    # Stays and beds are read off the model of leaving, and must not be left disagreeing with it.
    is_leaving = task in ("discharge", "stay")
    train = ["train", *(("discharge", "stay") if is_leaving else [task])]
    refresh = ["refresh", *(("discharge", "stay", "census") if is_leaving else [task])]
    versions = history(viewer.workspace).loc[lambda rows: rows["Task"] == task].drop(columns="Task")
    actions, kept = st.columns([2, 3], gap="medium")
    jobs = {"Compare the papers' models": [*train, "--compare"], "Retrain on the latest data": train}
    for name in report.studied("held_back").get("input", ()):
        jobs[f"Confirm that {plain(name)} is known beforehand"] = [*train, f"--trust={name}"]
    jobs["Roll back one version"] = ["rollback", task]
    with actions:
        st.caption(
            "Each runs outside the server, so the pages keep working. A comparison can take several minutes."
        )
        for place, (label, command) in enumerate(jobs.items()):
            possible = command[0] == "train" or (versions["State"] == "kept").any()
            job_button(
                viewer, Permission.EVIDENCE, label, command, refresh, primary=not place, possible=possible
            )
    with kept:
        table(versions, plain_columns(versions), title="Versions", height=300)
