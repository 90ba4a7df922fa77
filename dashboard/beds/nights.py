"""The next 14 nights: one sentence, the fan chart and each ward's chance of running short."""

from datetime import datetime

import streamlit as st

from dashboard import markup
from dashboard.beds import brief, fan
from hospflow_core.inpatient.census import headline
from hospflow_core.inpatient.census.outlook import Outlook, named
from hospflow_core.workspace import results, wording
from hospflow_core.workspace.manifest import Manifest
from hospflow_core.workspace.results import ALL_UNITS
from hospflow_core.workspace.viewer import Viewer

PAST_NIGHTS = 21
SHOWN_CHANCE = 0.1


def choose_unit(outlook: Outlook) -> str:
    """At first, the one that is tightest."""
    options = [ALL_UNITS, *outlook.units]
    return st.selectbox(
        "Unit",
        options,
        options.index(outlook.pinch()["unit"]),
        format_func=named,
        key="beds-unit",
        label_visibility="collapsed",
        persist_state="session",
    )


def summary(viewer: Viewer, outlook: Outlook) -> str:
    """Returns the chosen unit."""
    choice, words = st.columns([1, 3.5], vertical_alignment="center")
    with choice:
        unit = choose_unit(outlook)
    with words:
        sentence, *details = headline.about_nights(viewer, unit)
        markup.show("beds/nights.html", sentence=sentence, details=details)
    return unit


def show(viewer: Viewer, outlook: Outlook) -> None:
    if results.is_amended(viewer.workspace.manifest(), "census"):
        _dated(viewer)
    unit, has_beds = summary(viewer, outlook), outlook.coming["staffed"].notna().any()
    chart, heat = st.columns([1, 1.1], gap="medium") if has_beds else (st.container(), st.container())
    with chart:
        rows = brief.forecast_rows(outlook, unit)
        fan.show(fan.marks(outlook, unit, PAST_NIGHTS), rows, title="Patients by night", height=340)
    with heat:
        if has_beds:
            _heat_map(outlook)
        else:
            st.caption("To see the chance of running short, import `beds.csv`, or use **Correct beds**.")
    st.caption(brief.verdict(viewer, unit))


def _dated(viewer: Viewer) -> None:
    """The page's heading has the time of the last update, which leaves the nights alone."""
    made = viewer.workspace.look_up(_refreshed, "census")
    when = wording.time(datetime.fromisoformat(made), viewer.workspace.now().date())
    st.markdown(f":orange-badge[Forecast as of {when}] It does not follow the day. For tonight, see **Now**.")


def _refreshed(manifest: Manifest, task: str) -> str:
    return manifest["publications"][task][-1]["as_of"]


def _heat_map(outlook: Outlook) -> None:
    chances = outlook.coming.pivot(index="unit", columns="night", values="overflow")
    chances = chances.reindex([ALL_UNITS, *outlook.units]).dropna(how="all")
    units = list(zip(chances.index.map(named), chances.to_numpy().tolist(), strict=True))
    markup.show("beds/heat_map.html", nights=chances.columns, units=units, shown=SHOWN_CHANCE)
