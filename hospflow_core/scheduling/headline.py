"""The scheduler's page in brief, for the Today page."""

from hospflow_core.scheduling.desk.calls import call_days, call_list
from hospflow_core.scheduling.desk.outlook import storm_days
from hospflow_core.scheduling.settings import SchedulingSettings
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.results import COMING_VISITS, Headline
from hospflow_core.workspace.viewer import Viewer
from hospflow_core.workspace.wording import counted, day


@cached
def headline(viewer: Viewer) -> Headline | None:
    if not viewer.may(COMING_VISITS.needs) or viewer.read(COMING_VISITS) is None:
        return None
    calls = call_list(viewer, viewer.workspace.settings(SchedulingSettings).calls_a_day)
    storms = [
        f"{storm.storm} is forecast for {day(storm.day)}, with {counted(storm.booked, 'visit')} booked"
        for storm in storm_days(viewer)[:1].itertuples()
    ]
    return Headline(
        f"{calls.visits['p_miss'].sum():,.0f}",
        f"of {counted(len(calls.visits), 'visit')} through {day(call_days(viewer)[-1])} may be missed",
        (f"{calls.done} of {counted(calls.size, 'call')} made today", *storms),
    )
