"""The month's figures as a viewer may read them: for her units, with small groups hidden."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
import pandas as pd

from hospflow_core.errors import HospFlowError, NotAllowedError
from hospflow_core.inpatient.case_mix.published import FEWEST_SHOWN
from hospflow_core.month import pilot, published, records
from hospflow_core.month.measures import AVOIDABLE, MEASURES, READMITTED, STAY, Measure
from hospflow_core.month.published import PLACES, SUMS
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.viewer import Viewer

By = Literal["all", "campus", "unit", "service", "clinic"]
MONTH, DAY = pd.offsets.MonthBegin(), pd.Timedelta(days=1)


@dataclass(frozen=True)
class Scope:
    """The part of the hospital that is being looked at. What is left out does not narrow it."""

    campus: str | None = None
    unit: str | None = None
    service: str | None = None

    @property
    def chosen(self) -> dict[str, str]:
        return {place: name for place, name in asdict(self).items() if name}

    def within(self, rows: pd.DataFrame) -> pd.DataFrame:
        for place, name in self.chosen.items():
            rows = rows[rows[place] == name]
        return rows


EVERYWHERE = Scope()


def about(viewer: Viewer) -> pd.Series:
    return _read(viewer, published.ABOUT).iloc[0]


@cached
def places(viewer: Viewer) -> pd.DataFrame:
    """Each `campus`, `unit` and `service` that occur together."""
    return _read(viewer, published.INPATIENTS)[PLACES].drop_duplicates()


@cached
def months(viewer: Viewer) -> list[pd.Timestamp]:
    """Those with a figure to show, the latest first."""
    return sorted(set(shown(viewer)["month"]), reverse=True)


def last_finished(viewer: Viewer) -> pd.Timestamp | None:
    """The month to report on. In a hospital's first, that is the one under way."""
    known, through = months(viewer), about(viewer)["through"]
    return next((month for month in known if month + MONTH <= through), known[0] if known else None)


def sums(viewer: Viewer, by: By, scope: Scope) -> pd.DataFrame:
    """By `month`, `group` and `measure`, with nothing hidden. Visits have a clinic, and no other place."""
    parts = [] if by == "clinic" else [scope.within(_read(viewer, published.INPATIENTS))]
    if by == "clinic" or (by == "all" and not scope.chosen):
        parts.append(_read(viewer, published.VISITS))
    rows = pd.concat(parts)
    rows = rows.assign(group="" if by == "all" else rows[by])
    return rows.groupby(["month", "group", "measure"], as_index=False)[SUMS].sum(min_count=1)


@cached
def figures(viewer: Viewer, by: By = "all", scope: Scope = EVERYWHERE) -> pd.DataFrame:
    """By `month`, `group` and `measure`. Every figure that rests on too few cases is null.

    `value` and `expected` are per case, `low` and `high` are the 95% interval of their `ratio`, and `excess`
    is the total beyond that expected. `cost` is that of the excess days, or of the avoidable ones.
    """
    rows = sums(viewer, by, scope)
    rows.loc[rows["cases"] < FEWEST_SHOWN, SUMS] = np.nan
    cases, total, expected = rows["cases"], rows["total"], rows["expected"]
    excess, is_avoidable = total - expected, rows["measure"] == AVOIDABLE.key
    # A small group that happens to have no event would look too sure, so a count's variance sets a floor.
    variance = np.maximum(rows["squares"] - excess**2 / cases, expected * (1 - expected / cases)).clip(
        lower=0
    )
    margin = 1.96 * np.sqrt(variance) / expected
    days = total.where(is_avoidable, excess.where(rows["measure"] == STAY.key))
    return rows.drop(columns="squares").assign(
        value=total.where(is_avoidable, total / cases),
        expected=expected / cases,
        ratio=total / expected,
        low=(total / expected - margin).clip(lower=0),
        high=total / expected + margin,
        excess=excess,
        cost=_cost(viewer, days),
    )


def shown(viewer: Viewer, by: By = "all", scope: Scope = EVERYWHERE) -> pd.DataFrame:
    """Those of the `figures` that are not hidden, and are of one of `MEASURES`."""
    rows = figures(viewer, by, scope)
    return rows[rows["measure"].isin(list(MEASURES))].dropna(subset="value")


@cached
def causes(viewer: Viewer, scope: Scope = EVERYWHERE) -> pd.DataFrame:
    """Avoidable `bed_days` by `month` and `cause`, the most first; none in a month whose total is hidden."""
    totals = shown(viewer, "all", scope).query("measure == @AVOIDABLE.key")
    nights = scope.within(_read(viewer, published.CAUSES))
    rows = _by_cause(viewer, nights.assign(month=nights["day"].dt.to_period("M").dt.start_time), "month")
    rows = rows[rows["month"].isin(totals["month"])]
    ends = (rows["month"] + MONTH).clip(upper=about(viewer)["through"].normalize())
    return rows.assign(beds=rows["bed_days"] / (ends - rows["month"]).dt.days)


def weeks_causes(viewer: Viewer) -> pd.DataFrame:
    """Likewise for the last seven nights, on all of the viewer's units."""
    nights = _read(viewer, published.CAUSES)
    rows = _by_cause(viewer, nights[nights["day"] >= about(viewer)["through"].normalize() - 7 * DAY])
    return rows.assign(beds=rows["bed_days"] / 7)


@cached
def pilot_comparison(viewer: Viewer) -> pd.DataFrame:
    """A row for each measure; none until a unit has a go-live date."""
    dates = records.go_lives(viewer)
    days = _days(viewer)
    return pilot.compare(days if len(dates) else days[:0], dates)


@cached
def pilot_by_month(viewer: Viewer, measure: Measure) -> pd.DataFrame:
    """Only the months that are over, or for readmissions followed up."""
    rows, known = pilot.by_month(_days(viewer), records.go_lives(viewer), measure), about(viewer)
    end = known["last_followed"] + MONTH if measure is READMITTED else known["through"]
    return rows[rows["month"] + MONTH <= end]


def _days(viewer: Viewer) -> pd.DataFrame:
    if viewer.units:
        raise NotAllowedError("A pilot is compared with all the other units, and some are not yours.")
    return _read(viewer, published.DAYS)


def _by_cause(viewer: Viewer, nights: pd.DataFrame, *keys: str) -> pd.DataFrame:
    rows = nights.groupby([*keys, "cause"], as_index=False)["bed_days"].sum()
    rows = rows.sort_values([*keys, "bed_days"], ascending=False, kind="stable", ignore_index=True)
    return rows.assign(cost=_cost(viewer, rows["bed_days"]))


def _cost(viewer: Viewer, bed_days: pd.Series) -> pd.Series:
    cost = records.bed_day_cost(viewer)
    return bed_days * (cost.amount if cost else np.nan)


def _read(viewer: Viewer, result: Result) -> pd.DataFrame:
    rows = viewer.read(result)
    if rows is None:
        raise HospFlowError("The month's figures have not been worked out. Run `hospflow refresh`.")
    return rows
