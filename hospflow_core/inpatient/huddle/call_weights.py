"""How far the team's word moves the model's chance of leaving today.

A logistic regression with the model's log-odds as its offset: each kind of word adds a weight to them.
The weights start from a prior, and past mornings move them.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

# In log-odds: with no record, a call of "today" takes 20% to 40%. A charted date is often days old, so counts less.
PRIOR = {
    "called_today": 1.0,
    "called_later": -0.7,
    "charted_today": 0.5,
    "charted_later": -0.2,
    "not_called": 0.0,  # while others on the unit were called for today
}
PRIOR_SD = 1.0
USUAL_SHARE = 0.2
_NEVER_CERTAIN = 1e-4


@dataclass(frozen=True)
class CallWeights:
    """Rows have `p_discharge`, `day`, `team_date`, `is_called` and `unit_share`.

    `is_called` tells a call made here from a charted date. `unit_share` is the share of the unit's patients
    who were called for that day.
    """

    weights: Mapping[str, float] = field(default_factory=PRIOR.copy)
    usual_share: float = USUAL_SHARE  # `unit_share` once a huddle is over

    @classmethod
    def fit(cls, rows: pd.DataFrame) -> CallWeights:
        """The most probable weights, given whether each patient `left` that day."""
        from scipy.optimize import minimize

        shares = rows["unit_share"][rows["unit_share"] > 0]
        usual_share = float(shares.mean()) if len(shares) else USUAL_SHARE
        words = cls(usual_share=usual_share).words(rows).to_numpy()
        offset, left = _log_odds(rows), rows["left"].to_numpy(float)
        prior = np.array(list(PRIOR.values()))

        def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
            scores, off_prior = offset + words @ weights, (weights - prior) / PRIOR_SD
            loss = np.logaddexp(0, scores).sum() - left @ scores + off_prior @ off_prior / 2
            return loss, words.T @ (_chance(scores) - left) + off_prior / PRIOR_SD

        fitted = minimize(loss_and_gradient, prior, jac=True, method="L-BFGS-B").x
        return cls(dict(zip(PRIOR, fitted.tolist(), strict=True)), usual_share)

    def words(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Row for row, how much of each kind of word there is, from 0 to 1. A date that has passed is none."""
        today, later = rows["team_date"] == rows["day"], rows["team_date"] > rows["day"]
        called = rows["is_called"] & (today | later)
        # Being passed over says little at a huddle's first bed, and most at its last.
        huddle_done = (rows["unit_share"] / self.usual_share).clip(upper=1)
        kinds = (called & today, called & later, ~called & today, ~called & later, ~called * huddle_done)
        return pd.DataFrame(dict(zip(PRIOR, kinds, strict=True)), dtype=float)

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        """With no word on a patient, exactly the model's chance."""
        shift = self.words(rows).to_numpy() @ [self.weights[kind] for kind in PRIOR]
        return np.where(shift == 0, rows["p_discharge"], _chance(_log_odds(rows) + shift))


def _log_odds(rows: pd.DataFrame) -> np.ndarray:
    chances = rows["p_discharge"].to_numpy(float).clip(_NEVER_CERTAIN, 1 - _NEVER_CERTAIN)
    return np.log(chances / (1 - chances))


def _chance(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds))
