"""The published forecast beside the staffed beds, as the bed office reads it.

A census is counted at 00:00, and people call it by the evening before. So everything here goes by its
`night`: tonight is the coming midnight.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census import published, staffing
from hospflow_core.inpatient.census.distribution import chance_above, range_of
from hospflow_core.inpatient.days import DAY
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.results import ALL_UNITS, Result
from hospflow_core.workspace.viewer import Viewer

HOSPITAL = "Whole hospital"


@dataclass(frozen=True)
class Outlook:
    """`base` has `night`, `date`, `days_ahead`, `unit`, `mean` and `staffed`; `spread` has each row's percentiles."""

    tonight: pd.Timestamp
    base: pd.DataFrame
    spread: np.ndarray
    today: pd.DataFrame
    recent: pd.DataFrame

    @staticmethod
    @cached
    def of(viewer: Viewer) -> Outlook | None:
        coming = viewer.read(published.SPREAD)
        if coming is None:
            return None
        coming, recent = (
            rows.assign(night=rows["date"] - DAY) for rows in (coming, read(viewer, published.RECENT))
        )
        staffed = staffing.staffed(viewer, pd.date_range(recent["night"].min(), coming["night"].max()))
        base = coming.drop(columns="percentiles").merge(staffed, how="left")
        spread, today = np.stack(coming["percentiles"].tolist()), read(viewer, published.TODAY)
        return Outlook(coming["night"].min(), base, spread, today, recent.merge(staffed, how="left"))

    @cached_property
    def coming(self) -> pd.DataFrame:
        """`base` with p10, p50, p90 and the chance of `overflow`: more patients than staffed beds."""
        overflow = chance_above(self.spread, self.base["staffed"].to_numpy())
        return self.base.assign(**range_of(self.spread), overflow=overflow)

    @property
    def units(self) -> list[str]:
        return [unit for unit in self.today["unit"] if unit != ALL_UNITS]

    def changed(self, mean: np.ndarray, widening: np.ndarray, staffed: np.ndarray) -> Outlook:
        around = self.spread - self.base[["mean"]].to_numpy()
        base = self.base.assign(mean=mean, staffed=staffed)
        return replace(self, base=base, spread=mean[:, None] + widening[:, None] * around)

    def pinch(self, unit: str | None = None) -> pd.Series:
        """The row to speak of, on one unit or any: the first likely shortage, or else the closest call.

        Without staffed beds it is the busiest night.
        """
        rows = self.coming
        wards = rows[(rows["unit"] != ALL_UNITS) & rows["staffed"].notna()]
        rows = rows[rows["unit"] == (unit or ALL_UNITS)] if unit or wards.empty else wards
        if rows["staffed"].isna().all():
            return rows.loc[rows["mean"].idxmax()]
        rows = rows.assign(short=rows["p50"] - rows["staffed"], margin=rows["mean"] - rows["staffed"])
        if (rows["short"] > 0).any():
            return rows[rows["short"] > 0].sort_values(["night", "margin"], ascending=[True, False]).iloc[0]
        return rows.sort_values(["overflow", "margin"], ascending=False).iloc[0]

    def on(self, unit: str, night: pd.Timestamp) -> dict[str, object]:
        """A unit's forecast for one night, with the worst of all its nights and how many are likely short."""
        rows = self.coming[self.coming["unit"] == unit].set_index("night")
        short = (rows["p50"] > rows["staffed"]).where(rows["staffed"].notna()).sum(min_count=1)
        worst = {"peak": rows["mean"].max(), "fewest_free": (rows["staffed"] - rows["mean"]).min()}
        return rows.loc[night].to_dict() | worst | {"nights_short": short}

    def unit_table(self) -> pd.DataFrame:
        """Today by unit. `other` is moves between units and deaths, so that each row adds up to tonight."""
        rows = self.today.merge(self.coming[self.coming["days_ahead"] == 1])
        net = rows["mean"] - rows["occupied"]
        return rows.assign(
            net=net,
            other=net - rows["expected_in"] + rows["expected_out"],
            free=rows["staffed"] - rows["p50"],
        )


def read(viewer: Viewer, result: Result) -> pd.DataFrame:
    """A table of a task that is known to have published."""
    rows = viewer.read(result)
    assert rows is not None
    return rows


def named(unit: str) -> str:
    return HOSPITAL if unit == ALL_UNITS else unit
