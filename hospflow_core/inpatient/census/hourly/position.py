"""The position at one moment: who is in a ward's bed, and who is waiting for one. Nobody is counted twice."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.history import IN_USE
from hospflow_core.inpatient.census.hourly.timeline import NEVER, Timeline, is_among
from hospflow_core.inpatient.census.wards import source_of

FROM_OUTSIDE = ("emergency", "outside")  # their patients have no bed here, so one in a ward has been placed
RARE = 0.01  # the weight of a ward that has taken nobody of that kind


@dataclass(frozen=True)
class Position:
    """`in_bed` has the `stay_id` and `unit` of each patient in a ward's bed.

    `waiting` has a row for each patient who waits, the longest first: `stay_id` once admitted, `source`,
    `since`, `level_of_care`, `target_unit`, and the `unit` that they are on. One who waits to move between
    wards, such as a step-down, is in both.
    """

    timeline: Timeline
    in_bed: pd.DataFrame
    waiting: pd.DataFrame
    lapsed: int  # requests left out because they have been open too long

    @classmethod
    def of(cls, timeline: Timeline) -> Position:
        spells = timeline.spells
        here = spells[spells["until"] == NEVER].drop_duplicates("patient_id")
        here = here[["stay_id", "unit"]].assign(
            arrived=here["since"], on_ward=~here["unit"].isin(timeline.waiting_areas)
        )
        requests = _open_requests(timeline, here)
        is_lapsed = (requests["since"] < timeline.moment - timeline.lapse) & ~requests["is_boarding"]
        requests, lapsed = _one_each(requests[~is_lapsed]), int(is_lapsed.sum())
        is_boarding = is_among(here["stay_id"], requests.loc[requests["is_boarding"], "stay_id"])
        waiting = _with_boarders(requests, here[~here["on_ward"] & ~is_boarding], timeline)
        return cls(timeline, here.loc[here["on_ward"] & ~is_boarding, ["stay_id", "unit"]], waiting, lapsed)

    @cached_property
    def is_moving(self) -> np.ndarray:
        """For each who waits, whether they are in a ward's bed meanwhile."""
        return is_among(self.waiting["stay_id"], self.in_bed["stay_id"])

    @cached_property
    def settled(self) -> pd.DataFrame:
        """Those of `in_bed` who are not waiting to move."""
        return self.in_bed[~is_among(self.in_bed["stay_id"], self.waiting["stay_id"])]

    @cached_property
    def suitable(self) -> np.ndarray:
        """By waiting patient and ward: the ward asked for, else those of the level, on the same campus if any."""
        wards, waiting = self.timeline.wards, self.waiting
        present = self.timeline.layout.kinds_of(waiting["unit"].fillna(""))

        def same(asked: pd.Series, given: pd.Series | pd.Index) -> np.ndarray:
            wanted, found = (np.array(one.fillna("").str.casefold(), str) for one in (asked, given))
            return (wanted[:, None] == found) & (found != "")

        chosen = np.ones((len(waiting), len(wards)), bool)
        is_moving = self.is_moving[:, None]
        for preferred in (
            same(waiting["target_unit"], wards.index),
            same(waiting["level_of_care"], wards["level_of_care"]),
            ~(is_moving & same(waiting["unit"], wards.index)),
            ~(is_moving & same(present["level_of_care"], wards["level_of_care"])),
            same(present["campus"], wards["campus"]),
        ):
            chosen &= preferred | ~(chosen & preferred).any(axis=1, keepdims=True)
        return chosen

    @cached_property
    def open_to(self) -> np.ndarray:
        """Likewise, with every other ward of the same kind: a patient can go there too."""
        wards = self.timeline.wards
        kinds = wards.to_numpy(str)
        alike = (kinds[:, None] == kinds).all(axis=2) & (wards[["level_of_care"]].to_numpy() != "")
        return self.suitable | self.suitable @ alike

    @cached_property
    def destinations(self) -> np.ndarray:
        """The chance of each suitable ward, from where such patients have gone lately."""
        weights = (
            self._usual[np.where(self.is_moving, 2, self.waiting["source"] == "recovery")] * self.suitable
        )
        return weights / weights.sum(axis=1, keepdims=True)

    @cached_property
    def _usual(self) -> np.ndarray:
        """By ward, the last weeks' unplanned admissions, planned ones and transfers."""
        needs = self.timeline.needs
        needs = needs[needs["since"] > self.timeline.moment - IN_USE]
        counts = np.full((3, len(self.timeline.wards)), RARE)
        np.add.at(counts, (np.where(needs["is_first"], needs["planned"], 2), needs["ward"]), 1)
        return counts

    def count(self, units: pd.Series) -> np.ndarray:
        """By ward."""
        return units.value_counts().reindex(self.timeline.wards.index, fill_value=0).to_numpy()

    def beyond_usual(self) -> pd.Series:
        """By ward, how many more are waiting to be admitted as emergencies than usually are at this time of day."""
        timeline, requests = self.timeline, self.timeline.requests
        is_new = self.waiting["stay_id"].isna() & (self.waiting["source"] != "recovery")
        admitted = (
            timeline.spells.groupby("stay_id")["admitted"].first().reindex(requests["stay_id"]).to_numpy()
        )
        ended = requests[["placed", "cancelled"]].assign(
            admitted=admitted, lapsed=requests["since"] + timeline.lapse
        )
        days = pd.date_range(end=timeline.moment, periods=IN_USE.days + 1)[:-1]
        days = days[days >= requests["since"].min()].to_numpy()[:, None]
        was_open = (requests["since"].to_numpy() <= days) & (days < ended.min(axis=1).to_numpy())
        usual = (was_open & (requests["source"] != "recovery").to_numpy()).sum() / max(len(days), 1)
        by_ward = self.destinations[is_new].sum(axis=0) - usual * self._usual[0] / self._usual[0].sum()
        return pd.Series(by_ward, timeline.wards.index)

    @cached_property
    def needed(self) -> np.ndarray:
        """By ward, the beds that would be filled if everyone who waits were placed."""
        return self.count(self.settled["unit"]) + self.destinations.sum(axis=0)


