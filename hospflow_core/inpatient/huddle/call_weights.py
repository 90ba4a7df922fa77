"""How far the team's word moves the model's chance of leaving today.

A logistic regression with the model's log-odds as its offset: each kind of word adds a weight to them.
The weights start at zero, since a hopeful team would inflate the day's total, and past mornings move them.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

# The last is for a patient with no call, while others on the unit were called for today.
WORDS = ("called_today", "called_later", "charted_today", "charted_later", "not_called")
WEIGHT_SPREAD, LEVEL_SPREAD = 0.5, 10  # of their priors, in log-odds
USUAL_SHARE = 0.2
_NEVER_CERTAIN = 1e-4


@dataclass(frozen=True)
class CallWeights:
    """Rows have `p_discharge`, `day`, `team_date`, `is_called` and `unit_share`.

    `is_called` tells a call made here from a charted date. `unit_share` is the share of the unit's patients
    who were called for that day.
    """

    weights: Mapping[str, float] = field(default_factory=lambda: dict.fromkeys(WORDS, 0.0))
    usual_share: float = USUAL_SHARE  # `unit_share` once a huddle is over

    @classmethod
    def fit(cls, rows: pd.DataFrame) -> CallWeights:
        """The most probable weights, given whether each patient `left` that day."""
        from hospflow_core.learning.logistic import FIXED, logistic_with_prior  # slow to import on a page

        shares = rows["unit_share"][rows["unit_share"] > 0]
        usual_share = float(shares.mean()) if len(shares) else USUAL_SHARE
        left = rows["left"].to_numpy(float)

        def added_to(offset: np.ndarray, terms: np.ndarray, spread: float) -> np.ndarray:
            count = terms.shape[1]
            means, spreads = [1, *[0] * count], [FIXED, *[spread] * count]
            return logistic_with_prior(np.column_stack([offset, terms]), left, means, spreads)[1:]

        # More leave on some days than the model expects, whatever the team says. That is no credit to its calls.
        level = added_to(_log_odds(rows), np.ones((len(rows), 1)), LEVEL_SPREAD)
        words = cls(usual_share=usual_share).words(rows).to_numpy()
        weights = added_to(_log_odds(rows) + level, words, WEIGHT_SPREAD)
        return cls(dict(zip(WORDS, weights.tolist(), strict=True)), usual_share)

    def words(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Row for row, how much of each kind of word there is, from 0 to 1. A date that has passed is none."""
        today, later = rows["team_date"] == rows["day"], rows["team_date"] > rows["day"]
        called = rows["is_called"] & (today | later)
        # Being passed over says little at a huddle's first bed, and most at its last.
        huddle_done = (rows["unit_share"] / self.usual_share).clip(upper=1)
        kinds = (called & today, called & later, ~called & today, ~called & later, ~called * huddle_done)
        return pd.DataFrame(dict(zip(WORDS, kinds, strict=True)), dtype=float)

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        """With no word on a patient, exactly the model's chance."""
        shift = self.words(rows).to_numpy() @ [self.weights[kind] for kind in WORDS]
        return np.where(shift == 0, rows["p_discharge"], _chance(_log_odds(rows) + shift))


def _log_odds(rows: pd.DataFrame) -> np.ndarray:
    chances = rows["p_discharge"].to_numpy(float).clip(_NEVER_CERTAIN, 1 - _NEVER_CERTAIN)
    return np.log(chances / (1 - chances))


def _chance(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds))
