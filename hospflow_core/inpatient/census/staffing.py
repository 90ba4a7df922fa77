"""Staffed beds: the export's figures, and the bed office's dated corrections, which win over them."""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa

from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.census.published import STAFFED, TODAY
from hospflow_core.workspace import results, work
from hospflow_core.workspace.results import ALL_UNITS
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer

MOST_BEDS, LONGEST_NOTE = 100_000, 200
UNCOUNTED_SHARE = 0.02  # of patients, who may be on units with no figure, such as a lounge

CORRECTIONS = work.record_table(
    "staffed_bed_corrections",
    sa.Column("unit", sa.Text, nullable=False),
    sa.Column("staffed_beds", sa.Integer),  # null: back to the export's figure
    sa.Column("first_night", sa.Date, nullable=False),
    sa.Column("last_night", sa.Date),  # null: until the export has a newer figure
    sa.Column("note", sa.Text, nullable=False),
)


def correct(
    viewer: Viewer, unit: str, beds: int | None, first: date, last: date | None, note: str = ""
) -> None:
    viewer.require(Permission.STAFFING)
    today = viewer.read(TODAY)
    if today is None or unit == ALL_UNITS or unit not in set(today["unit"]):
        raise HospFlowError("Choose one of your units.")
    if beds is not None and not 0 <= beds <= MOST_BEDS:
        raise HospFlowError(f"Staffed beds must be from 0 to {MOST_BEDS:,}.")
    if last is not None and last < first:
        raise HospFlowError("The last night is before the first.")
    if len(note) > LONGEST_NOTE:
        raise HospFlowError(f"Keep the reason under {LONGEST_NOTE} characters.")
    values = {"staffed_beds": beds, "first_night": first, "last_night": last, "note": note.strip()}
    viewer.record(Permission.STAFFING, CORRECTIONS, unit=unit, **values)


def corrections(viewer: Viewer) -> pd.DataFrame:
    """Those on this viewer's units, the newest first."""
    return viewer.limited(viewer.records(Permission.TOTALS, CORRECTIONS), "unit").iloc[::-1]


def staffed(viewer: Viewer, nights: pd.DatetimeIndex) -> pd.DataFrame:
    """`night`, `unit` and `staffed`, which is missing where nobody has given a figure."""
    corrected = viewer.records(Permission.TOTALS, CORRECTIONS)
    # The hospital's total needs every unit, whichever of them this viewer may see.
    exported, today = (results.latest(viewer.workspace, result) for result in (STAFFED, TODAY))
    assert exported is not None and today is not None
    occupied = today.set_index("unit")["occupied"].drop(ALL_UNITS)
    exported = exported.assign(from_date=exported["from_date"].fillna(pd.Timestamp("1900")))
    exported = exported.sort_values("from_date")
    figures = (
        exported["unit"].to_numpy(),
        exported["from_date"].to_numpy(),
        exported["staffed_beds"].to_numpy(),
    )
    edits = list(corrected.itertuples())
    beds = {unit: _on_nights(nights, unit, figures, edits) for unit in occupied.index}
    by_unit = pd.DataFrame(beds, nights.rename("night"))
    uncounted = by_unit.isna().to_numpy() @ occupied.to_numpy()
    total = by_unit.sum(axis=1, min_count=1).where(uncounted <= UNCOUNTED_SHARE * occupied.sum())
    rows = by_unit.assign(**{ALL_UNITS: total}).melt(
        var_name="unit", value_name="staffed", ignore_index=False
    )
    return viewer.limited(rows.reset_index(), "unit")


def _on_nights(
    nights: pd.DatetimeIndex, unit: str, figures: tuple[np.ndarray, ...], edits: list[Any]
) -> np.ndarray:
    _, since, staffed_beds = (column[figures[0] == unit] for column in figures)
    days = nights.to_numpy()
    figure = np.searchsorted(since, days, side="right")
    usual = np.append(np.nan, staffed_beds)[figure]
    beds = usual.copy()
    for row in (edit for edit in edits if edit.unit == unit):
        no_newer_figure = figure == np.searchsorted(since, row.first_night.to_datetime64(), side="right")
        covered = (nights >= row.first_night) & (
            no_newer_figure if pd.isna(row.last_night) else nights <= row.last_night
        )
        beds[covered] = usual[covered] if pd.isna(row.staffed_beds) else row.staffed_beds
    return beds
