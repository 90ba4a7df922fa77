"""How fresh each table is, and so the moment that each task is as of."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from hospflow_core.workspace.manifest import Manifest

FEEDS = {  # the tables that change every day, in the ward's words; the others may go months without a file
    "stays": "admissions and discharges",
    "moves": "transfers",
    "events": "results, medicines and orders",
    "notes": "notes",
    "planned_admissions": "planned admissions",
    "appointments": "appointments",
    "slots": "open slots",
    "waitlist": "wait list",
}
GRACE = timedelta(hours=20)  # feeds come at different hours, but none may miss a night
_OF_THE_WARD = {"stays", "moves", "events", "notes", "bed_requests"}


def as_of(manifest: Manifest, table: str) -> datetime | None:
    """The moment up to which the table is complete.

    That is the latest news for one that is fed through the day, and else the night's export, or where its
    files have fallen behind that, the last that they reached.
    """
    if not manifest["exported"]:
        return None
    live = _live(manifest)
    reached = _reached(manifest, table, live)
    # An order or a result moves the huddle's clock, even where admissions come only at night.
    if table == "stays" and live & _OF_THE_WARD and reached == _last_night(manifest, live):
        return datetime.fromisoformat(manifest["exported"])
    return reached


def late_feeds(manifest: Manifest, oldest: datetime, tables: Iterable[str] = FEEDS) -> dict[str, datetime]:
    """Each of these feeds that is behind the others, or behind `oldest`, with the moment that it reached."""
    if not manifest["exported"]:
        return {}
    live, wanted = _live(manifest), set(tables)
    reached = {
        table: _reached(manifest, table, live)
        for table in FEEDS
        if table in wanted and manifest["facts"].get(table)
    }
    on_time = max(oldest, _last_night(manifest, live))
    return {table: moment for table, moment in reached.items() if moment < on_time}


def _live(manifest: Manifest) -> set[str]:
    """The tables that a feed keeps current. A quiet one is believed for as long as files are."""
    since = (datetime.fromisoformat(manifest["exported"] or "") - GRACE).isoformat()
    live = {table for table, until in manifest["live_until"].items() if until >= since}
    return live | {"moves"} if "stays" in live else live


def _last_night(manifest: Manifest, live: set[str]) -> datetime:
    nightly = [feed["fresh_until"] for table, feed in manifest["feeds"].items() if live and table not in live]
    return datetime.fromisoformat(max(nightly, default=manifest["exported"] or ""))


def _reached(manifest: Manifest, table: str, live: set[str]) -> datetime:
    if table in live or table not in FEEDS:
        return datetime.fromisoformat(manifest["exported"] or "")
    night, feed = _last_night(manifest, live), manifest["feeds"].get(table)
    until = max(feed["fresh_until"] if feed else "", manifest["live_until"].get(table, ""))
    reached = datetime.fromisoformat(until) if until else night
    return reached if night - reached > GRACE else night
