"""Who was in which bed at each midnight: the one table that the bed forecast learns from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.published import HORIZON
from hospflow_core.inpatient.census.wards import Wards
from hospflow_core.inpatient.days import DAY, YEAR, years
from hospflow_core.learning.task import numbered
from hospflow_core.workspace.facts import Facts
from hospflow_core.workspace.results import ALL_UNITS
from hospflow_core.workspace.stays import patient_days, whereabouts

STREAMS = 2  # unplanned and planned, in that order
IN_USE = 28 * DAY  # a unit that has been empty for longer is taken to be closed


@dataclass(frozen=True)
class History:
    """`rows` has a row for each patient at each midnight (`as_of`) from `first` to `last`, stay by stay.

    Each holds only what was known at its midnight: `unit`, `stream`, the `hour` of admission, and which `night`
    of the stay it is, from 0 for those who had just `arrived`. Only those have their `procedure`.
    """

    rows: pd.DataFrame
    first: pd.Timestamp
    last: pd.Timestamp
    wards: Wards

    @classmethod
    def read(
        cls, facts: Facts, first: pd.Timestamp, last: pd.Timestamp, listed: Iterable[str] = ()
    ) -> History:
        """`listed` are the waiting areas that the site has named."""
        rows = pd.concat(_midnights(facts, *year) for year in years(first, last))
        return cls(
            rows.sort_values(["stay_id", "as_of"], ignore_index=True), first, last, Wards.read(facts, listed)
        )

    def between(self, first: pd.Timestamp, last: pd.Timestamp) -> History:
        return History(self.rows[self.rows["as_of"].between(first, last)], first, last, self.wards)

    @cached_property
    def arrivals(self) -> pd.DataFrame:
        """Admissions that needed a bed at midnight, each with its `day`."""
        first_nights = self.rows[self.rows["arrived"]]
        return first_nights.assign(day=first_nights["as_of"] - DAY)

    @cached_property
    def census(self) -> pd.DataFrame:
        """A row for each midnight and a column for each unit."""
        counts = self.rows.groupby(["as_of", "unit"]).size().unstack(fill_value=0)
        return counts.reindex(pd.date_range(self.first, self.last), fill_value=0)

    @cached_property
    def units(self) -> list[str]:
        return self.census.columns.tolist()

    @cached_property
    def waiting_areas(self) -> frozenset[str]:
        return self.wards.waiting_areas(self.units)

    @cached_property
    def counts(self) -> np.ndarray:
        """`census` as an array."""
        return self.census.to_numpy(float)

    @cached_property
    def entries(self) -> np.ndarray:
        """By midnight and unit, the patients who were new to it, by admission or by transfer."""
        entries = self._daily_arrivals.sum(axis=1)
        midnight, _, to_unit = self._transfers
        np.add.at(entries, (midnight, to_unit), 1)
        return entries

    def transfers_from(self, unit: int, first: int, stop: int) -> np.ndarray:
        """By unit, those who came from this one. Units and midnights are places in `counts`."""
        midnight, from_unit, to_unit = self._transfers
        chosen = slice(*np.searchsorted(midnight, [first, stop]))
        return np.bincount(to_unit[chosen][from_unit[chosen] == unit], minlength=self.counts.shape[1])

    def year_to(self, today: pd.Timestamp, start: pd.Timestamp | None = None) -> slice:
        """The places in `counts` of the last year's midnights, or of those since `start`."""
        first = min(max(today - YEAR + DAY, start or self.first, self.first), today)
        return slice((first - self.first).days, (today - self.first).days + 1)

    @cached_property
    def by_night(self) -> np.ndarray:
        """Patients by midnight, stream and night of the stay, up to `HORIZON`."""
        rows = self.rows[self.rows["night"] <= HORIZON]
        counts = np.zeros((len(self.census), STREAMS, HORIZON + 1))
        np.add.at(counts, ((rows["as_of"] - self.first).dt.days, rows["stream"], rows["night"]), 1)
        return counts

    def census_on(self, dates: pd.Series, units: pd.Series) -> np.ndarray:
        """Row for row, the true census of that unit, or of the hospital, at that midnight."""
        census = self.census
        counts = np.column_stack([census, census.sum(axis=1), np.zeros(len(census))]).astype(int)
        return counts[(dates - self.first).dt.days, pd.Index([*census.columns, ALL_UNITS]).get_indexer(units)]

    def units_in_use(self, midnight: pd.Timestamp) -> set[str]:
        recent = self.counts[self.year_to(midnight, midnight - IN_USE)]
        return {self.units[place] for place in np.flatnonzero(recent.any(axis=0))}

    def daily_arrivals(self, days: pd.DatetimeIndex) -> np.ndarray:
        """By consecutive day, stream and first unit, with the units as in `census`."""
        return self._daily_arrivals[(days[0] - self.first).days + 1 :][: len(days)]

    @cached_property
    def _transfers(self) -> np.ndarray:
        """The midnight of each, in order, with the unit left and the unit entered."""
        rows, unit = self.rows, self.census.columns.get_indexer(self.rows["unit"])
        moved = (rows["stay_id"] == rows["stay_id"].shift()).to_numpy() & (unit != np.roll(unit, 1))
        found = np.array([(rows["as_of"] - self.first).dt.days, np.roll(unit, 1), unit])[:, moved]
        return found[:, found[0].argsort()]

    @cached_property
    def _daily_arrivals(self) -> np.ndarray:
        came, units = self.arrivals, self.census.columns
        counts = np.zeros((len(self.census), STREAMS, len(units)))
        np.add.at(
            counts, ((came["as_of"] - self.first).dt.days, came["stream"], units.get_indexer(came["unit"])), 1
        )
        return counts


def _midnights(facts: Facts, first: pd.Timestamp, last: pd.Timestamp) -> pd.DataFrame:
    cases = numbered(patient_days(facts, first, last, beds=True)[["stay_id", "as_of"]])
    about = facts.query(
        """SELECT date_diff('day', stays.known_at - INTERVAL 1 MICROSECOND, as_of) - 1 AS night,
                  night = 0 AS arrived, if(arrived, procedure, NULL) AS procedure,
                  if(admitted_at_has_clock, hour(admitted_at) + minute(admitted_at) / 60, 'nan') AS hour,
                  coalesce(admission_type = 'elective' OR listed_at <= stays.known_at, false)::INT AS stream
           FROM cases JOIN stays USING (stay_id)
           LEFT JOIN (SELECT stay_id, min(known_at) AS listed_at FROM planned_admissions GROUP BY ALL)
           USING (stay_id) ORDER BY case_id""",
        cases=cases,
    )
    rows = cases[["stay_id", "as_of"]].join(about).assign(unit=whereabouts(facts, cases)["unit"])
    return rows.astype(dict.fromkeys(["stay_id", "procedure", "unit"], "str"))  # even in a year with nobody


def with_total(by_unit: np.ndarray) -> np.ndarray:
    """With the hospital after the last unit."""
    return np.concatenate([by_unit, by_unit.sum(axis=-1, keepdims=True)], axis=-1)


def from_today(by_night_of_stay: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Row for row, move beds by night of the stay to the coming midnights, given the `day` of admission."""
    nights = np.arange(by_night_of_stay.shape[1]) - day[:, None]
    moved = by_night_of_stay[np.arange(len(day))[:, None], np.maximum(nights, 0)]
    moved[nights < 0] = 0
    return moved
