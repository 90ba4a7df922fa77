"""Stretching the flow's spread by the errors that have come due, so that an 80% range holds 80% of the time."""

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.distribution import whole_beds
from hospflow_core.inpatient.census.due import Timetable, neighbours

HELD = 0.8
EDGE_IN_MEAN_ERRORS = 1.606  # where a normal 80% range ends
HALF_LIFE, PRIOR_DAYS = 30, 5
WILDEST = 6  # an error counts for no more than this many half-ranges
# A miss widens the range and a hit narrows it, as in adaptive conformal inference. Both fade.
STEP, FADING = 0.05, 0.98
NEIGHBOURS = neighbours(0.75)


def stretch(forecasts: pd.DataFrame) -> np.ndarray:
    """Row for row, a factor on the spread, learned for each unit and day ahead. It is 1 until errors say otherwise.

    `forecasts` has the `mean`, the `actual` where it is known, and the unstretched range `below` and `above`.
    """
    timetable, errors = Timetable(forecasts), forecasts["actual"] - forecasts["mean"]
    edge = forecasts["above"].where(errors > 0, forecasts["below"]).abs().clip(lower=0.25)
    # An empty unit is always right, and teaches nothing.
    needed = (errors.abs() / edge).where(forecasts["mean"] >= 1).to_numpy()
    needed, is_due = timetable.when_due(needed), timetable.when_due(~np.isnan(needed))
    factors, ahead = np.ones_like(needed), np.arange(needed.shape[1])
    total, count, correction = np.zeros((3, *needed.shape[1:]))
    for day in range(1, len(factors)):
        missed = needed[day] > factors[np.maximum(day - 1 - ahead, 0), ahead]
        correction = FADING * correction + STEP * NEIGHBOURS @ (is_due[day] * (missed - (1 - HELD)))
        total = 0.5 ** (1 / HALF_LIFE) * total + NEIGHBOURS @ np.minimum(needed[day], WILDEST)
        count = 0.5 ** (1 / HALF_LIFE) * count + NEIGHBOURS @ is_due[day]
        factors[day] = (EDGE_IN_MEAN_ERRORS * total + PRIOR_DAYS) / (count + PRIOR_DAYS) * np.exp(correction)
    return timetable.when_made(factors)


def with_ranges(forecasts: pd.DataFrame) -> pd.DataFrame:
    """Adds the `stretch`, p10, p50 and p90."""
    mean, factor = forecasts["mean"].to_numpy(), stretch(forecasts)
    edges = (mean + factor * forecasts[edge].to_numpy() for edge in ("below", "middle", "above"))
    return forecasts.assign(stretch=factor, **whole_beds(*edges))
