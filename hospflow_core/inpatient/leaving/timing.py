"""At what hour those who leave on a day do so, and at what hour their order is written."""

from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.inpatient.days import YEAR
from hospflow_core.inpatient.leaving.day import ORDERS, TIMED, hours_into, share_after
from hospflow_core.workspace.facts import Facts

# Assumed until a hospital's own discharges say otherwise: a peak at about 14:30, and most ordered 1 to 4 hours before.
_USUAL_HOURS = np.exp(-0.5 * ((np.arange(24) + 0.5 - 14.5) / 2.8) ** 2) + 0.01
_USUAL_WAIT, _USUALLY_ORDERED = np.array([0.05, 0.2, 0.25, 0.2, 0.13, 0.08, 0.05, 0.04]), 0.85
PRIOR_DISCHARGES, PRIOR_IN_SERVICE, PRIOR_IN_HOUR = 20, 150, 5
FIRST_ORDER_HOUR = -24  # an order may be from the day before
_UNORDERED = 24 - FIRST_ORDER_HOUR


class Timing:
    """Counted over the last year's live discharges. The hour of leaving is by service."""

    def fit(self, facts: Facts) -> Self:
        left = facts.query(
            f"""WITH orders AS MATERIALIZED {ORDERS}
                SELECT any_value(service) AS service, discharged_at AS as_of, min(orders.known_at) AS ordered_at,
                       coalesce(discharged_at >= (SELECT min(known_at) FROM orders), false) AS could_be_ordered
                FROM stays LEFT JOIN orders ON stays.stay_id = orders.stay_id AND orders.known_at <= discharged_at
                    AND orders.known_at >= discharged_at::DATE - 1
                    AND coalesce(ended_at >= discharged_at::DATE, true)
                WHERE {TIMED} AND discharged_at >= $since AND disposition IS DISTINCT FROM 'died'
                GROUP BY stays.stay_id, discharged_at""",
            since=facts.moment - YEAR,
        )
        hour = left["as_of"].dt.hour.to_numpy()
        overall = _shrunk(
            np.bincount(hour, minlength=24), _USUAL_HOURS / _USUAL_HOURS.sum(), PRIOR_DISCHARGES
        )
        service, names = pd.factorize(left["service"], sort=True)
        self.services: list[str] = names.tolist()
        counts = np.zeros((len(names) + 1, 24))
        np.add.at(counts, (service[service >= 0], hour[service >= 0]), 1)
        self.hours = _shrunk(counts, overall, PRIOR_IN_SERVICE)  # the last row is for any other service

        order = np.nan_to_num(hours_into(left, "ordered_at") // 1 - FIRST_ORDER_HOUR, nan=_UNORDERED)
        counts = np.zeros((24, _UNORDERED + 1))
        np.add.at(counts, (hour, order.astype(int)), left["could_be_ordered"].to_numpy(float))
        self.orders = _shrunk(counts, _usual_orders(), PRIOR_IN_HOUR)  # by the hour of leaving
        return self

    def usual(self, day: pd.DataFrame) -> np.ndarray:
        """Row for row, the share of a whole day's leavers who go in each hour."""
        return self.hours[pd.Index(self.services, dtype="str").get_indexer(day["service"].astype("str"))]

    def still_to_come(self, day: pd.DataFrame, moment: str = "as_of") -> np.ndarray:
        """Of those, the share who at that moment are still in their bed, with no order seen."""
        now = hours_into(day, moment)
        seen = np.nan_to_num(np.minimum(hours_into(day, "orders_until"), now), nan=FIRST_ORDER_HOUR)
        unordered = share_after(seen, FIRST_ORDER_HOUR, 24) @ self.orders[:, :-1].T + self.orders[:, -1]
        return self.usual(day) * share_after(now, 0, 24) * unordered

    def odds_left(self, day: pd.DataFrame) -> np.ndarray:
        """By Bayes' rule, what being here still, with no order, does to the odds of leaving today."""
        now, at_first = (
            with_untimed(day, self.still_to_come(day, moment).sum(axis=1)) for moment in ("as_of", "began_at")
        )
        return now / at_first


def with_untimed(day: pd.DataFrame, share: np.ndarray) -> np.ndarray:
    """The share of a day's leavers who still show as in bed: those whose discharge has no hour do so all day."""
    untimed = day["untimed"].to_numpy()
    return untimed + (1 - untimed) * share


def _shrunk(counts: np.ndarray, prior: np.ndarray, weight: float) -> np.ndarray:
    return (counts + weight * prior) / (counts.sum(axis=-1, keepdims=True) + weight)


def _usual_orders() -> np.ndarray:
    usual = np.zeros((24, _UNORDERED + 1))
    for wait, share in enumerate(_USUAL_WAIT):
        usual[np.arange(24), np.arange(24) - wait - FIRST_ORDER_HOUR] = share * _USUALLY_ORDERED
    usual[:, -1] = 1 - _USUALLY_ORDERED
    return usual
