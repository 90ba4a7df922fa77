"""What the team charts about leaving: readiness, destination, placement and the discharge order."""

from functools import partial

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from hospflow_core.simulate.clock import DAY, HOUR, Clock, day_of, midnight
from hospflow_core.simulate.departures import CUT_SHORT, order_hours
from hospflow_core.simulate.draws import happens, pick, repeat
from hospflow_core.simulate.entries import Events, entries
from hospflow_core.simulate.recovery import Stays
from hospflow_core.tables import (
    AUTHORISATION_ENDS,
    DESTINATION,
    DISCHARGE_ORDER,
    MEDICALLY_READY,
    PLACEMENT_STEP,
)

REFERRALS = ("SNF referral", "Home health referral", "Hospice referral")
FOLLOWED = {"placement": 0.88, "other": 0.25}  # the share whose plans case management charts
ORDER_CHARTED, ORDER_CANCELLED = 0.96, 0.06
AUTHORISED_DAYS = (2, 3, 5)
PREMATURE = 0.1  # of patients are called ready, and then not


class Planning:
    def __init__(self, rng: Generator, clock: Clock, stays: Stays) -> None:
        self.rng, self.clock, self.stays, self.count = rng, clock, stays, len(stays)
        self.everyone = np.arange(self.count)
        self.referred, self.accepted = np.fmax.reduce([stays.span(name) for name in REFERRALS])
        placed = ~np.isnan(self.referred)
        self.followed = happens(rng, np.where(placed, FOLLOWED["placement"], FOLLOWED["other"]))
        self._entries = partial(entries, stays)

    def events(self) -> Events:
        for part in (self.orders, self.readiness, self.destinations, self.steps, self.authorisations):
            yield from part()

    def orders(self) -> Events:
        rng, ordered, left = self.rng, self.stays["ordered_at"], self.stays["discharged_at"]
        charted = np.where(happens(rng, ORDER_CHARTED, self.count), ordered, np.nan)
        yield self._entries("order", DISCHARGE_ORDER, self.everyone, charted, ended=left)
        too_soon = midnight(ordered) - rng.choice([1, 1, 2], self.count) * DAY + order_hours(rng, self.count)
        cancelled = np.ceil(too_soon + np.minimum(rng.lognormal(np.log(4 * HOUR), 0.5, self.count), 9 * HOUR))
        plausible = (too_soon > self.stays["well_at"] - DAY) & (cancelled < ordered)
        too_soon = np.where(happens(rng, ORDER_CANCELLED * plausible), too_soon, np.nan)
        yield self._entries("order", DISCHARGE_ORDER, self.everyone, too_soon, ended=cancelled)

    def readiness(self) -> Events:
        rng, well = self.rng, self.stays["well_at"]
        screened = self._round_after(self.stays["admitted_at"] + 8 * HOUR)
        hoped = self._round_after(well - rng.uniform(2, 4, self.count) * DAY)
        hoped[~happens(rng, PREMATURE * (hoped > screened))] = np.nan
        recovers = ~np.isin(self.stays["disposition"], CUT_SHORT)
        noticed = self._round_after(well + happens(rng, 0.2, self.count) * DAY)
        yield self._plans(
            MEDICALLY_READY, np.where(happens(rng, 0.6 * (screened < well)), screened, np.nan), "no"
        )
        yield self._plans(MEDICALLY_READY, hoped, "yes")
        yield self._plans(MEDICALLY_READY, np.minimum(hoped + DAY, well - 1), "no")
        yield self._plans(MEDICALLY_READY, np.where(recovers, noticed, np.nan), "yes")

    def destinations(self) -> Events:
        """The first guess is often wrong, and is put right at the referral or once the patient is well."""
        disposition = self.stays["disposition"]
        guess = pick(self.rng, {"home": 55, "home_care": 28, "facility": 17}, self.count)
        foreseen = happens(self.rng, 0.55 * np.isin(disposition, ["home", "home_care", "facility"]))
        guess = np.where(foreseen, disposition, guess)
        guessed = self._round_after(self.stays["admitted_at"] + self.rng.uniform(0.4, 2, self.count) * DAY)
        settled = np.where(np.isnan(self.referred), self._round_after(self.stays["well_at"]), self.referred)
        guessed[guessed >= settled] = np.nan
        yield self._plans(DESTINATION, guessed, guess)
        news = (np.isnan(guessed) | (guess != disposition)) & ~np.isin(disposition, CUT_SHORT)
        yield self._plans(DESTINATION, np.where(news, settled, np.nan), disposition)
        taken = self.stays.span("SNF referral")[1]
        yield self._plans(DESTINATION, np.where(taken > settled, taken, np.nan), self.stays["facility"])

    def steps(self) -> Events:
        """In their usual order, whichever answer came first. One step in ten is never charted."""
        authorised = np.maximum(self.stays.span("Prior authorization")[1], self.accepted + 1)
        booked = self.stays["discharged_at"] - self.rng.lognormal(np.log(6 * HOUR), 0.8, self.count)
        booked = np.maximum(booked, np.fmax(authorised, self.accepted) + 1)
        steps = {
            "referred": self.referred,
            "accepted": np.where(self.accepted > self.referred, self.accepted, np.nan),
            "authorised": authorised,
            "transport": np.where(self.stays["disposition"] == "home_care", np.nan, booked),
        }
        for step, at in steps.items():
            yield self._plans(PLACEMENT_STEP, np.where(happens(self.rng, 0.9, self.count), at, np.nan), step)

    def authorisations(self) -> Events:
        """An authorisation lasts a few days. One that runs out is renewed a day or two later."""
        granted = np.where(self.followed, self.stays.span("Prior authorization")[1], np.nan)
        lasts = self.rng.choice(AUTHORISED_DAYS, self.count)
        for days in AUTHORISED_DAYS:
            first = np.where(lasts == days, granted, np.nan)
            stay, at = repeat(first, self.stays["discharged_at"], (days + 2) * DAY)
            dates = pa.array(self.clock.date(day_of(at) + days)).cast(pa.string())
            yield self._entries("plan", AUTHORISATION_ENDS, stay, at, dates)

    def _plans(self, name: str, at: np.ndarray, value: str | np.ndarray) -> pa.Table:
        return self._entries("plan", name, self.everyone, np.where(self.followed, at, np.nan), value)

    def _round_after(self, moment: np.ndarray) -> np.ndarray:
        """The next morning or afternoon round."""
        morning = midnight(moment) + self.rng.integers(8 * HOUR + 30, 11 * HOUR, self.count)
        return np.select(
            [moment < morning, moment < morning + 5 * HOUR], [morning, morning + 5 * HOUR], morning + DAY
        )
