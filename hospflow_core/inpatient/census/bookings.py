"""The list of planned admissions, and how much of the planned work it shows at each distance."""

from __future__ import annotations

from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.history import History
from hospflow_core.inpatient.census.published import HORIZON
from hospflow_core.inpatient.days import DAY, YEAR
from hospflow_core.workspace.facts import Facts

FEWEST_KEPT = 30  # listed admissions seen through, before the list's own record is trusted
USUALLY_KEPT = 0.95


def listed(facts: Facts, moments: pd.Series) -> pd.DataFrame:
    """For each `as_of`, the admissions then on the list and not yet in: `day` from then, unit and procedure."""
    return facts.query(
        f"""SELECT as_of, planned_id, unit, procedure, date_diff('day', as_of, planned_for) AS day
            FROM (SELECT as_of, as_of::DATE + ahead::INT AS due FROM moments, range({HORIZON}) days(ahead))
            JOIN planned_admissions ON planned_for::DATE = due
            WHERE known_at <= as_of AND NOT coalesce(least(cancelled_at_known_at, stay_id_known_at) <= as_of, false)
            ORDER BY as_of, planned_id""",
        moments=pd.DataFrame({"as_of": moments}),
    )


class Bookings:
    """By days ahead: the share of listed admissions that are `kept`, and of planned work still `unbooked`.

    `unbooked` is None where the export cannot say what the list showed in the past.
    """

    def fit(self, facts: Facts, history: History) -> Self:
        self.names_stays = facts.has("planned_admissions", "stay_id")
        self.kept = np.full(HORIZON, USUALLY_KEPT * _overnight_share(facts))
        self.unbooked: np.ndarray | None = None
        came = history.arrivals[history.arrivals["stream"] == 1]
        links = facts.query("SELECT planned_id, stay_id FROM planned_admissions").merge(
            came[["stay_id", "day"]]
        )
        rows = listed(facts, pd.Series(pd.date_range(history.last - YEAR, history.last)))
        rows = rows.assign(due=rows["as_of"] + rows["day"] * DAY)
        rows["kept"] = (
            links.set_index("planned_id")["day"].reindex(rows["planned_id"]).to_numpy() == rows["due"]
        )
        if rows.loc[rows["kept"], "planned_id"].nunique() < FEWEST_KEPT:
            return self
        # The list may have been exported for only part of the history.
        first, last = rows.loc[rows["kept"], "as_of"].min() + HORIZON * DAY, history.last - DAY
        by_day = rows[rows["due"].between(first, last)].groupby("day")["kept"].agg(["sum", "size"])
        kept, shown = by_day.reindex(range(HORIZON), fill_value=0).to_numpy().T
        if kept[0] >= FEWEST_KEPT:
            self.kept = (kept + self.kept) / (shown + 1)
            self.unbooked = np.maximum(1 - kept / came["day"].between(first, last).sum(), 0)
        return self

    def not_listed(self, rates: np.ndarray, on_list: np.ndarray) -> np.ndarray:
        """`rates` by stream, day and unit, less the part that the list covers. `on_list` is expected, by day."""
        rest = rates.copy()
        if self.unbooked is not None:
            rest[1] *= self.unbooked[:, None]
            return rest
        # The list is topped up to the usual. An export that marks no stay as planned has one stream.
        stream = int(rates[1].any())
        usual = np.maximum(rates[stream].sum(axis=1), 1e-12)
        rest[stream] *= np.maximum(1 - on_list / usual, 0)[:, None]
        return rest


def _overnight_share(facts: Facts) -> float:
    """The share of elective stays that need a bed at midnight."""
    share = facts.query(
        """SELECT (count(*) FILTER (discharged_at::DATE > admitted_at::DATE) + 1) / (count(discharged_at) + 1)
           FROM stays WHERE admission_type = 'elective'"""
    )
    return float(share.iloc[0, 0])
