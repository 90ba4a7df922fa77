"""Stored predictions: what `refresh` publishes and pages read. A published file is never rewritten."""

from __future__ import annotations

import logging
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from hospflow_core.workspace.folder import Change, Workspace
from hospflow_core.workspace.manifest import (
    Archive,
    Failure,
    Manifest,
    Publication,
    Update,
    Version,
    import_count,
)
from hospflow_core.workspace.roles import Permission

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

ALL_UNITS = "all"
Place = Literal["unit", "clinic"]
PLACES: tuple[Place, ...] = ("unit", "clinic")
GUARDED = {*PLACES, "patient_id", "name", "record_number", "phone"}


@dataclass(frozen=True)
class Result:
    """One table that a task publishes. Who may see which of its rows follows from `columns`, its schema.

    Rows about a patient carry `patient_id`, so that the patient can be erased, and `unit` or `clinic`,
    by which a viewer is limited. Only `name`, `record_number` and `phone` may say who the patient is.
    """

    task: str
    name: str
    needs: Permission
    columns: str = ""  # those that every publication has, separated by spaces
    limited_by_reader: bool = False  # its patients have no one unit or clinic, so its reader limits them

    def __post_init__(self) -> None:
        if self.has("patient_id") and not (self.places or self.limited_by_reader):
            raise TypeError(f"{self.name} is about patients, so it needs a unit or a clinic")

    def has(self, column: str) -> bool:
        return column in self.columns.split()

    @property
    def places(self) -> list[Place]:
        return [place for place in PLACES if self.has(place)]

    def check(self, rows: pd.DataFrame) -> None:
        """Refuse rows that lack a declared column, or that hold an undeclared one on which access depends."""
        declared, found = set(self.columns.split()), set(rows)
        if wrong := (declared - found) | ((found - declared) & GUARDED):
            raise TypeError(f"{self.task} {self.name} differs from its schema in {', '.join(sorted(wrong))}")

    def file(self, workspace: Workspace, publication: Publication | Update | Archive) -> Path:
        return workspace.root / publication["folder"] / f"{self.name}.parquet"


@dataclass(frozen=True)
class Headline:
    """A page's answer in brief, for the Today page."""

    figure: str
    sentence: str
    details: tuple[str, ...] = ()


# What the task packages tell one another; each declares its other results itself.

# Every coming booked visit
COMING_VISITS = Result(
    "no-show",
    "visits",
    Permission.SCHEDULE,
    "appointment_id patient_id name record_number phone clinic provider starts_at p_no_show p_late_cancel reasons",
)
# Everyone in a bed; the band is high, medium or low
READMISSION_BANDS = Result("readmission", "bands", Permission.HUDDLE, "stay_id patient_id unit band")
# High risk, with the follow-up visit in doubt; appointment_id is null when none is booked
FOLLOW_UP_NEEDED = Result(
    "readmission", "follow_up", Permission.SCHEDULE, "patient_id clinic appointment_id discharged_at due_by"
)
OVERDUE_DAYS = 7  # for which a patient with no visit is still called


def miss(chances: pd.DataFrame) -> pd.Series:
    """The chance that a visit is lost, one way or the other."""
    return chances["p_no_show"] + chances["p_late_cancel"].fillna(0)


def publish(
    change: Change,
    task: str,
    as_of: datetime,
    model: Version | None,
    tables: dict[Result, pd.DataFrame],
    read: Iterable[str] = (),
) -> None:
    """`read` names the tables of facts behind it, beyond those of its model. Plain counts have no model."""
    folder = change.new_folder(f"results/{task}")
    publication = Publication(
        folder=change.relative(folder),
        as_of=as_of.isoformat(),
        published_at=change.workspace.now().isoformat(),
        model=model["folder"] if model else "",
        method=model["method"] if model else "Counts",
        imports=import_count(change.manifest),
        tables=sorted({*(model["tables"] if model else ()), *read}),
    )
    _write(change.workspace, publication, tables)
    publications = change.manifest["publications"].setdefault(task, [])
    if publications and _made_from(publications[-1]) == _made_from(publication):
        publications.pop()  # a refresh with nothing new adds nothing
    publications.append(publication)


