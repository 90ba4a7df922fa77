"""Did it pay: pilot units against the others, and the dates and the cost that an administrator sets."""

from datetime import date

import pandas as pd
import streamlit as st

from dashboard import charts, markup, session, tables
from dashboard.failures import refusals
from dashboard.tables import Column
from dashboard.words import plain
from hospflow_core.month import figures, pilot, records, report
from hospflow_core.month.measures import MEASURES
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer

COMPARISON = [
    Column("Measure", "title", "strong"),
    Column("Pilot units", "pilot", "number", spec=""),
    Column("Other units", "others", "number", spec=""),
    Column("Change beyond the others’", "change", "number", spec=""),
    Column("Verdict", "verdict", "chips", tones={pilot.BETTER: "good", pilot.WORSE: "alert"}),
]
METHOD = (
    "Up to a year before going live → up to a year after. The intervals allow for units drifting apart by "
    "themselves, and for judging several measures at once. A wide one means that a real change could be missed."
)


def show(viewer: Viewer) -> None:
    if viewer.units:
        st.info("A pilot is compared with all the other units, so this needs an account that has them all.")
        return
    dates = records.go_lives(viewer)
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container():
            sentence = (
                report.pilot_sentence(viewer) or "Did a change pay? Give the units that made it, and when."
            )
            markup.show("sentence.html", sentence=sentence, details=[went_live(dates)])
        if viewer.may(Permission.PILOT):
            if st.button("Set go-live dates", type="secondary" if len(dates) else "primary"):
                _go_live_form()
        elif dates.empty:
            st.caption("An administrator can set them.", width="content")
    rows = figures.pilot_comparison(viewer)
    if rows.empty:
        return
    left, right = st.columns([1.4, 1], gap="medium")
    with left:
        tables.table(report.pilot_table(viewer), COMPARISON, title="Pilot units against the others")
        st.caption(METHOD)
    with right:
        _trend(viewer, rows["measure"].tolist(), dates)


def went_live(dates: pd.Series) -> str:
    return " ".join(
        f"{', '.join(units.index)}: live from {day.day} {day:%B %Y}." for day, units in dates.groupby(dates)
    )


def _trend(viewer: Viewer, keys: list[str], dates: pd.Series) -> None:
    key = st.selectbox(
        "Chart",
        keys,
        format_func=lambda key: MEASURES[key].compared_as,
        key="month-pilot-measure",
        label_visibility="collapsed",
    )
    measure = MEASURES[key]
    rows = figures.pilot_by_month(viewer, measure)
    rows = rows[rows["month"] >= dates.min() - pilot.WINDOW]
    if rows.empty:
        return
    rows = rows.set_axis(["Month", "Pilot units", "Other units"], axis=1)
    lines = [
        charts.line(name, rows["Month"], rows[name], style, dots=True)
        for style, name in enumerate(rows.columns[1:])
    ]
    charts.show(
        [*lines, charts.rule("Live", x=dates.min())],
        rows.assign(Month=rows["Month"].dt.strftime("%b %Y")),
        title="Pilot units and the others, by month",
        y=charts.Axis(percent="%" in measure.spec and not measure.has_expected, zero=False),
    )


@st.dialog("Go-live dates")
def _go_live_form() -> None:
    viewer = session.viewer()
    dates = records.go_lives(viewer)
    known = sorted({*figures.places(viewer)["unit"], *dates.index})
    units = st.multiselect("Units", known, placeholder="Choose units", help=plain(went_live(dates)) or None)
    live_on = st.date_input("Went live on", None, date(2000, 1, 1), date(2100, 1, 1), format="YYYY-MM-DD")
    with st.container(horizontal=True):
        saved = st.button("Save", type="primary", disabled=not (units and live_on))
        removed = st.button("Take out of the pilot", disabled=not set(units) & set(dates.index))
    if saved or removed:
        with refusals():
            records.set_go_live(viewer, units, live_on if saved else None)
            st.rerun()
