"""Patients whose records were merged. Facts show the survivor's id; people's work keeps the id it was given."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from hospflow_core.workspace.folder import Workspace
from hospflow_core.workspace.manifest import Manifest


def survivors(workspace: Workspace) -> Mapping[str, str]:
    """For each patient id that was replaced, the id that stands for that patient now."""
    return workspace.look_up(_survivors, workspace.root)


def _survivors(manifest: Manifest, root: Path) -> dict[str, str]:
    parts = manifest["facts"].get("patients", [])
    linked = [part for part in parts if "merged_into" in part["columns"] and "hidden" in part]
    return {old: new for part in linked for old, new in _read(root / part["file"]).items()}


def ids_of(workspace: Workspace, *patient_ids: str) -> set[str]:
    """Every id that these patients have had."""
    merged = survivors(workspace)
    now = {merged.get(one, one) for one in patient_ids}
    return now | {old for old, new in merged.items() if new in now}


@lru_cache(maxsize=16)
def _read(file: Path) -> dict[str, str]:
    import pyarrow.parquet as pq

    rows = pq.read_table(file, columns=["patient_id", "resolved_patient_id"], partitioning=None).drop_null()
    return dict(zip(*rows.to_pydict().values(), strict=True))
