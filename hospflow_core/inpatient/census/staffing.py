"""Staffed and blocked beds: the export's figures, and the bed office's dated corrections, which win over them."""

from collections.abc import Collection
from datetime import date
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa

from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.census import exported_beds
from hospflow_core.inpatient.census.exported_beds import Figure
from hospflow_core.inpatient.census.hourly.published import POSITION
from hospflow_core.inpatient.census.published import STAFFED, TODAY
from hospflow_core.inpatient.days import DAY
from hospflow_core.workspace import work
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.results import ALL_UNITS
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.stays import NO_UNIT
from hospflow_core.workspace.viewer import Viewer

MOST_BEDS, LONGEST_NOTE = 100_000, 200
FOREVER = pd.Timestamp("2200")

CORRECTIONS = work.record_table(
    "staffed_bed_corrections",
    sa.Column("unit", sa.Text, nullable=False),
    sa.Column("figure", sa.Text, nullable=False, server_default=Figure.STAFFED.value),
    sa.Column("beds", sa.Integer),  # null: back to the export's figure
    sa.Column("first_night", sa.Date, nullable=False),
    sa.Column("last_night", sa.Date),  # null: until the export has a newer figure
    sa.Column("note", sa.Text, nullable=False),
    sa.Column("revision", sa.Integer, nullable=False, server_default="0"),  # of the export's figures, then
)
WITHDRAWALS = work.record_table(
    "staffed_bed_withdrawals",
    sa.Column("unit", sa.Text, nullable=False),
    sa.Column("correction_id", sa.Integer, nullable=False),
)


class State(StrEnum):
    IN_FORCE = "In force"
    TO_COME = "To come"
    ENDED = "Ended"
    REPLACED = "Replaced"
    TAKEN_BACK = "Taken back"


def correct(
    viewer: Viewer,
    unit: str,
    beds: int | None,
    first: date,
    last: date | None,
    note: str = "",
    figure: Figure = Figure.STAFFED,
) -> None:
    viewer.require(Permission.STAFFING)
    if unit not in units(viewer):
        raise HospFlowError("Choose one of your units.")
    if beds is not None and not 0 <= beds <= MOST_BEDS:
        raise HospFlowError(f"{figure.capitalize()} beds must be from 0 to {MOST_BEDS:,}.")
    if last is not None and last < first:
        raise HospFlowError("The last day is before the first.")
    if len(note) > LONGEST_NOTE:
        raise HospFlowError(f"Keep the reason under {LONGEST_NOTE} characters.")
    if figure is Figure.BLOCKED and beds:
        staffed = _by_night(viewer, Figure.STAFFED, pd.DatetimeIndex([first]), [unit])[unit].iloc[0]
        if beds > staffed:
            raise HospFlowError(
                f"Blocked beds are among the staffed ones, and {unit} has {staffed:,.0f} then."
            )
    values = {
        "figure": figure.value,
        "beds": beds,
        "first_night": first,
        "last_night": last,
        "note": note.strip(),
    }
    revision = exported_beds.revision(_figures(viewer, figure))
    viewer.record(Permission.STAFFING, CORRECTIONS, unit=unit, revision=revision, **values)


def take_back(viewer: Viewer, correction_id: int) -> None:
    """Whatever stood before the correction stands again."""
    found = viewer.records(Permission.STAFFING, CORRECTIONS, CORRECTIONS.c.id == correction_id)
    if found.empty:
        raise HospFlowError("There is no such correction.")
    viewer.record(Permission.STAFFING, WITHDRAWALS, unit=found["unit"].iloc[0], correction_id=correction_id)


def units(viewer: Viewer) -> list[str]:
    """The viewer's units that have patients or a figure, closed ones included."""
    named = (
        rows["unit"] for result in (TODAY, POSITION, STAFFED) if (rows := viewer.read(result)) is not None
    )
    return sorted(set().union(*named) - {ALL_UNITS})


