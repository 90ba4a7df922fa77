"""Platt scaling. It is linear in log odds, so a score's attributions still add up after it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from hospflow_core.learning.logistic import FIXED, logistic_with_prior

# How far off a sound model's slope and level usually are. Little evidence then changes little.
SLOPE_SPREAD, LEVEL_SPREAD = 0.2, 0.15
LEAST_SLOPE = 0.01  # so that it never reverses a ranking or a monotone constraint


@dataclass(frozen=True)
class Calibration:
    slope: float = 1.0
    intercept: float = 0.0

    def __call__(self, scores: np.ndarray, offset: np.ndarray | float = 0) -> np.ndarray:
        """`offset` is a part of each score that is left as it is."""
        return self.slope * (scores - offset) + self.intercept + offset

    @classmethod
    def fit(
        cls,
        scores: np.ndarray,
        outcome: np.ndarray,
        slope: float | None = None,
        offset: np.ndarray | float = 0,
    ) -> Calibration:
        """Fit to scores of cases that the model has not seen. Given a `slope`, fit only the level."""
        learned = scores - offset
        centre = float(learned.mean())
        terms = np.column_stack([np.ones(len(scores)), learned - centre, scores - learned])
        spreads = [LEVEL_SPREAD, FIXED if slope else SLOPE_SPREAD, FIXED]
        level, fitted, _ = logistic_with_prior(terms, outcome, [centre, slope or 1, 1], spreads).tolist()
        slope = slope or max(fitted, LEAST_SLOPE)
        return cls(slope, level - slope * centre)
