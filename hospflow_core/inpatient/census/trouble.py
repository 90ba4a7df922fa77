"""Shortages and escalations, now and in the coming hours, in words and the soonest first."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from hospflow_core.inpatient.census.board import BedBoard
from hospflow_core.inpatient.census.hourly.published import UNIT
from hospflow_core.inpatient.census.hourly.timeline import HOUR
from hospflow_core.inpatient.days import DAY
from hospflow_core.workspace import wording
from hospflow_core.workspace.wording import counted

STILL_NOW = HOUR / 2


@dataclass(frozen=True)
class Trouble:
    figure: str
    sentence: str
    place: str = ""
    is_part: bool = False  # a ward within a level of care


def troubles(board: BedBoard) -> list[Trouble]:
    """One for each place, the soonest and then the worst first."""
    found: dict[int, Trouble] = {}
    present = _present(board) if board.now - board.as_of < DAY else ()
    for place, trouble in (*present, *_coming(board)):
        row = board.places.loc[place]
        is_part = row["scope"] == UNIT and not row["is_kind"]
        found.setdefault(place, replace(trouble, place=row["name"], is_part=is_part))
    return list(found.values())


def clock(when: pd.Timestamp, now: pd.Timestamp) -> str:
    """Such as "noon", "16:00" or "tomorrow 08:00"."""
    hour = "noon" if (when.hour, when.minute) == (12, 0) else f"{when:%H:%M}"
    if when == now.normalize() + DAY:
        return "midnight"
    return hour if when.date() == now.date() else f"{wording.day(when, now)} {hour}"


def shortfall(short: float, least: float, most: float, when: str) -> str:
    """Such as "likely 6 beds short tonight (2 to 10)"."""
    low = f"{-least:,.0f} free" if least < 0 else f"{least:z,.0f}"
    ends = f" ({low} to {most:,.0f}{' short' * bool(least < 0)})" if least != most else ""
    return f"likely {counted(short, 'bed')} short {when}{ends}"


def waited(since: pd.Timestamp, until: pd.Timestamp) -> str:
    minutes = int((until - since).total_seconds() // 60)
    return f"{minutes // 60} h {minutes % 60:02} min" if minutes >= 60 else f"{minutes} min"


def _present(board: BedBoard) -> Iterator[tuple[int, Trouble]]:
    when = "now" if board.now - board.as_of <= STILL_NOW else f"at {clock(board.as_of, board.now)}"
    rows = board.places.assign(short=board.places["needed"].round() - board.places["open"])
    hospital, kinds = (
        rows.iloc[-1],
        rows[rows["is_kind"]].sort_values("short", ascending=False, kind="stable"),
    )
    if (short := round(hospital["needed"]) - board.open_beds) > 0 and len(kinds) > 1:
        movers = dict.fromkeys(["held_here", "held_elsewhere"], hospital["moving_out"])
        row = pd.Series({**hospital, **movers, "open": board.open_beds, "short": short})
        yield rows.index[-1], _short_now(row, when)
    for place, row in kinds[kinds["short"] > 0].iterrows():
        yield place, _short_now(row, when)
    for place, row in rows[rows["escalation"] != ""].iterrows():
        wait = f", the longest for {waited(row['waiting_since'], board.as_of)}" if row["waiting"] else ""
        beds = "" if pd.isna(row["open"]) else f"{row['occupied']:,} in {counted(row['open'], 'open bed')}, "
        said = f"{row['name']}: {row['escalation']} {when}, with {beds}{row['waiting']:,} waiting{wait}."
        yield place, Trouble(row["escalation"], said)
    for place, row in rows[rows["free"] < 0].sort_values("free", kind="stable").iterrows():
        said = f"{row['name']}: {counted(row['occupied'], 'patient')} in {counted(row['open'], 'open bed')} {when}."
        yield place, Trouble(f"{counted(-row['free'], 'bed')} short", said)


def _short_now(row: Any, when: str) -> Trouble:
    """Where some who wait could go to other kinds of bed too, this one's share of them is an estimate."""
    leaving, elsewhere = row["moving_out"] - row["held_here"], round(row["held_elsewhere"])
    waiting = round(row["needed"]) - (row["occupied"] - leaving) + elsewhere
    about = "about " * bool(waiting != row["waiting"])
    figure = f"{counted(row['short'], 'bed')} short"
    moving = f", after {counted(leaving, 'move')} out" if leaving else ""
    beds = f"{counted(row['occupied'], 'patient')} in {counted(row['open'], 'open bed')}"
    if row["occupied"] <= row["open"]:
        beds = f"{row['open'] - row['occupied']:,.0f} free"
    queue = f" and {about}{waiting:,} waiting" if waiting else ""
    queue += f" ({elsewhere:,} in {'another bed' if elsewhere == 1 else 'other beds'})" if elsewhere else ""
    level = f" Escalation: {row['escalation']}." if row["escalation"] else ""
    return Trouble(figure, f"{row['name']}: {about}{figure} {when}{moving}, with {beds}{queue}.{level}")


def _coming(board: BedBoard) -> Iterator[tuple[int, Trouble]]:
    rows = board.hours.join(board.places[["name", "is_kind"]], "place")
    rows = rows[(rows["at"] > board.now) & (rows["at"] <= board.times.max())]
    rows = rows[(rows["free"] < 0) | (rows["escalation"] != "")]
    rows = rows.sort_values(["is_kind", "at", "free"], ascending=[False, True, True])
    for row in rows.drop_duplicates("place").itertuples():
        by = f"by {clock(row.at, board.now)}"
        if row.free < 0:
            figure = f"{counted(-row.free, 'bed')} short {by}"
            said = shortfall(-row.free, -row.most_free, -row.fewest_free, by)
        else:
            figure, beds = f"{row.escalation} {by}", counted(row.open, "open bed")
            said = f"likely {figure}, with {row.p50:,} patients ({row.p10:,} to {row.p90:,}) for {beds}"
        yield row.place, Trouble(figure, f"{row.name}: {said}.")
