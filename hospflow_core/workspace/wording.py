"""Days, times, chances and counts, as the ward says them."""

from datetime import date, datetime, timedelta

import pandas as pd

from hospflow_core.workspace.freshness import FEEDS


def day(when: date, today: date | None = None) -> str:
    """Such as "Tue 5 Jan"; given `today`, a day next to it goes by its name."""
    if pd.isna(when):
        return ""
    if today is not None:
        names = {-1: "yesterday", 0: "today", 1: "tomorrow"}
        if name := names.get(when.toordinal() - today.toordinal()):
            return name
    return f"{when:%a} {when.day} {when:%b}"


def time(when: datetime, today: date | None = None) -> str:
    return "" if pd.isna(when) else f"{day(when, today)} {when:%H:%M}"


def span(length: timedelta) -> str:
    """Such as "40 min", "2 h 05", "14 h" or "3 days"."""
    hours, minutes = divmod(max(0, int(length.total_seconds() // 60)), 60)
    if hours >= 48:
        return counted(hours // 24, "day")
    return f"{hours} h" if hours >= 10 else f"{hours} h {minutes:02}" if hours else f"{minutes} min"


def late_feeds(late: dict[str, datetime]) -> str:
    """Which tables' files have stopped, and when. Those that stopped on one day are named together."""
    by_day: dict[date, list[str]] = {}
    for table, moment in late.items():
        by_day.setdefault(moment.date(), []).append(table)
    return " ".join(
        f"No new {'; '.join(map(FEEDS.__getitem__, tables))} since {time(max(late[table] for table in tables))}."
        for tables in by_day.values()
    )


def chance(value: float) -> str:
    """A whole percentage that never claims certainty."""
    if pd.isna(value):
        return ""
    return "<1%" if value < 0.005 else ">99%" if value > 0.995 else f"{value:.0%}"


def counted(number: float, noun: str, plural: str = "") -> str:
    return f"{number:,.0f} {noun if round(number) == 1 else plural or noun + 's'}"
