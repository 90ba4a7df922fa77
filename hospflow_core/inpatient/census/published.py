"""What the bed forecast publishes. All of it is totals; `unit` is `ALL_UNITS` for the hospital.

A `date` is a midnight: the census at 00:00 on that date, which people call the night before.
"""

import datetime as dt
from functools import partial

from pydantic import BaseModel

from hospflow_core.workspace.results import Result
from hospflow_core.workspace.roles import Permission

HORIZON, RECENT_DAYS = 14, 91
LONG_STAYS = (7, 14, 21)
FLOW, BLEND, SARIMA = "Patient flow", "Patient flow and time series", "SARIMA"
SAME_AS_TODAY, SAME_AS_LAST_WEEK = RULES = ("Same as today", "Same as last week")
PRESENT, UNPLANNED, UNBOOKED, LISTED = "present", "unplanned", "unbooked", "listed"
PUBLISHED, REPLAYED = "published", "replayed"

_result = partial(Result, "census", needs=Permission.TOTALS)

# Day 0 is the true census
FORECAST = _result("forecast", columns="made_on date days_ahead unit mean p10 p50 p90")
# The percentiles are at `distribution.LEVELS`
SPREAD = _result("spread", columns="date days_ahead unit mean percentiles")
# Beds night by night, by source and day of admission from today; the ward is a listed admission's
LOADS = _result("loads", columns="source day ward patients unit beds")
TODAY = _result("today", columns="unit at_midnight expected_in")
# Each recent midnight, with the forecast of the day before and its source
RECENT = _result("recent", columns="date unit census past_7 past_14 past_21 source p10 p50 p90")
# With the error of each of `RULES`
TRACK_RECORD = _result(
    "track_record", columns="source unit days_ahead forecasts first last error held hazard_saw_it"
)
# No page reads this. It saves the next refresh from forecasting the mornings since training again
CAUGHT_UP = _result("caught_up", columns="fit_id made_on date days_ahead unit")
# The export's figures; see `exported_beds`
STAFFED = _result("staffed", columns="unit from_date staffed_beds")
BLOCKED = _result("blocked", columns="unit from_date blocked_beds")


class CensusRow(BaseModel):
    """Beds filled at 00:00 on each date, by unit (`all` is the hospital). Day 0 is the true count."""

    made_on: dt.date
    date: dt.date
    days_ahead: int
    unit: str
    mean: float
    p10: float
    p50: float
    p90: float
