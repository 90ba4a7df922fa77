"""The census as a flow of patients: those here who remain, those on the list, and those not yet known."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census import distribution
from hospflow_core.inpatient.census.arrivals import Arrivals
from hospflow_core.inpatient.census.bookings import Bookings, listed
from hospflow_core.inpatient.census.history import History, from_today
from hospflow_core.inpatient.census.paths import Paths
from hospflow_core.inpatient.census.present import Present
from hospflow_core.inpatient.census.published import HORIZON
from hospflow_core.inpatient.days import DAY
from hospflow_core.workspace.facts import Facts
from hospflow_core.workspace.settings import Site
from hospflow_core.workspace.stays import NO_UNIT

UNITS_AT_ONCE = 8  # every patient has a chance of every unit, so all at once would take beds squared


@dataclass(frozen=True)
class Beds:
    """The beds that each source fills. Every array ends with night and unit, and the last unit is the hospital.

    Nights are the coming midnights for `staying`, and the nights of the stay for the others.
    """

    present: Present
    units: list[str]
    staying: np.ndarray  # by patient
    on_list: pd.DataFrame
    listed: np.ndarray  # by row of `on_list`
    unlisted: np.ndarray  # by stream and day of admission
    excess: np.ndarray  # the variance of the unlisted beyond Poisson, by coming midnight

    @property
    def mean(self) -> np.ndarray:
        return self._known.sum(axis=0) + self._unknown

    def percentiles(self) -> np.ndarray:
        known, unknown, found = np.moveaxis(self._known, 0, -1), self._unknown, []
        for start in range(0, len(self.units) + 1, UNITS_AT_ONCE):
            some = np.s_[:, start : start + UNITS_AT_ONCE]
            arrivals = distribution.arrivals_of(unknown[some], self.excess[some])
            found.append(
                distribution.percentiles(distribution.sum_of(distribution.count_of(known[some]), arrivals))
            )
        return np.concatenate(found, axis=1)

    @property
    def _known(self) -> np.ndarray:
        return np.concatenate([self.staying, from_today(self.listed, self.on_list["day"].to_numpy())])

    @property
    def _unknown(self) -> np.ndarray:
        return from_today(self.unlisted.sum(axis=0), np.arange(HORIZON)).sum(axis=0)


class Flow:
    def fit(self, facts: Facts, history: History) -> Self:
        self.arrivals = Arrivals().fit(history, facts.site)
        self.paths = Paths().fit(history)
        self.bookings = Bookings().fit(facts, history)
        return self

    def beds(self, facts: Facts, history: History, mornings: list[Present]) -> Iterator[Beds]:
        lists = listed(facts, pd.Series([present.as_of for present in mornings], dtype="datetime64[us]"))
        for present in mornings:
            yield self._beds(history, present, lists[lists["as_of"] == present.as_of], facts.site)

    def _beds(self, history: History, present: Present, on_list: pd.DataFrame, site: Site) -> Beds:
        today = present.as_of.normalize()
        units = sorted(history.units_in_use(today) | set(present.units)) or [NO_UNIT]
        weekdays = pd.date_range(today, periods=HORIZON).day_of_week.to_numpy()
        rates = self.arrivals.rates(history, today, units, site)
        pace = self.paths.pace(history, today)
        staying, routes = self.paths.staying(units, weekdays, pace), self.paths.of_arrivals(units)

        day = on_list["day"].to_numpy()
        kept = self.bookings.kept[day]
        to_come = self.arrivals.still_to_come((present.as_of - today) / DAY * 24)
        if not self.bookings.names_stays:  # then today's list still shows those who are already in
            kept = np.where(day == 0, kept * to_come[1], kept)
        first_unit = _first_units(on_list["unit"], units, rates)
        own = self.paths.staying_after(on_list["procedure"], weekdays[day], pace)
        stay = np.where(np.isnan(own), np.einsum("pu,puk->pk", first_unit, staying[1, day]), own)
        from_list = (kept[:, None] * stay)[..., None] * np.tensordot(first_unit, routes[1], 1)

        rates[:, 0] *= to_come[:, None]
        rest = self.bookings.not_listed(rates, np.bincount(day, kept, HORIZON))
        unlisted = _with_total(np.einsum("sduk,sukv->sdkv", rest[..., None] * staying, routes))
        filled = (from_today(beds, np.arange(HORIZON)) for beds in unlisted)
        excess = np.add(
            *(stream.excess(beds) for stream, beds in zip(self.arrivals.streams, filled, strict=True))
        )
        places = self.paths.of_present(units)[pd.Index(units).get_indexer(present.units)]
        remaining = _with_total(present.curves.remains[..., None] * places)
        return Beds(
            present, units, _rounded(remaining), on_list, _rounded(_with_total(from_list)), unlisted, excess
        )


def _first_units(named: pd.Series, units: list[str], rates: np.ndarray) -> np.ndarray:
    """Each listed admission's chance of starting on each unit: its own, or else the usual ones."""
    usual = rates[int(rates[1].any())].sum(axis=0) + 1e-12
    return np.vstack([np.eye(len(units)), usual / usual.sum()])[pd.Index(units).get_indexer(named)]


def _with_total(beds: np.ndarray) -> np.ndarray:
    return np.concatenate([beds, beds.sum(axis=-1, keepdims=True)], axis=-1)


def _rounded(chances: np.ndarray) -> np.ndarray:
    """Adding up a certainty over units can overshoot 1 in the last digit."""
    return chances.round(12)
