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


def as_of(manifest: Manifest, table: str) -> datetime | None:
    """The moment of the export, or where this table's feed has fallen behind it, the last that it reached."""
    if not manifest["exported"]:
        return None
    exported = datetime.fromisoformat(manifest["exported"])
    if table not in FEEDS or table not in manifest["feeds"]:
        return exported
    reached = datetime.fromisoformat(manifest["feeds"][table]["fresh_until"])
    return reached if exported - reached > GRACE else exported


def late_feeds(manifest: Manifest, oldest: datetime, tables: Iterable[str] = FEEDS) -> dict[str, datetime]:
    """Each of these feeds that is behind the others, or behind `oldest`, with the moment that it reached."""
    wanted = set(tables)
    reached = {
        table: as_of(manifest, table) for table in FEEDS if table in wanted and manifest["facts"].get(table)
    }
    return {
        table: moment
        for table, moment in reached.items()
        if moment and (moment < oldest or moment.isoformat() != manifest["exported"])
    }
