"""The published forecast beside the staffed beds, as the bed office reads it.

A census is counted at 00:00, and people call it by the evening before. So everything here goes by its
`night`: tonight is the coming midnight.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census import published, staffing
from hospflow_core.inpatient.census.distribution import LEVELS, chance_above, range_of
from hospflow_core.inpatient.census.hourly.published import POSITION
from hospflow_core.inpatient.census.wards import KIND
from hospflow_core.inpatient.days import DAY
from hospflow_core.workspace import results
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.results import ALL_UNITS, Result
from hospflow_core.workspace.stays import NO_UNIT
from hospflow_core.workspace.viewer import Viewer

HOSPITAL = "Whole hospital"
_COUNTS = ["census", *(f"past_{days}" for days in published.LONG_STAYS)]
_FLOWS = ["at_midnight", "expected_in"]


@dataclass(frozen=True)
class Outlook:
    """`base` has `night`, `date`, `days_ahead`, `unit`, `mean`, `staffed` and `blocked`.

    `spread` has each row's percentiles. The hospital has beds only where all of them are of one kind.
    """

    first_night: pd.Timestamp
    base: pd.DataFrame
    spread: np.ndarray
    today: pd.DataFrame
    recent: pd.DataFrame
    days_late: int = 0  # since the export's day, whose evening is `first_night`

    @staticmethod
    @cached
    def of(viewer: Viewer) -> Outlook | None:
        viewer.require(published.SPREAD.needs)
        if results.current(viewer.workspace, published.SPREAD.task) is None:
            return None
        # The hospital's total needs every unit, whichever of them this viewer may see.
        coming, recent, today = (
            whole(viewer, result) for result in (published.SPREAD, published.RECENT, published.TODAY)
        )
        coming, recent = (rows.assign(night=rows["date"] - DAY) for rows in (coming, recent))
        first_night, in_use = coming["night"].min(), set(today["unit"]) - {ALL_UNITS}
        nights = pd.date_range(recent["night"].min(), coming["night"].max())
        staffed, blocked = staffing.beds(viewer, nights, in_use)
        empty = [
            unit for unit in staffed.columns.difference(list(in_use)) if staffed.loc[first_night:, unit].any()
        ]
        staffed = staffed[[*in_use, *empty]]
        staffed.loc[: first_night - DAY, empty] = np.nan
        beds = _by_night_and_unit(staffed, blocked, _are_alike(viewer, staffed.loc[first_night:]))
        nobody = np.zeros(len(LEVELS))
        coming = _with_units(
            coming,
            empty,
            ["date", "night", "days_ahead"],
            mean=0.0,
            percentiles=lambda rows: [nobody] * len(rows),
        )
        recent = _with_units(recent, empty, ["date", "night"], **dict.fromkeys(_COUNTS, 0))
        today = _with_units(today[["unit", *_FLOWS]], empty, [], **dict.fromkeys(_FLOWS, 0))
        today = today.assign(is_empty=today["unit"].isin(empty))
        coming, recent, today = (
            viewer.limited(rows, "unit").reset_index(drop=True)
            for rows in (coming.merge(beds, "left"), recent.merge(beds, "left"), today)
        )
        spread = np.stack(coming.pop("percentiles").tolist())
        days_late = max((viewer.workspace.today() - first_night.date()).days, 0)
        return Outlook(first_night, coming, spread, today, recent, days_late)

    @property
    def tonight(self) -> pd.Timestamp:
        """By the hospital's clock."""
        return self.first_night + self.days_late * DAY

    @cached_property
    def coming(self) -> pd.DataFrame:
        """`base` with p10, p50, p90, the open beds that are its `room`, and the chance of `overflow`."""
        room = self.base["staffed"] - self.base["blocked"]
        overflow = chance_above(self.spread, room.to_numpy())
        return self.base.assign(**range_of(self.spread), room=room, overflow=overflow)

    @property
    def nights_to_come(self) -> pd.DataFrame:
        """`coming` without the nights that have passed since a late export, unless all have."""
        rows = self.coming[self.coming["night"] >= self.tonight]
        return rows if len(rows) else self.coming

    @property
    def units(self) -> list[str]:
        return [unit for unit in self.today["unit"] if unit != ALL_UNITS]

    def after(self, moment: pd.Timestamp) -> Outlook:
        """Only the midnights later than this."""
        is_later = (self.base["date"] > moment).to_numpy()
        return replace(self, base=self.base[is_later], spread=self.spread[is_later])

    def changed(self, mean: np.ndarray, widening: np.ndarray, staffed: np.ndarray) -> Outlook:
        around = self.spread - self.base[["mean"]].to_numpy()
        base = self.base.assign(mean=mean, staffed=staffed)
        return replace(self, base=base, spread=mean[:, None] + widening[:, None] * around)

    def pinch(self, unit: str | None = None) -> pd.Series:
        """The row to speak of, on one unit or any: the first likely shortage, or else the closest call.

        Without staffed beds it is the busiest night.
        """
        rows = self.nights_to_come
        wards = rows[(rows["unit"] != ALL_UNITS) & rows["staffed"].notna()]
        rows = rows[rows["unit"] == (unit or ALL_UNITS)] if unit or wards.empty else wards
        if rows["staffed"].isna().all():
            return rows.loc[rows["mean"].idxmax()]
        rows = rows.assign(short=rows["p50"] - rows["room"], margin=rows["mean"] - rows["room"])
        if (rows["short"] > 0).any():
            return rows[rows["short"] > 0].sort_values(["night", "margin"], ascending=[True, False]).iloc[0]
        return rows.sort_values(["overflow", "margin"], ascending=False).iloc[0]

    def on(self, unit: str, night: pd.Timestamp) -> dict[str, object]:
        """A unit's forecast for one night, with the worst of all its nights and how many are likely short."""
        rows = self.coming[self.coming["unit"] == unit].set_index("night")
        short = (rows["p50"] > rows["room"]).where(rows["staffed"].notna()).sum(min_count=1)
        worst = {"peak": rows["mean"].max(), "fewest_free": (rows["room"] - rows["mean"]).min()}
        return rows.loc[night].to_dict() | worst | {"nights_short": short}

    def unit_table(self) -> pd.DataFrame:
        """By unit, the last midnight's count and the forecast for the next."""
        rows = self.today.merge(self.coming[self.coming["days_ahead"] == 1])
        return rows.assign(free=rows["room"] - rows["p50"])