def _made_from(publication: Publication) -> tuple[str, str, int]:
    return publication["as_of"], publication["model"], publication["imports"]


def amend(change: Change, task: str, as_of: datetime, tables: dict[Result, pd.DataFrame]) -> None:
    """Replace the task's update. What the last one held and this one does not is carried over."""
    folder, root = change.new_folder(f"updates/{task}"), change.workspace.root
    if last := _update(change.manifest, task):
        shutil.copytree(root / last["folder"], folder, dirs_exist_ok=True)
    change.manifest["updates"][task] = update = Update(
        folder=change.relative(folder),
        amends=change.manifest["publications"][task][-1]["folder"],
        as_of=as_of.isoformat(),
        published_at=change.workspace.now().isoformat(),
    )
    _write(change.workspace, update, tables)


def _write(workspace: Workspace, place: Publication | Update, tables: dict[Result, pd.DataFrame]) -> None:
    for result, rows in tables.items():
        result.check(rows)
        rows.to_parquet(result.file(workspace, place), index=False)


def current(workspace: Workspace, task: str) -> Publication | None:
    """The task's last publication, with the times of its update if it has one."""
    publication, update = workspace.look_up(_standing, task)
    if publication and update:
        return publication | {"as_of": update["as_of"], "published_at": update["published_at"]}
    return publication


def _standing(manifest: Manifest, task: str) -> tuple[Publication | None, Update | None]:
    publications = manifest["publications"].get(task)
    return publications[-1] if publications else None, _update(manifest, task)


def _update(manifest: Manifest, task: str) -> Update | None:
    update, publications = manifest["updates"].get(task), manifest["publications"].get(task)
    return update if update and publications and update["amends"] == publications[-1]["folder"] else None


def is_amended(manifest: Manifest, task: str) -> bool:
    return _update(manifest, task) is not None


def _newest_file(workspace: Workspace, result: Result) -> Path | None:
    places = reversed(workspace.look_up(_standing, result.task))
    return next(filter(Path.exists, (result.file(workspace, place) for place in places if place)), None)


def failures(workspace: Workspace) -> dict[str, Failure]:
    """By task, why its last refresh failed. Its earlier publication, if it has one, still stands.

    Under "evidence" are failures that held no prediction back: of the evidence, or of a scheduled retraining.
    """
    return workspace.manifest()["failures"]


def latest(workspace: Workspace, result: Result) -> pd.DataFrame | None:
    if (file := _newest_file(workspace, result)) is None:
        return None
    held = _held(workspace, result)
    if (rows := held.get(file)) is None:
        held.clear()  # so that a server holds one publication, however long it runs
        rows = held[file] = _read(file)
    return rows.copy(deep=False)  # free under copy-on-write, and keeps one reader's edits from another


def if_intact(workspace: Workspace, result: Result) -> pd.DataFrame | None:
    """As `latest`, for a refresh, which must get past a damaged file in order to replace it."""
    file = _newest_file(workspace, result)
    return latest(workspace, result) if file and is_intact(file) else None


def rule_of_thumb(workspace: Workspace, task: str) -> str:
    """Where a baseline made the task's published figures, a sentence that says so."""
    publication = current(workspace, task)
    rule, is_one, why = (publication["method"] if publication else "").partition(" (baseline")
    because = (
        "there is too little history for a model" if "history" in why else "it did better here than the model"
    )
    return f"These figures come from a rule of thumb, “{rule}”, because {because}." if is_one else ""


def morning(workspace: Workspace, result: Result) -> pd.DataFrame | None:
    """As the first refresh of the latest day gave it, whatever has been published or updated since."""
    return mornings(workspace, result, 0)


