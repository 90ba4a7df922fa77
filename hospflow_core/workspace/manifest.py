"""The manifest names every file in use. Files never change, so switching it is the only write.

Paths are relative to the workspace and times are ISO 8601, so that it is plain JSON.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

from hospflow_core.errors import HospFlowError
from hospflow_core.workspace.upgrade import from_format_1

FORMAT = 2


class Part(TypedDict):
    """One Parquet file of a table. No key is in two parts, unless one of them is `live`."""

    file: str
    rows: int
    columns: list[str]
    hidden: NotRequired[int]  # of its rows, those that were withdrawn or set aside
    as_of: NotRequired[str]  # the source confirmed every row at this moment, or at the row's own, if later
    messaged: NotRequired[int]  # of its rows, those that a message has spoken of
    live: NotRequired[bool]  # its rows hide those of the other parts that share the first column of the key


class Feed(TypedDict):
    """What the files of one table have said so far."""

    fresh_until: str  # the table holds all that happened up to then
    latest: str | None  # the latest time in any of its files
    columns: dict[str, str]  # for each column, the moment of the newest file that had it
    received_at: str
    delivery: int  # imports that bring one night's files share a number


class Import(TypedDict):
    folder: str  # its report and set-aside rows
    imported_at: str
    facts_before: dict[str, list[Part]] | None  # None once it can no longer be undone
    exported_before: str | None
    feeds_before: NotRequired[dict[str, Feed]]
    live_until_before: NotRequired[dict[str, str]]
    journal_position_before: NotRequired[int]


class Version(TypedDict):
    """A trained model. Its files are derived data, and are rebuilt from the facts when they cannot be used."""

    id: str  # unlike its folder, this survives an erasure or a rebuild
    folder: str
    checksum: str
    fingerprint: dict[str, str]  # of the code, columns, settings and libraries that made it
    as_of: str  # it knows nothing after this moment
    trained_at: str
    method: str
    reason: str  # why it was trained, or rejected
    needs: dict[str, str]  # by task, the id of each version that it is built on
    compared: bool  # the papers' models took part, as they will when it is renewed
    provisional: bool  # a baseline for want of history, so each refresh tries again
    rolled_back: bool
    rejected: bool  # it did worse than the version that it was to replace
    held: bool  # it was rolled back to, so no refresh replaces it
    imports: int  # how many imports there had been, and
    tables: list[str]  # what it read, so that undoing an import retires it


class Publication(TypedDict):
    folder: str
    as_of: str
    published_at: str
    model: str  # the folder of the version that made it, if any did
    method: str
    imports: int  # as for a version
    tables: list[str]


class Update(TypedDict):
    """The results that have changed since a publication. The next update replaces it."""

    folder: str
    amends: str  # the folder of that publication
    as_of: str
    published_at: str


class Archive(TypedDict):
    """A month's mornings, one file for each result, with each row's `published_as_of`."""

    folder: str
    first: str
    last: str


class Failure(TypedDict):
    failed_at: str
    message: str  # the cause and the fix, with no patient data


class FactsState(TypedDict):
    demo: bool
    exported: str | None
    facts: dict[str, list[Part]]
    feeds: dict[str, Feed]
    live_until: dict[str, str]  # for each table that is fed through the day, the moment of its latest news
    journal_position: int  # the number of the last message that the facts hold
    imports: list[Import]  # the latest
    earlier_imports: int  # how many came before those
    erased: dict[str, list[str]]  # by id column, the `digest` of each id that imports leave out


class ModelsState(TypedDict):
    models: dict[str, list[Version]]  # by task
    publications: dict[str, list[Publication]]  # by task; pages show the last
    archives: dict[str, list[Archive]]  # by task
    failures: dict[str, Failure]  # by task, until it next publishes
    trusted_inputs: list[str]  # local inputs that the analyst has confirmed despite the leak alarm


class UpdatesState(TypedDict):
    updates: dict[str, Update]  # by task


class Manifest(FactsState, ModelsState, UpdatesState):
    format: int
    retired: dict[str, str]  # files and folders that a reader may still have open, and since when (UTC)


class Scope(Enum):
    """The parts of a workspace that can be written at the same time, each under its own lock."""

    MODELS = ModelsState, ("models", "results")
    FACTS = FactsState, ("facts", "imports")
    UPDATES = UpdatesState, ("updates",)

    def __init__(self, state: type, folders: tuple[str, ...]) -> None:
        self.keys, self.folders = tuple(state.__annotations__), folders


def empty(demo: bool) -> Manifest:
    return Manifest(
        format=FORMAT,
        demo=demo,
        exported=None,
        facts={},
        feeds={},
        live_until={},
        journal_position=0,
        imports=[],
        earlier_imports=0,
        models={},
        publications={},
        archives={},
        updates={},
        failures={},
        trusted_inputs=[],
        retired={},
        erased={},
    )


def digest(text: str) -> str:
    """As DuckDB's `sha256`."""
    return hashlib.sha256(text.encode()).hexdigest()


def import_count(manifest: Manifest) -> int:
    return manifest["earlier_imports"] + len(manifest["imports"])


def snapshots(manifest: Manifest) -> list[dict[str, list[Part]]]:
    """The facts as they stand, and as they stood before each import that can be undone."""
    return [manifest["facts"], *(entry["facts_before"] or {} for entry in manifest["imports"])]


def named(manifest: Manifest) -> set[str]:
    """Every file and folder in use."""
    return {
        *(part["file"] for facts in snapshots(manifest) for parts in facts.values() for part in parts),
        *(entry["folder"] for entry in manifest["imports"]),
        *(version["folder"] for versions in manifest["models"].values() for version in versions),
        *(one["folder"] for publications in manifest["publications"].values() for one in publications),
        *(one["folder"] for archives in manifest["archives"].values() for one in archives),
        *(update["folder"] for update in manifest["updates"].values()),
    }


def parse(text: bytes) -> Manifest:
    try:
        manifest: Manifest = json.loads(text)
    except ValueError:
        raise HospFlowError(
            "The workspace's manifest.json is damaged. Restore the workspace from a backup."
        ) from None
    if manifest["format"] > FORMAT:
        raise HospFlowError(
            f"This workspace has format {manifest['format']}, and this HospFlow reads up to {FORMAT}. "
            "Upgrade HospFlow to open it."
        )
    manifest = empty(manifest["demo"]) | manifest
    if manifest["format"] == 1:
        from_format_1(cast(dict[str, Any], manifest))
    return manifest


def switch(path: Path, content: Mapping[str, object]) -> None:
    """Replace a JSON file, whole or not at all."""
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(content), encoding="utf-8")
    seal(draft)
    draft.replace(path)
    seal(path.parent)


def seal(path: Path) -> None:
    """Make it private, and have it reach the disk, so that a power cut cannot leave it empty."""
    is_folder = path.is_dir()
    path.chmod(0o700 if is_folder else 0o600)
    if is_folder and os.name == "nt":  # Windows cannot open a folder
        return
    descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
