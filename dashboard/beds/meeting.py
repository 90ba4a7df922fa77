"""The bed meeting's three tables, for the screen and for paper."""

from typing import Any

import numpy as np
import pandas as pd

from dashboard import tables
from dashboard.tables import Column, Tone
from hospflow_core.inpatient.census.board import BedBoard
from hospflow_core.inpatient.census.outlook import Outlook
from hospflow_core.inpatient.census.trouble import clock, waited

Table = tuple[pd.DataFrame, list[Column]]

SOURCES = {
    "emergency": "Emergency",
    "recovery": "Recovery",
    "outside": "Outside transfer",
    "step_down": "Step-down",
}
FLOWS = {"emergency": "Emergencies in by then", "planned": "Planned in by then", "out": "Out by then"}
NO_FIGURE, HELD_UP, MOST_NAMED = "No bed figure", "Full, moves held up", 3


def kinds(board: BedBoard, outlook: Outlook) -> Table:
    rows, ahead = _position(board, outlook, board.kinds)
    return rows, tables.filled(
        rows, [Column("Level of care", "name", "strong"), *_NOW, *ahead, _status(rows)]
    )


def wards(board: BedBoard, outlook: Outlook) -> Table:
    """The hospital's row counts patients, and adds up no beds."""
    rows, ahead = _position(board, outlook, pd.concat([board.wards, board.places.tail(1)]))
    nights = outlook.unit_table().set_index("unit").reindex(rows["unit"]).set_axis(rows.index)
    nights = nights.where(pd.Series(outlook.first_night == board.as_of.normalize(), rows.index), axis=0)
    to_come = board.still_to_come().sum(axis=1, min_count=1).fillna(nights["expected_in"])
    kind = (rows["level_of_care"] + ", " + rows["campus"]).str.strip(", ")
    rows = rows.assign(kind=kind, at_midnight=nights["at_midnight"], expected_in=to_come)
    flows = [
        Column("Last midnight", "at_midnight", "number", minor=True),
        Column("Expected in", "expected_in", "number", spec=".1f", spare=True),
        Column("Expected out", "expected_out", "number", spec=".1f", spare=True),
    ]
    columns = [Column("Unit", "name", "strong"), *_NOW, *flows, *ahead, _status(rows)]
    return rows, tables.filled(rows, columns)


def waiting(board: BedBoard) -> Table:
    rows = board.waiting.sort_values(["campus", "level_of_care", "since"])
    groups = list(rows.itertuples())
    has_campuses = board.wards["campus"].nunique() > 1
    rows = rows.assign(
        needs=[_needs(group, has_campuses) for group in groups],
        origin=[_origin(group) for group in groups],
        longest=[waited(since, board.as_of) for since in rows["since"]],
        room=[_some(free, "beds") or "None" for free in rows["free"]],
        by=[_by(group, board) for group in groups],
        safely=[_safely(group, board) for group in groups],
    )
    return rows, [
        Column("Waiting for", "needs", "strong", below="origin"),
        Column("Patients", "patients", "number"),
        Column("Longest wait", "longest", "tight", sort_by="since"),
        Column("Free now", "room"),
        Column("A bed for each by", "by", below="safely", sort_by="likely_by"),
    ]


def free_or_patients(hours: pd.DataFrame, has_beds: bool) -> list[pd.Series]:
    """The likely figure and the ends of its range: of free beds, or of patients where no beds are given."""
    return [
        hours[name] for name in (("free", "fewest_free", "most_free") if has_beds else ("p50", "p10", "p90"))
    ]


_NOW = [
    Column("Staffed", "staffed", "number", spare=True),
    Column("Blocked", "blocked", "number", spare=True),
    Column("Occupied", "occupied", "number", below="moving", spare=True),
    Column("Free now", "free_now", "number", below="uneven", sort_by="free", spec=""),
    Column("Waiting", "waiting", "number", below="longest"),
]


