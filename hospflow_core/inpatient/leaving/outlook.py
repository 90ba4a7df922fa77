"""From the daily curves as a day began to the chances at any hour of it. This needs no chart, so it is cheap."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.inpatient.leaving.curves import Curves
from hospflow_core.inpatient.leaving.day import hours_into, share_after
from hospflow_core.inpatient.leaving.orders import AfterOrder, follows_order
from hospflow_core.inpatient.leaving.timing import Timing, with_untimed
from hospflow_core.workspace.facts import Facts

HOURS_AHEAD = 36
FEWEST_DAYS = 3  # that those hours can reach into
_TINY = 1e-12


@dataclass(frozen=True)
class Outlook:
    """Day 0 of `curves` is the rest of today. `by_hour` is the chance that the bed is freed, alive or not, in each
    clock hour, the first being the rest of this one. A day's hours add up to that day's share of the curves.
    """

    curves: Curves
    by_hour: np.ndarray


class Clock:
    """Every method takes the rows of `day_so_far`."""

    def fit(self, facts: Facts) -> Self:
        self.timing, self.after_order = Timing().fit(facts), AfterOrder().fit(facts)
        return self

    def outlook(self, curves: Curves, day: pd.DataFrame) -> Outlook:
        alive, dying = curves.alive.copy(), curves.dying.copy()
        alive[:, 0], dying[:, 0] = self.rest_of_today(alive[:, 0], dying[:, 0], day)
        usual = self.timing.usual(day)
        hours = np.stack([self.timing.still_to_come(day), usual, usual], axis=1)

        ordered = np.flatnonzero(follows_order(day))
        leaves, cancels = self.after_order.outcomes(day.iloc[ordered])
        today, tomorrow = np.split(leaves, 2, axis=1)
        alive[ordered, 0], hours[ordered, 0] = today.sum(axis=1), today
        # Once an order is cancelled, tomorrow is a day like any other.
        is_cancelled = day["cancelled_at"].notna().to_numpy()[ordered]
        stays_on = (1 - alive[ordered, 0]).clip(min=_TINY)
        unordered = np.where(is_cancelled, stays_on, cancels[:, :24].sum(axis=1)) * alive[ordered, 1]
        hours[ordered, 1] = tomorrow * ~is_cancelled[:, None] + unordered[:, None] * usual[ordered]
        alive[ordered, 1] = (hours[ordered, 1].sum(axis=1) / stays_on).clip(max=1)

        curves = Curves(alive, dying)
        return Outlook(curves, _by_hour(curves, hours, hours_into(day, "as_of")))

    def rest_of_today(
        self, alive: np.ndarray, dying: np.ndarray, day: pd.DataFrame
    ) -> tuple[np.ndarray, np.ndarray]:
        """Today's two hazards for a patient with no order. Deaths come evenly round the clock."""
        now, at_first = (with_untimed(day, 1 - hours_into(day, one) / 24) for one in ("as_of", "began_at"))
        leaves, dies = alive * self.timing.odds_left(day), dying * now / at_first
        rest = dies + 1 - dying
        return leaves / (leaves + (1 - alive) * rest), dies / rest


def _by_hour(curves: Curves, hours: np.ndarray, now: np.ndarray) -> np.ndarray:
    """`hours` says in what proportions each day's live discharges fall into its hours."""
    leaves = curves.leaves[:, :FEWEST_DAYS]
    dies = -np.diff(curves.remains[:, :FEWEST_DAYS], axis=1, prepend=1) - leaves
    evenly = share_after(now, 0, 24 * FEWEST_DAYS).reshape(hours.shape)
    freed = sum(
        chance[..., None] * shares / shares.sum(axis=2, keepdims=True).clip(min=_TINY)
        for chance, shares in ((leaves, hours), (dies.clip(min=0), evenly))
    )
    ahead = now.astype(int)[:, None] + np.arange(HOURS_AHEAD)
    return np.take_along_axis(np.reshape(freed, (len(now), 24 * FEWEST_DAYS)), ahead, axis=1)
