"""The export's staffed beds, and when each figure changed.

A figure often has no date, so each refresh compares the figures with those that it last published.
"""

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.published import STAFFED
from hospflow_core.workspace import Workspace, results
from hospflow_core.workspace.facts import Facts

LONG_AGO = pd.Timestamp("1900")
_FIGURE = ["unit", "from_date", "staffed_beds"]


def to_publish(workspace: Workspace, facts: Facts) -> pd.DataFrame:
    """Each figure with the `revision` and day (`changed_on`) that brought it, and its unit's `last_arrival`."""
    rows = facts.query(
        """SELECT unit, from_date::TIMESTAMP AS from_date, staffed_beds, last_arrival FROM beds LEFT JOIN (
               SELECT unit, max(arrived_at) AS last_arrival
               FROM (SELECT unit, moved_at AS arrived_at FROM moves UNION ALL SELECT unit, admitted_at FROM stays)
               GROUP BY unit) USING (unit) ORDER BY ALL"""
    ).astype({"unit": "str"})
    before = published(workspace)
    if before is None:
        return rows.assign(revision=0, changed_on=LONG_AGO)
    rows = rows.merge(before[[*_FIGURE, "revision", "changed_on"]], how="left", on=_FIGURE)
    # An export that renames a unit in its whole history must not make the old name look like a new ward.
    remembered = before.groupby("unit")["last_arrival"].max().reindex(rows["unit"]).to_numpy()
    return rows.assign(
        revision=rows["revision"].fillna(revision(before) + 1).astype(int),
        changed_on=rows["changed_on"].fillna(pd.Timestamp(facts.moment).normalize()),
        last_arrival=np.fmax(rows["last_arrival"].to_numpy(), remembered),
    )


def published(workspace: Workspace) -> pd.DataFrame | None:
    """Every unit's figures, whoever is looking: the hospital's total needs them all."""
    rows = results.latest(workspace, STAFFED)
    if rows is None:
        return None
    if "revision" not in rows:  # format 1
        rows = rows.assign(revision=0, changed_on=LONG_AGO, last_arrival=pd.NaT)
    times = dict.fromkeys(["from_date", "changed_on", "last_arrival"], "datetime64[us]")
    return rows.astype({"unit": "str", **times})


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
