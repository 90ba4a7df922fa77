"""The census as a flow of patients: those here who remain, those on the list, and those not yet known."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census import distribution
from hospflow_core.inpatient.census.arrivals import Arrivals
from hospflow_core.inpatient.census.bookings import Bookings, listed
from hospflow_core.inpatient.census.handover import Handover, staffed_beds, unstaffed
from hospflow_core.inpatient.census.history import History, from_today, with_total
from hospflow_core.inpatient.census.paths import Paths
from hospflow_core.inpatient.census.present import Present
from hospflow_core.inpatient.census.published import HORIZON
from hospflow_core.inpatient.census.response import Response, extra_discharges
from hospflow_core.inpatient.census.series import Series, last_year, without_weekdays
from hospflow_core.inpatient.days import DAY
from hospflow_core.workspace.facts import Facts
from hospflow_core.workspace.settings import Site
from hospflow_core.workspace.stays import NO_UNIT

DAYS = np.arange(HORIZON)  # from today


@dataclass(frozen=True)
class Beds:
    """The beds that each source fills. Every array ends with night and unit, and the last unit is the hospital.

    Nights are the coming midnights for `staying`, and the nights of the stay for the others.
    """

    present: Present
    handover: Handover
    staying: np.ndarray  # by patient
    on_list: pd.DataFrame
    listed: np.ndarray  # by row of `on_list`
    unlisted: np.ndarray  # by stream and day of admission
    excess: np.ndarray  # the variance of the unlisted beyond Poisson, by coming midnight
    # These two are by coming midnight, and have no column for the hospital.
    freed: np.ndarray  # by discharges that come sooner when beds are short, or later when they are not
    extra_booked: np.ndarray  # by a list that is longer than usual, or shorter
    to_come: float  # the share of today's arrivals

    @property
    def units(self) -> list[str]:
        return self.handover.units

    @cached_property
    def mean(self) -> np.ndarray:
        return with_total(np.maximum(self._sum[:, :-1] - self.freed, 0))

    @cached_property
    def spread(self) -> np.ndarray:
        """By coming midnight and unit, how far each percentile lies from the mean."""
        found = []
        for known, unknown, excess in zip(self._known.T, self._unknown.T, self.excess.T, strict=True):
            patients = distribution.count_of(known[:, known.any(axis=0)])
            counts = distribution.sum_of(patients, distribution.arrivals_of(unknown, excess))
            found.append(distribution.percentiles(counts))
        return np.stack(found, axis=1) - self._sum[..., None]

    @cached_property
    def _sum(self) -> np.ndarray:
        return self._known.sum(axis=0) + self._unknown

    @cached_property
    def _known(self) -> np.ndarray:
        return np.concatenate([self.staying, from_today(self.listed, self.on_list["day"].to_numpy())])

    @cached_property
    def _unknown(self) -> np.ndarray:
        return from_today(self.unlisted.sum(axis=0), DAYS).sum(axis=0)


class Flow:
    def fit(self, facts: Facts, history: History) -> Self:
        self.arrivals = Arrivals().fit(history, facts.site)
        self.paths = Paths().fit(history)
        self.bookings = Bookings().fit(facts, history)
        handover = _handover(history, history.last, staffed_beds(facts))
        unexpected = [self.arrivals.shortfalls(history, facts.site), extra_discharges(history)]
        self.response = Response().fit(history, self.start, handover, unexpected)
        self.series = Series().fit(history, self.start, handover, facts.site)
        return self

    @property
    def start(self) -> pd.Timestamp:
        return pd.Timestamp(self.arrivals.start)

    def beds(self, facts: Facts, history: History, mornings: list[Present]) -> Iterator[Beds]:
        lists = listed(facts, pd.Series([present.as_of for present in mornings], dtype="datetime64[us]"))
        figures, by_morning = staffed_beds(facts), lists.groupby("as_of").indices
        for present in mornings:
            handover = _handover(history, present.as_of.normalize(), figures, present.units)
            on_list = lists.iloc[by_morning.get(present.as_of, [])]
            yield self._beds(history, present, handover, on_list, facts.site)

    def _beds(
        self, history: History, present: Present, handover: Handover, on_list: pd.DataFrame, site: Site
    ) -> Beds:
        today = present.as_of.normalize()
        weekdays = (today.day_of_week + DAYS) % 7
        rates = self.arrivals.rates(history, today, handover, site)
        pace = self.paths.pace(history, today)
        staying, routes = self.paths.staying(handover, weekdays, pace), self.paths.of_arrivals(handover)
        stays = staying[..., None] * routes[:, None]  # by stream, day, first unit, night and unit then

        day = on_list["day"].to_numpy()
        kept = self.bookings.kept[day]
        to_come = self.arrivals.still_to_come((present.as_of - today) / DAY * 24)
        if not self.bookings.names_stays:  # then today's list still shows those who are already in
            kept = np.where(day == 0, kept * to_come[1], kept)
        first_unit = _first_units(handover.matrix(on_list["unit"]), rates)
        own = self.paths.staying_after(on_list["procedure"], weekdays[day], pace)
        stay = np.where(np.isnan(own), np.einsum("pu,puk->pk", first_unit, staying[1, day]), own)
        from_list = (kept[:, None] * stay)[..., None] * np.tensordot(first_unit, routes[1], 1)

        rates[:, 0] *= to_come[:, None]
        rest = self.bookings.not_listed(rates, np.bincount(day, kept, HORIZON))
        queue = np.array(list(present.queue.values())) @ handover.matrix(present.queue)
        rest[0, 0] = np.maximum(rest[0, 0] + queue, 0)
        places = np.tensordot(handover.starting(present.units), self.paths.of_present(handover), 1)
        remaining = present.remains[..., None] * places
        arriving = from_today(from_list, day).sum(axis=0) + _filled(rest, stays)
        factor, freed = self._respond(
            history, today, handover, remaining.sum(axis=0) + arriving, rest, stays, to_come[0]
        )
        unlisted = with_total(np.einsum("sdu,sdukv->sdkv", rest * factor, stays))
        excess = [
            stream.excess(from_today(beds, DAYS))
            for stream, beds in zip(self.arrivals.streams, unlisted, strict=True)
        ]
        return Beds(
            present,
            handover,
            staying=_rounded(with_total(remaining)),
            on_list=on_list,
            listed=_rounded(with_total(from_list)),
            unlisted=unlisted,
            excess=np.add(*excess),
            freed=freed,
            extra_booked=arriving - _filled(rates, stays),
            to_come=float(to_come[0]),
        )

    def _respond(
        self,
        history: History,
        today: pd.Timestamp,
        handover: Handover,
        expected: np.ndarray,
        rates: np.ndarray,
        stays: np.ndarray,
        to_come: float,
    ) -> tuple[np.ndarray, np.ndarray]:
        past = last_year(history, today, handover, self.start)
        level, week = without_weekdays(past)
        arrivals = rates.sum(axis=0)
        average_stay = np.einsum("sdu,sdukv->dukv", rates / np.maximum(arrivals, 1e-12), stays)
        census = np.vstack([past[-1], expected])
        usual = np.median(level, axis=0) + week
        return self.response.over_the_days(census, usual, arrivals, average_stay, handover, to_come)


def _handover(
    history: History, today: pd.Timestamp, figures: pd.DataFrame, occupied: Iterable[str] = ()
) -> Handover:
    areas = history.wards.waiting_areas([*history.units, *occupied])
    units = sorted(history.units_in_use(today).union(occupied) - areas) or [NO_UNIT]
    return Handover.on(today, history, units, unstaffed(figures, history, today), areas)


def _first_units(named: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """Each listed admission's chance of starting on each unit: the one named or its successors, or else the usual."""
    usual = rates[int(rates[1].any())].sum(axis=0) + 1e-12
    chances = np.where(named.any(axis=1, keepdims=True), named, usual)
    return chances / chances.sum(axis=1, keepdims=True)


def _filled(rates: np.ndarray, stays: np.ndarray) -> np.ndarray:
    """By coming midnight and unit, the beds that these arrivals fill."""
    return from_today(np.einsum("sdu,sdukv->dkv", rates, stays), DAYS).sum(axis=0)


def _rounded(chances: np.ndarray) -> np.ndarray:
    """Adding up a certainty over units can overshoot 1 in the last digit."""
    return chances.round(12)
