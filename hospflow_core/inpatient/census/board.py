"""The position and the coming hours beside the open beds, as the bed meeting reads them.

Corrections to beds and the team's calls are applied here, so that they show at once.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census import staffing
from hospflow_core.inpatient.census.hourly import published
from hospflow_core.inpatient.census.hourly.places import membership
from hospflow_core.inpatient.census.hourly.published import HOSPITAL, LEVEL, UNIT
from hospflow_core.inpatient.census.hourly.scoring import EDGE, ranges
from hospflow_core.inpatient.census.hourly.timeline import HOUR
from hospflow_core.inpatient.census.outlook import named, whole
from hospflow_core.inpatient.census.published import TODAY
from hospflow_core.inpatient.census.settings import BedSettings, Escalation
from hospflow_core.inpatient.census.transfers import hold_back
from hospflow_core.inpatient.huddle import today
from hospflow_core.workspace import results
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.stays import NO_UNIT
from hospflow_core.workspace.viewer import Viewer


@dataclass(frozen=True)
class BedBoard:
    """`places` has the rows of `POSITION`, each with a `name`, its beds and its `escalation`.

    A place `is_kind` if it is a level of care on a campus, or a ward with no level given. Only beds of one kind
    are added up, so the hospital has no beds here. `hours` has the rows of `HOURLY`, by `place`, with the beds
    that are `free` once all who wait are counted. `waiting` has those of `WAITING`, with where and by when.
    """

    as_of: pd.Timestamp
    now: pd.Timestamp
    places: pd.DataFrame
    hours: pd.DataFrame
    waiting: pd.DataFrame
    open_beds: float  # only where no ward has a level of care: a total can prove a shortage, never room
    discharges: today.Totals | None

    @staticmethod
    @cached
    def of(viewer: Viewer) -> BedBoard | None:
        viewer.require(published.POSITION.needs)
        publication = results.current(viewer.workspace, "census")
        if publication is None or results.latest(viewer.workspace, published.POSITION) is None:
            return None
        board = _whole_hospital(replace(viewer, units=frozenset()), pd.Timestamp(publication["as_of"]))
        places, hours = board.places, board.hours
        wards = places[places["scope"] == UNIT]
        own = viewer.limited(wards[wards["in_use"] | (wards["staffed"] > 0)], "unit")
        waiting = _placing(board.waiting, places, hours, board.as_of, set(own["unit"]))
        places = places[membership(places)[own.index].any(axis=0) | (places["scope"] == HOSPITAL)]
        return replace(board, places=places, hours=hours[hours["place"].isin(places.index)], waiting=waiting)

    @property
    def times(self) -> pd.DatetimeIndex:
        """The hours to show. Where the data is old, those that have passed are left out, unless all have."""
        known = pd.DatetimeIndex(self.hours["at"].unique())
        coming = published.times_shown(max(self.now, self.as_of)).intersection(known)
        return coming if len(coming) else published.times_shown(self.as_of).intersection(known)

    @property
    def has_levels(self) -> bool:
        return bool((self.places["scope"] == LEVEL).any())

    @property
    def kinds(self) -> pd.DataFrame:
        return self.places[self.places["is_kind"]].sort_values(["campus", "name"])

    @property
    def wards(self) -> pd.DataFrame:
        return self.places[self.places["scope"] == UNIT].sort_values(["campus", "level_of_care", "unit"])

    @property
    def hospital(self) -> pd.Series:
        return self.places.iloc[-1]

    def still_to_come(self) -> pd.DataFrame:
        """By place, the `emergency` and `planned` admissions from now on who will need a bed at midnight."""
        midnight = self.hours[self.hours["at"] == self.as_of.normalize() + 24 * HOUR]
        return midnight.set_index("place")[["emergency", "planned"]].reindex(self.places.index)


@cached
def _whole_hospital(viewer: Viewer, as_of: pd.Timestamp) -> BedBoard:
    places, hours = whole(viewer, published.POSITION), whole(viewer, published.HOURLY)
    hours["place"] = np.arange(len(hours)) % len(places)  # each hour has every place, in order
    places["in_use"] = places["unit"].isin(whole(viewer, TODAY)["unit"]) | (places["occupied"] > 0)
    wards, members = places[places["scope"] == UNIT], membership(places)

    days = pd.date_range(as_of.normalize(), periods=3, unit="us")
    staffed, blocked = (
        _added_up(beds.reindex(columns=wards["unit"]).to_numpy(float), members)
        for beds in staffing.beds(viewer, days, wards["unit"][wards["in_use"]].tolist())
    )
    lacks_figure = np.isnan(staffed[0, wards.index[wards["occupied"] > 0]]).any()
    open_beds = np.nan if lacks_figure or (places["scope"] == LEVEL).any() else (staffed - blocked)[0, -1]
    staffed[:, -1] = blocked[:, -1] = np.nan

    discharges = today.totals(viewer)
    is_current = discharges is not None and discharges.day == days[0]
    expected, by_calls = (one @ members for one in _discharges(viewer, wards["unit"], is_current))
    expected[-1] = discharges.expected if discharges and is_current else np.nan  # with those in waiting areas
    places = _with_beds(places, staffed[0], blocked[0]).assign(expected_out=expected)
    places["empty"] = places["free"][wards.index].clip(lower=0).fillna(0).to_numpy() @ members
    hours["open"] = (staffed - blocked)[(hours["at"] - days[0]).dt.days, hours["place"]]
    transfers = results.latest(viewer.workspace, published.TRANSFERS)
    places, hours = hold_back(transfers, places, _with_calls(hours, by_calls))
    hours = _with_free(hours)

    levels = viewer.workspace.settings(BedSettings).escalation
    waited = (as_of - places["waiting_since"]) / HOUR
    places["escalation"] = _escalation(levels, places, places["needed"].round(), places["waiting"], waited)
    hours["escalation"] = _escalation(levels, hours, hours["p50"])
    now, waiting = pd.Timestamp(viewer.workspace.now()), whole(viewer, published.WAITING)
    return BedBoard(as_of, now, places, hours, waiting, open_beds, discharges)


def _added_up(beds: np.ndarray, members: np.ndarray) -> np.ndarray:
    """By day and place; missing where none of its wards has a figure."""
    return np.where(~np.isnan(beds) @ members > 0, np.nan_to_num(beds) @ members, np.nan)


def _is_kind(rows: pd.DataFrame) -> pd.Series:
    return (rows["scope"] == LEVEL) | ((rows["scope"] == UNIT) & (rows["level_of_care"] == ""))


def _with_beds(places: pd.DataFrame, staffed: np.ndarray, blocked: np.ndarray) -> pd.DataFrame:
    is_level = places["scope"] == LEVEL
    campus = (", " + places["campus"]).where(
        places["campus"].ne("") & (places["campus"][is_level].nunique() > 1), ""
    )
    return places.assign(
        name=(places["level_of_care"] + campus).where(is_level, places["unit"].map(named)),
        is_kind=_is_kind(places),
        staffed=staffed,
        blocked=blocked,
        open=staffed - blocked,
        free=staffed - blocked - places["occupied"],
    )


def _discharges(hospital: Viewer, units: pd.Series, is_current: bool) -> tuple[np.ndarray, np.ndarray]:
    """By ward, the discharges still expected today, and how many of them the team's calls have added."""
    rows = today.chances(hospital.workspace)
    if rows is None or not is_current:
        return np.full(len(units), np.nan), np.zeros(len(units))
    sums = rows.groupby("unit")[["p_today", "p_discharge"]].sum().reindex(units, fill_value=0)
    return sums["p_today"].to_numpy(), (sums["p_today"] - sums["p_discharge"]).to_numpy()


