"""How long a patient on the phone waits: finding them, and ranking their slots. The data is made up.

python benchmarks/slots.py [--slots 500] [--patients 200000]
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from hospflow_core import pipeline
from hospflow_core.intake import import_files
from hospflow_core.scheduling.desk.calls import call_list
from hospflow_core.scheduling.desk.patients import search
from hospflow_core.scheduling.desk.slots import SlotRequest, rank_slots
from hospflow_core.simulate import simulate
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.roles import Role
from hospflow_core.workspace.viewer import Viewer

REPEATS = 30


def hospital(folder: Path, slots: int, patients: int) -> Workspace:
    """The demo's clinics, with that many slots open, and its patients copied up to that number."""
    simulate(folder)
    pd.read_csv(folder / "slots.csv", dtype=str).sample(slots, random_state=0).to_csv(
        folder / "slots.csv", index=False
    )
    people = pd.read_csv(folder / "patients.csv", dtype=str)
    copies = people.sample(patients - len(people), replace=True, random_state=0)
    numbers = np.char.add("X", np.arange(len(copies)).astype(str))
    copies = copies.assign(patient_id=numbers, record_number=numbers)
    pd.concat([people, copies]).to_csv(folder / "patients.csv", index=False)

    workspace = Workspace.create(folder / "workspace", demo=True)
    tables = ("appointments", "patients", "slots", "weather")
    import_files(workspace, [folder / f"{table}.csv" for table in tables], made_up=True)
    pipeline.refresh(workspace, ["no-show"])
    return workspace


def measure(label: str, action: Callable[[], object]) -> None:
    action()  # the first call loads the model and the published tables
    wall, processor = [], []
    for _ in range(REPEATS):
        began = time.perf_counter(), time.process_time()
        action()
        wall.append(time.perf_counter() - began[0])
        processor.append(time.process_time() - began[1])
    print(
        f"{label}: median {statistics.median(wall) * 1e3:.0f} ms, {statistics.median(processor) * 1e3:.0f} ms of CPU"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slots", type=int, default=500)
    parser.add_argument("--patients", type=int, default=200_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        workspace = hospital(Path(folder), options.slots, options.patients)
        viewer = Viewer(workspace, "benchmark", frozenset([Role.SCHEDULER]))
        who = call_list(viewer, 1).rows.iloc[0]
        request = SlotRequest(who["patient_id"])
        measure(f"Rank {len(rank_slots(viewer, request).slots)} slots", lambda: rank_slots(viewer, request))
        measure(f"Search {options.patients:,} patients by name", lambda: search(viewer, who["name"]))
        measure("Search them by record number", lambda: search(viewer, who["record_number"]))


if __name__ == "__main__":
    main()
