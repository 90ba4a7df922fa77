"""The desk's sense of time."""

from datetime import date, datetime, timedelta

import pandas as pd

from hospflow_core.scheduling.settings import SchedulingSettings
from hospflow_core.workspace import Workspace, wording
from hospflow_core.workspace.calendar import is_holiday
from hospflow_core.workspace.settings import Site

LONG_WEEKEND = timedelta(days=5)


def present(workspace: Workspace, as_of: datetime) -> datetime:
    """The clock's time, since Monday's export ends with Friday's last booking. Older data keeps its own."""
    now = workspace.now()
    return now if as_of <= now <= as_of + LONG_WEEKEND else as_of


def call_days_after(workspace: Workspace, day: date) -> pd.DatetimeIndex:
    """The working days whose visits are called about on this one."""
    count = workspace.settings(SchedulingSettings).call_days_ahead
    weekdays = pd.bdate_range(day + timedelta(days=1), periods=count + 20)
    return weekdays[~is_holiday(workspace.settings(Site), weekdays)][:count]


def when(starts_at: datetime, has_clock: bool) -> str:
    return wording.time(starts_at) if has_clock else wording.day(starts_at)
