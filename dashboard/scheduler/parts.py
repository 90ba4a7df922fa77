"""What several of the scheduler's views share."""

from collections.abc import Iterable

import pandas as pd
import streamlit as st

from dashboard.tables import Column
from hospflow_core.scheduling.clock import when
from hospflow_core.scheduling.desk.records import published
from hospflow_core.scheduling.published import SLOTS
from hospflow_core.workspace import wording
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.results import COMING_VISITS
from hospflow_core.workspace.viewer import Viewer

VIEW, CLINIC = "scheduler-view", "scheduler-clinic"
RISKS = [Column("No-show", "p_no_show", "chance"), Column("Late cancel", "p_late_cancel", "chance")]
TWO_OUTCOMES = "The export has no cancellation times, so only no-shows are predicted."


def options(values: pd.Series) -> list[str]:
    return sorted(values.dropna().unique())


@cached
def _clinics(viewer: Viewer) -> list[str]:
    return options(pd.concat([published(viewer, result)["clinic"] for result in (COMING_VISITS, SLOTS)]))


def clinic_filter(viewer: Viewer) -> tuple[str, ...]:
    """The same choice on every view. It is not shown where there is nothing to choose."""
    if len(known := _clinics(viewer)) < 2:
        return ()
    clinic = st.selectbox(
        "Clinic",
        known,
        index=None,
        placeholder="All clinics",
        label_visibility="collapsed",
        key=CLINIC,
        persist_state="session",
        width=220,
    )
    return (clinic,) if clinic else ()


def whens(rows: pd.DataFrame) -> list[str]:
    return [when(*time) for time in zip(rows["starts_at"], rows["starts_at_has_clock"], strict=True)]


def days(words: str, dates: pd.Series) -> list[str]:
    """Such as "due by Tue 5 Jan", and nothing where there is no date."""
    return [day and f"{words} {day}" for day in map(wording.day, dates)]


def signed(viewer: Viewer, authors: pd.Series, times: pd.Series) -> list[str]:
    """Such as "sam, yesterday 09:12", and nothing where nothing was recorded."""
    today = viewer.workspace.now()
    return [
        "" if pd.isna(at) else f"{author}, {wording.time(at, today)}"
        for author, at in zip(authors, times, strict=True)
    ]


def worded(slots: pd.DataFrame) -> pd.DataFrame:
    return slots.assign(
        when=whens(slots), where=joined(slots["provider"], slots["visit_type"], slots["clinic"])
    )


def joined(*columns: Iterable[object]) -> list[str]:
    """Row for row, the values that are there, as one line."""
    return [
        " · ".join(str(value) for value in values if pd.notna(value) and value != "")
        for values in zip(*columns, strict=True)
    ]
