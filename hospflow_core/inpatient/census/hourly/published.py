"""What is published for the day. All of it is totals, and every update replaces it.

A place is a ward, a level of care on one campus, or the hospital, as its `scope` says. Only a ward has a `unit`.
"""

from functools import partial

import pandas as pd

from hospflow_core.workspace.results import Result
from hospflow_core.workspace.roles import Permission

UNIT, LEVEL, HOSPITAL = "unit", "level", "hospital"
PLACE = ["scope", "campus", "level_of_care", "unit"]
AS_NOW, LAST_WEEK = RULES = ("as_now", "last_week")
_MARKS = pd.to_timedelta([12, 16, 20, 24 + 8, 24 + 12, 24 + 16, 24 + 20], "h")

_result = partial(Result, "census", needs=Permission.TOTALS)
_place = " ".join(PLACE)

# `waiting` are those who can only go there, and `needed` has a share of the others too. `moving_out` are in a
# bed there and wait for another.
POSITION = _result(
    "position",
    columns=f"{_place} occupied waiting waiting_since moving_out needed lapsed_requests",
)
# Patients who wait for the same beds, by source. The last of them is number `queue` for the beds of `units`.
WAITING = _result(
    "waiting", columns="source campus level_of_care units is_one_kind asked_for patients since queue"
)
# Each who waits in a ward's bed for another, and is number `queue` for the wards that are `open_to` them. That and
# `destinations` are by ward, in the order of `POSITION`. `ahead` is their part of `HOURLY`, by hour and then ward.
TRANSFERS = _result("transfers", columns="from_unit queue open_to destinations ahead")
# The beds needed `at` each coming hour, and its parts up to then. `settled` are those filled by the patients who
# now have their bed. For `timing`, see `forecast`. Empty where the export has no times of day.
HOURLY = _result("hourly", columns=f"{_place} at mean sd settled settled_sd emergency planned out timing")
# The forecasts of the bed meetings, kept until a refresh scores them
UNSCORED = _result("unscored", columns=f"{_place} made_at at mean sd p10 p50 p90 as_now")
# Sums over each day's forecasts for an `hour`: errors, ranges that held, and squared standard scores
SCORES = _result(
    "hourly_scores", columns="source day scope hour forecasts error as_now last_week held squares"
)


def empty(result: Result) -> pd.DataFrame:
    """With no rows, and types that rows can be added to."""
    types = dict.fromkeys([*PLACE, "source"], "str") | dict.fromkeys(["hour", "patients"], "int")
    types |= dict.fromkeys(["at", "made_at", "since", "day"], "datetime64[us]")
    return pd.DataFrame({name: pd.Series(dtype=types.get(name, float)) for name in result.columns.split()})


def times_shown(moment: pd.Timestamp) -> pd.DatetimeIndex:
    """The next four of noon, 16:00, 20:00, tomorrow at 08:00, and the same hours after that."""
    marks = moment.normalize() + _MARKS
    return marks[marks > moment][:4].as_unit("us")
