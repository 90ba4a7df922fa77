"""Trained models in the workspace. Every version is kept, and can be rolled back to."""

from datetime import datetime
from functools import lru_cache
from typing import Any

import pandas as pd

from hospflow_core.errors import HospFlowError
from hospflow_core.learning import stored
from hospflow_core.learning.task import Model
from hospflow_core.workspace import Change, Workspace
from hospflow_core.workspace.manifest import Manifest, Version

_load = lru_cache(maxsize=8)(stored.load)


def serving(manifest: Manifest, task: str, moment: datetime) -> Version | None:
    """The version that knows most, but nothing after `moment`; of equals, the last trained."""
    fitting = [
        version
        for version in reversed(manifest["models"].get(task, []))
        if datetime.fromisoformat(version["as_of"]) <= moment and not version["rolled_back"]
    ]
    return max(fitting, key=lambda version: version["as_of"], default=None)


def roll_back(workspace: Workspace, task: str) -> Version:
    """Retire the task's newest version, and return the one that the next refresh will use."""
    with workspace.change() as change:
        if newest := serving(change.manifest, task, datetime.max):
            newest["rolled_back"] = True
        if earlier := serving(change.manifest, task, datetime.max):
            return earlier
        raise HospFlowError(f"There is no earlier version of {task} to roll back to.")


def history(workspace: Workspace) -> pd.DataFrame:
    """Every stored version, each task's newest first."""
    manifest = workspace.manifest()
    lines = []
    for task, versions in manifest["models"].items():
        published = {one["model"] for one in manifest["publications"].get(task, [])[-1:]}
        chosen = serving(manifest, task, datetime.max)
        for version in reversed(versions):
            state = "rolled back" if version["rolled_back"] else "kept"
            if version["folder"] in published:
                state = "in use"
            elif version is chosen:
                state = "from the next refresh"
            trained, data_to = (
                when[:16].replace("T", " ") for when in (version["trained_at"], version["as_of"])
            )
            lines.append((task, state, trained, data_to, version["method"]))
    return pd.DataFrame(lines, columns=["Task", "State", "Trained", "Data up to", "Method"])


def load(workspace: Workspace, version: Version) -> Any:
    return _load(workspace.root / version["folder"])


def in_use(workspace: Workspace, task: str) -> Any:
    """The model behind the task's published results, for scoring live. Import its class first."""
    manifest = workspace.manifest()
    for publication in manifest["publications"].get(task, [])[-1:]:
        return _load(workspace.root / publication["model"])
    raise HospFlowError(f"Nothing is published for {task} yet. Run `hospflow refresh`.")


def store(change: Change, task: str, model: Model, as_of: datetime, columns: str, tables: list[str]) -> None:
    folder = change.new_folder(f"models/{task}")
    stored.save(model, folder)
    change.manifest["models"].setdefault(task, []).append(
        Version(
            folder=change.relative(folder),
            as_of=as_of.isoformat(),
            trained_at=change.workspace.now().isoformat(),
            method=model.method,
            columns=columns,
            provisional=model.provisional,
            rolled_back=False,
            imports=len(change.manifest["imports"]),
            tables=tables,
        )
    )
