"""What leaves the page: the one-page brief and the workbook. Neither names a patient."""

from datetime import datetime
from typing import Any

import pandas as pd

from dashboard import takeaway
from hospflow_core.inpatient.census import headline, looking_back
from hospflow_core.inpatient.census.outlook import Outlook, named, read
from hospflow_core.inpatient.census.published import RULES, TRACK_RECORD
from hospflow_core.workspace import results, wording
from hospflow_core.workspace.results import ALL_UNITS
from hospflow_core.workspace.spreadsheets import xlsx_bytes
from hospflow_core.workspace.viewer import Viewer

MOST_PRINTED = 24  # units, which is what fits on one page
TITLES = {
    "unit": "Unit",
    "night": "Night of",
    "date": "Census at 00:00 on",
    "staffed": "Staffed",
    "at_midnight": "At midnight",
    "occupied": "Occupied",
    "expected_in": "Expected in",
    "expected_out": "Expected out",
    "other": "Moves, other",
    "net": "Net",
    "p50": "Likely",
    "p10": "Low",
    "p90": "High",
    "overflow": "Chance of running short",
    "census": "Patients",
    "past_7": "7+ nights",
    "past_14": "14+ nights",
    "past_21": "21+ nights",
    "source": "Source",
    "days_ahead": "Nights ahead",
    "forecasts": "Forecasts",
    "error": "Forecast's error",
    "held": "Range held",
} | {rule: rule for rule in RULES}


def buttons(viewer: Viewer, outlook: Outlook) -> None:
    takeaway.print_button(
        viewer, "beds/brief.html", "Bed brief", lambda: values(viewer, outlook), task="census"
    )
    takeaway.download(viewer, "Workbook", "beds.xlsx", lambda: xlsx_bytes(sheets(viewer, outlook)))


def titled(rows: pd.DataFrame) -> pd.DataFrame:
    """The columns that have a title, under it."""
    rows = rows.assign(unit=rows["unit"].map(named)) if "unit" in rows else rows
    numbers = dict.fromkeys(rows.select_dtypes("float"), 2)
    return rows.round(numbers).filter(list(TITLES)).rename(columns=TITLES)


def forecast_rows(outlook: Outlook, unit: str) -> pd.DataFrame:
    """The numbers behind a unit's fan chart."""
    rows = outlook.coming[outlook.coming["unit"] == unit].drop(columns=["unit", "date", "days_ahead"])
    rows["overflow"] = rows["overflow"].map(wording.chance, na_action="ignore")
    return titled(rows.dropna(axis="columns", how="all"))


def sheets(viewer: Viewer, outlook: Outlook) -> dict[str, pd.DataFrame]:
    return {
        "Forecast": titled(outlook.coming.drop(columns="days_ahead")),
        "Units today": titled(outlook.unit_table().drop(columns="days_ahead")),
        "Long stays": titled(looking_back.long_stays(outlook)),
        "Track record": titled(read(viewer, TRACK_RECORD)),
    }


def values(viewer: Viewer, outlook: Outlook) -> dict[str, Any]:
    pressure = outlook.coming.groupby("unit")["overflow"].max().drop(ALL_UNITS)
    printed = [ALL_UNITS, *pressure.sort_values(ascending=False, kind="stable").index[:MOST_PRINTED]]
    units = outlook.unit_table().merge(looking_back.long_stays(outlook))
    units, coming = (rows[rows["unit"].isin(printed)] for rows in (units, outlook.coming))
    record = read(viewer, TRACK_RECORD).query("unit == @ALL_UNITS")
    publication = results.current(viewer.workspace, "census")
    assert publication is not None
    return {
        "as_of": datetime.fromisoformat(publication["as_of"]),
        "sentence": headline.sentence(outlook),
        "details": [
            headline.also_short(outlook),
            headline.last_night(outlook),
            headline.about_total(outlook),
        ],
        "units": list(units.assign(name=units["unit"].map(named)).itertuples()),
        "nights": coming["night"].drop_duplicates().tolist(),
        "coming": [(named(unit), rows) for unit, rows in coming.groupby("unit", sort=False)],
        "left_out": len(pressure) + 1 - len(printed),
        "record": looking_back.verdict(record[record["source"] == looking_back.best_source(record)]),
    }
