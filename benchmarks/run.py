"""Time every command, page and route on a made-up hospital. Linux only.

python benchmarks/run.py demo|tenth|reference|system [--seed N] [--keep FOLDER] [--only PART...]
"""

import argparse
import csv
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import duckdb
from timing import HOSPFLOW, timed

PARTS = ("nights", "commands", "server")
SIZES = {
    "demo": [],
    "tenth": ["--beds", 100, "--days", 1095, "--abstracts", 230_000, "--notes", 14_000],
    "reference": ["--beds", 1000, "--days", 1095, "--abstracts", 2_300_000, "--notes", 140_000],
    "system": ["--beds", 4600, "--days", 1095, "--abstracts", 2_300_000, "--notes", 640_000],
}
# For each table that grows, the time by which a row belongs to a night's file.
CHANGED_AT = {
    "stays": "greatest(admitted_at, discharged_at)",
    "moves": "moved_at",
    "events": "greatest(occurred_at, recorded_at, ended_at)",
    "notes": "written_at",
    "appointments": "greatest(booked_at, starts_at)",
}
BEGAN_AT = {"stays": "admitted_at", "events": "occurred_at", "appointments": "booked_at"}
SENT_WHOLE = ("slots", "waitlist", "planned_admissions", "weather", "beds")


def split_off_last_night(exports: Path, night: Path) -> None:
    """Leave the export as of yesterday, and put the last two days' changes and some new abstracts in `night`."""
    night.mkdir()
    yesterday = f"{date.today() - timedelta(days=1)} 05:30"
    for table, changed in CHANGED_AT.items():
        file = exports / f"{table}.csv"
        rows = f"FROM read_csv('{file}', all_varchar = true)"
        duckdb.execute("SET enable_progress_bar = false")
        duckdb.execute(
            f"COPY ({rows} WHERE {changed} >= '{date.today() - timedelta(days=2)}') TO '{night / file.name}'"
        )
        duckdb.execute(
            f"COPY ({rows} WHERE {BEGAN_AT.get(table, changed)} <= '{yesterday}') TO '{file}.part' (HEADER)"
        )
        Path(f"{file}.part").replace(file)
    abstracts = f"FROM read_csv('{exports}/abstracts.csv', all_varchar = true)"
    for file, is_new in ((night / "abstracts.csv", "="), (exports / "abstracts.part", "<>")):
        duckdb.execute(f"COPY ({abstracts} WHERE hash(abstract_id) % 1000 {is_new} 0) TO '{file}' (HEADER)")
    (exports / "abstracts.part").replace(exports / "abstracts.csv")
    for table in SENT_WHOLE:
        (night / f"{table}.csv").write_bytes((exports / f"{table}.csv").read_bytes())


def in_workspace(folder: Path, label: str, *arguments: object) -> None:
    timed(label, *HOSPFLOW, *arguments, "--workspace", folder / "workspace")


def nights(folder: Path, size: str, seed: int) -> None:
    """The first import and training, and the next night's."""
    exports, night, run = folder / "exports", folder / "night", partial(in_workspace, folder)
    subprocess.run(list(map(str, [*HOSPFLOW, "simulate", exports, "--seed", seed, *SIZES[size]])), check=True)
    with ProcessPoolExecutor(1) as apart:  # a child's peak memory starts from its parent's
        apart.submit(split_off_last_night, exports, night).result()
    run("first import", "import", exports)
    run("first training", "train")
    run("first refresh", "refresh")
    run("nightly import", "import", night)
    run("nightly refresh", "refresh")


def commands(folder: Path) -> None:
    """The rest. Those that take something away work on a restored copy."""
    run, out, backup = partial(in_workspace, folder), folder / "out.csv", folder / "backup.zip"
    timed("--help", *HOSPFLOW, "--help")
    for task in ("no-show", "discharge", "stay", "census", "readmission", "case-mix"):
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
        with (folder / "exports" / "stays.csv").open(encoding="utf-8") as stays:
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
