"""Cut import, train and refresh short, and check that the workspace has its old state or its new one.

    python benchmarks/stress.py [--kills 200] [--small-disk FOLDER]

Half of the kills come after a random share of the command's CPU time. The others come at a random
file operation, since the moment of the switch is too brief to hit by the clock. With `--small-disk`,
a file system of at most 256 MB, each command also runs there with a random amount of room left.
"""

import argparse
import multiprocessing
import os
import random
import resource
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import duckdb

from hospflow_core import pipeline
from hospflow_core.errors import HospFlowError
from hospflow_core.intake import import_files
from hospflow_core.learning import storage
from hospflow_core.simulate import Plan, simulate
from hospflow_core.workspace import Workspace, manifest, pruning

COMMANDS = ("import", "train", "refresh")
TASKS = ("no-show", "case-mix")  # the two quickest; every task stores and publishes the same way
TABLES = ("stays", "appointments", "abstracts")
FILE_OPERATIONS = {"open", "os.mkdir", "os.chmod", "os.rename", "os.remove", "shutil.rmtree"}
REFUSED = 3

# Each command starts from a process that has the libraries loaded, so that kills land in its own work.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(
    [
        *(
            "hospflow_core.intake",
            "alembic.command",
            "lightgbm",
            "pyarrow.dataset",
            "sqlalchemy.dialects.sqlite",
        ),
        "hospflow_core.pipeline",
    ]
)


@dataclass(frozen=True)
class Trouble:
    cpu_seconds: float | None = None
    file_operation: int | None = None
    largest_file: int | None = None


def _import(workspace: Workspace, exports: Path) -> None:
    import_files(workspace, [exports / f"{table}.csv" for table in TABLES])


def _command(name: str, root: Path, exports: Path, trouble: Trouble, used: Any) -> None:
    def count(event: str, arguments: tuple[Any, ...]) -> None:
        if event in FILE_OPERATIONS and str(arguments[0]).startswith(str(root)):
            used[1] += 1
            if used[1] == trouble.file_operation:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count)
    if trouble.cpu_seconds:
        signal.setitimer(signal.ITIMER_PROF, trouble.cpu_seconds)  # unhandled, it ends a process like SIGKILL
    if trouble.largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (trouble.largest_file, trouble.largest_file))
    workspace = Workspace.open(root)
    try:
        if name == "import":
            _import(workspace, exports)
        else:
            getattr(pipeline, name)(workspace, TASKS)
    except (HospFlowError, OSError):  # the two that the command line turns into one clear message
        sys.exit(REFUSED)
    used[0] = time.process_time()


def state_of(workspace: Workspace) -> dict[str, Any]:
    """Read every file in use, and sum up what does not depend on when it was written."""
    state, root = workspace.manifest(), workspace.root
    for versions in state["models"].values():
        for version in versions:
            storage.load(root / version["folder"])
    with duckdb.connect() as database:

        def summary(files: list[Path], what: str) -> Any:
            rows = "SELECT COLUMNS(lambda c: c <> 'source_as_of') FROM read_parquet($1, union_by_name = true)"
            return database.execute(f"SELECT {what} FROM ({rows}) t", [list(map(str, files))]).fetchall()

        return {
            "exported": state["exported"],
            "imports": [len(list((root / entry["folder"]).iterdir())) for entry in state["imports"]],
            "facts": {
                table: summary([root / part["file"] for part in parts], "count(*), sum(hash(t))")
                for table, parts in state["facts"].items()
                if parts
            },
            "models": {
                task: [one["as_of"] for one in versions] for task, versions in state["models"].items()
            },
            "results": {
                (task, number, file.name): summary([file], "count(hash(t))")
                for task, publications in state["publications"].items()
                for number, publication in enumerate(publications)
                for file in (root / publication["folder"]).glob("*.parquet")
            },
        }


