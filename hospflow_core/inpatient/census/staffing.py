"""Staffed beds: the export's figures, and the bed office's dated corrections, which win over them."""

from collections.abc import Collection
from datetime import date
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa

from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.census import exported_beds
from hospflow_core.inpatient.census.published import STAFFED, TODAY
from hospflow_core.inpatient.days import DAY
from hospflow_core.workspace import work
from hospflow_core.workspace.results import ALL_UNITS
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer

MOST_BEDS, LONGEST_NOTE = 100_000, 200
FOREVER = pd.Timestamp("2200")

CORRECTIONS = work.record_table(
    "staffed_bed_corrections",
    sa.Column("unit", sa.Text, nullable=False),
    sa.Column("staffed_beds", sa.Integer),  # null: back to the export's figure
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
    viewer: Viewer, unit: str, beds: int | None, first: date, last: date | None, note: str = ""
) -> None:
    viewer.require(Permission.STAFFING)
    if unit not in units(viewer):
        raise HospFlowError("Choose one of your units.")
    if beds is not None and not 0 <= beds <= MOST_BEDS:
        raise HospFlowError(f"Staffed beds must be from 0 to {MOST_BEDS:,}.")
    if last is not None and last < first:
        raise HospFlowError("The last night is before the first.")
    if len(note) > LONGEST_NOTE:
        raise HospFlowError(f"Keep the reason under {LONGEST_NOTE} characters.")
    values = {"staffed_beds": beds, "first_night": first, "last_night": last, "note": note.strip()}
    revision = exported_beds.revision(_figures(viewer))
    viewer.record(Permission.STAFFING, CORRECTIONS, unit=unit, revision=revision, **values)


def take_back(viewer: Viewer, correction_id: int) -> None:
    """Whatever stood before the correction stands again."""
    found = viewer.records(Permission.STAFFING, CORRECTIONS, CORRECTIONS.c.id == correction_id)
    if found.empty:
        raise HospFlowError("There is no such correction.")
    viewer.record(Permission.STAFFING, WITHDRAWALS, unit=found["unit"].iloc[0], correction_id=correction_id)


def units(viewer: Viewer) -> list[str]:
    """The viewer's units that have patients or a figure, closed ones included."""
    named = (rows["unit"] for result in (TODAY, STAFFED) if (rows := viewer.read(result)) is not None)
    return sorted(set().union(*named) - {ALL_UNITS})


def corrections(viewer: Viewer, tonight: pd.Timestamp) -> pd.DataFrame:
    """Those on this viewer's units, the newest first, each with its `state` and the night that it `holds_to`."""
    rows = viewer.limited(_corrections(viewer), "unit")
    standing = rows[rows["withdrawn_by"].isna()]
    pairs = standing.merge(standing, on="unit", suffixes=("", "_later")).query("id_later > id")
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


def staffed(viewer: Viewer, nights: pd.DatetimeIndex, in_use: Collection[str]) -> pd.DataFrame:
    """Beds by night and unit, for every unit, whoever may see it. Missing where nobody has given a figure.

    The export's figure lapses for a unit that has gone out of use since it was given.
    """
    figures = _figures(viewer)
    closed = exported_beds.unchanged_since_last_patient(figures).difference(in_use)
    exported = pd.DataFrame(np.nan, nights, sorted({*in_use, *figures["unit"]}))
    timeline = exported_beds.timeline(figures[~figures["unit"].isin(closed)])
    for unit, own in timeline.groupby("unit"):
        exported[unit] = np.append(np.nan, own["staffed_beds"])[own["since"].searchsorted(nights, "right")]
    beds = exported.copy()
    for row in _corrections(viewer).query("withdrawn_by.isna() and unit in @beds.columns").itertuples():
        covered = (nights >= row.first_night) & (nights <= row.holds_to)
        beds.loc[covered, row.unit] = exported[row.unit] if pd.isna(row.staffed_beds) else row.staffed_beds
    return beds


def _figures(viewer: Viewer) -> pd.DataFrame:
    figures = exported_beds.published(viewer.workspace)
    if figures is None:
        raise HospFlowError("No bed forecast is published yet. Run `hospflow refresh`.")
    return figures


def _corrections(viewer: Viewer) -> pd.DataFrame:
    rows = viewer.records(Permission.TOTALS, CORRECTIONS).astype({"id": int})
    withdrawn = (
        viewer.records(Permission.TOTALS, WITHDRAWALS).groupby("correction_id").first().reindex(rows["id"])
    )
    timeline = exported_beds.timeline(_figures(viewer))
    ends = [
        _until_newer_figure(row, timeline[timeline["unit"] == row.unit])
        if pd.isna(row.last_night)
        else row.last_night
        for row in rows.itertuples()
    ]
    return rows.assign(
        holds_to=pd.Series(ends, dtype="datetime64[us]"),
        withdrawn_by=withdrawn["author"].array,
        withdrawn_at=withdrawn["recorded_at"].array,
    )


def _until_newer_figure(correction: Any, timeline: pd.DataFrame) -> pd.Timestamp:
    """The night before a figure with a later date, or before the corrected figure itself was changed."""
    is_later = timeline["since"] > correction.first_night
    corrected = timeline[~is_later].tail(1)
    changed_on = corrected["changed_on"][corrected["revision"] > correction.revision]
    starts = [*timeline["since"][is_later], *changed_on[changed_on >= correction.first_night]]
    return min(starts) - DAY if starts else FOREVER
