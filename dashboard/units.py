"""The case manager's choice of unit, which follows her from page to page."""

from collections.abc import Iterable
from typing import Literal

import streamlit as st

from hospflow_core.workspace.viewer import Viewer

EVERY_UNIT = ""


def chosen_unit(viewer: Viewer, units: Iterable[str], label: Literal["visible", "collapsed"]) -> str | None:
    unit = st.selectbox(
        "Unit",
        list(viewer.units) if len(viewer.units) == 1 else [EVERY_UNIT, *sorted({*units, *viewer.units})],
        format_func=lambda unit: unit or ("All my units" if viewer.units else "All units"),
        key="unit",
        label_visibility=label,
        width=200,
        persist_state="session",
    )
    return unit or None


def covered(viewer: Viewer, unit: str | None) -> str:
    """The units on a sheet, for its title."""
    return unit or ", ".join(sorted(viewer.units)) or "all units"