class Bench:
    """A tiny made-up hospital, as it stands before and after each command of a night."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.exports = folder, folder / "tonight"
        plan = Plan(beds=10, days=60, today=date(2026, 2, 10))
        simulate(folder / "last-night", plan)
        simulate(self.exports, replace(plan, days=61, today=date(2026, 2, 10) + timedelta(days=1)))
        workspace = Workspace.create(folder / "workspace")
        _import(workspace, folder / "last-night")
        pipeline.refresh(workspace, TASKS)
        self.states, self.costs = [state_of(workspace)], {}
        for name in COMMANDS:
            shutil.copytree(workspace.root, folder / name)
            status, self.costs[name] = self.run(name, workspace.root)
            self.states.append(state_of(workspace))
            assert status == 0 and self.states[-1] != self.states[-2], name

    def run(self, name: str, root: Path, trouble: Trouble | None = None) -> tuple[int | None, list[float]]:
        used = _processes.RawArray("d", 2)
        process = _processes.Process(
            target=_command, args=(name, root, self.exports, trouble or Trouble(), used)
        )
        process.start()
        process.join()
        return process.exitcode, list(used)

    def before(self, name: str, under: Path | None = None) -> Workspace:
        root = (under or self.folder) / "trial"
        shutil.rmtree(root, ignore_errors=True)
        return Workspace.open(shutil.copytree(self.folder / name, root))

    def verdict(self, name: str, workspace: Workspace) -> str:
        """Which state it has. It also checks that the next change gets the lock and clears what was left."""
        with workspace.change():
            pass
        old, new = self.states[COMMANDS.index(name) :][:2]
        found, state = state_of(workspace), workspace.manifest()
        assert found in (old, new), f"{name} left a mixed state"
        kept = tuple(manifest.named(state) | state["retired"].keys())
        for file in (file for top in pruning.MANAGED for file in (workspace.root / top).rglob("*.*")):
            assert file.relative_to(workspace.root).as_posix().startswith(kept), f"{name} left {file}"
        return "old" if found == old else "new"

    def kill(self, name: str, chance: random.Random, by_time: bool) -> str:
        seconds, operations = self.costs[name]
        while True:  # a command that finished first is no kill
            workspace = self.before(name)
            if by_time:
                trouble = Trouble(cpu_seconds=chance.uniform(0.001, seconds))
            else:
                trouble = Trouble(file_operation=round(chance.triangular(1, operations, operations)))
            status, _ = self.run(name, workspace.root, trouble)
            assert status in (0, -signal.SIGKILL, -signal.SIGPROF), f"{name} failed with status {status}"
            if status:
                return self.verdict(name, workspace)

    def fill(self, name: str, chance: random.Random, disk: Path) -> str:
        workspace, ballast = self.before(name, disk), disk / "ballast"
        room = int(2 ** chance.uniform(10, 23))
        ballast.write_bytes(bytes(max(shutil.disk_usage(disk).free - room, 0)))
        status, _ = self.run(name, workspace.root)
        ballast.unlink()
        verdict = self.verdict(name, workspace)
        assert (status, verdict) in ((0, "new"), (REFUSED, "old")), (
            f"{name}: status {status}, {verdict} state"
        )
        return verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--small-disk", type=Path)
    options = parser.parse_args()
    if options.small_disk and shutil.disk_usage(options.small_disk).total > 256 * 2**20:
        parser.error("--small-disk gets filled, so it must be a file system of its own, of at most 256 MB")
    chance, tally = random.Random(options.seed), Counter[tuple[str, str, str]]()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder).resolve())
        for number in range(options.kills):
            name = COMMANDS[number % 3]
            tally["killed", name, bench.kill(name, chance, by_time=number % 2 == 0)] += 1
            print(f"\r{number + 1} kills", end="", file=sys.stderr)
        if options.small_disk:
            with tempfile.TemporaryDirectory(dir=options.small_disk) as disk:
                for name in COMMANDS * 10:
                    tally["little room", name, bench.fill(name, chance, Path(disk).resolve())] += 1
    print(file=sys.stderr)
    for (trouble, name, verdict), count in sorted(tally.items()):
        print(f"{trouble:12} {name:8} {verdict} state {count:4}")


if __name__ == "__main__":
    main()
