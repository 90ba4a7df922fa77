"""The first screen: one sentence, the fan chart and the heat map."""

import streamlit as st

from dashboard import markup
from dashboard.beds import brief, fan
from hospflow_core.inpatient.census import headline
from hospflow_core.inpatient.census.outlook import Outlook, named
from hospflow_core.workspace.results import ALL_UNITS
from hospflow_core.workspace.viewer import Viewer

PAST_NIGHTS = 21
SHOWN_CHANCE = 0.1


def summary(viewer: Viewer, outlook: Outlook) -> str:
    """The sentence and the page's controls. Returns the chosen unit, at first the one that is tightest."""
    words, controls = st.columns([1.75, 1], vertical_alignment="center")
    options = [ALL_UNITS, *outlook.units]
    with controls, st.container(horizontal=True, horizontal_alignment="right", gap="xsmall"):
        unit = st.selectbox(
            "Unit",
            options,
            options.index(outlook.pinch()["unit"]),
            format_func=named,
            key="beds-unit",
            label_visibility="collapsed",
            persist_state="session",
        )
        brief.buttons(viewer, outlook)
    with words:
        sentence, *details = headline.top_lines(viewer, unit)
        markup.show("beds/sentence.html", sentence=sentence, details=details)
    return unit


def show(outlook: Outlook, unit: str) -> None:
    has_beds = outlook.coming["staffed"].notna().any()
    chart, heat = st.columns([1, 1.1], gap="medium") if has_beds else (st.container(), st.container())
    with chart:
        rows = brief.forecast_rows(outlook, unit)
        fan.show(fan.series(outlook, unit, PAST_NIGHTS), rows, title="Patients by night", height=400)
    with heat:
        if has_beds:
            _heat_map(outlook)
        else:
            st.caption(
                "To see the chance of running short, import `beds.csv`, "
                "or have an administrator give the staffed beds under **Units today**."
            )


def _heat_map(outlook: Outlook) -> None:
    chances = outlook.coming.pivot(index="unit", columns="night", values="overflow")
    chances = chances.reindex([ALL_UNITS, *outlook.units]).dropna(how="all")
    units = list(zip(chances.index.map(named), chances.to_numpy().tolist(), strict=True))
    markup.show("beds/heat_map.html", nights=chances.columns, units=units, shown=SHOWN_CHANCE)