def _position(board: BedBoard, outlook: Outlook, places: pd.DataFrame) -> Table:
    """With a column for each time ahead. With no forecast by hour, that is the coming midnight."""
    rows = places.assign(
        id=places["scope"] + " " + places["name"],
        free_now=[_beds(free, "over") for free in places["free"]],
        uneven=[
            f"{empty:,.0f} empty, {empty - free:,.0f} over" if empty > max(free, 0) else ""
            for empty, free in zip(places["empty"], places["free"], strict=True)
        ],
        moving=[f"{count} to move" if count else "" for count in places["moving_out"]],
        longest=[waited(since, board.as_of) if pd.notna(since) else "" for since in places["waiting_since"]],
    )
    ahead = {
        clock(at, board.now): board.hours[board.hours["at"] == at].set_index("place") for at in board.times
    }
    ahead = ahead or {"midnight": _tonight(outlook, places)}
    has_beds, columns = board.places["open"].notna().any(), []
    for number, (time, own) in enumerate(ahead.items()):
        own, field = own.reindex(rows.index), f"ahead_{number}"
        middle, low, high = free_or_patients(own, has_beds)
        rows[field], rows[f"{field}_order"] = [_beds(one, "short") for one in middle], middle
        rows[f"{field}_range"] = [_range(*ends) for ends in zip(low, high, strict=True)]
        title = f"{'Free' if has_beds else 'Patients'} {time if ' ' in time else f'at {time}'}"
        columns.append(Column(title, field, "number", f"{field}_range", f"{field}_order", spec=""))
    return rows.assign(status=_statuses(board, rows)), columns


def _tonight(outlook: Outlook, places: pd.DataFrame) -> pd.DataFrame:
    """Only wards, and a hospital with no beds given, have such a forecast."""
    units = places["unit"].where(places["level_of_care"].eq("") | places["scope"].eq("unit"))
    rows = outlook.unit_table().set_index("unit").reindex(units).set_axis(places.index)
    room = rows["room"].where(places["open"].notna())
    return rows.assign(free=room - rows["p50"], fewest_free=room - rows["p90"], most_free=room - rows["p10"])


def _statuses(board: BedBoard, rows: pd.DataFrame) -> list[list[str]]:
    """The escalation level, and the first shortage."""
    hours = board.hours[(board.hours["at"] > board.now) & (board.hours["at"] <= board.times.max())]
    first_short = hours[hours["free"] < 0].groupby("place")["at"].min().reindex(rows.index)
    coming = [f"Short by {clock(at, board.now)}" if pd.notna(at) else "" for at in first_short]
    is_short = rows["needed"].round() > rows["open"]
    lacks_figure = rows["open"].isna() & (rows["scope"] == "unit") & board.places["open"].notna().any()
    is_held_up = (rows["held_here"] > 0) & (rows["free"] <= 0) & first_short.isna()
    warnings = np.select([is_short, lacks_figure, is_held_up], ["Short now", NO_FIGURE, HELD_UP], coming)
    return [
        [text for text in pair if text] for pair in zip(rows["escalation"], warnings.tolist(), strict=True)
    ]


def _status(rows: pd.DataFrame) -> Column:
    tones: dict[str, Tone] = {
        text: "watch" if text.startswith(("Short by", NO_FIGURE, HELD_UP)) else "alert"
        for status in rows["status"]
        for text in status
    }
    return Column("Warning", "status", "chips", tones=tones)


def _beds(free: float, lacking: str) -> str | None:
    return None if pd.isna(free) else f"{-free:,.0f} {lacking}" if free < 0 else f"{free:,.0f}"


def _range(low: float, high: float) -> str:
    if pd.isna(low) or low == high:
        return ""
    if low < 0 and high <= 0:
        return f"{-high:z,.0f} to {-low:,.0f} short"
    return f"{_beds(low, 'short')} to {high:,.0f}{' free' * bool(low < 0)}"


def _needs(group: Any, has_campuses: bool) -> str:
    if not group.level_of_care:
        return group.units[0] if len(group.units) == 1 else "Level not given"
    return group.level_of_care + f", {group.campus}" * bool(has_campuses and group.campus)


def _origin(group: Any) -> str:
    asked = _some(group.asked_for, "patients") if len(group.units) > 1 else ""
    return SOURCES.get(group.source, "Source not given") + f"; asked for {asked}" * bool(asked)


def _some(units: list[dict[str, Any]], count: str) -> str:
    named = ", ".join(f"{one['unit']} ({one[count]})" for one in units[:MOST_NAMED])
    return named + f" and {len(units) - MOST_NAMED} more" * (len(units) > MOST_NAMED)


def _by(group: Any, board: BedBoard) -> str:
    if group.likely_by == board.as_of:
        return "Now"
    if pd.notna(group.likely_by):
        when = clock(group.likely_by, board.now)
        return when[0].upper() + when[1:]
    if not group.is_one_kind:
        return "No unit has this level" if group.level_of_care else "Depends on the unit"
    return "Not within 36 hours" if group.has_answer and len(board.hours) else "Not known"


def _safely(group: Any, board: BedBoard) -> str:
    if pd.isna(group.likely_by) or group.safely_by == group.likely_by:
        return ""
    return f"could be {clock(group.safely_by, board.now) if pd.notna(group.safely_by) else 'much later'}"