def mornings(workspace: Workspace, result: Result, days: int) -> pd.DataFrame | None:
    """The first publication of each of the last `days` days, stacked, each row with its `published_as_of`."""
    import pandas as pd

    since, archives, files = _morning_files(workspace, result, days)
    tables = [_past(file, since) for file in archives]
    tables += [_past(file).assign(published_as_of=pd.Timestamp(as_of)) for as_of, file in files.items()]
    return pd.concat(tables, ignore_index=True) if tables else None


def mornings_sql(workspace: Workspace, result: Result, days: int) -> str | None:
    """The same as SQL, for when they are too many to load."""
    from hospflow_core.workspace.facts import literal

    since, archives, files = _morning_files(workspace, result, days)
    selects = [
        f"FROM read_parquet({literal(file)}) WHERE published_as_of >= DATE '{since}'" for file in archives
    ]
    selects += stacked(files)
    return f"({' UNION ALL BY NAME '.join(selects)})" if selects else None


def stacked(files: dict[str, Path]) -> list[str]:
    """SQL for the file of each moment, with its `published_as_of`."""
    from hospflow_core.workspace.facts import literal

    return [
        f"SELECT *, TIMESTAMP {literal(as_of)} AS published_as_of FROM read_parquet({literal(file)})"
        for as_of, file in files.items()
    ]


def first_of_each_day(publications: list[Publication]) -> list[Publication]:
    firsts = {one["as_of"][:10]: one for one in reversed(publications)}
    return [firsts[day] for day in sorted(firsts)]


def holds(archive: Archive, as_of: str) -> bool:
    return archive["first"][:10] <= as_of[:10] <= archive["last"][:10]


def _morning_files(
    workspace: Workspace, result: Result, days: int
) -> tuple[str, list[Path], dict[str, Path]]:
    """The first day asked for, the archives that reach it, and by its moment the file of each other morning."""
    publications, archives = workspace.look_up(_published, result.task)
    if not publications:
        return "", [], {}
    today = publications[-1]["as_of"][:10]
    since = (date.fromisoformat(today) - timedelta(days=days)).isoformat()
    archives = [one for one in archives if since <= one["last"][:10] < today]
    loose = {
        one["as_of"]: result.file(workspace, one)
        for one in first_of_each_day(publications)
        if since <= one["as_of"][:10] <= today and not any(holds(packed, one["as_of"]) for packed in archives)
    }
    packed = [result.file(workspace, one) for one in archives]
    return (
        since,
        list(filter(is_intact, packed)),
        {as_of: file for as_of, file in loose.items() if is_intact(file)},
    )


def _published(manifest: Manifest, task: str) -> tuple[list[Publication], list[Archive]]:
    return manifest["publications"].get(task, []), manifest["archives"].get(task, [])


def is_intact(file: Path) -> bool:
    return file.exists() and _has_footer(file, file.stat().st_size)


@lru_cache(maxsize=4096)
def _has_footer(file: Path, _size: int) -> bool:
    import pyarrow.parquet as pq

    try:
        pq.read_metadata(file)
    except (OSError, ValueError):
        log.warning("%s is damaged, so that morning is left out. A backup may hold it.", file)
        return False
    return True


def _read(file: Path) -> pd.DataFrame:
    import pandas as pd

    return pd.read_parquet(file)


@lru_cache(maxsize=64)
def _past(file: Path, archived_since: str = "") -> pd.DataFrame:
    import pandas as pd

    if not archived_since:
        return _read(file)
    rows = pd.read_parquet(file, filters=[("published_as_of", ">=", pd.Timestamp(archived_since))])
    return rows.sort_values("published_as_of", kind="stable")


@lru_cache(maxsize=128)
def _held(workspace: Workspace, result: Result) -> dict[Path, pd.DataFrame]:
    return {}
