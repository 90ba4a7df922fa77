"""A patient's day so far: when the chart last had news, and where the discharge order stands."""

from datetime import time

import numpy as np
import pandas as pd

from hospflow_core.inpatient.days import DAY, HOUR
from hospflow_core.tables import DESTINATION, DISCHARGE_ORDER
from hospflow_core.workspace.facts import Facts

STILL_SENDING = 3 * HOUR  # for which one order shows that the next would be sent too
ORDER_DAYS = 2  # an older order was forgotten, and says no more than the rest of the chart
LOOK_BACK_DAYS = 14  # for an order's destination, and for the latest discharges
# Systems that keep only the day of a discharge often write it as 00:00 or 23:59.
TIMED = "(discharged_at_has_clock AND discharged_at::TIME > '00:00' AND discharged_at::TIME < '23:59')"
IS_ORDER = f"(kind = 'order' AND lower(name) = '{DISCHARGE_ORDER}' AND occurred_at_has_clock)"
# SQL for each discharge order, with the destination that was charted by then.
ORDERS = f"""(
    WITH marks AS MATERIALIZED (
        SELECT stay_id, kind, value, occurred_at, known_at, ended_at_known_at AS ended_at FROM events
        WHERE ({IS_ORDER} OR (kind = 'plan' AND lower(name) = '{DESTINATION}')) AND occurred_at >= $since)
    SELECT stay_id, occurred_at AS ordered_at, known_at,
           if(charted_at >= occurred_at - INTERVAL {LOOK_BACK_DAYS} DAY, destination, NULL) AS destination,
           if(ended_at IS NULL, NULL, greatest(ended_at, known_at)) AS ended_at
    FROM (FROM marks WHERE kind = 'order') ASOF LEFT JOIN (
        SELECT stay_id, known_at, arg_max(lower(value), (occurred_at, value)) AS destination,
               max(occurred_at) AS charted_at FROM marks WHERE kind = 'plan' GROUP BY ALL
    ) USING (stay_id, known_at))"""


def day_so_far(facts: Facts, cases: pd.DataFrame, cut_off: time) -> pd.DataFrame:
    """Row for row of `case_id`, `stay_id` and `as_of`.

    - `began_at`: the cut-off, or the admission if later. The daily hazard learns from such moments.
    - `read_at`: the moment as of which the chart is read. It moves only with news, so that a stay with none
      need not be read again, and a chart that comes once a night is not taken to have fallen silent.
    - `ordered_at`, and `cancelled_at` if so: the latest recent discharge order, and the `destination` then.
    - `orders_until`: soon after the hospital's last order. Later, having none may only mean that none is sent.
    - `untimed`: the share of the last week's discharges that show only once their day is over.
    """
    day = facts.query(
        f"""WITH asked AS (
                SELECT case_id, stay_id, as_of::TIMESTAMP AS as_of, as_of::DATE AS today, service,
                       least(as_of, greatest(if(as_of::TIME >= $cut_off, today + $cut_off, today),
                                             known_at))::TIMESTAMP AS began_at
                FROM cases JOIN {facts.own("stays")} USING (stay_id)),
            orders AS MATERIALIZED {ORDERS},
            own_order AS (
                SELECT case_id, ordered_at, destination, if(ended_at <= as_of, ended_at, NULL) AS cancelled_at
                FROM asked JOIN orders USING (stay_id)
                WHERE known_at <= as_of AND ordered_at >= as_of - INTERVAL {ORDER_DAYS} DAY
                QUALIFY row_number() OVER (
                    PARTITION BY case_id ORDER BY ordered_at DESC, cancelled_at DESC NULLS FIRST, known_at) = 1),
            news AS (
                SELECT DISTINCT stay_id, news_at FROM (
                    SELECT stay_id, unnest([known_at, greatest(known_at, ended_at_known_at)]) AS news_at FROM events
                    WHERE stay_id IN (SELECT stay_id FROM asked WHERE as_of > today)
                    UNION ALL SELECT stay_id, known_at FROM notes
                    WHERE stay_id IN (SELECT stay_id FROM asked WHERE as_of > today))),
            discharges AS (
                SELECT discharged_at::DATE AS ended_on,
                       sum(count(*) FILTER (NOT {TIMED})) OVER week / sum(count(*)) OVER week AS untimed
                FROM stays WHERE discharged_at >= $since
                    AND NOT (discharged_at_has_clock AND discharged_at::TIME = '00:00')
                GROUP BY ended_on WINDOW week AS (ORDER BY ended_on RANGE INTERVAL 6 DAY PRECEDING))
            SELECT as_of, began_at, news_at, service, ordered_at, cancelled_at, destination, orders_until,
                   if(today - ended_on <= {LOOK_BACK_DAYS - 7}, untimed, 1) AS untimed
            FROM asked
            ASOF LEFT JOIN news ON asked.stay_id = news.stay_id AND as_of >= news_at
            ASOF LEFT JOIN (SELECT DISTINCT known_at AS orders_until FROM orders) ON as_of >= orders_until
            ASOF LEFT JOIN discharges ON today > ended_on
            LEFT JOIN own_order USING (case_id) ORDER BY case_id""",
        cases=cases[["case_id", "stay_id", "as_of"]],
        cut_off=cut_off,
        since=cases["as_of"].min() - (LOOK_BACK_DAYS + ORDER_DAYS) * DAY if len(cases) else facts.moment,
    )
    charted_until = pd.Timestamp(facts.fresh_until("events"))
    day["orders_until"] = (day["orders_until"] + STILL_SENDING).clip(upper=charted_until)
    is_last_nights = (day["began_at"] - charted_until).between(pd.Timedelta(0), DAY)
    quiet = day["began_at"].mask(is_last_nights, charted_until)
    read_at = quiet.mask(day["news_at"] > quiet, day["news_at"])
    return day.assign(read_at=read_at.where(day["untimed"] < 1, day["began_at"]))


def hours_into(day: pd.DataFrame, column: str) -> np.ndarray:
    """From the midnight that began each case's day. NaN where there is no such time."""
    return ((day[column] - day["as_of"].dt.normalize()) / HOUR).to_numpy(float)


def share_after(hours: np.ndarray, first: int, end: int) -> np.ndarray:
    """For each of these times, how much of each clock hour from `first` up to `end` lies after it."""
    return (np.arange(first, end) + 1 - hours[:, None]).clip(0, 1)
