"""The hourly hazard after a discharge order, or after its cancellation."""

from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.inpatient.days import YEAR
from hospflow_core.inpatient.leaving.day import ORDERS, TIMED, hours_into, share_after
from hospflow_core.learning.trees import BoostedTrees
from hospflow_core.workspace.facts import Facts

HOURS = 48  # that are followed, from the midnight that began the day
MOST_ORDERS = 8000
PRIOR_EVENTS, FEWEST_FOR_TREES = 5, 100
TREES = {"objective": "poisson", "num_leaves": 8, "learning_rate": 0.2, "min_data_in_leaf": 100}
PRIOR = "prior"
# Rates an hour, at these hours since the order or its cancellation. Assumed until a hospital's own say otherwise.
_SINCE = [0, 1, 2, 8, 24]
_LEAVING, _CANCELLING, _ONCE_CANCELLED = [0.05, 0.3, 0.5, 0.4, 0.1], [0.01] * 5, [0.015] * 5
_AT_NIGHT = 0.15  # times that


def follows_order(day: pd.DataFrame) -> np.ndarray:
    """Whose order stands, or was cancelled today."""
    return day["ordered_at"].notna().to_numpy() & ~(hours_into(day, "cancelled_at") < 0)


class AfterOrder:
    """Leaving alive and being cancelled compete. Each has a rate that is constant within a clock hour."""

    def fit(self, facts: Facts) -> Self:
        spells = _spells(facts)
        start, end = _start(spells), hours_into(spells, "until")
        exposure = share_after(start, 0, 2 * HOURS) - share_after(end, 0, 2 * HOURS)
        spell, hour = np.nonzero(exposure > 0)
        features, is_last = _features(spells, spell, hour), hour + 1 >= end[spell]
        exposure = exposure[spell, hour].clip(min=1 / 60)
        left, cancelled = (
            is_last & (spells["ending"] == how).to_numpy()[spell] for how in ("left", "cancelled")
        )
        stands = ~features["is_cancelled"].to_numpy()
        self.leaving = Rate(_LEAVING).fit(features[stands], left[stands], exposure[stands])
        self.cancelling = Rate(_CANCELLING).fit(features[stands], cancelled[stands], exposure[stands])
        self.once_cancelled = Rate(_ONCE_CANCELLED).fit(features[~stands], left[~stands], exposure[~stands])
        return self

    def outcomes(self, day: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Row for row and for each of `HOURS`: the chance of leaving alive in it, and of the order being cancelled.

        Where discharges show only at the day's end, the patient may have gone already. That counts in this hour.
        """
        spell, hour = np.divmod(np.arange(len(day) * HOURS), HOURS)
        features = _features(day, spell, hour)
        stands = day[["cancelled_at"]].isna().to_numpy()
        leaving, cancelling, once_cancelled = (
            rate.predict(features).reshape(-1, HOURS)
            for rate in (self.leaving, self.cancelling, self.once_cancelled)
        )
        leaving, cancelling = np.where(stands, leaving, once_cancelled), cancelling * stands
        now = hours_into(day, "as_of")
        since_start, ahead = share_after(_start(day), 0, HOURS), share_after(now, 0, HOURS)
        either = (leaving + cancelling) * ahead
        ends = np.exp(either - either.cumsum(axis=1)) * -np.expm1(-either)
        leaves = ends * leaving / (leaving + cancelling)

        unseen = day["untimed"].to_numpy() * np.expm1((leaving * (since_start - ahead).clip(0)).sum(axis=1))
        cancels = ends - leaves
        leaves[np.arange(len(day)), now.astype(int)] += unseen
        return leaves / (1 + unseen[:, None]), cancels / (1 + unseen[:, None])


class Rate:
    """Events an hour: an assumed rate, scaled to the hospital's count, then corrected by trees if there are many."""

    def __init__(self, assumed: list[float]) -> None:
        self.assumed, self.scale = assumed, 1.0
        self.trees: BoostedTrees | None = None

    def fit(self, features: pd.DataFrame, events: np.ndarray, hours: np.ndarray) -> Self:
        self.scale = float((events.sum() + PRIOR_EVENTS) / (self._prior(features) @ hours + PRIOR_EVENTS))
        if events.sum() >= FEWEST_FOR_TREES:
            trees = BoostedTrees("regression", n_estimators=80, params=TREES, offset=PRIOR)
            self.trees = trees.fit(self._with_prior(features), events / hours, hours)
        return self

    def predict(self, features: pd.DataFrame) -> np.ndarray:
        return np.exp(self.trees.predict(self._with_prior(features))) if self.trees else self._prior(features)

    def _prior(self, features: pd.DataFrame) -> np.ndarray:
        by_day = np.interp(features["hours_since"], _SINCE, self.assumed)
        return self.scale * by_day * np.where(features["hour"].between(8, 21), 1, _AT_NIGHT)

    def _with_prior(self, features: pd.DataFrame) -> pd.DataFrame:
        return features.assign(**{PRIOR: np.log(self._prior(features))})


def _spells(facts: Facts) -> pd.DataFrame:
    """The latest orders, and the rest of the day of each that was cancelled: `until` when, and its `ending`.

    A later order, a death or the present cuts a spell short. A stay whose discharge has no hour teaches nothing.
    """
    return facts.query(
        f"""WITH orders AS (
                SELECT stay_id, service, destination, ordered_at, ended_at, discharged_at, disposition,
                       least(lead(ordered_at) OVER (PARTITION BY stay_id ORDER BY ordered_at, ended_at),
                             discharged_at, $now) AS followed_to
                FROM {ORDERS} JOIN stays USING (stay_id) WHERE discharged_at IS NULL OR {TIMED}
                ORDER BY ordered_at DESC, stay_id, ended_at LIMIT {MOST_ORDERS}),
            spells AS (
                SELECT *, ordered_at AS as_of, NULL::TIMESTAMP AS cancelled_at, least(ended_at, followed_to) AS until
                FROM orders UNION ALL
                SELECT *, ended_at, ended_at, least(ended_at::DATE + 1, followed_to) FROM orders)
            SELECT service, destination, ordered_at, cancelled_at, as_of, until, CASE
                       WHEN until = discharged_at THEN if(disposition = 'died', '', 'left')
                       WHEN until = ended_at AND ended_at < followed_to THEN 'cancelled' ELSE '' END AS ending
            FROM spells WHERE until > as_of ORDER BY ALL""",
        since=facts.moment - YEAR,
        now=facts.moment,
    )


def _start(spells: pd.DataFrame) -> np.ndarray:
    return np.fmax(hours_into(spells, "ordered_at"), hours_into(spells, "cancelled_at"))


def _features(spells: pd.DataFrame, spell: np.ndarray, hour: np.ndarray) -> pd.DataFrame:
    """For each of these clock hours of a spell."""
    start = _start(spells)[spell]
    kinds = spells[["service", "destination"]].astype("str").astype("category").iloc[spell]
    return kinds.reset_index(drop=True).assign(
        hours_since=(np.maximum(hour, start) + hour + 1) / 2 - start,
        hour=hour % 24,
        started_hour=start % 24,
        is_weekend=(spells["as_of"].dt.day_of_week.to_numpy()[spell] + hour // 24) % 7 >= 5,
        is_cancelled=spells["cancelled_at"].notna().to_numpy()[spell],
    )
