"""Retraining, comparing, confirming an input and rolling back."""

from datetime import datetime

import streamlit as st

from dashboard.jobs import job_button
from dashboard.tables import plain_columns, table
from dashboard.words import plain
from hospflow_core.evidence.report import Report
from hospflow_core.learning.versions import history
from hospflow_core.tasks import family_of, needs_of
from hospflow_core.workspace import results, wording
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer


def nothing_yet(viewer: Viewer) -> None:
    if not viewer.workspace.manifest()["facts"]:
        st.info("Import a file on the Data page, and the evidence for its model appears here.")
        return
    st.info("The evidence is worked out at the next refresh.", icon=":material/hourglass:")
    job_button(viewer, Permission.EVIDENCE, "Refresh now", ["refresh"])


def show(report: Report) -> None:
    viewer, task = report.viewer, report.task
    # Tasks that share a model move together, and at the date that their pages show, so that all pages agree.
    family = [one.name for one in family_of(task) if results.current(viewer.workspace, one.name)]
    shown = results.current(viewer.workspace, task.name) or report.version
    as_of = f"--as-of={shown['as_of']}"
    train = ["train", *(need.name for need in needs_of(task)), task.name, as_of]
    refresh = ["refresh", *family, as_of]
    versions = history(viewer.workspace).loc[lambda rows: rows["Task"] == task.name].drop(columns="Task")
    jobs = {"Retrain": train, "Compare the papers' models": [*train, "--compare"]}
    for name in report.evaluated("held_back").get("feature", ()):
        jobs[f"Confirm that {plain(name)} is known beforehand"] = [*train, f"--trust={name}"]
    jobs["Roll back one version"] = ["rollback", task.name, as_of]
    actions, kept = st.columns([1, 3], gap="medium")
    with actions:
        for place, (label, command) in enumerate(jobs.items()):
            possible = command[0] == "train" or (versions["State"] == "kept").any()
            job_button(
                viewer, Permission.EVIDENCE, label, command, refresh, primary=not place, possible=possible
            )
        st.caption(
            f"Each works on the data up to {wording.time(datetime.fromisoformat(shown['as_of']))}, as the pages show "
            "it, and goes on if you leave. A comparison can take several minutes."
        )
    with kept:
        table(versions, plain_columns(versions), title="Versions", height=300)
        st.caption(
            "The refresh retrains a model that is a month old or has drifted, and keeps the old one if the new "
            "does worse. After a rollback it waits until you retrain."
        )
