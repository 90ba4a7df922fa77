"""The month's figures and their trends."""

import pandas as pd
import streamlit as st

from dashboard import charts, markup, tables
from dashboard.tables import Column, Tone
from dashboard.words import plain
from hospflow_core.month import report as words
from hospflow_core.month.report import Report

TRENDS = "Trends by month"
TONES: dict[str, Tone] = {words.ABOVE: "alert", words.BELOW: "good", words.PROVISIONAL: "watch"}
SCORECARD = [
    Column("Measure", "title", "strong", below="of"),
    Column("This month", "value", "number", spec=""),
    Column("Expected", "expected", "number", spec=""),
    Column("Month before", "last_month", "number", spec=""),
    Column("Past year", "usual", "number", spec="", spare=True),
    Column("Reading", "flags", "chips", tones=TONES),
]


def show(report: Report) -> None:
    markup.show("sentence.html", sentence=report.sentence(), details=report.caveats)
    if not report.measures:
        return
    left, right = st.columns([1.1, 1], gap="medium")
    with left:
        rows = report.scorecard()
        tables.table(rows, tables.filled(rows, SCORECARD), title="The month's figures")
    with right:
        _trends(report)
    if said := report.expectation():
        st.caption(plain(f"{said} In the charts it is the dashed line."))


def _trends(report: Report) -> None:
    months = pd.date_range(report.trend["month"].min(), report.month, freq="MS")
    panels, shown = {}, pd.DataFrame({"Month": months.strftime("%b %Y")})
    for measure in report.measures:
        own = report.trend[report.trend["measure"] == measure.key].set_index("month").reindex(months)
        panels[measure.heading] = [charts.line("Observed", months, own["value"], dots=True)]
        shown[measure.title] = own["value"].map(measure.written).to_numpy()
        if own["expected"].notna().any():
            panels[measure.heading].append(charts.line("Expected", months, own["expected"], 1))
            shown[f"{measure.title}, expected"] = own["expected"].map(measure.written).to_numpy()
    axes = {one.heading: charts.Axis(percent="%" in one.spec, zero=False) for one in report.measures}
    charts.trends(panels, shown, title=TRENDS, y=axes, across=3 if len(panels) > 4 else 2, height=125)
