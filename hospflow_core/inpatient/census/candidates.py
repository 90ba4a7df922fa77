"""The methods that can serve the forecast, side by side, and which of them has earned it."""

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.distribution import MIDDLE, NINTH, TENTH
from hospflow_core.inpatient.census.flow import Beds
from hospflow_core.inpatient.census.history import History
from hospflow_core.inpatient.census.levelling import pull
from hospflow_core.inpatient.census.published import FLOW, RULES, SAME_AS_LAST_WEEK, SAME_AS_TODAY, SEASONAL
from hospflow_core.inpatient.census.ranges import DAYS_AHEAD
from hospflow_core.inpatient.census.seasonal import SeasonalSeries
from hospflow_core.inpatient.days import DAY
from hospflow_core.learning.contest import beyond_noise
from hospflow_core.workspace.results import ALL_UNITS

METHODS = [FLOW, *RULES, SEASONAL]


def candidates(
    history: History, beds: Beds, series: SeasonalSeries | None
) -> tuple[pd.DataFrame, np.ndarray]:
    """Each method's mean for each coming midnight and unit, and the flow's percentiles around its own."""
    today, units, mean = beds.present.as_of.normalize(), [*beds.units, ALL_UNITS], beds.mean
    census, ahead = history.census.loc[:today], DAYS_AHEAD.repeat(len(units))
    spread = beds.percentiles() - mean[..., None]
    below, middle, above = (spread[..., level] for level in (TENTH, MIDDLE, NINTH))
    columns = {FLOW: mean, "below": below, "middle": middle, "above": above}
    columns["pull"] = pull(mean, below, above, census.reindex(columns=beds.units, fill_value=0))
    if series:  # it sets the hospital's level, which the units share as the flow has it
        columns[SEASONAL] = (
            mean * (series.forecast(census.sum(axis=1)) / np.maximum(mean[:, -1], 1e-9))[:, None]
        )
    rows = pd.DataFrame(
        {"made_on": today, "date": today + ahead * DAY, "days_ahead": ahead, "unit": units * len(DAYS_AHEAD)}
        | {name: values.ravel() for name, values in columns.items()}
    )
    return rows.assign(**rule_forecasts(history, rows)), spread.reshape(len(rows), -1)


def rule_forecasts(history: History, forecasts: pd.DataFrame) -> dict[str, np.ndarray]:
    """Last week is the latest one whose same weekday was known when the forecast was made."""
    last_week = forecasts["date"] - (forecasts["days_ahead"] + 6) // 7 * 7 * DAY
    return {
        SAME_AS_TODAY: history.census_on(forecasts["made_on"], forecasts["unit"]),
        SAME_AS_LAST_WEEK: history.census_on(last_week, forecasts["unit"]),
    }


def best_method(replay: pd.DataFrame) -> str:
    """The flow unless a rule errs less, and the challenger only if it wins the hospital's total beyond noise."""
    errors = replay.filter(METHODS).sub(replay["actual"], axis=0).abs()
    holder = errors[[FLOW, *RULES]].mean().idxmin()
    if SEASONAL not in errors:
        return holder
    total = replay["unit"] == ALL_UNITS
    fortnights = (replay["made_on"] - replay["made_on"].min()).dt.days // 14
    gains = (errors[holder] - errors[SEASONAL])[total].to_numpy()
    return SEASONAL if fortnights.nunique() > 2 and beyond_noise(gains, fortnights[total]) else holder