def read(viewer: Viewer, result: Result) -> pd.DataFrame:
    """A table of a task that is known to have published."""
    rows = viewer.read(result)
    assert rows is not None
    return rows


def whole(viewer: Viewer, result: Result) -> pd.DataFrame:
    """Likewise, with every unit's rows, for totals."""
    rows = results.latest(viewer.workspace, result)
    assert rows is not None
    return rows


def _with_units(rows: pd.DataFrame, units: list[str], shared: list[str], **values: Any) -> pd.DataFrame:
    """Rows for units that have beds and no patient, and so no forecast. The hospital's still come last."""
    is_total = rows["unit"] == ALL_UNITS
    added = [rows.loc[is_total, shared].assign(unit=unit, **values) for unit in units]
    return pd.concat([rows[~is_total], *added, rows[is_total]]).sort_index(kind="stable")


def _are_alike(viewer: Viewer, staffed: pd.DataFrame) -> bool:
    """Whether any patient could use any bed: there is one ward, or all have a figure and the same kind of bed."""
    wards = staffed.drop(columns=NO_UNIT, errors="ignore")
    if len(wards.columns) <= 1:
        return True
    places = results.latest(viewer.workspace, POSITION)  # format 1 has none
    if places is None or wards.isna().any(axis=None):
        return False
    kinds = places.loc[places["unit"].isin(wards.columns), KIND].drop_duplicates()
    return len(kinds) == 1 and kinds["level_of_care"].iloc[0] != ""


def _by_night_and_unit(staffed: pd.DataFrame, blocked: pd.DataFrame, are_alike: bool) -> pd.DataFrame:
    figures = {"staffed": staffed, "blocked": blocked[staffed.columns].where(staffed.notna())}
    for name, beds in figures.items():
        total = beds.sum(axis=1, min_count=1) if are_alike else np.nan
        figures[name] = beds.assign(**{ALL_UNITS: total}).stack()
    return pd.DataFrame(figures).rename_axis(["night", "unit"]).reset_index()


def named(unit: str) -> str:
    return HOSPITAL if unit == ALL_UNITS else unit
