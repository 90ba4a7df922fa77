"""Where the avoidable days went: this month, and over the whole history."""

import pandas as pd
import streamlit as st

from dashboard import charts, markup, tables
from dashboard.tables import Column
from hospflow_core.month import figures
from hospflow_core.month.records import Cost
from hospflow_core.month.report import Report

MOST_DRAWN = 6
SOURCES = "They come from the huddle's reasons for delay, and from patients who are ready and waiting."


def show(report: Report) -> None:
    sentence = report.avoidable_sentence() or "there are no avoidable days to show."
    markup.show("sentence.html", sentence=f"{report.name}: {sentence}", details=[SOURCES])
    history = figures.causes(report.viewer, report.scope)
    history = history[history["month"] <= report.month]
    left, right = st.columns([1, 1.3], gap="medium")
    with left:
        if len(report.causes):
            table(report.causes, report.cost)
    with right:
        if len(history):
            _chart(history.pivot(index="month", columns="cause", values="bed_days").fillna(0))


def table(rows: pd.DataFrame, cost: Cost | None) -> None:
    columns = [
        Column("Cause", "cause", "strong"),
        Column("Bed-days", "bed_days", "number"),
        Column("Beds", "beds", "number", spec=".1f"),
        *([Column(cost.heading, "cost", "number")] if cost else []),
    ]
    tables.table(rows, columns, title="Avoidable bed-days by cause")


def _chart(days: pd.DataFrame) -> None:
    days = days[days.sum().sort_values(ascending=False, kind="stable").index]
    drawn = days
    if len(days.columns) > MOST_DRAWN:
        drawn = days.iloc[:, : MOST_DRAWN - 1].assign(Others=days.iloc[:, MOST_DRAWN - 1 :].sum(axis=1))
    charts.show(
        [charts.bars(cause, drawn.index, drawn[cause], style) for style, cause in enumerate(drawn)],
        days.set_axis(days.index.strftime("%b %Y")).reset_index(names="Month"),
        title="Avoidable bed-days by month",
        y=charts.Axis("Bed-days", whole=True),
        height=380,
    )
