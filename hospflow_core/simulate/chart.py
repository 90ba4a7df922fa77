"""The `events` table: what nurses, doctors and the laboratory chart as a stay runs its course."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from hospflow_core.simulate.clock import DAY, HOUR, Clock, day_of, midnight
from hospflow_core.simulate.draws import catalogue, happens, pick, repeat
from hospflow_core.simulate.entries import Events, as_text, entries
from hospflow_core.simulate.planning import Planning
from hospflow_core.simulate.recovery import Stays, barriers, tagged
from hospflow_core.tables import COMFORT_CARE, EXPECTED_DISCHARGE

CHUNK_STAYS = 4_000

# name: unit, decimals, usual value, spread between patients, spread between readings, shift by barrier
VITALS = {
    "Temperature": ("°C", 1, 36.8, 0.15, 0.22, {"fever": 1.7, "new fever": 1.8}),
    "Heart rate": ("bpm", 0, 77, 7, 5, {"fast heart rate": 40, "fever": 10, "new fever": 14}),
    "Respiratory rate": ("breaths/min", 0, 16, 1, 1.3, {"Nasal cannula oxygen": 5, "new fever": 4}),
    "SpO2": ("%", 0, 96.8, 0.7, 0.7, {"Nasal cannula oxygen": -3.5}),
}
SYSTOLIC = ("mmHg", 0, 126, 10, 8, {"high blood pressure": 56, "new fever": -14})
PAIN = (None, 0, 2, 0.9, 1, {"hydromorphone": 4.5})
LABS = {
    "WBC": ("K/uL", 1, 7.6, 1.2, 0.7, {"fever": 7, "new fever": 5, "piperacillin-tazobactam": 3.5}),
    "Hemoglobin": ("g/dL", 1, 12.6, 1.1, 0.35, {"anemia": -5}),
    "Creatinine": ("mg/dL", 2, 0.92, 0.13, 0.05, {"kidney injury": 1.4}),
    "Potassium": ("mmol/L", 1, 4.1, 0.2, 0.22, {"kidney injury": 0.8, "furosemide": -0.4}),
    "Sodium": ("mmol/L", 0, 139, 1.6, 1.3, {"confusion": -5}),
}


def event_rows(rng: Generator, clock: Clock, stays: Stays) -> Iterator[dict[str, Any]]:
    for first in range(0, len(stays), CHUNK_STAYS):
        chart = Chart(rng, clock, stays.take(slice(first, first + CHUNK_STAYS)))
        parts = [chart.vitals, chart.labs, chart.medications, chart.orders, chart.diets, chart.nursing]
        parts += (chart.therapy, chart.plans, Planning(rng, clock, chart.stays).events)
        events = pa.concat_tables(table for part in parts for table in part())
        events = events.sort_by("occurred_at").combine_chunks()
        yield {name: events[name].chunk(0) for name in events.column_names}


class Chart:
    """Each name is charted in one place only, at rising times, which keeps the table's keys unique."""

    def __init__(self, rng: Generator, clock: Clock, stays: Stays) -> None:
        self.rng, self.clock, self.stays = rng, clock, stays
        self.everyone = np.arange(len(stays))
        self.admitted, self.discharged = stays["admitted_at"], stays["discharged_at"]
        self._entries = partial(entries, stays)

    def vitals(self) -> Events:
        stay, at = self._rounds(8 * HOUR, every=12 * HOUR)
        entered = at + np.where(happens(self.rng, 0.2, len(at)), self.rng.integers(5, 150, len(at)), np.nan)
        for name, measure in VITALS.items():
            value = self._measured(measure, stay, at).clip(max=100 if name == "SpO2" else np.inf)
            yield self._entries("vital", name, stay, at, value, measure[0], recorded=entered)
        systolic = self._measured(SYSTOLIC, stay, at)
        diastolic = self.rng.normal(20 + 0.44 * systolic, 5).round()
        pressure = pc.binary_join_element_wise(as_text(systolic), as_text(diastolic), "/")
        yield self._entries("vital", "Blood pressure", stay, at, pressure, SYSTOLIC[0], recorded=entered)

    def labs(self) -> Events:
        stay, at = self._rounds(4.5 * HOUR, every=DAY)
        drawn = happens(self.rng, np.where(at < self.stays["well_at"][stay], 0.72, 0.35))
        stay, at = stay[drawn], at[drawn]
        resulted = at + self.rng.integers(35, 150, len(at))
        for name, measure in LABS.items():
            value = self._measured(measure, stay, at)
            yield self._entries("lab", name, stay, at, value, measure[0], recorded=resulted)

    def medications(self) -> Events:
        for name, drug in barriers().items():
            if drug["kind"] == "medication":
                started, stopped = self.stays.span(name)
                yield self._doses(name, drug["dose"], drug["every"], "IV", started, stopped)
                if oral := drug.get("then"):
                    dose, every = catalogue("barriers")["oral"][oral]
                    yield self._doses(oral, dose, every, "PO", stopped + HOUR, self.discharged)
        on_heparin = ~np.isnan(self.stays.span("heparin infusion")[0])
        protected = happens(self.rng, 0.5 * ~(on_heparin | tagged("bleed")[self.stays["condition"]]))
        first = np.where(protected, midnight(self.admitted) + DAY + 9 * HOUR, np.nan)
        yield self._doses("enoxaparin", "40 mg", 24, "SC", first, self.discharged)

    def orders(self) -> Events:
        """Orders, devices and procedures."""
        for name, barrier in barriers().items():
            if barrier["kind"] in ("order", "device"):
                placed, ended = self.stays.span(name)
                yield self._entries(barrier["kind"], name, self.everyone, placed, ended=ended)
        operated = np.maximum(self.stays["began_at"] - HOUR, self.admitted)  # or on arrival from recovery
        operated[~tagged("surgery")[self.stays["condition"]]] = np.nan
        yield self._entries("procedure", self.stays.about("name"), self.everyone, operated)
        transfused = self.stays.span("anemia")[0] + 3 * HOUR
        yield self._entries("procedure", "Red blood cell transfusion", self.everyone, transfused)

    def diets(self) -> Events:
        start, end = self.stays.span("restricted diet")
        restricted = ~np.isnan(start)
        steps = {
            "NPO": np.where(restricted, self.admitted + 15, np.nan),
            "Clear liquids": start + 0.35 * (end - start),
            "Full liquids": np.where(end - start > 2 * DAY, start + 0.7 * (end - start), np.nan),
            "Regular": np.where(restricted, end, np.maximum(self.stays["began_at"], self.admitted) + 15),
        }
        for name, at in steps.items():
            yield self._entries("diet", name, self.everyone, at)

    def nursing(self) -> Events:
        stay, at = self._rounds(19.5 * HOUR, every=DAY)
        start, end = (moment[stay] for moment in self.stays.span("needs help to walk"))
        stays_weak = self.stays["disposition"][stay] == "facility"
        mobility = np.select([at < start + 0.4 * (end - start), (at < end) | stays_weak], [0, 1], 2)
        levels = pa.array(["Assist x2", "Assist x1", "Independent"]).take(mobility)
        yield self._entries("assessment", "Mobility", stay, at, levels)
        alertness = self.stays.has("confusion", stay, at) * self.rng.choice([1, 1, 2], len(at))
        levels = pa.array(["Alert", "Confused", "Drowsy"]).take(alertness)
        yield self._entries("assessment", "Level of consciousness", stay, at, levels)
        yield self._entries(
            "assessment", "Pain score", stay, at, self._measured(PAIN, stay, at).clip(0, 10).astype(int)
        )

    def therapy(self) -> Events:
        count, disposition = len(self.stays), self.stays["disposition"]
        advice = ["Skilled nursing facility", "Home with services", "Home"]
        foreseen = np.select([disposition == "facility", disposition == "home_care"], advice[:2], advice[2])
        for team in ("PT", "OT"):
            advised = np.where(happens(self.rng, 0.85, count), foreseen, pick(self.rng, advice, count))
            seen = self.stays.span(f"{team} evaluation")[1]
            yield self._entries("assessment", f"{team} recommendation", self.everyone, seen, advised)
        need = self.rng.normal(0.4 * self.stays["frailty"] + (disposition != "home"), 0.5)
        risk = np.array(["Low", "Moderate", "High"])[np.digitize(need, [0.2, 0.8])]
        screened = np.where(happens(self.rng, 0.85, count), self._next_day(10 * HOUR), np.nan)
        yield self._entries("assessment", "Case management risk", self.everyone, screened, risk)

    def plans(self) -> Events:
        """The team's date is hopeful, and is put right only now and then."""
        count = len(self.stays)
        first = np.where(happens(self.rng, 0.85, count), self._next_day(9 * HOUR), np.nan)
        stay, at = repeat(first, self.discharged, DAY)
        revised = (at == first[stay]) | happens(self.rng, 0.35, len(at))
        stay, at = stay[revised], at[revised]
        # The team cannot foresee a complication, nor how long a placement will take.
        unforeseen = at < self.stays["setback_at"][stay]
        well = np.where(unforeseen, self.stays["recovered_at"][stay], self.stays["well_at"][stay])
        days_left = (well - at).clip(0) / DAY * self.rng.lognormal(-0.1, 0.4, len(at))
        expected = day_of(at) + self.rng.normal(days_left + 0.7, 0.9).round().clip(0, 60).astype(int)
        dates = pa.array(self.clock.date(expected)).cast(pa.string())
        yield self._entries("plan", EXPECTED_DISCHARGE, stay, at, dates)
        disposition = self.stays["disposition"]
        comforted = (disposition == "hospice") | happens(self.rng, 0.7 * (disposition == "died"))
        decided = self.admitted + (self.discharged - self.admitted) * self.rng.uniform(0.5, 0.85, count)
        yield self._entries("plan", COMFORT_CARE, self.everyone, np.where(comforted, decided, np.nan))

    def _next_day(self, time: float) -> np.ndarray:
        return midnight(self.admitted) + DAY + time + self.rng.integers(2 * HOUR, size=len(self.stays))

    def _rounds(self, time: float, every: float) -> tuple[np.ndarray, np.ndarray]:
        """Once on arrival, and then at about the same hours each day."""
        first = time + np.ceil((self.admitted + 4 * HOUR - time) / every) * every
        stay, at = repeat(first, self.discharged, every)
        on_arrival = self.admitted + self.rng.integers(20, 2 * HOUR, len(self.stays))
        return np.r_[self.everyone, stay], np.r_[on_arrival, at + self.rng.integers(-45, 45, len(at))]

    def _measured(self, measure: tuple, stay: np.ndarray, at: np.ndarray) -> np.ndarray:
        _, decimals, usual, between_patients, between_readings, shifts = measure
        value = self.rng.normal(usual, between_patients, len(self.stays))[stay]
        value += self.rng.normal(0, between_readings, len(at))
        for barrier, shift in shifts.items():
            start, end = (moment[stay] for moment in self.stays.span(barrier))
            ill = np.flatnonzero((start <= at) & (at < end))
            value[ill] += shift * (1.15 - 0.4 * (at[ill] - start[ill]) / (end[ill] - start[ill]))
        return value.round(decimals)

    def _doses(self, name: str, dose: str, hours: int, route: str, first: Any, until: Any) -> pa.Table:
        stay, at = repeat(first, until, hours * HOUR)
        amount, unit = dose.split()
        given = at + self.rng.integers(25, size=len(at))
        return self._entries("medication", name, stay, given, amount, unit, route=route)
