"""The methods that can serve the forecast, side by side, and the choice among them."""

from dataclasses import replace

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
from hospflow_core.learning.holdout import Holdout, in_periods, select
from hospflow_core.learning.metrics import absolute_errors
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
    holdout = select(rows, absolute_errors, RULES, FLOW, [SEASONAL] if SEASONAL in rows else [])
    return replace(holdout, rows=rows[rows["unit"] == ALL_UNITS])
