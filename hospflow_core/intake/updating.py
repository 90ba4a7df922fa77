"""One file's rows against the stored ones: the newer account of each row stands."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta

from hospflow_core.intake import extracts, identity, visits
from hospflow_core.intake.store import (
    INCOMPLETE,
    LAST_MESSAGE,
    VISIT_KEY,
    Store,
    columns_in,
    key_columns,
    main_time,
    same_key,
    timestamp,
)
from hospflow_core.intake.validation import Validated
from hospflow_core.tables import Table
from hospflow_core.workspace.facts import literal
from hospflow_core.workspace.manifest import Part

LATE_BY_AT_MOST = timedelta(days=30)  # how long a withdrawn row is kept, in case an older file has it


@dataclass
class Counts:
    matched: int = 0  # of the file's rows, those that the table has
    updated: int = 0
    unchanged: int = 0
    outdated: int = 0
    reopened: int = 0  # rows that lose their outcome


def upsert(store: Store, file: Validated, moment: datetime, newest_columns: list[str]) -> Counts:
    """Add the file's rows, and update those that no newer file has had.

    `newest_columns` are those that no newer file had at all, which even an older one fills.
    """
    table, columns, at = store.table, file.columns, timestamp(moment)
    rows, on = _reconcile_own_ids(store, file, moment), same_key(table, columns)
    if table.name == "appointments" and store.parts:
        rows = visits.with_stored_keys(store.scratch, rows, columns, store.rows(), moment)
        on = same_key(table, VISIT_KEY, new="new._stored_")
    holding = store.holding(f"SEMI JOIN {rows} new ON {on}") if store.parts else []
    had = columns_in(holding)
    old = {name: f"old.{name}" if name in had else "NULL" for name in columns}

    # A newer extract lacks a stay that has ended as it lacks one that was deleted. Only this file knows which.
    ended = f"old.withdrawn = '{extracts.LACKING}' AND NOT {extracts.is_open(store, columns, 'new.')}"
    wins = f"(new._row NOTNULL AND coalesce(old.source_as_of <= {at} OR {ended}, old.source_as_of IS NULL))"
    fills = {name: "new._row NOTNULL" if name in newest_columns else wins for name in columns}
    fills["withdrawn"] = wins
    if any(part.get("messaged") for part in holding):
        fills = {name: f"({sql} AND NOT {_has_newer_message(name, at)})" for name, sql in fills.items()}
    values = {name: f"if({fills[name]}, new.{name}, {old[name]})" for name in columns}

    counts, touched = Counts(), list[Part]()
    if holding:
        differences = {name: f"new.{name} IS DISTINCT FROM {old[name]}" for name in columns}
        outcome = table.outcome if table.outcome in columns else None
        matches = f"""(
            SELECT old._part, old.withdrawn IS NULL AS stands, {wins} AS wins,
                   {" OR ".join(differences.values())} AS differs,
                   {" OR ".join(f"{fills[name]} AND {sql}" for name, sql in differences.items())} AS changes,
                   {f"{values[outcome]} IS NULL AND {old[outcome]} NOTNULL" if outcome else "false"} AS reopens
            FROM {store.rows(holding)} old JOIN {rows} new ON {on})"""
        counts, touched = _tally(store, holding, matches, moment)

    values["withdrawn"] = f"if({fills['withdrawn']}, NULL, old.withdrawn)"
    values["source_as_of"] = f"if({wins}, {at}, old.source_as_of)"
    own = ", ".join(f"new.{name}" for name in columns)
    unmatched = f"ANTI JOIN {store.rows(holding)} old ON {on}" if holding else ""
    store.rewrite(
        touched,
        values,
        join=f"LEFT JOIN {rows} new ON {on}",
        added=f"SELECT {own}, {at} AS source_as_of FROM {rows} new {unmatched}",
        count=(file.count_kept() if rows == file.kept else store.scratch.count(rows)) - counts.matched,
    )
    return counts


def _tally(store: Store, parts: list[Part], matches: str, moment: datetime) -> tuple[Counts, list[Part]]:
    """Count the matched rows, and return the parts to write again. One that is merely repeated is confirmed."""
    found = store.scratch.rows(f"""
        SELECT _part, bool_or(changes OR wins AND NOT stands), bool_or(wins), count_if(wins AND stands),
               count(*), count_if(changes AND stands), count_if(stands AND NOT differs),
               count_if(NOT wins AND NOT changes AND (differs OR NOT stands)), count_if(reopens)
        FROM {matches} GROUP BY 1 ORDER BY 1""")
    confirmed, touched = [], []
    for number, changes_any, wins_any, repeated, *_ in found:
        part = parts[number]
        if not changes_any and repeated == _standing(store, part):
            confirmed.append(part)
        elif changes_any or wins_any:
            touched.append(part)
    store.confirm(confirmed, moment)
    return Counts(*map(sum, zip(*(row[4:] for row in found), strict=True))), touched


def _standing(store: Store, part: Part) -> int:
    """How many of its rows have not been withdrawn."""
    return (
        store.scratch.count(f"{store.rows([part])} WHERE withdrawn IS NULL")
        if part.get("hidden")
        else part["rows"]
    )


def _has_newer_message(stored: str, at: str) -> str:
    """SQL for whether a message newer than the file has spoken of this stored column."""
    column = stored.removesuffix("_has_clock").removesuffix("_missing")
    told = f"coalesce(old.message_as_of[{literal(column)}] > {at}, false)"
    return f"({told} AND old.withdrawn IS DISTINCT FROM '{INCOMPLETE}')" if stored == "withdrawn" else told


def _reconcile_own_ids(store: Store, file: Validated, moment: datetime) -> str:
    """Where an export has gained or lost its own ids, the rest of the key says which rows are the same."""
    own = store.table.own_id
    if not own or all((own in part["columns"]) == (own in file.columns) for part in store.parts):
        return file.kept
    key, new_id = ", ".join(store.table.key), own if own in file.columns else "NULL"
    twin = f"row({key}, {own} IS NULL) IN (SELECT row({key}, {new_id} IS NOT NULL) FROM {file.kept})"
    store.remove(f"{twin} AND coalesce(source_as_of < {timestamp(moment)}, true)")
    newer = f"SELECT row({key}, {own} IS NULL) FROM {store.rows()} WHERE source_as_of > {timestamp(moment)}"
    return f"(FROM {file.kept} WHERE row({key}, {new_id} IS NOT NULL) NOT IN ({newer}))"


def withdraw(store: Store, rows: str, moment: datetime) -> int:
    """Take back these rows of `store.rows()`, each for its `_reason`. A row returns with any newer file that has it."""
    key = ", ".join(dict.fromkeys(filter(None, [*key_columns(store.table), store.table.own_id])))
    taken_back = f"""SELECT {key}, _part, min(_reason) AS _reason FROM {rows}
                     WHERE {LAST_MESSAGE} <= {timestamp(moment)} GROUP BY ALL"""
    if count := store.scratch.create("taken_back", taken_back):
        values = {
            "withdrawn": "coalesce(new._reason, old.withdrawn)",
            "source_as_of": f"if(new._reason IS NULL, old.source_as_of, {timestamp(moment)})",
        }
        numbers = store.scratch.rows("SELECT DISTINCT _part FROM taken_back ORDER BY 1")
        join = f"LEFT JOIN taken_back new ON {same_key(store.table, store.table.stored)}"
        store.rewrite([store.parts[number] for (number,) in numbers], values, join)
    return count


def withdraw_left_out(store: Store, file: Validated, moment: datetime) -> int:
    """Withdraw what the profile's rules leave out. Call it after the same file's rows are in, as those stay."""
    table, columns = store.table, file.columns
    if not (file.has_dropped and store.scratch.count(file.left_out)):
        return 0
    if table.name == "appointments":
        named = visits.named_by(file.left_out, columns, store.rows())
    else:
        named = f"""(SELECT old.*, new._reason, new._row FROM {file.left_out} new JOIN {store.rows()} old
                     ON {same_key(table, columns)} WHERE NOT {identity.is_anothers(table, columns)})"""
    store.scratch.create("named", f"FROM {named} WHERE source_as_of < {timestamp(moment)}")
    count = store.scratch.count("named WHERE withdrawn IS NULL")
    # Saying so again matters only while an older file may still come, and would rewrite old parts nightly.
    matters = f"coalesce(withdrawn = '{extracts.LACKING}', true) OR {_recent(table, moment)}"
    withdraw(store, f"(FROM named WHERE {matters})", moment)
    _store_tombstones(store, file, moment)
    return count


def _recent(table: Table, moment: datetime) -> str:
    time = main_time(table)
    return f"coalesce({time} >= {timestamp(moment - LATE_BY_AT_MOST)}, true)" if time else "true"


def _store_tombstones(store: Store, file: Validated, moment: datetime) -> None:
    """Store the keys of recent rows that were withdrawn before they were seen, in case an older file has them."""
    table, time = store.table, main_time(store.table)
    ids = [name for name in (*key_columns(table), table.own_id, table.owner) if name in file.columns]
    ids = list(dict.fromkeys(filter(None, ids)))
    has_key = " AND ".join(f"new.{name} NOTNULL" for name in table.key if table[name].required)
    if table.own_id in file.columns:  # with a time and no stay, it was never an inpatient's
        has_key = f"if({table.own_id} IS NULL, {has_key}, {time} IS NULL OR {table.owner} NOTNULL)"
    on = "new.appointment_id = old.appointment_id" if table.name == "appointments" else same_key(table, ids)
    unseen = f"""
        SELECT DISTINCT ON (_key) {", ".join(ids)}, _reason AS withdrawn, {timestamp(moment)} AS source_as_of
        FROM (FROM {file.left_out} new WHERE {has_key} AND {_recent(table, moment)}) new
        ANTI JOIN (FROM {store.rows()} old SEMI JOIN {file.left_out} new ON {on}) old ON {on}"""
    if not table.snapshot and store.scratch.create("unseen", unseen):
        store.add("unseen", ids)


def forget_withdrawn(store: Store, moment: datetime) -> None:
    """Delete long-withdrawn rows, so that they do not pile up. A month's worth go at a time."""
    if any(part.get("hidden") for part in store.parts):
        cutoff = (moment - LATE_BY_AT_MOST).replace(day=1).date()
        store.remove(f"withdrawn NOTNULL AND greatest(source_as_of, {LAST_MESSAGE}) < DATE '{cutoff}'")
