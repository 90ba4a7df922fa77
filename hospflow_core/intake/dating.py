"""The moment that each file speaks for, which decides between two accounts of one row.

It is worked out from what files say, since copying a file resets its own date.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from hospflow_core.intake import rules, visits
from hospflow_core.intake.store import Store, same_key, timestamp
from hospflow_core.intake.validation import Validated
from hospflow_core.tables import UPDATED_AT, Table
from hospflow_core.workspace.facts import visible
from hospflow_core.workspace.manifest import Feed

HAPPENINGS = {  # the times that are never entered ahead
    "stays": ("admitted_at", "discharged_at"),
    "moves": ("moved_at",),
    "events": ("occurred_at", "recorded_at"),
    "notes": ("written_at",),
    "appointments": ("booked_at", "cancelled_at"),
    "planned_admissions": ("booked_at", "cancelled_at"),
    "waitlist": ("added_at",),
    "bed_requests": ("requested_at", "placed_at", "cancelled_at"),
}
CLOCKS = ("stays", "moves", "events", "notes", "appointments")  # busy enough to date the files beside them
TICK = timedelta(microseconds=1)
LONG_AGO = datetime(1800, 1, 1)
LONG_SILENCE = timedelta(days=3)
FEW = 2  # the newest rows may be missing from a file only because they were deleted


@dataclass
class Dated:
    file: Validated
    latest: datetime | None  # the last happening in it
    missed: int = 0  # how many later ones the table knows of
    is_surely_old: bool = False  # its `updated_at`, or its first slot, is before the stored ones'
    is_contradicted: bool = False  # it shows a row as it was before one of them
    is_correction: bool = False  # it is behind only because it holds nothing but changes to old rows
    overtakes: bool = False  # it is behind only a mistyped time or two, and ahead of all the rest
    seen_until: datetime | None = None  # how late the files of its night reach
    moment: datetime = LONG_AGO

    @property
    def night(self) -> tuple[str, ...]:
        """Files of one night share a folder, and any date in their names."""
        return (
            self.file.folder,
            *re.findall(r"\d{4,}", re.sub(r"(?<=\d)[-_. ](?=\d\d\b)", "", self.file.name)),
        )

    @property
    def is_old(self) -> bool:
        is_behind = self.is_surely_old or self.missed or self.is_contradicted
        return bool(is_behind) and not (self.is_correction or self.overtakes)


def last_happening(table: Table, present: Collection[str], alias: str = "") -> str:
    """SQL for the moment by which all that a row tells of had happened. A bare date lasts to its end."""
    names = [name for name in (*HAPPENINGS.get(table.name, ()), UPDATED_AT.name) if name in present]
    times = [visible(alias + name) for name in names]
    if table.name == "appointments":
        times.append(f"if({alias}{visits.SETTLED}, {alias}starts_at, NULL)")
    return f"greatest({', '.join([*times, 'NULL::TIMESTAMP'])})"


def table_moment(feed: Feed | None) -> datetime:
    """The moment of the newest file so far."""
    return max(map(datetime.fromisoformat, feed["columns"].values() if feed else ()), default=LONG_AGO)


def in_order(files: list[Validated], stores: dict[str, Store], now: datetime, *, newest: bool) -> list[Dated]:
    """The files, oldest first, each with a moment of its own. `newest` puts them after all that is stored."""
    manifest = stores["stays"].change.manifest
    stored_until = {name: table_moment(manifest["feeds"].get(name)) for name in stores}
    exported = datetime.fromisoformat(manifest["exported"]) if manifest["exported"] else LONG_AGO
    dated = [Dated(file, _latest(file, now)) for file in files]
    for one in dated:
        if not newest and stores[one.file.table.name].parts and one.file.table.name in manifest["feeds"]:
            _compare(one, stores[one.file.table.name], stored_until[one.file.table.name])
    clocks = [one for one in dated if one.file.table.name in CLOCKS and one.latest and not one.is_correction]
    for one in dated:
        beside = [other for other in clocks if other.night == one.night] or ([] if one in clocks else clocks)
        one.seen_until = max((other.latest for other in beside if other.latest), default=None)
        is_old_night = any(other.is_old for other in beside)
        one.moment = _moment(one, stored_until[one.file.table.name], exported, is_old_night)
    return _set_apart(dated)


def _moment(one: Dated, stored_until: datetime, exported: datetime, is_old_night: bool) -> datetime:
    night = one.seen_until
    if one.is_contradicted and not one.missed and one.latest and (night or LONG_AGO) <= stored_until:
        return one.latest - TICK
    if is_old_night and night and night <= stored_until:
        return max(night, one.latest or night)
    if one.is_old and one.latest:
        is_vouched_for = one.file.table.snapshot or (night and night > stored_until)
        is_plainly_old = one.is_surely_old or (one.is_contradicted and one.missed) or one.missed > FEW
        if is_plainly_old or not is_vouched_for:
            one.seen_until = one.latest
            return one.latest
    return max(night or exported, one.latest or LONG_AGO, stored_until + TICK)


def _set_apart(dated: list[Dated]) -> list[Dated]:
    """Order files with one moment by what they hold, by a date in their names, and last as they were given.

    All that is read from one file into one table shares a moment.
    """
    sources: dict[tuple[str, str, str], list[Dated]] = {}
    for one in dated:
        sources.setdefault((one.file.table.name, one.file.folder, one.file.name), []).append(one)

    def rank(readings: list[Dated]) -> tuple[datetime, datetime, list[str]]:
        first = readings[0]
        reach = _first_slot(first.file) or max(one.latest or LONG_AGO for one in readings)
        return max(one.moment for one in readings), reach, re.findall(r"20\d{6}", "".join(first.night[1:]))

    ordered: list[Dated] = []
    last: dict[str, datetime] = {}  # by table, the moment of the file before
    for readings in sorted(sources.values(), key=rank):
        table = readings[0].file.table.name
        last[table] = max(*(one.moment for one in readings), last.get(table, LONG_AGO) + TICK)
        for one in readings:
            one.moment = last[table]
        ordered += readings
    return ordered


def _latest(file: Validated, now: datetime) -> datetime | None:
    """Mistyped times do not count, or every file after this one would look older than it."""
    if file.table.name not in HAPPENINGS and UPDATED_AT.name not in file.staged.columns:
        return None
    days = file.scratch.rows(f"""
        SELECT happened::DATE::TIMESTAMP, count(*), max(happened)
        FROM (SELECT {last_happening(file.table, file.staged.columns)} AS happened FROM {file.kept})
        WHERE happened NOTNULL GROUP BY 1 ORDER BY 1""")
    first_wrong = rules.first_implausible_day([(day, count) for day, count, _ in days], None, now)
    latest = max((last for day, _, last in days if not first_wrong or day < first_wrong), default=None)
    return now if latest and now < latest < now + timedelta(days=2) else latest


def _first_slot(file: Validated) -> datetime | None:
    """Open slots lie ahead, so an older list begins sooner."""
    if file.table.name != "slots":
        return None
    return file.scratch.rows(f"SELECT min(starts_at)::DATE::TIMESTAMP FROM {file.kept}")[0][0]


def _compare(one: Dated, store: Store, stored_until: datetime) -> None:
    """Note whether the file is behind its table, by the surest sign that it has."""
    file, known = one.file, store.change.manifest["feeds"][store.table.name]["latest"]
    if first := _first_slot(file):
        if _has_older_slots(file, first, store, stored_until):
            one.latest, one.is_surely_old = first, True
    elif one.latest and known and one.latest.isoformat() <= known:
        stamped = f"{file.kept} WHERE updated_at NOTNULL"
        if file.staged.filled[UPDATED_AT.name] and file.scratch.count(stamped):
            one.is_surely_old = one.latest.isoformat() < known
        else:
            _compare_rows(one, one.latest, store, stored_until)


def _has_older_slots(file: Validated, first: datetime, store: Store, stored_until: datetime) -> bool:
    [(is_older,)] = file.scratch.rows(f"""
        SELECT {timestamp(first)} < min(starts_at)::DATE AND {timestamp(first)} < {timestamp(stored_until)}::DATE
               AND (SELECT max(starts_at) FROM {file.kept}) <= max(starts_at) FROM {store.shown()}""")
    return bool(is_older)


def _compare_rows(one: Dated, latest: datetime, store: Store, stored_until: datetime) -> None:
    file, table, scratch, columns = one.file, store.table, store.scratch, one.file.columns
    stored, same = f"(FROM {store.rows()} WHERE withdrawn IS NULL)", same_key(table, columns)
    happened = last_happening(table, columns, "old.")
    later = f"{happened} > {timestamp(latest)} AND {happened} <= {timestamp(stored_until)}"
    one.missed = scratch.count(f"{stored} old ANTI JOIN {file.left_out} new ON {same} WHERE {later}")
    if 0 < one.missed <= FEW:
        [(first_missed, last_known)] = scratch.rows(f"""
            SELECT min({happened}) FILTER ({later}),
                   max({happened}) FILTER ({happened} <= {timestamp(latest)}) FROM {stored} old""")
        one.overtakes = bool(last_known and last_known < latest < first_missed - LONG_SILENCE)
        if one.overtakes:
            return
    # Where both end at the same time, only a row in an earlier state tells them apart.
    shows_earlier = f"{later if one.missed else 'true'} AND ({_not_yet(table, columns)})"
    on = "new.appointment_id = old.appointment_id" if table.name == "appointments" and one.missed else same
    one.is_contradicted = bool(
        scratch.count(f"{file.kept} new JOIN {stored} old ON {on} WHERE {shows_earlier}")
    )
    one.is_correction = bool(one.missed) and not one.is_contradicted and _is_mostly_changes(file, stored)


def _is_mostly_changes(file: Validated, stored: str) -> bool:
    same = same_key(file.table, file.columns)
    differs = " OR ".join(
        f"new.{name} IS DISTINCT FROM old.{name}" for name in file.columns if name in file.table.stored
    )
    changes = file.scratch.count(f"{file.kept} new JOIN {stored} old ON {same} WHERE {differs}")
    taken_back = file.scratch.count(f"{file.left_out} new SEMI JOIN {stored} old ON {same}")
    return 2 * changes + taken_back >= file.count_kept()


def _not_yet(table: Table, columns: list[str]) -> str:
    """SQL for a `new` row that is an earlier state of its `old` one, and no correction of it."""
    signs = [
        f"new.{name} IS NULL AND old.{name} NOTNULL" for name in HAPPENINGS[table.name] if name in columns
    ]
    signs += [f"new.{name} < old.{name}" for name in ("recorded_at", "booked_at") if name in columns]
    signs += ["new.status = 'booked' AND old.status <> 'booked'"] * (table.name == "appointments")
    return " OR ".join(signs) or "false"
