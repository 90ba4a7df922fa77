"""The model since it went into use: published predictions against outcomes, and drift in its inputs."""

import pandas as pd
import streamlit as st

from dashboard import charts
from dashboard.tables import Column, table
from hospflow_core.evidence.report import Report
from hospflow_core.tasks import needs_of

SHIFTS = (
    Column("Input", "label", "strong"),
    Column("Before training", "before"),
    Column("Lately", "since"),
    Column("Stability index", "index", "number", spec=".2f"),
    Column("Moves log odds by", "effect", "number", spec="+z.2f"),
    Column("Drift", "drifted", "chips", tones={"Shifted": "alert"}),
)


def show(report: Report) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader("Published predictions against outcomes")
        if len(weeks := report.monitored("weeks")):
            _weeks(weeks, report.is_classification)
        else:
            st.caption("No published prediction has had its outcome yet. This fills as the refreshes go by.")
    with right:
        st.subheader("Drift in the inputs")
        if len(shifts := report.monitored("drift")):
            st.caption(
                f"{shifts['drifted'].sum()} of {len(shifts)} inputs have shifted. The least stable come first."
            )
            shown = shifts.assign(drifted=shifts["drifted"].map({True: "Shifted"}))
            table(shown, SHIFTS, title="Drift in the inputs", height=290)
        elif report.outcome.name == report.task.name and not report.task.needs:
            st.caption("Drift is measured once a week has passed since training.")
        else:
            shared = [*needs_of(report.task), report.task][0].outcomes[0].title
            st.caption(f"Its inputs are followed under {shared}.")


def _weeks(weeks: pd.DataFrame, is_classification: bool) -> None:
    charts.show(
        [
            charts.line(name.title(), weeks["week"], weeks[name], style, dots=True)
            for style, name in enumerate(["observed", "predicted"])
        ],
        weeks.rename(columns=str.title).rename(
            columns={"Skill": "AUROC" if is_classification else "Mean error"}
        ),
        title="Predicted and observed by week",
        x=charts.Axis("Week beginning"),
        y=charts.Axis(percent=is_classification),
    )
