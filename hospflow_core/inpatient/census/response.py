"""A full hospital admits fewer and discharges sooner, and a full unit's arrivals are placed elsewhere."""

from __future__ import annotations

from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.handover import Handover
from hospflow_core.inpatient.census.history import History, with_total
from hospflow_core.inpatient.census.published import HORIZON
from hospflow_core.inpatient.census.series import FILLING_UP
from hospflow_core.inpatient.days import DAY, YEAR

PRIOR_DAYS = 300  # of a census that varies by chance alone, and meets no response
STRONGEST = 0.25  # patients a day, for each bed above the usual
MOST_CHANGED = 0.5  # of a day's expected arrivals


class Response:
    """Ridge regressions, on the beds filled above the usual, of admissions forgone and of extra discharges.

    Each has a slope for the `hospital`, and `by_unit` one for each unit's excess over its share of the hospital's.
    """

    def fit(
        self, history: History, start: pd.Timestamp, handover: Handover, unexpected: list[np.ndarray]
    ) -> Self:
        """`unexpected` has the admissions forgone and the extra discharges, by the midnight before and unit."""
        census = pd.DataFrame(handover.carry(history.counts), history.census.index).loc[start:]
        usual = census.rolling(YEAR.days, min_periods=1).median()
        used = slice(start + FILLING_UP * DAY, history.last - DAY)
        excess, usual = (census - usual).loc[used], usual.loc[used].to_numpy()
        excess -= excess.groupby(excess.index.day_of_week).transform("mean")
        days = history.census.index.get_indexer(excess.index)
        outcomes = np.array([handover.carry(one)[days] for one in unexpected])
        excess, outcomes = (_own_and_total(one, usual) for one in (excess.to_numpy(), outcomes))
        weighted = excess / np.maximum(with_total(usual), 1)
        slopes = (weighted * outcomes).sum(axis=1) / ((weighted * excess).sum(axis=0) + PRIOR_DAYS)
        slopes = slopes.clip(0, STRONGEST)
        self.units, self.sizes = handover.units, usual.sum(axis=0) + 1
        self.by_unit, self.hospital = slopes[:, :-1], slopes[:, -1:]
        return self

    def over_the_days(
        self,
        census: np.ndarray,
        usual: np.ndarray,
        arrivals: np.ndarray,
        stays: np.ndarray,
        handover: Handover,
        to_come: float,
    ) -> tuple[np.ndarray, np.ndarray]:
        """By day and unit, a factor on the `arrivals`; and by coming midnight, the beds that discharges free.

        `census` would hold with no response, from the last midnight on. `stays` has the beds that one arrival
        fills, by day, unit, night of the stay and unit then. Only `to_come` of today is left to respond in.
        """
        inherited = handover.inheritance(self.units, self.sizes)
        by_unit = np.column_stack([self.by_unit, np.zeros(2)]) @ inherited.T
        forgone, freed = np.zeros((2, HORIZON, len(handover.units)))
        census = census.copy()
        for day in range(HORIZON):
            excess = _own_and_total(census[day] @ handover.among_units - usual[day], usual[day])
            placed = _own_and_total(by_unit * excess[:-1], usual[day])[:, :-1]  # adds up to none
            patients = placed + self.hospital * excess[-1] * _shares(usual[day])
            most = MOST_CHANGED * arrivals[day]
            forgone[day], sooner = np.clip(patients * (1 if day else to_come), -most, most)
            # One who leaves sooner would have stayed about as long as one who arrives.
            beds = np.tensordot([forgone[day], sooner], stays[day, :, : HORIZON - day], 1)
            census[day + 1 :] -= beds.sum(axis=0)
            freed[day:] += beds[1]
        return 1 - forgone / np.maximum(arrivals, 1e-12), freed


def extra_discharges(history: History) -> np.ndarray:
    """By midnight and unit, those who left in the next day, less the usual for their nights and the weekday."""
    rows = history.rows.assign(left=history.rows["stay_id"] != history.rows["stay_id"].shift(-1))
    rows = rows[rows["as_of"] < history.last]
    left, weekday = rows["left"].astype(float), [rows["unit"], rows["as_of"].dt.day_of_week]
    usual = left.groupby([rows["unit"], rows["night"].clip(upper=2 * HORIZON)]).transform("mean")
    usual *= left.groupby(weekday).transform("sum") / usual.groupby(weekday).transform("sum").clip(lower=1e-9)
    extra = (left - usual).groupby([rows["as_of"], rows["unit"]]).sum().unstack(fill_value=0)
    return extra.reindex_like(history.census).fillna(0).to_numpy(float)


def _shares(usual: np.ndarray) -> np.ndarray:
    usual = np.maximum(usual, 0) + 1e-12
    return usual / usual.sum(axis=-1, keepdims=True)


def _own_and_total(by_unit: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """What each unit has beyond its usual share of the total, and last that total."""
    total = by_unit.sum(axis=-1, keepdims=True)
    return np.concatenate([by_unit - total * _shares(usual), total], axis=-1)