def _open_requests(timeline: Timeline, here: pd.DataFrame) -> pd.DataFrame:
    """Those that nobody has closed, less any that the patient's stay shows to be over."""
    rows = timeline.requests
    rows = rows[(rows["placed"] == NEVER) & (rows["cancelled"] == NEVER)].merge(here, "left", "stay_id")
    on_ward = rows["on_ward"].eq(True)
    has_left = rows["stay_id"].notna() & rows["unit"].isna()
    level = rows["unit"].map(timeline.layout.kinds["level_of_care"]).astype("str").str.casefold()
    is_at_level = rows["target_unit"].isna() & (rows["level_of_care"].str.casefold() == level)
    is_there = (rows["arrived"] >= rows["since"]) | (rows["unit"] == rows["target_unit"]) | is_at_level
    has_bed = on_ward & (rows["source"].isin(FROM_OUTSIDE) | is_there)
    return rows.assign(is_boarding=rows["unit"].notna() & ~on_ward)[~has_left & ~has_bed]


def _one_each(requests: pd.DataFrame) -> pd.DataFrame:
    """Of one patient's requests, the newest says where to and the oldest since when."""
    who = requests["stay_id"].fillna("patient " + requests["person"])
    since = requests["since"].groupby(who).transform("min").fillna(requests["since"])
    return requests.assign(since=since)[who.isna() | ~who.duplicated(keep="last")]


def _with_boarders(requests: pd.DataFrame, boarders: pd.DataFrame, timeline: Timeline) -> pd.DataFrame:
    """Adds the admitted patients in waiting areas who have no request.

    A request that matches no stay may be one of theirs under no id, so such requests are paired off with them.
    """
    levels = timeline.layout.kinds["level_of_care"]
    sources = [source_of(levels.get(unit) or unit) for unit in boarders["unit"]]
    boarders = boarders.assign(since=boarders["arrived"], source=pd.array(sources, "str")).sort_values(
        "since"
    )
    is_nameless = requests["person"].isna() & requests["stay_id"].isna()
    nameless = requests["source"][is_nameless].fillna("emergency").value_counts()
    source = boarders["source"].fillna("emergency")
    is_paired = source.groupby(source).cumcount() < source.map(nameless).astype(float)
    rows = pd.concat([requests, boarders[~is_paired]]).sort_values("since", kind="stable", ignore_index=True)
    return rows[["stay_id", "source", "since", "level_of_care", "target_unit", "unit"]]
