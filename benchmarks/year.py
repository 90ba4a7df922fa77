"""A year of nights on a made-up hospital: each month's time, memory, files and disk. Linux only.

python benchmarks/year.py [--beds N] [--nights N]
"""

import argparse
import resource
import statistics
import tempfile
import time
from datetime import timedelta
from pathlib import Path

from hospflow_core import pipeline
from hospflow_core.intake import import_files
from hospflow_core.simulate import Plan, simulate_nights
from hospflow_core.workspace import Workspace, pruning


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beds", type=int, default=40)
    parser.add_argument("--nights", type=int, default=365)
    options = parser.parse_args()
    pruning.GRACE = timedelta()  # real nights are a day apart
    with tempfile.TemporaryDirectory() as scratch:
        exports, workspace = Path(scratch, "exports"), Workspace.create(Path(scratch, "workspace"))
        plan = Plan(beds=options.beds, days=400 + options.nights, seed=2027)
        simulate_nights(exports, plan, options.nights, changes=True)
        print("night\tmedian CPU s\tpeak MB\tfiles\tmanifest kB\tfacts MB\tmodels MB\tresults MB")
        seconds = []
        for number, night in enumerate(sorted(exports.glob("2*")), 1):
            began = time.process_time()
            import_files(workspace, [night])
            pipeline.refresh(workspace)
            seconds.append(time.process_time() - began)
            if number % 30 == 0 or number == options.nights:
                print(number, *state(workspace.root, seconds[-30:]), sep="\t", flush=True)


def state(root: Path, seconds: list[float]) -> list[float]:
    sizes = {file: file.stat().st_size for file in root.rglob("*") if file.is_file()}
    return [
        round(statistics.median(seconds), 1),
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000,
        len(sizes),
        sizes[root / "manifest.json"] // 1000,
        *(
            round(sum(size for file, size in sizes.items() if root / top in file.parents) / 1e6, 1)
            for top in ("facts", "models", "results")
        ),
    ]


if __name__ == "__main__":
    main()
