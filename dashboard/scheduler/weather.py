"""The next 14 days: weather and expected misses, and whom to call about a storm."""

import streamlit as st

from dashboard import markup, session
from dashboard.scheduler import calls, parts
from dashboard.tables import Column
from hospflow_core.scheduling.desk.calls import storm_list
from hospflow_core.scheduling.desk.outlook import coming_days, storm_days
from hospflow_core.scheduling.settings import WeatherSettings
from hospflow_core.scheduling.weather.known import NORMAL

PICKED = "scheduler-storm"
CREDIT = "[Weather data by Open-Meteo.com](https://open-meteo.com/), under CC BY 4.0."


def view() -> None:
    viewer = session.viewer()
    strip = st.container()
    summary, controls = st.columns([4, 6], vertical_alignment="center")
    controls = controls.container(horizontal=True, horizontal_alignment="right", vertical_alignment="center")
    with controls:
        clinics = parts.clinic_filter(viewer)
    days = coming_days(viewer, clinics)
    storms = {f"{day['day']:%Y-%m-%d}": day for day in storm_days(viewer, clinics).to_dict("records")}
    if st.session_state.get(PICKED) not in storms:
        st.session_state[PICKED] = next(iter(storms), None)
    storm = storms.get(st.session_state[PICKED])
    with strip:
        markup.show(
            "scheduler/strip.html",
            key=PICKED,
            days=days.astype(object).where(days.notna(), None).to_dict("records"),
            most=max([1, *days["misses"]]),
            normal=NORMAL,
        )
    with summary:
        known = days.dropna(subset="weather_source")
        forecast_to = known.loc[known["weather_source"] != NORMAL, "day"].max()
        markup.show("scheduler/storm.html", storm=storm, has_weather=len(known), forecast_to=forecast_to)
    if storm:
        with controls:
            choices = storm["day"], calls.how_many(viewer), clinics
            affected = storm_list(viewer, *choices)
            calls.take_away(viewer, affected, "Storm calls")
        added = [Column("From weather", "p_weather", "number", spec="+.0%")] if storm["from_weather"] else []
        if len(affected.rows):
            calls.show(
                viewer,
                affected,
                "Storm calls",
                choices,
                [Column("May miss", "p_miss", "chance"), *added],
                350,
            )
        calls.footnote(affected)
    if viewer.workspace.settings(WeatherSettings).open_meteo:
        st.caption(CREDIT)
