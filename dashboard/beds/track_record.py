"""For the analyst: how the forecasts have done, each beside two rules of thumb."""

import pandas as pd
import streamlit as st

from dashboard import charts, tables, words
from dashboard.beds import brief, fan, nights
from dashboard.charts import Axis
from dashboard.tables import Column
from hospflow_core.inpatient.census import looking_back
from hospflow_core.inpatient.census.hourly import published as hourly
from hospflow_core.inpatient.census.hourly.scoring import track_record
from hospflow_core.inpatient.census.outlook import Outlook, read
from hospflow_core.inpatient.census.published import PUBLISHED, REPLAYED, RULES, TRACK_RECORD
from hospflow_core.workspace.viewer import Viewer

SOURCES = {PUBLISHED: "As published", REPLAYED: "Replay"}
SCOPES = {hourly.HOSPITAL: "Whole hospital", hourly.LEVEL: "Each level of care", hourly.UNIT: "Each unit"}
HOURLY = [
    Column("Forecasts", "source_name", "strong"),
    Column("Of", "scope_name"),
    Column("For", "time"),
    Column("Days", "days", "number"),
    Column("Count", "forecasts", "number"),
    Column("Forecast's error", "error", "number", spec=".2f"),
    Column("“As now”", hourly.AS_NOW, "number", spec=".2f"),
    Column("“This hour last week”", hourly.LAST_WEEK, "number", spec=".2f"),
    Column("80% range held", "held", "number", spec=".0%"),
]
REPLAY = "A replay forecasts past moments from what was known at each. Nobody saw it at the time."
HEIGHT = 290


def show(viewer: Viewer, outlook: Outlook) -> None:
    record = read(viewer, TRACK_RECORD)
    st.markdown("**By hour:** average error, in beds")
    _hours(viewer)
    st.markdown("**By night**")
    _nights(outlook, record)
    flattered = " Its discharge model had seen those months, which flatters it a little."
    st.caption(REPLAY + flattered * bool(record["hazard_saw_it"].any()))


def _hours(viewer: Viewer) -> None:
    scores = viewer.read(hourly.SCORES)
    if scores is None or scores.empty:
        st.caption("No forecast by hour has come due. It needs admissions and discharges with times of day.")
        return
    by_time = ["hour"] * st.toggle("Split by time of day")
    rows = track_record(scores, ["source", "scope", *by_time])
    rows = rows.assign(
        source_name=rows["source"].map(SOURCES),
        scope_name=rows["scope"].map(SCOPES),
        time=rows["hour"].map("{:02}:00".format) if by_time else None,
    )
    tables.table(rows, tables.filled(rows, HOURLY), title="Error by hour", height=300)
    waiting = "" if PUBLISHED in set(rows["source"]) else " No published forecast has come due yet."
    st.caption(f"The forecasts of each morning, 07:00, 11:00 and 14:00, before the team's calls.{waiting}")


def _nights(outlook: Outlook, record: pd.DataFrame) -> None:
    choice, said, switch = st.columns([1, 3, 1], vertical_alignment="center")
    with choice:
        unit = nights.choose_unit(outlook)
    record = record[record["unit"] == unit]
    if record.empty:
        st.info("There is too little history to replay. The record starts with tomorrow's refresh.")
        return
    sources = [one for one in SOURCES if one in set(record["source"])]
    source = looking_back.best_source(record)
    if len(sources) > 1:
        source = switch.segmented_control(
            "Forecasts",
            sources,
            default=source,
            required=True,
            format_func=SOURCES.__getitem__,
            label_visibility="collapsed",
        )
    rows = record[record["source"] == source]
    said.markdown(words.plain(looking_back.verdict(rows)))
    errors, each = st.columns(2, gap="medium")
    with errors:
        _errors(rows)
    with each:
        _each_night(outlook.recent[(outlook.recent["unit"] == unit) & (outlook.recent["source"] == source)])


def _errors(rows: pd.DataFrame) -> None:
    names = {"error": "Forecast"} | {rule: rule for rule in RULES}
    charts.show(
        [
            charts.line(names[one], rows["days_ahead"], rows[one].round(1), style)
            for style, one in enumerate(names)
        ],
        brief.titled(
            rows[["days_ahead", "forecasts", *names]].assign(held=rows["held"].map("{:.0%}".format))
        ),
        title="Error by nights ahead",
        x=Axis("Nights ahead", zero=False, whole=True),
        y=Axis("Average error, in beds"),
        height=HEIGHT,
    )


def _each_night(rows: pd.DataFrame) -> None:
    rows = rows.tail(28)
    counted = charts.dots("Counted", rows["night"], rows["census"], 1)
    fan.show(
        [fan.line(rows, "p50", "Said that morning"), fan.band(rows), counted],
        brief.titled(rows[["night", "p50", "p10", "p90", "census"]]),
        title="Each night against its forecast",
        height=HEIGHT,
    )
