"""Patients whose records were merged. Facts show the survivor's id; people's work keeps the id it was given."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from hospflow_core.workspace.folder import Workspace


def survivors(workspace: Workspace) -> Mapping[str, str]:
    """For each patient id that was replaced, the id that stands for that patient now."""
    parts = workspace.manifest()["facts"].get("patients", [])
    linked = [part for part in parts if "merged_into" in part["columns"] and "hidden" in part]
    return _read(tuple(workspace.root / part["file"] for part in linked))


def ids_of(workspace: Workspace, *patient_ids: str) -> set[str]:
    """Every id that these patients have had."""
    merged = survivors(workspace)
    now = {merged.get(one, one) for one in patient_ids}
    return now | {old for old, new in merged.items() if new in now}


@lru_cache(maxsize=4)
def _read(files: tuple[Path, ...]) -> dict[str, str]:
    import pyarrow.parquet as pq

    found: dict[str, str] = {}
    for file in files:
        rows = pq.read_table(
            file, columns=["patient_id", "resolved_patient_id"], partitioning=None
        ).drop_null()
        found |= zip(*rows.to_pydict().values(), strict=True)
    return found
