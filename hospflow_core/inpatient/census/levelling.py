"""Bed managers place patients where there is room, which holds each unit near its usual share."""

from __future__ import annotations

from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.published import FLOW, HORIZON, SEASONAL
from hospflow_core.inpatient.census.ranges import near

USUAL_DAYS = 21
PRIOR = 200  # sum of squared pulls at which the fitted weight is halved


def pull(mean: np.ndarray, below: np.ndarray, above: np.ndarray, census: pd.DataFrame) -> np.ndarray:
    """By night and unit, the move toward the usual share. It adds up to none, and the hospital (last) has none.

    It stays about within the flow's own range, so that a unit which has just closed is not filled again.
    """
    usual = census.tail(USUAL_DAYS).sum().to_numpy()
    flow, room = mean[:, :-1], np.minimum((above - below)[:, :-1] / 2, mean[:, :-1] / 2) + 1e-12
    toward = np.clip(usual / max(usual.sum(), 1) * mean[:, -1:] - flow, -room, room)
    toward -= toward.sum(axis=1, keepdims=True) * room / room.sum(axis=1, keepdims=True)
    return np.pad(toward, ((0, 0), (0, 1)))


class Levelling:
    """For each day ahead, a ridge estimate of the share of that move that comes true. It starts at none."""

    def __init__(self) -> None:
        self.weight = np.zeros(HORIZON)

    def fit(self, forecasts: pd.DataFrame) -> Self:
        moved, error = forecasts["pull"].to_numpy(), (forecasts["actual"] - forecasts[FLOW]).to_numpy()
        pooled = near(forecasts["days_ahead"].to_numpy())
        self.weight = np.clip(pooled @ (moved * error) / (pooled @ moved**2 + PRIOR), 0, 1)
        return self

    def __call__(self, forecasts: pd.DataFrame) -> pd.DataFrame:
        move = self.weight[forecasts["days_ahead"] - 1] * forecasts["pull"]
        return forecasts.assign(**forecasts.filter([FLOW, SEASONAL]).add(move, axis=0))
