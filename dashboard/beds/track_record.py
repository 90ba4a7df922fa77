"""How the forecast has done, beside the two rules of thumb."""

import pandas as pd
import streamlit as st

from dashboard import echarts as charts
from dashboard import words
from dashboard.beds import brief, fan
from hospflow_core.inpatient.census import looking_back
from hospflow_core.inpatient.census.outlook import Outlook, read
from hospflow_core.inpatient.census.published import PUBLISHED, REPLAYED, RULES, TRACK_RECORD
from hospflow_core.workspace.viewer import Viewer

SOURCES = {PUBLISHED: "As published", REPLAYED: "Replay"}
HEIGHT = 290


def show(viewer: Viewer, outlook: Outlook, unit: str) -> None:
    record = read(viewer, TRACK_RECORD)
    record = record[record["unit"] == unit]
    if record.empty:
        st.info("There is too little history to replay. The record starts with tomorrow's refresh.")
        return
    sources, source = (
        [one for one in SOURCES if one in set(record["source"])],
        looking_back.best_source(record),
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        verdict = st.empty()
        if len(sources) > 1:
            source = st.segmented_control(
                "Forecasts",
                sources,
                default=source,
                required=True,
                format_func=SOURCES.__getitem__,
                label_visibility="collapsed",
            )
    rows = record[record["source"] == source]
    verdict.markdown(f"**{words.plain(looking_back.verdict(rows))}**", width="stretch")
    errors, held, nights = st.columns([1, 1, 1.3], gap="medium")
    with errors:
        _errors(rows)
    with held:
        _held(rows)
    with nights:
        _nights(outlook.recent[(outlook.recent["unit"] == unit) & (outlook.recent["source"] == source)])
    if source == REPLAYED:
        caveat = (
            " Its discharge model had seen those months, which flatters it a little."
            if rows["hazard_saw_it"].any()
            else ""
        )
        waiting = "" if PUBLISHED in sources else " No published forecast has come due yet."
        st.caption(
            f"A replay forecasts past mornings from what was known on each. Nobody saw it at the time.{caveat}{waiting}"
        )


def _errors(rows: pd.DataFrame) -> None:
    ahead, names = rows["days_ahead"].astype("str"), {"error": "Forecast"} | {rule: rule for rule in RULES}
    charts.show(
        [
            charts.line(names[column], ahead, rows[column].round(1), style)
            for style, column in enumerate(names)
        ],
        brief.titled(rows[["days_ahead", "forecasts", *names]]),
        title="Error by nights ahead",
        x=charts.categories(ahead, "Nights ahead"),
        y=charts.scale("Average error, in beds"),
        height=HEIGHT,
    )


def _held(rows: pd.DataFrame) -> None:
    ahead = rows["days_ahead"].astype("str")
    held = charts.bars("Inside the range", ahead, rows["held"].round(2))
    charts.show(
        [held, charts.line("Aim", ahead, [0.8] * len(ahead), 1, tooltip={"show": False})],
        brief.titled(rows[["days_ahead", "forecasts"]].assign(held=rows["held"].map("{:.0%}".format))),
        title="How often the range held",
        x=charts.categories(ahead, "Nights ahead"),
        y=charts.scale(percent=True, max=1),
        height=HEIGHT,
    )


def _nights(rows: pd.DataFrame) -> None:
    rows = rows.tail(28)
    counted = charts.dots("Counted", fan.nights(rows), rows["census"], charts.WARM)
    fan.show(
        [fan.line(rows, "p50", "Said that morning"), *fan.band(rows), counted],
        brief.titled(rows[["night", "p50", "p10", "p90", "census"]]),
        title="Each night against its forecast",
        height=HEIGHT,
    )
