"""Today's discharges, with the team's calls weighed in. Every page and the API take their number from here."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date, timedelta
from enum import StrEnum

import numpy as np
import pandas as pd

from hospflow_core.inpatient.huddle import published, records, team
from hospflow_core.inpatient.huddle.track_record import call_weights
from hospflow_core.workspace import Workspace, results, wording
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer

PROBABLE_FROM, POSSIBLE_FROM = 0.5, 0.2
CHASE_AFTER = timedelta(hours=2)
RANGE = (0.1, 0.9)


class Group(StrEnum):
    CONFIRMED = "confirmed"  # the discharge is ordered
    PROBABLE = "probable"  # more likely than not
    POSSIBLE = "possible"  # a fair chance, or the team says today
    GONE = "gone"


@dataclass(frozen=True)
class Totals:
    day: pd.Timestamp
    confirmed: int
    overdue: int  # of the confirmed
    probable: int
    possible: int
    gone: int
    expected: float  # still to leave: the sum of everyone's chances, whatever their group
    low: int
    high: int

    def words(self, today: date) -> str:
        """What follows the number."""
        noun = "discharge" if round(self.expected) == 1 else "discharges"
        return f"{'more ' * bool(self.gone)}{noun} expected {wording.day(self.day, today)}"

    def sentence(self, today: date) -> str:
        return f"About {self.expected:,.0f} {self.words(today)}"


def totals(viewer: Viewer, units: Collection[str] | None = None) -> Totals | None:
    """For these of the viewer's units together; by default, all of them."""
    return _totals(viewer, None if units is None else tuple(units))


@cached
def _totals(viewer: Viewer, units: tuple[str, ...] | None) -> Totals | None:
    if (rows := _counted(viewer, units or ())) is None:
        return None
    rows = rows if units is None else rows[rows["unit"].isin(units)]
    return Totals(_day(viewer.workspace), **_added_up(rows))


@cached
def by_unit(viewer: Viewer) -> pd.DataFrame | None:
    """A row for each `unit`, with the figures of `Totals`."""
    if (rows := _counted(viewer)) is None:
        return None
    units = [{"unit": unit, **_added_up(own)} for unit, own in rows.groupby("unit")]
    return pd.DataFrame(units, columns=["unit", *_added_up(rows[:0])])


def chances(workspace: Workspace, units: Collection[str] = ()) -> pd.DataFrame | None:
    """Everyone in a bed on these units, by default all, unnamed: the `team_date`, `p_today` and `group`.

    `p_discharge` is the model's own chance. An order is `put_off` if the team has since given a later date.
    """
    return _chances(_counter(workspace, units))


@cached
def gone(viewer: Viewer) -> pd.DataFrame:
    """The viewer's patients who have left alive today."""
    rows = viewer.read(published.GONE)
    assert rows is not None  # published with the patients
    return rows[(rows["discharged_at"] >= _day(viewer.workspace)) & ~rows["died"]]


def is_overdue(ordered_at: pd.Series, workspace: Workspace) -> pd.Series:
    return workspace.now() - ordered_at > CHASE_AFTER


def _day(workspace: Workspace) -> pd.Timestamp:
    """That of the chances. It is behind the clock when the export is late."""
    publication = results.current(workspace, published.TASK)
    return pd.Timestamp(publication["as_of"] if publication else workspace.now()).normalize()


def _counter(workspace: Workspace, units: Collection[str]) -> Viewer:
    """It reads only these units, so its answers outlast a call on any other."""
    return replace(records.whole_hospital(workspace), units=frozenset(units))


@cached
def _chances(counter: Viewer) -> pd.DataFrame | None:
    if (patients := results.latest(counter.workspace, published.PATIENTS)) is None:
        return None
    patients, day = counter.limited(patients, "unit"), _day(counter.workspace)
    calls = records.read(counter, records.CALLS, patients["stay_id"])
    rows = patients[["stay_id", "unit", "p_discharge"]].assign(
        day=day,
        ordered_at=patients.get("ordered_at", pd.NaT),  # format 1 has none
        **team.latest_dates(patients, calls),
    )
    rows["unit_share"] = _share_called(counter, rows["unit"], day)
    # The model has seen the order, which outranks all that the team said before it.
    is_ordered = rows["ordered_at"].notna()
    put_off = (rows["team_date"] > day) & (rows["said_at"] > rows["ordered_at"])
    weighed = call_weights(counter.workspace).predict(rows)
    rows["p_today"] = rows["p_discharge"].where(is_ordered & ~put_off, weighed)
    is_possible = (rows["p_today"] >= POSSIBLE_FROM) | (rows["team_date"] == day)
    rows["group"] = pd.Series(None, rows.index, "str").case_when(
        [
            (is_ordered, Group.CONFIRMED.value),
            (rows["p_today"] >= PROBABLE_FROM, Group.PROBABLE.value),
            (is_possible, Group.POSSIBLE.value),
        ]
    )
    return rows.drop(columns=["day", "unit_share", "said_at"]).assign(put_off=put_off)


def _share_called(counter: Viewer, units: pd.Series, day: pd.Timestamp) -> pd.Series:
    """Row for row, the unit's calls for this day over its patients. Those who have left since still count."""
    calls = records.CALLS
    on_units = [calls.c.unit.in_(counter.units)] if counter.units else []
    for_the_day = counter.records(Permission.HUDDLE, calls, calls.c.leaves_on == day.date(), *on_units)
    last = records.read(counter, calls, for_the_day["stay_id"]).drop_duplicates("stay_id", keep="last")
    called = last["unit"][last["leaves_on"] == day].value_counts()
    return units.map(called / units.value_counts()).astype(float).fillna(0)


def _counted(viewer: Viewer, units: Collection[str] = ()) -> pd.DataFrame | None:
    """A row for each patient, here or gone, with nothing that says who."""
    if not viewer.may(Permission.HUDDLE):
        viewer.require(Permission.TOTALS)
    rows = _here_or_gone(_counter(viewer.workspace, units or viewer.units))
    return None if rows is None else viewer.limited(rows, "unit")


@cached
def _here_or_gone(counter: Viewer) -> pd.DataFrame | None:
    if (here := _chances(counter)) is None:
        return None
    overdue = is_overdue(here["ordered_at"], counter.workspace)
    left = gone(counter)[["unit"]].assign(group=Group.GONE.value, p_today=0.0, overdue=False)
    return pd.concat([here[["unit", "group", "p_today"]].assign(overdue=overdue), left])


def _added_up(rows: pd.DataFrame) -> dict:
    groups, chances = rows["group"].tolist(), rows["p_today"].to_numpy()
    low, high = _range(chances)
    return {group.value: groups.count(group) for group in Group} | {
        "overdue": int(rows["overdue"].sum()),
        "expected": float(chances.sum()),
        "low": low,
        "high": high,
    }


def _range(chances: np.ndarray) -> list[int]:
    """Quantiles of the number who leave, if each does so independently."""
    counts = np.ones(1)
    for chance in chances:
        counts = np.convolve(counts, (1 - chance, chance))
    return np.searchsorted(counts.cumsum(), RANGE).tolist()
