"""Where patients are on later nights: how long arrivals stay, and how patients move between units."""

from __future__ import annotations

from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.handover import Handover
from hospflow_core.inpatient.census.history import STREAMS, History
from hospflow_core.inpatient.census.published import HORIZON
from hospflow_core.inpatient.days import YEAR
from hospflow_core.learning.dataset import recency

GONE = -1
HALF_LIFE = 120  # days
PACE_DAYS, PACE_HALF_LIFE, FASTEST_PACE = 84, 14, 1.5
PRIOR_STAYS, PRIOR_MOVES = 15, 2
FIRST_GUESS = 0.8  # the nightly chance of staying on, where no stay has been seen that long


class Paths:
    """Learned from the last year. Nights run from 0, the starting midnight, to `HORIZON`."""

    def fit(self, history: History) -> Self:
        rows = history.rows[history.rows["as_of"] > history.last - YEAR]
        # A night spent waiting counts for the ward that followed, so that placing is not learned as a transfer.
        wards = rows["unit"].mask(rows["unit"].isin(history.waiting_areas)).groupby(rows["stay_id"]).bfill()
        places, units = pd.factorize(wards.fillna(rows["unit"]), sort=True)
        self.units: list[str] = units.tolist()
        later, weight = _later_places(rows["stay_id"], places), recency(rows["as_of"], HALF_LIFE)
        self.moves = self._flows(later, weight)
        first = [(rows["arrived"] & (rows["stream"] == one)).to_numpy() for one in range(STREAMS)]
        self.first_moves = np.array([self._flows(later[chosen], weight[chosen]) for chosen in first])
        came = rows["arrived"].to_numpy()
        self.sizes = np.bincount(places[came], weight[came], len(units))
        # A night that has not come yet says nothing, so an open stay is censored.
        seen = np.arange(HORIZON + 1) <= (history.last - rows["as_of"][came]).dt.days.to_numpy()[:, None]
        self._fit_stays(rows[came], later[came], seen * weight[came, None])
        return self

    def of_present(self, handover: Handover) -> np.ndarray:
        """By unit now, coming midnight and unit then: where a patient is, given still in hospital."""
        return self._among(self.moves, handover)[:, 1:]

    def of_arrivals(self, handover: Handover) -> np.ndarray:
        """Likewise by stream, first unit, night of the stay and unit then."""
        return np.array([self._among(moves, handover)[:, :HORIZON] for moves in self.first_moves])

    def pace(self, history: History, today: pd.Timestamp) -> float:
        """How much faster than usual patients have lately been leaving, less what chance would explain."""
        days = np.arange(-PACE_DAYS, 1)
        here = history.by_night[(today - history.first).days + days]
        nights = np.arange(HORIZON)
        admitted_on = (today.day_of_week + days[:-1, None] - 1 - nights) % 7
        usual = self.by_stream * self.by_weekday[:, admitted_on, nights].swapaxes(0, 1)
        weight = 0.5 ** (np.arange(PACE_DAYS)[::-1] / PACE_HALF_LIFE)
        due = (here[:-1, :, :-1] * usual).sum(axis=(1, 2))
        surplus = weight @ ((here[:-1, :, :-1] - here[1:, :, 1:]).sum(axis=(1, 2)) - due)
        noise = weight**2 @ due
        believed = surplus - noise / surplus if surplus**2 > noise else 0
        return float(np.clip(1 + believed / max(weight @ due, 1), 1 / FASTEST_PACE, FASTEST_PACE))

    def staying(self, handover: Handover, weekdays: np.ndarray, pace: float) -> np.ndarray:
        """By stream, day of admission, first unit and night of the stay: the chance of being in a bed."""
        by_unit = handover.inheritance(self.units, self.sizes) @ self.by_unit
        return _survival(pace * by_unit[:, None] * self.by_weekday[:, weekdays, None])

    def staying_after(self, procedures: pd.Series, weekdays: np.ndarray, pace: float) -> np.ndarray:
        """Row for row and night by night, the same for planned admissions; missing for a rare procedure."""
        places = {procedure: place for place, procedure in enumerate(self.procedures)}
        known = [places.get(procedure, -1) for procedure in procedures]
        leaving = np.vstack([self.by_procedure, np.full(HORIZON, np.nan)])[known]
        return _survival(pace * leaving * self.by_weekday[1, weekdays])

    def _fit_stays(self, came: pd.DataFrame, later: np.ndarray, seen: np.ndarray) -> None:
        """Each group's nightly chance of leaving, shrunk toward that of the wider group."""
        at_risk = (later[:, :-1] != GONE) * seen[:, 1:]
        left = at_risk * (later[:, 1:] == GONE)

        def totals(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
            return np.column_stack([np.bincount(groups, night, count) for night in values.T])

        def leaving(groups: np.ndarray, count: int, prior: np.ndarray | float) -> np.ndarray:
            exposed = totals(at_risk, groups, count) + PRIOR_STAYS
            return (totals(left, groups, count) + PRIOR_STAYS * prior) / exposed

        stream, width = came["stream"].to_numpy(), len(self.units) + 1  # the last unit is any new one
        self.by_stream = by_stream = leaving(
            stream, STREAMS, leaving(np.zeros_like(stream), 1, 1 - FIRST_GUESS)
        )
        unit = stream * width + later[:, 0]
        by_unit = leaving(unit, STREAMS * width, by_stream.repeat(width, axis=0))
        self.by_unit = by_unit.reshape(STREAMS, width, HORIZON)

        weekday = stream * 7 + (came["as_of"].dt.day_of_week.to_numpy() - 1) % 7
        observed, usual = (totals(values, weekday, STREAMS * 7) for values in (left, at_risk * by_unit[unit]))
        self.by_weekday = ((observed + PRIOR_STAYS) / (usual + PRIOR_STAYS)).reshape(STREAMS, 7, HORIZON)

        counts = came.loc[stream == 1, "procedure"].value_counts()
        self.procedures: list[str] = sorted(counts.index[counts >= PRIOR_STAYS])
        procedure = pd.Index(self.procedures, dtype="str").get_indexer(came["procedure"].where(stream == 1))
        self.by_procedure = leaving(procedure + 1, len(self.procedures) + 1, by_stream[1])[1:]

    def _flows(self, later: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Patients by starting unit, night and unit then."""
        flows = np.zeros((len(self.units), HORIZON + 1, len(self.units)))
        row, night = np.nonzero(later != GONE)
        np.add.at(flows, (later[row, 0], night, later[row, night]), weight[row])
        return flows

    def _among(self, flows: np.ndarray, handover: Handover) -> np.ndarray:
        """Flows as chances among the units now in use. With little to go on, a patient stays put."""
        shares, stayed = handover.matrix(self.units), np.einsum("uku->uk", flows)
        # Those who stayed put on a unit that has since been split stay put on its successors.
        moved = flows - stayed[..., None] * np.eye(len(flows))[:, None]
        stayed = (shares.T @ stayed + PRIOR_MOVES)[..., None] * np.eye(len(handover.units))[:, None]
        flows = np.tensordot(shares.T, moved @ shares, 1) + stayed
        return flows / flows.sum(axis=2, keepdims=True)


def _later_places(stay_ids: pd.Series, places: np.ndarray) -> np.ndarray:
    """For each row, its stay's unit on that midnight and the next ones. A stay's rows are consecutive."""
    stays = pd.factorize(stay_ids)[0]
    ahead = np.arange(len(stays))[:, None] + np.arange(HORIZON + 1)
    same_stay = np.pad(stays, (0, HORIZON), constant_values=-1)[ahead] == stays[:, None]
    return np.where(same_stay, np.pad(places, (0, HORIZON))[ahead], GONE)


def _survival(leaving: np.ndarray) -> np.ndarray:
    stays_on = 1 - np.minimum(leaving[..., :-1], 1)
    return np.cumprod(np.insert(stays_on, 0, 1, axis=-1), axis=-1)
