"""What a refresh stores for the huddle."""

import datetime as dt
from functools import partial

from pydantic import Field

from hospflow_core.workspace.results import Result
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.rows import Chance, Inpatient, Moment

TASK = "discharge"
DAYS_SHOWN = 7
DAYS_AHEAD = 15  # a date any later than this is not worth giving
DAYS_SCORED = 30
DAYS_KEPT = 92  # of departures, and of moves between units
CATALOGUE_FIELDS = ("milestone", "category", "team", "placement", "advice", "expected", "actionable")

_result = partial(Result, TASK, needs=Permission.HUDDLE)

# Everyone in a bed: who and where, the chances, the model's and the team's dates, and reasons
PATIENTS = _result(
    "patients",
    columns="stay_id patient_id name record_number unit bed as_of p_discharge p_three_days model_date",
)
# Each barrier that is raised or clear
FINDINGS = _result("findings", columns="stay_id patient_id unit barrier raised evidence chance_if_cleared")
# What an update keeps of each stay that has had no news
READINGS = _result("readings", columns="stay_id patient_id unit digest holds_until alive dying")
# The catalogue of barriers that the model was trained with
CATALOGUE = _result("catalogue", columns="barrier label milestone category team")
# What each threshold for "likely" meant on the holdout
LINES = _result("lines", columns="line sensitivity ppv")
# Those who left today, and those on one of the past week's lists whose stay has ended
GONE = _result("gone", columns="stay_id patient_id name record_number unit bed day discharged_at died")
# Every stay that ended in the days kept. It is only ever joined to rows that are already limited.
DEPARTURES = _result(
    "departures", columns="stay_id patient_id discharged_at gone_at died", limited_by_reader=True
)
# The health record's expected date after each entry, for the days scored. Joined likewise.
CHARTED_DATES = _result(
    "charted_dates", columns="stay_id patient_id charted_date charted_date_at", limited_by_reader=True
)
# Each arrival on a unit, for the stays of the days kept
UNITS = _result("units", columns="stay_id patient_id unit since")
# For the analyst: how each barrier is doing, and the commonest chart names that nothing reads
BARRIER_USE = Result(TASK, "barrier_use", Permission.EVIDENCE, "barrier label prevalence weight wrong_rate")
UNREAD = Result(TASK, "unread", Permission.EVIDENCE, "kind charted route patients entries")


class DischargeRow(Inpatient):
    """Each patient in a bed, with the chance of leaving alive in the rest of the day of `as_of`."""

    bed: str | None
    p_discharge: Chance
    p_today: Chance = Field(
        description="With the team's call weighed in. These add up to the expected discharges."
    )
    group: str | None = Field(description="`confirmed`, `probable` or `possible` today; otherwise null.")
    ordered_at: Moment | None = Field(description="When the discharge was ordered, if that order stands.")
    p_three_days: Chance
    model_date: dt.date | None = Field(
        description="Today if likely to leave; else the first later day by which leaving is more likely than not."
    )
    comfort_care: bool
    barriers: list[str] = Field(description="Those still open, after the team's corrections.")
    barrier_keys: list[str] = Field(description="The catalogue's keys for them. One in free text has none.")
    is_charted: bool = Field(description="If false, there was no chart data in which to find barriers.")
