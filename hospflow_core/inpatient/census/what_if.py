"""What if: beds opened or closed, a surge, shorter stays, planned admissions moved to another day."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.census.distribution import NINTH, TENTH
from hospflow_core.inpatient.census.history import from_today
from hospflow_core.inpatient.census.outlook import Outlook
from hospflow_core.inpatient.census.published import HORIZON, LISTED, UNPLANNED
from hospflow_core.workspace.results import ALL_UNITS

RANGE_IN_DEVIATIONS = 2.563  # the width of a normal 80% range
MOST_SUGGESTED, FURTHEST_MOVE = 4, 7  # admissions; days
WORTH_A_CALL = 0.1  # beds off the peak


@dataclass(frozen=True)
class Move:
    """Planned admissions to `ward`, from one day to another; today is day 0."""

    ward: str
    day: int
    to_day: int
    patients: int = 1


@dataclass(frozen=True)
class Scenario:
    unit: str = ALL_UNITS  # where the beds, the surge and the shorter stays apply
    beds: int = 0
    surge: float = 0  # 0.2 is a fifth more unplanned admissions
    shorter: float = 0  # 0.1 takes a tenth off every stay, or off what remains of it
    moves: tuple[Move, ...] = ()


class WhatIf:
    """The forecast's published parts, which can be scaled and shifted and then added up again."""

    def __init__(self, outlook: Outlook, loads: pd.DataFrame) -> None:
        self.outlook, self.loads = outlook, loads.reset_index(drop=True)
        self.beds = np.stack(loads["beds"].tolist())
        self.days = loads["day"].to_numpy()
        self.listed_wards = loads["ward"].where(loads["source"] == LISTED, "").to_numpy(str)
        self.units = pd.Index([*outlook.units, ALL_UNITS])

    def planned(self, unit: str = ALL_UNITS) -> pd.DataFrame:
        """`ward`, `day` and `patients` for the listed admissions that can be moved."""
        rows = self.loads[(self.loads["source"] == LISTED) & (self.loads["unit"] == ALL_UNITS)]
        wards = self.units if unit == ALL_UNITS else [unit]
        return rows.loc[rows["ward"].isin(wards), ["ward", "day", "patients"]]

    def movable(self, scenario: Scenario) -> dict[tuple[str, int], int]:
        """By ward and day, those of the scenario's unit that it has not moved yet."""
        left = Counter(
            {(row.ward, row.day): row.patients for row in self.planned(scenario.unit).itertuples()}
        )
        for move in scenario.moves:
            left[move.ward, move.day] -= move.patients
        return +left

    def under(self, scenario: Scenario) -> Outlook:
        base, (beds, day, unit, unplanned) = self.outlook.base, self._after(scenario.moves)
        faster = _shortened(beds, scenario.shorter)
        moved = self._total(beds, day, unit) - self._total(*self._after(())[:3])
        saved = self._within(scenario.unit, self._total(faster - beds, day, unit))
        surge = self._within(
            scenario.unit, self._total(scenario.surge * unplanned[:, None] * faster, day, unit)
        )
        rows = self.units.get_indexer(base["unit"]), base["days_ahead"] - 1
        before, surge = base["mean"].to_numpy(), surge[rows]
        mean = np.maximum(before + (moved + saved)[rows] + surge, 0)
        # Variance follows the mean, except that a surge brings the whole variance of a Poisson count.
        variance = (
            (self.outlook.spread[:, NINTH] - self.outlook.spread[:, TENTH]) / RANGE_IN_DEVIATIONS
        ) ** 2
        added = np.maximum(surge, 0)
        widening = np.sqrt((mean - added + 1) / (before + 1) + added / variance.clip(min=1e-3))
        own = self.outlook.coming.query("unit == @scenario.unit").set_index("days_ahead")["room"]
        # No more beds close than are open.
        opened = base["days_ahead"].map((-own).clip(lower=scenario.beds).fillna(0))
        opened *= base["unit"].isin([scenario.unit, ALL_UNITS])
        return self.outlook.changed(mean, widening, (base["staffed"] + opened).to_numpy())

    def suggest(self, scenario: Scenario) -> tuple[Move, ...]:
        """A few more moves, each the one that most lowers the peak over the staffed beds.

        Today's admissions stay, and nobody is moved to a day that has no planned work, or out of sight.
        """
        rows = self.under(scenario).base.query("unit == @scenario.unit")
        pressure = (rows["mean"] - (rows["staffed"] - rows["blocked"]).fillna(0)).to_numpy()
        options = self._options(scenario)
        left = Counter(self.movable(scenario))
        steps: list[Move] = []
        peaks = [pressure.max()]
        while len(steps) < MOST_SUGGESTED and (open_moves := [m for m in options if left[m.ward, m.day] > 0]):
            # A soft maximum credits a move that lowers one of two equal peaks.
            after = pressure + np.array([options[move] for move in open_moves])
            best = open_moves[np.logaddexp.reduce(2 * after, axis=1).argmin()]
            pressure = pressure + options[best]
            left[best.ward, best.day] -= 1
            steps.append(best)
            peaks.append(pressure.max())
        worth = steps[: np.argmin(peaks + WORTH_A_CALL * np.arange(len(peaks)))]
        return tuple(Move(m.ward, m.day, m.to_day, worth.count(m)) for m in dict.fromkeys(worth))

    def _options(self, scenario: Scenario) -> dict[Move, np.ndarray]:
        """Each move of one patient, with what it does to the unit's coming nights."""
        working_days = sorted(set(self.planned()["day"]) - {0})
        options: dict[Move, np.ndarray] = {}
        on_unit = (self.loads["unit"] == scenario.unit).to_numpy()
        for row in self.planned(scenario.unit).query("day > 0").itertuples():
            own = self._listed(row.ward, row.day) & on_unit
            one = _shortened(self.beds[own], scenario.shorter)[:1] / row.patients
            near = [day for day in working_days if 0 < abs(day - row.day) <= FURTHEST_MOVE]
            now, *moved = from_today(one.repeat(len(near) + 1, axis=0), np.array([row.day, *near]))
            options |= {
                Move(row.ward, row.day, day): beds - now for day, beds in zip(near, moved, strict=True)
            }
        return options

    def _after(self, moves: tuple[Move, ...]) -> tuple[np.ndarray, ...]:
        """The parts with these moves made: their beds by night, day, unit and whether they are unplanned."""
        beds, day, taken = [self.beds.copy()], [self.days], np.zeros(len(self.beds))
        rows = [np.arange(len(self.beds))]
        for move in moves:
            own = np.flatnonzero(self._listed(move.ward, move.day))
            patients = self.loads["patients"].to_numpy()[own]
            taken[own] += move.patients
            if not len(own) or (taken[own] > patients).any() or move.patients < 0 or move.to_day < 0:
                raise HospFlowError("That many admissions are not planned for that unit and day.")
            beds.append(self.beds[own] * (move.patients / patients)[:, None])
            beds[0][own] -= beds[-1]
            day.append(np.full(len(own), move.to_day))
            rows.append(own)
        about = self.loads.iloc[np.concatenate(rows)]
        unit, unplanned = self.units.get_indexer(about["unit"]), (about["source"] == UNPLANNED).to_numpy()
        return np.concatenate(beds), np.concatenate(day), unit, unplanned

    def _listed(self, ward: str, day: int) -> np.ndarray:
        return (self.listed_wards == ward) & (self.days == day)

    def _total(self, beds: np.ndarray, day: np.ndarray, unit: np.ndarray) -> np.ndarray:
        """By unit and coming night."""
        return np.eye(len(self.units))[unit].T @ from_today(beds, day)

    def _within(self, unit: str, change: np.ndarray) -> np.ndarray:
        """A change on one unit is the hospital's change too, and no other unit's."""
        if unit == ALL_UNITS:
            return change
        return self.units.isin([unit, ALL_UNITS])[:, None] * change[self.units.get_loc(unit)]


def _shortened(beds: np.ndarray, share: float) -> np.ndarray:
    """Beds by night when every stay takes `share` fewer nights: the same curve, on a faster clock."""
    if not share:
        return beds
    nights = int(HORIZON / (1 - share)) + 1
    fading = np.clip(beds[:, -1:] / np.maximum(beds[:, -2:-1], 1e-12), 0, 1)
    longer = np.hstack([beds, beds[:, -1:] * fading ** np.arange(1, nights - HORIZON + 1)])
    edges = np.arange(HORIZON + 1) / (1 - share)
    passed = np.clip(edges - np.arange(nights)[:, None], 0, 1)
    return (1 - share) * longer @ np.diff(passed, axis=1)
