"""Keeping a task's publications few. Superseded ones go, and past mornings are packed a month to a file."""

from __future__ import annotations

from collections.abc import Collection
from datetime import date, timedelta
from itertools import groupby

from hospflow_core.workspace.facts import connect, literal
from hospflow_core.workspace.folder import Change
from hospflow_core.workspace.manifest import Archive, Publication
from hospflow_core.workspace.results import Result, first_of_each_day, holds, is_intact, stacked

KEPT_WHOLE = timedelta(days=8)  # so that undoing a week's imports finds the lists from before them


def tidy(change: Change, task: str, archived: Collection[Result]) -> None:
    """Of past mornings only the `archived` results are kept. The last two publications stay whole."""
    publications = change.manifest["publications"][task]
    oldest = date.fromisoformat(publications[-1]["as_of"][:10]) - KEPT_WHOLE
    if archived:  # a month is packed once, when all of it is past
        oldest = oldest.replace(day=1)
    mornings = first_of_each_day(publications)
    past = [one for one in mornings if one["as_of"] < oldest.isoformat() and one not in publications[-2:]]
    for _, month in groupby(past if archived else [], key=lambda one: one["as_of"][:7]):
        _pack(change, task, list(month), archived)
    publications[:-2] = [one for one in publications[:-2] if one in mornings and one not in past]


def _pack(change: Change, task: str, mornings: list[Publication], archived: Collection[Result]) -> None:
    workspace, archives = change.workspace, change.manifest["archives"].setdefault(task, [])
    mornings = [one for one in mornings if not any(holds(archive, one["as_of"]) for archive in archives)]
    if not mornings:
        return
    folder = change.relative(change.new_folder(f"results/{task}"))
    archive = Archive(folder=folder, first=mornings[0]["as_of"], last=mornings[-1]["as_of"])
    with connect(workspace.root) as database:
        database.execute("SET memory_limit = '1GB'")
        for result in archived:
            files = {one["as_of"]: file for one in mornings if is_intact(file := result.file(workspace, one))}
            if files:  # sorted by whom they are about, as one morning's row is much like the next
                order = ", ".join([*result.columns.split()[:1], "published_as_of"])
                database.execute(f"""COPY (FROM ({" UNION ALL BY NAME ".join(stacked(files))}) ORDER BY {order})
                                     TO {literal(result.file(workspace, archive))} (COMPRESSION zstd)""")
    archives.append(archive)
