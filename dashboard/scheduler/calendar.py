"""The slots that suit, as a calendar heat map. A day opens its slots."""

from datetime import date

import pandas as pd
import streamlit as st

from dashboard import markup, tables
from dashboard.scheduler import parts
from dashboard.tables import Column
from hospflow_core.workspace.calendar import WEEKDAYS

PICKED = "scheduler-slot-day"
NARROWEST_SCALE = 0.1  # so that differences that do not matter do not look as if they did


def show(slots: pd.DataFrame, due_by: date | None, storms: dict[pd.Timestamp, str]) -> None:
    day = slots["starts_at"].dt.normalize()
    days = slots.groupby(day)["p_miss"].agg(risk="min", slots="size")
    lowest = days["risk"].min()
    days["heat"] = (days["risk"] - lowest) / max(days["risk"].max() - lowest, NARROWEST_SCALE)
    weekdays = sorted({*range(5), *days.index.day_of_week})
    mondays = pd.date_range(day.min() - pd.Timedelta(days=day.min().day_of_week), day.max(), freq="7D")
    markup.show(
        "scheduler/calendar.html",
        key=PICKED,
        names=[WEEKDAYS[weekday][:3] for weekday in weekdays],
        weeks=[[monday + pd.Timedelta(days=weekday) for weekday in weekdays] for monday in mondays],
        days=days.to_dict("index"),
        due_by=due_by,
        storms=storms,
        real=slots["slot_id"].notna().any(),
    )
    picked = st.session_state.get(PICKED)
    if picked and len(rows := parts.worded(slots[day == pd.Timestamp(picked)])):
        columns = [Column("When", "when", "strong", sort_by="starts_at"), Column("With", "where")]
        tables.table(rows, tables.filled(rows, columns + parts.RISKS), title="That day's slots", height=240)
