"""Each session's likely attendance. No patient is named here."""

import numpy as np
import pandas as pd
import streamlit as st

from dashboard import charts, markup, session, tables, takeaway
from dashboard.scheduler import parts
from dashboard.tables import Column
from hospflow_core.scheduling.desk.outlook import coming_sessions
from hospflow_core.scheduling.sessions import SESSION
from hospflow_core.workspace import wording

PICKED = "scheduler-session"
WORTH_DRAWING = 1e-4
COLUMNS = [
    Column("Session", "title", "strong", below="clinic"),
    Column("Places", "places", "number", spare=True),
    Column("Booked", "booked", "number", below="admitted"),
    Column("Likely to come", "likely", "tight", sort_by="expected", spare=True),
    Column("Overflow with one more", "if_full", "chance", below="room", sort_by="p_overflow"),
]


def view() -> None:
    viewer = session.viewer()
    left, right = st.columns([6, 5], gap="medium")
    with left.container(horizontal=True):
        rows = coming_sessions(viewer, parts.clinic_filter(viewer))
        if rows.empty:
            st.info("Nothing is booked in the next 14 days.")
            return
        days = parts.options(rows["day"])
        day = st.selectbox(
            "Day",
            days,
            format_func=wording.day,
            label_visibility="collapsed",
            key="scheduler-session-day",
            persist_state="session",
            width=160,
        )
        takeaway.export(viewer, "sessions", rows.drop(columns="attendance"))
    rows = _worded(rows[rows["day"] == day].sort_values(["part", "p_overflow", "booked"], ascending=False))
    if st.session_state.get(PICKED) not in set(rows["id"]):
        st.session_state[PICKED] = rows["id"].iloc[0]
    with left:
        columns = COLUMNS if rows["places"].notna().any() else tables.filled(rows, COLUMNS)
        picked = tables.worklist(rows, columns, title="Sessions", ids="id", key=PICKED, height=500)
    with right:
        _attendance(rows[rows["id"] == picked].iloc[0])


def _worded(rows: pd.DataFrame) -> pd.DataFrame:
    free = rows["places"] - rows["booked"]
    return rows.assign(
        if_full=rows["p_overflow"].mask(free > 0),
        room=[f"{wording.counted(places, 'place')} free" if places > 0 else "" for places in free],
        id=parts.joined(*(rows[name] for name in SESSION)),
        title=parts.joined(rows["part"], rows["provider"]),
        admitted=[
            f"{count} in hospital" if count else "" for count in rows.get("in_hospital", [0] * len(rows))
        ],
        likely=[f"{low:,} to {high:,}" for low, high in zip(rows["low"], rows["high"], strict=True)],
    )


def _attendance(one: pd.Series) -> None:
    known = pd.notna(one["places"])
    markup.show("scheduler/session.html", one=one, known=known)
    chances = np.asarray(one["attendance"])
    counts = np.flatnonzero(chances >= WORTH_DRAWING)
    over, within = counts > one["places"], "All have a place" if known else "Chance"
    drawn = [
        charts.bars(name, counts[chosen], chances[counts[chosen]], style)
        for style, (name, chosen) in enumerate({within: ~over, "Over full": over}.items())
        if chosen.any()
    ]
    charts.show(
        drawn,
        pd.DataFrame({"Patients who come": counts, "Chance": chances[counts]}),
        title="The chance of each attendance",
        x=charts.Axis("Patients who come", zero=False, whole=True),
        y=charts.Axis("Chance", percent=True),
        height=330,
    )
