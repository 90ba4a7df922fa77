"""The manifest's record of each table's files: how new they were, and so how fresh the table is."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timedelta

from hospflow_core.intake.dating import CLOCKS, LONG_AGO, Dated, last_happening
from hospflow_core.intake.store import Store, columns_in, timestamp
from hospflow_core.workspace import freshness
from hospflow_core.workspace.manifest import Feed, Manifest

ONE_DELIVERY = timedelta(hours=12)
FEWEST_TO_KNOW_THE_PACE = 50
FEWEST_TO_DOUBT = 5
RECENT = timedelta(days=28)


def adopt(store: Store, now: datetime) -> None:
    """Date a table that was stored before files were dated, by the last happening in it."""
    manifest, name = store.change.manifest, store.table.name
    if not store.parts or name in manifest["feeds"] or any(part.get("messaged") for part in store.parts):
        return
    exported = manifest["exported"] or LONG_AGO.isoformat()
    latest = _last_happening(store, exported)
    moment = latest.isoformat() if latest and name in CLOCKS else exported
    store.confirm(store.parts, datetime.fromisoformat(moment))
    manifest["feeds"][name] = Feed(
        fresh_until=moment
        if latest and not _may_be_quiet(store, latest, exported, is_new=True)
        else exported,
        latest=latest.isoformat() if latest else None,
        columns=dict.fromkeys(columns_in(store.parts), moment),
        received_at=manifest["imports"][-1]["imported_at"] if manifest["imports"] else now.isoformat(),
        delivery=0,
    )


def note_columns(store: Store, dated: Dated, now: datetime) -> list[str]:
    """Note the file's columns, and return those that no newer file has had."""
    new = Feed(
        fresh_until=LONG_AGO.isoformat(), latest=None, columns={}, received_at=now.isoformat(), delivery=-1
    )
    seen = store.change.manifest["feeds"].setdefault(store.table.name, new)["columns"]
    newest = [name for name in dated.file.columns if seen.get(name, "") <= dated.moment.isoformat()]
    seen |= dict.fromkeys(newest, dated.moment.isoformat())
    return newest


def note_freshness(stores: dict[str, Store], files: list[Dated], now: datetime) -> None:
    """A table that came with the others is as fresh as they are, unless it has been quiet for unusually long.

    Imports make one delivery until a table comes a second time with news, or half a day has passed.
    """
    manifest = stores["stays"].change.manifest
    feeds, exported = manifest["feeds"], manifest["exported"]
    delivery = max((feed["delivery"] for feed in feeds.values()), default=0)
    so_far = {name: feed for name, feed in feeds.items() if feed["delivery"] == delivery}
    has_news = [
        one for one in files if one.latest and one.latest.isoformat() > (_feed(stores, one)["latest"] or "")
    ]
    delivery += any(one.file.table.name in so_far for one in has_news) or any(
        now - datetime.fromisoformat(feed["received_at"]) > ONE_DELIVERY for feed in so_far.values()
    )
    repeated = {one.file.table.name for one in files} - {one.file.table.name for one in has_news}
    for one in files:
        feed = _feed(stores, one)
        if one.latest:
            feed["latest"] = max("" if one.overtakes else feed["latest"] or "", one.latest.isoformat())
        if one.moment.isoformat() in feed["columns"].values():  # no newer file came before it
            feed["received_at"], feed["delivery"] = now.isoformat(), delivery
            reached = one.latest if one.file.table.name in CLOCKS else one.seen_until
            feed["fresh_until"] = max(feed["fresh_until"], (reached or LONG_AGO).isoformat())
    for name, feed in feeds.items():
        feed["fresh_until"] = min(feed["fresh_until"], exported or feed["fresh_until"])
        if exported and feed["delivery"] == delivery and feed["fresh_until"] < exported:
            latest = datetime.fromisoformat(feed["latest"] or exported)
            if name not in CLOCKS or _may_be_quiet(stores[name], latest, exported, name not in repeated):
                feed["fresh_until"] = exported


def note_live(manifest: Manifest, reached: Mapping[str, datetime]) -> None:
    """Note how far a feed has brought these tables. The facts are then as of its latest news."""
    until = manifest["live_until"]
    until |= {name: max(until.get(name, ""), moment.isoformat()) for name, moment in reached.items()}
    manifest["exported"] = max([manifest["exported"] or "", *until.values()]) or None


def through_the_day(manifest: Manifest, files: list[Dated]) -> dict[str, datetime]:
    """The latest news of each table whose file follows the last by hours, not by a night."""
    reached: dict[str, datetime] = {}
    for one in files:
        name = one.file.table.name
        before = manifest["feeds"][name]["fresh_until"] if name in manifest["feeds"] else ""
        if one.latest and (not before or one.latest - datetime.fromisoformat(before) < ONE_DELIVERY):
            reached[name] = max(one.latest, reached.get(name, LONG_AGO))
    return reached


def _feed(stores: dict[str, Store], dated: Dated) -> Feed:
    return stores["stays"].change.manifest["feeds"][dated.file.table.name]


def _last_happening(store: Store, until: str) -> datetime | None:
    happened = last_happening(store.table, store.table.stored)
    return store.scratch.rows(
        f"SELECT max({happened}) FROM {store.shown()} WHERE {happened} <= {timestamp(until)}"
    )[0][0]


def _may_be_quiet(store: Store, latest: datetime, exported: str, is_new: bool) -> bool:
    """Whether the silence since the table's last happening is of a length that it has known lately.

    A few rows say little of that, so a small table is believed as long as it `is_new`.
    """
    silence = datetime.fromisoformat(exported) - latest
    if silence <= freshness.GRACE:
        return True
    happened = last_happening(store.table, store.table.stored)
    [(count, longest)] = store.scratch.rows(f"""
        SELECT sum(rows), max(gap) FROM (
            SELECT count(*) AS rows, hour - lag(hour) OVER (ORDER BY hour) AS gap
            FROM (SELECT date_trunc('hour', {happened}) AS hour FROM {store.shown()})
            WHERE hour BETWEEN {timestamp(latest - RECENT)} AND {timestamp(latest)} GROUP BY hour)""")
    if not longest or count < (FEWEST_TO_KNOW_THE_PACE if is_new else FEWEST_TO_DOUBT):
        return True
    return silence <= longest * (1.5 + 20 / count)
