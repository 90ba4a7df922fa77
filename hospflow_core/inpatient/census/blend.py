"""The forecast that is served: the flow, moved toward the time series and by its own recent bias.

Each unit, and the hospital, has weights for each day ahead. They are an online ridge regression of the
flow's errors, so every morning's forecast has learned from all that had come due by then, and from no more.
"""

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.due import DAYS_AHEAD, Timetable, neighbours
from hospflow_core.inpatient.census.published import FLOW
from hospflow_core.inpatient.census.series import PERSISTENCE, RECENT_LEVEL, TIME_OF_YEAR, YEARLY_LEVEL
from hospflow_core.workspace.results import ALL_UNITS

BIAS = "bias"
_FORGOTTEN = 1 - 0.88**DAYS_AHEAD  # about how much of today's census has turned over
# By days ahead, the weights that a hospital starts from: round figures for what six real ones had in common.
PRIOR = pd.DataFrame(
    {
        PERSISTENCE: 0.3 - 0.01 * DAYS_AHEAD,
        RECENT_LEVEL: 0.35 * _FORGOTTEN,
        YEARLY_LEVEL: 0.22 * _FORGOTTEN,
        TIME_OF_YEAR: 0.8,
        BIAS: 0.3,
    }
)
# Toward the prior, in days of errors for each day ahead: overlapping forecasts share their errors.
PENALTY = 40
WEIGHTS_HALF_LIFE, BIAS_HALF_LIFE, SCALE_HALF_LIFE = 180, 45, 28  # days
PRIOR_UNBIASED = 10  # days
NEIGHBOURS = neighbours(0.5)


def blend(forecasts: pd.DataFrame) -> np.ndarray:
    """Row for row, the mean. The units add up to the hospital.

    `forecasts` has the `actual` where it is known, the flow's mean and its range `below` and `above` that,
    how far each time series lies from the flow, and the share of the days ahead that is still `to_come`.
    """
    timetable, flow = Timetable(forecasts), forecasts[FLOW].to_numpy()
    errors = forecasts["actual"].to_numpy() - flow
    terms = forecasts.assign(**{BIAS: _bias(timetable, forecasts, errors)})[PRIOR.columns].to_numpy()
    weights = _weights(timetable, terms, errors, forecasts["days_ahead"].to_numpy())
    mean = flow + forecasts["to_come"].to_numpy() * (weights * terms).sum(axis=1)
    return _reconciled(forecasts, np.maximum(mean, 0))


def _bias(timetable: Timetable, forecasts: pd.DataFrame, errors: np.ndarray) -> np.ndarray:
    """One freak night counts for little, and a unit that has emptied is not filled again."""
    limit = 0.75 * (forecasts["above"] - forecasts["below"]).to_numpy()
    total, count = (
        timetable.sum_due(values, BIAS_HALF_LIFE)
        for values in (errors.clip(-limit, limit), ~np.isnan(errors))
    )
    most = forecasts[FLOW].to_numpy() / 2
    return np.clip(total / (count + PRIOR_UNBIASED), -most, most)


def _weights(timetable: Timetable, terms: np.ndarray, errors: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    """Huber's loss, on a scale that follows the errors, keeps one wild month from setting a year's weights."""
    prior = PRIOR.to_numpy()[ahead - 1]
    residuals = errors - (prior * terms).sum(axis=1)
    size, is_due = np.abs(residuals), ~np.isnan(residuals)
    total, count = (timetable.sum_due(one, SCALE_HALF_LIFE, with_own=True) for one in (size, is_due))
    scale = total / np.maximum(count, 1) + 0.3
    weighted = terms / (scale * np.maximum(size, scale))[:, None]
    gram, moments = (
        timetable.sum_due(products, WEIGHTS_HALF_LIFE, NEIGHBOURS)
        for products in (weighted[:, :, None] * terms[:, None], (weighted * residuals[:, None])[..., None])
    )
    penalty = PENALTY * ahead[:, None, None] * np.eye(terms.shape[1])
    return np.clip(prior + np.linalg.solve(gram + penalty, moments)[..., 0], 0, 1)


def _reconciled(forecasts: pd.DataFrame, mean: np.ndarray) -> np.ndarray:
    """The hospital's own forecast is the better one, so the units are scaled to it."""
    night = forecasts.groupby(["made_on", "days_ahead"]).ngroup().to_numpy()
    is_total = (forecasts["unit"] == ALL_UNITS).to_numpy()
    total, units = (np.bincount(night, mean * chosen)[night] for chosen in (is_total, ~is_total))
    return np.where(is_total, units, mean) * total / np.maximum(units, 1e-12)
