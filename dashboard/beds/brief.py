"""What leaves the page: the printed brief and the workbook. Neither names a patient."""

from datetime import datetime
from typing import Any

import pandas as pd

from dashboard import takeaway
from dashboard.beds import meeting
from dashboard.tables import Column
from hospflow_core.inpatient.census import headline, looking_back
from hospflow_core.inpatient.census.board import BedBoard
from hospflow_core.inpatient.census.outlook import Outlook, named, read
from hospflow_core.inpatient.census.published import RULES, TRACK_RECORD
from hospflow_core.workspace import results, wording
from hospflow_core.workspace.results import ALL_UNITS
from hospflow_core.workspace.spreadsheets import xlsx_bytes
from hospflow_core.workspace.viewer import Viewer

MOST_PRINTED = 12  # units
TITLES = {
    "unit": "Unit",
    "night": "Night of",
    "date": "Census at 00:00 on",
    "staffed": "Staffed",
    "blocked": "Blocked",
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
_PLACE = {"name": "Place", "campus": "Campus", "level_of_care": "Level of care"}
_NOW = _PLACE | {
    name: name.replace("_", " ").capitalize()
    for name in ("staffed", "blocked", "occupied", "free", "waiting", "expected_out", "escalation")
}
_HOURS = _PLACE | {
    "at": "Time",
    "p50": "Patients",
    "free": "Free",
    "fewest_free": "Fewest free",
    "most_free": "Most free",
    **meeting.FLOWS,
}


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


def verdict(viewer: Viewer, unit: str = ALL_UNITS) -> str:
    record = read(viewer, TRACK_RECORD).query("unit == @unit")
    return looking_back.verdict(record[record["source"] == looking_back.best_source(record)])


def sheets(viewer: Viewer, outlook: Outlook) -> dict[str, pd.DataFrame]:
    found = {"Forecast": titled(outlook.coming.drop(columns="days_ahead"))}
    if board := BedBoard.of(viewer):
        now = board.places[list(_NOW)].rename(columns=_NOW)
        hours = board.hours.join(board.places["name"], "place")[list(_HOURS)].rename(columns=_HOURS)
        found = {
            "Now": now.round({"Expected out": 1}),
            "By hour": hours.round(dict.fromkeys(hours.select_dtypes("float"), 1)),
        } | found
    return found | {"Track record": titled(read(viewer, TRACK_RECORD))}


def values(viewer: Viewer, outlook: Outlook) -> dict[str, Any]:
    """Where the units are many, those with the least room."""
    pressure = outlook.coming.groupby("unit")["overflow"].max().drop(ALL_UNITS)
    printed = [ALL_UNITS, *pressure.sort_values(ascending=False, kind="stable").index[:MOST_PRINTED]]
    coming, board = outlook.coming[outlook.coming["unit"].isin(printed)], BedBoard.of(viewer)
    parts = {}
    if board:
        units, columns = meeting.wards(board, outlook)
        tightest = units[:-1].sort_values("free", kind="stable").index[:MOST_PRINTED]
        parts = {
            "By level of care": meeting.kinds(board, outlook) if board.has_levels else None,
            "Waiting for a bed": meeting.waiting(board) if len(board.waiting) else None,
            "By unit": (units[units.index.isin([*tightest, units.index[-1]])], columns),
        }
    publication = results.current(viewer.workspace, "census")
    assert publication is not None
    return {
        "as_of": datetime.fromisoformat(publication["as_of"]),
        "headline": headline.headline(viewer),
        "position": f"{headline.position(board) if board else ''} {headline.last_night(outlook)}",
        "parts": {title: _cells(*table) for title, table in parts.items() if table},
        "nights": coming["night"].drop_duplicates().tolist(),
        "coming": [(named(unit), rows) for unit, rows in coming.groupby("unit", sort=False)],
        "left_out": len(pressure) + 1 - len(printed),
        "record": verdict(viewer),
    }


def _cells(rows: pd.DataFrame, columns: list[Column]) -> tuple[list[Column], list[list[tuple[str, str]]]]:
    """Each cell's text and second line. The warnings repeat the figures, so they are left off."""
    columns = [column for column in columns if column.kind != "chips" and not column.minor]

    def cell(row: dict[Any, Any], column: Column) -> tuple[str, str]:
        value, spec = row[column.field], column.spec if column.kind == "number" else ""
        return "" if pd.isna(value) else format(value, spec), row[column.below] if column.below else ""

    return columns, [[cell(row, column) for column in columns] for row in rows.to_dict("records")]
