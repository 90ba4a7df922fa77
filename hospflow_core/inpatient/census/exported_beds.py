"""The export's staffed and blocked beds, and when each figure changed.

A figure often has no date, so each refresh compares the figures with those that it last published.
"""

from enum import StrEnum

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.published import BLOCKED, STAFFED
from hospflow_core.inpatient.census.wards import Wards
from hospflow_core.learning.task import Run
from hospflow_core.workspace import Workspace, results
from hospflow_core.workspace.results import Result

LONG_AGO = pd.Timestamp("1900")
_KEY = ["unit", "from_date", "beds"]


class Figure(StrEnum):
    STAFFED = "staffed"
    BLOCKED = "blocked"  # of the staffed ones

    @property
    def column(self) -> str:
        return f"{self}_beds"

    @property
    def result(self) -> Result:
        return STAFFED if self is Figure.STAFFED else BLOCKED


def to_publish(run: Run, wards: Wards, *, only_if_changed: bool = False) -> dict[Result, pd.DataFrame]:
    """The wards' figures, each with the `revision` and day (`changed_on`) that brought it, and the `last_arrival`."""
    rows = run.facts.query(
        """SELECT unit, from_date::TIMESTAMP AS from_date, staffed_beds, coalesce(blocked_beds, 0) AS blocked_beds
           FROM beds ORDER BY ALL"""
    ).astype({"unit": "str"})
    rows = rows[~rows["unit"].isin(wards.waiting_areas(rows["unit"].unique()))].reset_index(drop=True)
    now = {figure: rows.assign(beds=rows[figure.column])[_KEY] for figure in Figure}
    before = {figure: published(run.workspace, figure) for figure in Figure}
    if only_if_changed and all(old is not None and old[_KEY].equals(now[one]) for one, old in before.items()):
        return {}
    arrivals = run.facts.query(
        """SELECT unit, max(arrived_at) AS last_arrival
           FROM (SELECT unit, moved_at AS arrived_at FROM moves UNION ALL SELECT unit, admitted_at FROM stays)
           GROUP BY unit"""
    ).astype({"unit": "str"})
    today, tables = pd.Timestamp(run.facts.moment).normalize(), {}
    for figure in Figure:
        dated = _with_revisions(now[figure].merge(arrivals, "left"), before[figure], today)
        tables[figure.result] = dated.rename(columns={"beds": figure.column})
    return tables


def _with_revisions(rows: pd.DataFrame, before: pd.DataFrame | None, today: pd.Timestamp) -> pd.DataFrame:
    if before is None:
        return rows.assign(revision=0, changed_on=LONG_AGO)
    rows = rows.merge(before[[*_KEY, "revision", "changed_on"]], how="left", on=_KEY)
    # An export that renames a unit in its whole history must not make the old name look like a new ward.
    remembered = before.groupby("unit")["last_arrival"].max().reindex(rows["unit"]).to_numpy()
    return rows.assign(
        revision=rows["revision"].fillna(revision(before) + 1).astype(int),
        changed_on=rows["changed_on"].fillna(today),
        last_arrival=np.fmax(rows["last_arrival"].to_numpy(), remembered),
    )


def published(workspace: Workspace, figure: Figure) -> pd.DataFrame | None:
    """Every unit's figures, as `beds`, whoever is looking: the totals need them all."""
    rows = results.latest(workspace, figure.result)
    if rows is None:
        return None
    if "revision" not in rows:  # format 1
        rows = rows.assign(revision=0, changed_on=LONG_AGO, last_arrival=pd.NaT)
    times = dict.fromkeys(["from_date", "changed_on", "last_arrival"], "datetime64[us]")
    return rows.rename(columns={figure.column: "beds"}).astype({"unit": "str", **times})


def revision(figures: pd.DataFrame) -> int:
    return int(figures["revision"].to_numpy().max(initial=0))


def timeline(figures: pd.DataFrame) -> pd.DataFrame:
    """The figures in order of `since`. One with no date also replaces the dated ones of earlier files."""
    dated = figures["from_date"].notna()
    newest_dated = figures["revision"].where(dated).groupby(figures["unit"]).transform("max")
    replacing = figures[~dated & (figures["revision"] > newest_dated)]
    rows = [
        figures.assign(since=figures["from_date"].fillna(LONG_AGO)),
        replacing.assign(since=replacing["changed_on"]),
    ]
    return pd.concat(rows).sort_values(["since", "revision"], ignore_index=True)


def unchanged_since_last_patient(figures: pd.DataFrame) -> set[str]:
    """Units with no figure newer than their last patient. If long empty, they were closed or renamed."""
    given = figures[["from_date", "changed_on"]].max(axis=1)
    is_older = (given <= figures["last_arrival"]).groupby(figures["unit"]).all()
    return set(is_older.index[is_older])
