"""Time every command, page and route on a made-up hospital. Linux only.

python benchmarks/run.py demo|tenth|reference|system [--seed N] [--keep FOLDER] [--only PART...]
"""

import argparse
import csv
import subprocess
import tempfile
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from timing import HOSPFLOW, timed

PARTS = ("nights", "commands", "server")
SIZES = {
    "demo": [],
    "tenth": ["--beds", 100, "--days", 1095, "--abstracts", 230_000, "--notes", 14_000],
    "reference": ["--beds", 1000, "--days", 1095, "--abstracts", 2_300_000, "--notes", 140_000],
    "system": ["--beds", 4600, "--days", 1095, "--abstracts", 2_300_000, "--notes", 640_000],
}


def in_workspace(folder: Path, label: str, *arguments: object) -> None:
    timed(label, *HOSPFLOW, *arguments, "--workspace", folder / "workspace")


def nights(folder: Path, size: str, seed: int) -> None:
    """The first import and training, and the next night's."""
    run, options = partial(in_workspace, folder), ["--seed", seed, "--nights", 2, "--changes", *SIZES[size]]
    subprocess.run(list(map(str, [*HOSPFLOW, "simulate", folder / "exports", *options])), check=True)
    exports, night = sorted((folder / "exports").glob("2*"))
    run("first import", "import", exports)
    run("first training", "train")
    run("first refresh", "refresh")
    run("nightly import", "import", night)
    run("nightly refresh", "refresh")


def commands(folder: Path) -> None:
    """The rest. Those that take something away work on a restored copy."""
    run, out, backup = partial(in_workspace, folder), folder / "out.csv", folder / "backup.zip"
    timed("--help", *HOSPFLOW, "--help")
    for task in ("no-show", "discharge", "stay", "placement", "census", "readmission", "case-mix"):
        run(f"predict {task}", "predict", task, "--out", out)
    month = ["--from", date.today() - timedelta(days=30), "--to", date.today()]
    run("backtest no-show, 30 days", "backtest", "no-show", *month, "--out", out)
    run("versions", "versions")
    run("user list", "user", "list")
    run("token list", "token", "list")
    backup.unlink(missing_ok=True)
    run("backup", "backup", backup)
    with tempfile.TemporaryDirectory(dir=folder) as copy:
        run = partial(in_workspace, Path(copy))
        run("restore", "restore", backup)
        run("train case-mix", "train", "case-mix")
        run("rollback", "rollback", "case-mix")
        run("undo", "undo")
        with min((folder / "exports").glob("*/stays.csv")).open(encoding="utf-8") as stays:
            run("erase", "erase", next(csv.DictReader(stays))["patient_id"], "--yes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", choices=SIZES)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--keep", type=Path, help="work in this folder, and leave it there")
    parser.add_argument(
        "--only", choices=PARTS, nargs="+", default=PARTS, help="the others need nights first"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        if "nights" in options.only:
            nights(folder, options.size, options.seed)
        if "commands" in options.only:
            commands(folder)
        if "server" in options.only:
            import server  # late, to keep this process small while it starts the commands

            server.measure(folder / "workspace")


if __name__ == "__main__":
    main()
