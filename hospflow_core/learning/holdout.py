"""The standard holdout table, and the one rule that chooses a method from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hospflow_core.learning.metrics import Loss, beyond_noise

PERIODS = 3


@dataclass(frozen=True)
class Holdout:
    """What each method predicted for cases that it had not learned from.

    `rows` has the task's keys, `group`, `period`, `dated` (unless the cases are undated), `outcome`, and a column
    for each method. `losses` has each method's mean loss in each period, with its `cases`, `first` and `last` day.
    """

    rows: pd.DataFrame
    baselines: list[str]
    methods: list[str]  # the baselines, the default, then any challengers
    winner: str
    losses: pd.DataFrame

    @property
    def predicted(self) -> pd.Series:
        return self.rows[self.winner]

    @property
    def label(self) -> str:
        return self.winner + (" (baseline)" if self.winner in self.baselines else "")


def unjudged(baseline: str) -> str:
    """The label of a baseline that serves for want of a holdout."""
    return f"{baseline} (baseline: too little history)"


def select(
    rows: pd.DataFrame, loss: Loss, baselines: Sequence[str], default: str, challengers: Sequence[str] = ()
) -> Holdout:
    """The default serves, unless another method errs less in most periods, and over them all beyond noise."""
    methods, outcome = [*baselines, default, *challengers], rows["outcome"].to_numpy(float)
    losses = pd.DataFrame({method: loss(outcome, rows[method].to_numpy(float)) for method in methods})
    by_period, winner = losses.groupby(rows["period"].to_numpy()).mean(), default
    for rivals in (baselines, challengers):
        better = [
            rival
            for rival in rivals
            if (by_period[rival] < by_period[winner]).mean() > 0.5
            and beyond_noise((losses[winner] - losses[rival]).to_numpy(), rows["group"])
        ]
        winner = min(better, key=lambda rival: losses[rival].mean(), default=winner)
    spans = (
        rows.reindex(columns=["period", "dated"])
        .astype({"dated": "datetime64[us]"})
        .groupby("period")["dated"]
    )
    summary = spans.agg(cases="size", first="min", last="max").join(by_period).reset_index(drop=True)
    return Holdout(rows, list(baselines), methods, winner, summary)


def in_periods(dated: pd.Series, count: int = PERIODS) -> np.ndarray:
    """Each case's period, where one span is cut into periods of about equal size."""
    return ((dated.rank(method="min") - 1) * count // len(dated)).to_numpy(int)
