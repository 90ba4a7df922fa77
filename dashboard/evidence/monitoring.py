"""The model since it went into use: published predictions against outcomes, and drift in its inputs."""

import pandas as pd
import streamlit as st

from dashboard import charts
from dashboard.tables import Column, table
from hospflow_core.evidence.report import Report
from hospflow_core.workspace import wording

SHIFTS = (
    Column("Input", "input", "strong"),
    Column("Before training", "before"),
    Column("Lately", "since"),
    Column("Stability index", "index", "number", spec=".2f"),
    Column("Moves log odds by", "moves", "number", spec="+z.2f"),
    Column("Drift", "shifted", "chips", tones={"Shifted": "alert"}),
)


def show(report: Report) -> None:
    if report.subject.name == "case-mix":
        st.info("Abstracts are coded after discharge and have no dates, so there is nothing live to follow.")
        return
    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader("Published predictions against outcomes")
        if len(weeks := report.watched("weeks")):
            _weeks(weeks, report.subject.target == "chance")
        else:
            st.caption("No published prediction has had its outcome yet. This fills as the refreshes go by.")
    with right:
        st.subheader("Drift in the inputs")
        if len(shifts := report.watched("shifts")):
            st.caption(
                f"{shifts['shifted'].sum()} of {len(shifts)} inputs have shifted. The least stable come first."
            )
            shown = shifts.assign(
                input=shifts["input"].map(report.named), shifted=shifts["shifted"].map({True: "Shifted"})
            )
            table(shown, SHIFTS, title="Drift in the inputs", height=290)
        elif report.subject.is_main_chance:
            st.caption("Drift is measured once a week has passed since training.")
        else:
            shared = "No-shows" if report.subject.task == "no-show" else "Leaving today"
            st.caption(f"Its inputs are followed under {shared}.")


def _weeks(weeks: pd.DataFrame, is_chance: bool) -> None:
    days = [wording.day(week) for week in weeks["week"]]
    marks = {"observed": "circle", "predicted": "diamond"}
    charts.show(
        [
            charts.line(name.title(), days, weeks[name].round(3), style, symbol=marks[name], symbolSize=7)
            for style, name in enumerate(marks)
        ],
        weeks.rename(columns=str.title).rename(columns={"Skill": "AUROC" if is_chance else "Mean error"}),
        title="Predicted and observed by week",
        x=charts.categories(days, "Week beginning"),
        y=charts.scale(percent=is_chance),
    )
