"""The methods that can serve the forecast, side by side, and the choice among them."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.blend import blend
from hospflow_core.inpatient.census.distribution import MIDDLE, NINTH, TENTH
from hospflow_core.inpatient.census.due import DAYS_AHEAD
from hospflow_core.inpatient.census.flow import Beds
from hospflow_core.inpatient.census.history import History, with_total
from hospflow_core.inpatient.census.published import (
    BLEND,
    FLOW,
    RULES,
    SAME_AS_LAST_WEEK,
    SAME_AS_TODAY,
    SARIMA,
)
from hospflow_core.inpatient.census.sarima import Sarima
from hospflow_core.inpatient.census.series import LEVELS, PERSISTENCE, Series
from hospflow_core.inpatient.days import DAY
from hospflow_core.learning.holdout import Holdout, in_periods, select
from hospflow_core.learning.metrics import absolute_errors
from hospflow_core.workspace.results import ALL_UNITS
from hospflow_core.workspace.settings import Site

METHODS = [BLEND, *RULES, SARIMA]
FURTHEST_LEVEL = 0.75  # in widths of the flow's last range; a usual level further off has probably changed


def members(history: History, beds: Beds, series: Series, sarima: Sarima | None, site: Site) -> pd.DataFrame:
    """One morning's rows for `blend`, for each coming midnight and unit."""
    today, units, handover = beds.present.as_of.normalize(), [*beds.units, ALL_UNITS], beds.handover
    below, middle, above = (beds.spread[..., level] for level in (TENTH, MIDDLE, NINTH))
    columns = series.forecasts(history, today, handover, site)
    # The series cannot know of the list, so they are set against the flow as it would be with a usual one.
    routine = with_total((beds.mean[:, :-1] - beds.extra_booked) @ handover.among_units)
    for name in LEVELS:
        furthest = np.inf if name == PERSISTENCE else FURTHEST_LEVEL * (above - below)[-1]
        columns[name] = np.clip(columns[name] - routine, -furthest, furthest)
    columns |= {FLOW: beds.mean, "below": below, "middle": middle, "above": above}
    if sarima:
        total = sarima.forecast(history.census.loc[:today].sum(axis=1))
        columns[SARIMA] = beds.mean * (total / np.maximum(beds.mean[:, -1], 1e-9))[:, None]
    ahead = DAYS_AHEAD.repeat(len(units))
    keys = {
        "made_on": today,
        "date": today + ahead * DAY,
        "days_ahead": ahead,
        "unit": units * len(DAYS_AHEAD),
    }
    values = {name: one.ravel() for name, one in columns.items()}
    return pd.DataFrame(keys | values | {"to_come": (ahead - 1 + beds.to_come) / ahead})


def candidates(history: History, rows: pd.DataFrame, unscored: Collection[pd.Timestamp] = ()) -> pd.DataFrame:
    """Several mornings' `members`, with each method's mean, and the `actual` where the history has it.

    Nothing is learned from the `unscored` mornings.
    """
    actual = history.census_on(rows["date"].clip(upper=history.last), rows["unit"])
    is_due = (rows["date"] <= history.last) & ~rows["made_on"].isin(unscored)
    rows = rows.assign(actual=np.where(is_due, actual, np.nan))
    return rows.assign(**{BLEND: blend(rows)}, **rule_forecasts(history, rows))


def rule_forecasts(history: History, forecasts: pd.DataFrame) -> dict[str, np.ndarray]:
    """Last week is the latest one whose same weekday was known when the forecast was made."""
    last_week = forecasts["date"] - (forecasts["days_ahead"] + 6) // 7 * 7 * DAY
    return {
        SAME_AS_TODAY: history.census_on(forecasts["made_on"], forecasts["unit"]),
        SAME_AS_LAST_WEEK: history.census_on(last_week, forecasts["unit"]),
    }


def judge(replay: pd.DataFrame) -> Holdout:
    """Chosen on every unit's errors, and reported for the hospital's total."""
    made_on = replay["made_on"]
    # Neighbouring days' errors go together, so a week is one unit of noise.
    rows = replay.filter(["date", "unit", *METHODS]).assign(
        outcome=replay["actual"],
        dated=made_on,
        period=in_periods(made_on),
        group=(made_on - made_on.min()).dt.days // 7,
    )
    holdout = select(rows, absolute_errors, RULES, BLEND, [SARIMA] if SARIMA in rows else [])
    return replace(holdout, rows=rows[rows["unit"] == ALL_UNITS])
