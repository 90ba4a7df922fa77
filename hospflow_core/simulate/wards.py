"""Units and their beds: where they are, how many are staffed, and which are blocked."""

import heapq
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.random import Generator

from hospflow_core.simulate.clock import DAY, Clock
from hospflow_core.simulate.draws import happens

MOST_UNIT_BEDS = 34
ICU_HEADROOM = 1.3
ICU = "ICU"
ICU_NAMES = ("Medical ICU", "Surgical ICU", "Cardiac ICU", "Neuro ICU")
WINGS = ("West", "East", "North", "South")
CAMPUSES = ("Main", "Lakeside")
LEVELS = {ICU: "Intensive care", "Cardiology": "Telemetry"}
USUAL_LEVEL = "Medical-surgical"
CLEANING = 45  # minutes
BLOCKS_PER_BED_DAY = 0.003


@dataclass
class Unit:
    name: str
    ward: str
    campus: str
    prefix: str
    staffed: int
    opened_late: int = 0  # how many of its beds opened part-way through
    beds: list[tuple[float, str]] = field(default_factory=list)  # heaps of (free from, label)
    hallway: list[tuple[float, str]] = field(default_factory=list)

    @property
    def level(self) -> str:
        return LEVELS.get(self.ward, USUAL_LEVEL)

    @property
    def next_free(self) -> float:
        return self.beds[0][0]

    def open_beds(self, late: float) -> None:
        for bed in range(self.staffed):
            free_from = late if bed >= self.staffed - self.opened_late else -np.inf
            self.beds.append((free_from, f"{self.prefix}-{bed + 1:02}"))

    def block(self, until: float) -> None:
        """Takes the next free bed out of use."""
        free_from, bed = self.beds[0]
        heapq.heapreplace(self.beds, (max(free_from, until), bed))

    def take_in(self, start: float, end: float) -> list[tuple[float, str]]:
        """When the patient gets which bed: if none is free, a hallway bed until one is."""
        free_from, bed = self.beds[0]
        if free_from >= end:
            return [(start, self._hallway_bed(start, end))]
        heapq.heapreplace(self.beds, (end + CLEANING, bed))
        if free_from <= start:
            return [(start, bed)]
        return [(start, self._hallway_bed(start, free_from)), (free_from, bed)]

    def _hallway_bed(self, start: float, end: float) -> str:
        reused = self.hallway and self.hallway[0][0] <= start
        label = heapq.heappop(self.hallway)[1] if reused else f"{self.prefix}-Hall{len(self.hallway) + 1}"
        heapq.heappush(self.hallway, (end + CLEANING, label))
        return label


def make_units(clock: Clock, use: pd.Series, beds: int) -> list[Unit]:
    """Each kind of ward gets beds in proportion to its `use`. About one unit in three is on the second campus."""
    use = use.sort_values(ascending=False)
    use[use.index == ICU] *= ICU_HEADROOM
    shares = np.diff((use.cumsum() / use.sum() * beds).round().astype(int), prepend=0)
    units: list[Unit] = []
    for ward, share in zip(use.index, shares, strict=True):
        count = -(-share // MOST_UNIT_BEDS)
        for number, staffed in enumerate(np.diff(np.linspace(0, share, count + 1).round().astype(int))):
            floor, wing = divmod(len(units), 2 if beds < 400 else 4)
            name, prefix = f"{floor + 3} {WINGS[wing]} {ward}", f"{floor + 3}{WINGS[wing][0]}"
            if ward == ICU and count <= len(ICU_NAMES):
                name, prefix = ICU_NAMES[number], f"{ICU_NAMES[number][0]}ICU"
            campus = CAMPUSES[(number + (ward == "Orthopedics")) % 3 == 1]
            units.append(Unit(name, ward, campus, prefix, int(staffed)))
    units.sort(key=lambda unit: unit.ward != ICU)
    units[-1].opened_late = units[-1].staffed // 10
    for unit in units:
        unit.open_beds(_reopening(clock) * DAY)
    return units


def make_blocks(rng: Generator, clock: Clock, units: list[Unit]) -> pd.DataFrame:
    """One row for each bed out of use, from its `first` day to before its `last`. Some are blocked today."""
    roomy = np.array([number for number, unit in enumerate(units) if unit.staffed >= 10], dtype=int)
    staffed = np.array([units[number].staffed for number in roomy])
    days = np.arange(1, clock.today - 4)
    unit, day = np.nonzero(
        happens(rng, np.repeat(BLOCKS_PER_BED_DAY * staffed, len(days))).reshape(-1, len(days))
    )
    now = roomy[1::2]
    first = np.r_[days[day], clock.today - rng.integers(1, 4, len(now))]
    last = first + np.r_[rng.integers(1, 10, len(day)), np.full(len(now), 6)]
    return pd.DataFrame({"unit": np.r_[roomy[unit], now], "first": first, "last": last})


def bed_rows(clock: Clock, units: list[Unit], blocks: pd.DataFrame, first_day: int) -> pd.DataFrame:
    """One unit gained beds in the past, and the largest will lose some for ten days."""
    largest = max(units, key=lambda unit: unit.staffed)
    days = np.arange(first_day, clock.today + 14)
    closure = (days >= clock.today + 3) & (days < clock.today + 13)
    known = np.minimum(days, clock.today)[:, None]  # nobody knows when today's blocks will end
    rows = []
    for number, unit in enumerate(units):
        own = blocks[blocks["unit"] == number]
        staffed = unit.staffed - unit.opened_late * (days < _reopening(clock))
        staffed -= closure * (unit is largest) * max(1, unit.staffed // 8)
        blocked = ((own["first"].to_numpy() <= known) & (known < own["last"].to_numpy())).sum(axis=1)
        daily = pd.DataFrame({"staffed_beds": staffed, "blocked_beds": blocked})
        changed = daily.ne(daily.shift()).any(axis=1)
        daily = daily.assign(
            unit=unit.name, from_date=days * DAY, campus=unit.campus, level_of_care=unit.level
        )
        rows.append(daily[changed])
    return pd.concat(rows).sort_values("from_date", kind="stable")


def _reopening(clock: Clock) -> int:
    return clock.today * 2 // 5