def corrections(viewer: Viewer, tonight: pd.Timestamp) -> pd.DataFrame:
    """Those on this viewer's units, the newest first, each with its `state` and the night that it `holds_to`."""
    rows = viewer.limited(_corrections(viewer), "unit")
    standing = rows[rows["withdrawn_by"].isna()]
    pairs = standing.merge(standing, on=["unit", "figure"], suffixes=("", "_later")).query("id_later > id")
    covered = (pairs["first_night_later"] <= pairs["first_night"].clip(lower=tonight)) & (
        pairs["holds_to_later"] >= pairs["holds_to"]
    )
    states = {
        State.TAKEN_BACK: rows["withdrawn_by"].notna(),
        State.ENDED: rows["holds_to"] < tonight,
        State.REPLACED: rows["id"].isin(pairs["id"][covered]),
        State.TO_COME: rows["first_night"] > tonight,
    }
    state = np.select(list(states.values()), list(states), State.IN_FORCE)
    return rows.assign(state=state, holds_to=rows["holds_to"].mask(rows["holds_to"] == FOREVER)).iloc[::-1]


def beds(
    viewer: Viewer, nights: pd.DatetimeIndex, in_use: Collection[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Staffed and blocked beds by night and unit, for every unit, whoever may see it.

    Both are missing where nobody has given the staffed beds. Where no patient has a unit, they have all the beds.
    """
    staffed, blocked = (_by_night(viewer, figure, nights, in_use) for figure in Figure)
    blocked = np.minimum(blocked.reindex(columns=staffed.columns).fillna(0), staffed)
    if set(in_use) == {NO_UNIT}:
        staffed, blocked = (one.sum(axis=1, min_count=1).to_frame(NO_UNIT) for one in (staffed, blocked))
    return staffed, blocked


def _by_night(
    viewer: Viewer, figure: Figure, nights: pd.DatetimeIndex, in_use: Collection[str]
) -> pd.DataFrame:
    """The export's figure lapses for a unit that has gone out of use since it was given."""
    figures = _figures(viewer, figure)
    closed = exported_beds.unchanged_since_last_patient(figures).difference(in_use)
    exported = dict.fromkeys(sorted({*in_use, *figures["unit"]}), np.full(len(nights), np.nan))
    for unit, own in exported_beds.timeline(figures[~figures["unit"].isin(closed)]).groupby("unit"):
        exported[unit] = np.append(np.nan, own["beds"])[own["since"].searchsorted(nights, "right")]
    found, rows = dict(exported), _corrections(viewer)
    for row in rows[
        rows["withdrawn_by"].isna() & (rows["figure"] == figure) & rows["unit"].isin(found)
    ].itertuples():
        covered = (nights >= row.first_night) & (nights <= row.holds_to)
        found[row.unit] = np.where(
            covered, exported[row.unit] if pd.isna(row.beds) else row.beds, found[row.unit]
        )
    return pd.DataFrame(found, nights)


def _figures(viewer: Viewer, figure: Figure) -> pd.DataFrame:
    staffed = exported_beds.published(viewer.workspace, Figure.STAFFED)
    if staffed is None:
        raise HospFlowError("No bed forecast is published yet. Run `hospflow refresh`.")
    figures = exported_beds.published(viewer.workspace, figure)
    return staffed[:0] if figures is None else figures  # format 1 has no blocked beds


@cached
def _corrections(viewer: Viewer) -> pd.DataFrame:
    rows = viewer.records(Permission.TOTALS, CORRECTIONS).astype({"id": int})
    withdrawn = (
        viewer.records(Permission.TOTALS, WITHDRAWALS).groupby("correction_id").first().reindex(rows["id"])
    )
    timelines = {figure: exported_beds.timeline(_figures(viewer, figure)) for figure in Figure}
    ends = [
        _until_newer_figure(row, timelines[row.figure]) if pd.isna(row.last_night) else row.last_night
        for row in rows.itertuples()
    ]
    return rows.assign(
        holds_to=pd.Series(ends, dtype="datetime64[us]"),
        withdrawn_by=withdrawn["author"].array,
        withdrawn_at=withdrawn["recorded_at"].array,
    )


def _until_newer_figure(correction: Any, timeline: pd.DataFrame) -> pd.Timestamp:
    """The night before a figure with a later date, or before the corrected figure itself was changed."""
    timeline = timeline[timeline["unit"] == correction.unit]
    is_later = timeline["since"] > correction.first_night
    corrected = timeline[~is_later].tail(1)
    changed_on = corrected["changed_on"][corrected["revision"] > correction.revision]
    starts = [*timeline["since"][is_later], *changed_on[changed_on >= correction.first_night]]
    return min(starts) - DAY if starts else FOREVER
