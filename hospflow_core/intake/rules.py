"""The stated rules for rows that are readable but cannot be true."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime, timedelta
from itertools import pairwise

from hospflow_core.intake.store import key_of
from hospflow_core.tables import Table, Type

FEWEST_TO_SEE_STRAYS = 100
_ORDERED = {  # an earlier time, a later time, and the reason where they are the other way round
    "stays": ("admitted_at", "discharged_at", "is before the admission"),
    "events": ("occurred_at", "ended_at", "is before the start"),
    "appointments": ("booked_at", "starts_at", "is on a day before the booking"),
}


def out_of_order(table: Table, present: Collection[str]) -> list[tuple[str, str, str]]:
    """The condition, reason and column of each check of a row's end against its start."""
    first, then, reason = _ORDERED.get(table.name, ("", "", ""))
    if first not in present or then not in present:
        return []
    by_clock = f"{first}_has_clock AND {then}_has_clock AND NOT {_clocks_went_back(first, then)}"
    if table.name == "appointments":  # a walk-in is often entered after the visit has begun
        by_clock = "false"
    return [
        (f"{then} < {first} AND ({then}::DATE < {first}::DATE OR {by_clock})", reason, then),
        *[(f"{then} > {first} + INTERVAL 10 YEAR", "is over ten years after the admission", then)]
        * (table.name == "stays"),
    ]


def _clocks_went_back(first: str, then: str) -> str:
    return f"(hour({first}) BETWEEN 1 AND 2 AND isodow({first}) = 7 AND {then} > {first} - INTERVAL 1 HOUR)"


def repaired(table: Table, name: str, present: Collection[str]) -> str:
    """SQL for a stored column. An end in the repeated hour of autumn is moved up to its start."""
    first, then, _ = _ORDERED.get(table.name, ("", "", ""))
    if name == then and first in present and table.name != "appointments":
        return f"if({then} < {first} AND {then}_has_clock, {first}, {then})"
    return name


def superseded(table: Table, columns: list[str], rows: str, apart: str | None) -> str:
    """SQL for the rows that lose to another with their key: the latest news wins, wherever it is in the file.

    Rows that differ in the column `apart` are not held against each other.
    """
    key = ", ".join([*key_of(table, columns), *([apart] if apart in columns and apart else [])])
    times = [column.name for column in table.columns if column.type is Type.TIME and column.name in columns]
    entered = [
        f"{name} DESC NULLS LAST" for name in ("updated_at", "booked_at", "recorded_at") if name in columns
    ]
    if table.name == "appointments":
        entered += ["status NOT IN ('attended', 'no_show')", "status = 'booked'"]
    order = [*entered, *(f"{name} DESC NULLS LAST" for name in times), *columns, "_row"]
    cells = f"hash({', '.join(name for name in columns if not name.startswith('updated_at'))})"
    return f"""(SELECT *, {cells} = first_value({cells}) OVER same AS _alike FROM {rows}
                WINDOW same AS (PARTITION BY {key} ORDER BY {", ".join(order)})
                QUALIFY row_number() OVER same > 1)"""


def dating(table: Table, present: Collection[str]) -> tuple[str, str] | None:
    """The column by which a table sets the moment of the export, and SQL for the rows that count."""
    if table.name == "appointments" and "booked_at" not in present:
        return "starts_at", "status IN ('attended', 'no_show')"
    return (table.dates_export, "true") if table.dates_export else None


def is_in_the_future(moment: datetime, latest: datetime | None, now: datetime) -> bool:
    """By more than a wrong time zone explains, and unless every date was shifted, as in research data."""
    return moment > now + timedelta(days=2) and not (latest and latest > now + timedelta(days=1))


def first_implausible_day(
    days: list[tuple[datetime, int]], latest: datetime | None, now: datetime
) -> datetime | None:
    """The day from which times are typing errors: after tomorrow, or a few rows far past all the others.

    `days` holds each day's number of rows, in order, and `latest` is the last day known from elsewhere.
    """
    total, tomorrow = sum(count for _, count in days), now + timedelta(days=1)
    past = [(day, count) for day, count in days if day <= tomorrow]
    mostly_coming = sum(count for _, count in past) < total / 2
    if latest > tomorrow + timedelta(days=2) if latest else mostly_coming:
        return None  # every date was shifted, as in research data
    first = days[len(past)][0] if len(past) < len(days) else None
    gaps = sorted(later - earlier for (earlier, _), (later, _) in pairwise(past))
    if total < FEWEST_TO_SEE_STRAYS or not gaps:
        return first
    wide, strays = max(timedelta(days=25), 20 * gaps[len(gaps) * 9 // 10 - 1]), 0
    for (earlier, _), (day, count) in reversed(list(pairwise(past))):
        if (strays := strays + count) > max(2, total // 10_000):
            break
        if day - max(earlier, latest or earlier) > wide:
            first = day
    return first
