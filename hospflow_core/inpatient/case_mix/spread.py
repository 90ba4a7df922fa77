"""From an expected stay to the chances of each length, read off held-out stays that expected the same."""

from __future__ import annotations

from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.learning.challengers.classes import CLASSES, class_of

STEPS = np.geomspace(0.25, 400, 300)  # expected stays, 2.5% apart
FEWEST_NEIGHBOURS, NEIGHBOUR_SHARE = 400, 0.04


class Spread:
    def fit(self, expected: np.ndarray, nights: np.ndarray) -> Self:
        order = np.lexsort((nights, expected))
        expected, nights = np.maximum(expected[order], STEPS[0]), nights[order]
        size = min(max(FEWEST_NEIGHBOURS, int(NEIGHBOUR_SHARE * len(nights))), len(nights))
        middles = (np.searchsorted(expected, STEPS / 1.0125) + np.searchsorted(expected, STEPS * 1.0125)) // 2
        near = np.clip(middles - size // 2, 0, len(nights) - size)[:, None] + np.arange(size)
        # Scaling a neighbour's stay must not turn a night in hospital into none.
        alike = np.maximum(np.round(nights[near] / expected[near] * STEPS[:, None]), nights[near] > 0)
        p10, median, p90 = np.quantile(alike, (0.1, 0.5, 0.9), axis=1, method="inverted_cdf")
        chances = {name: (class_of(alike) == place).mean(axis=1) for place, name in enumerate(CLASSES)}
        self.table = pd.DataFrame({"median_nights": median, "p10": p10, "p90": p90} | chances)
        return self

    def describe(self, expected: pd.Series) -> pd.DataFrame:
        step = np.searchsorted(np.sqrt(STEPS[1:] * STEPS[:-1]), expected)
        return self.table.iloc[step].set_axis(expected.index)