def _with_calls(hours: pd.DataFrame, by_calls: np.ndarray) -> pd.DataFrame:
    freed = by_calls[hours["place"]] * hours["timing"]
    return hours.assign(
        out=hours["out"] + freed, **{name: hours[name] - freed for name in ("mean", "settled")}
    )


def _with_free(hours: pd.DataFrame) -> pd.DataFrame:
    needed = ranges(hours["mean"], hours["sd"])
    free = {"free": "p50", "fewest_free": "p90", "most_free": "p10"}
    return hours.assign(**needed, **{name: hours["open"] - needed[edge] for name, edge in free.items()})


def _escalation(
    levels: Sequence[Escalation],
    rows: pd.DataFrame,
    needed: pd.Series,
    waiting: pd.Series | float = np.nan,
    hours_waited: pd.Series | float = np.nan,
) -> pd.Series:
    """Row for row, the name of the highest level that a kind of bed has reached."""
    reached = pd.Series("", rows.index, "str")
    is_judged = _is_kind(rows) | (rows["scope"] == HOSPITAL)
    for level in levels:
        is_met = (
            (100 * needed / rows["open"] >= (level.occupancy_pct or np.nan))
            | (waiting >= (level.waiting or np.nan))
            | (hours_waited >= (level.hours_waited or np.nan))
        )
        applies = rows["level_of_care"].str.casefold().eq(level.level_of_care.casefold()) | (
            not level.level_of_care
        )
        reached[is_met & applies & is_judged] = level.name
    return reached


def _placing(
    waiting: pd.DataFrame, places: pd.DataFrame, hours: pd.DataFrame, as_of: pd.Timestamp, own: set[str]
) -> pd.DataFrame:
    """Adds the wards with a bed `free` now, and when there will be one for the group's last patient.

    That is `likely_by` one time, and `safely_by` another nine times in ten. The longest waits are served
    first, and before anyone who asks later.
    """
    wards = places[places["scope"] == UNIT].set_index("unit")
    by_ward = hours[hours["scope"] == UNIT].assign(
        room=lambda rows: rows["open"] - rows["settled"], variance=lambda rows: rows["settled_sd"] ** 2
    )
    rows = []
    for group in waiting.to_dict("records"):
        units = [unit for unit in group["units"] if unit != NO_UNIT or len(wards) == 1]
        if own.isdisjoint(units):
            continue
        free, queue = wards.loc[units, "free"], max(round(group["queue"]), 1)
        has_answer = group["is_one_kind"] and free.notna().any()
        times = dict.fromkeys(["likely_by", "safely_by"], pd.NaT)
        if has_answer and free.sum() >= queue:
            times = dict.fromkeys(times, as_of)
        elif has_answer:
            supply = (
                by_ward[by_ward["unit"].isin(free.dropna().index)].groupby("at")[["room", "variance"]].sum()
            )
            for name, deviations in zip(times, (0, EDGE), strict=True):
                is_enough = supply["room"] - deviations * np.sqrt(supply["variance"]) >= queue - 0.5
                times[name] = supply.index[is_enough].min()
        room = free[(free > 0) & free.index.isin(own)].sort_values(ascending=False, kind="stable")
        rows.append(
            group
            | times
            | {
                "asked_for": [one for one in group["asked_for"] if one["unit"] in own],
                "free": [{"unit": unit, "beds": int(beds)} for unit, beds in room.items()],
                "has_answer": has_answer,
            }
        )
    return pd.DataFrame(rows, columns=[*waiting, "free", "has_answer", "likely_by", "safely_by"])
