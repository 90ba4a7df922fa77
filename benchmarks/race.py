"""From a file of appointments to last month's predictions, beside another program. Linux only.

python benchmarks/race.py APPOINTMENTS.csv ["OTHER PROGRAM"] [--visits 1000000]

The other program must answer `import` and `backtest` as HospFlow does, and work in $HOSPFLOW_WORKSPACE.
`hospflow simulate FOLDER --beds 1000 --days 1095` makes up enough appointments for a million visits.
"""

import argparse
import os
import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path

import duckdb
from timing import HOSPFLOW, timed

DAYS_PREDICTED = 30


def export(source: Path, target: Path, visits: int) -> list[object]:
    """Write the latest past visits, with only the status to tell how each ended. Returns a backtest's dates."""
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.execute(
        """CREATE TABLE visits AS SELECT COLUMNS(lambda name: name NOT IN ('cancelled_at', 'deleted'))
           FROM read_csv($source, all_varchar = true)
           QUALIFY starts_at <= max(starts_at) FILTER (status = 'attended') OVER ()
           ORDER BY starts_at DESC, appointment_id LIMIT $visits""",
        {"source": str(source), "visits": visits},
    )
    duckdb.sql("FROM visits ORDER BY appointment_id").to_csv(str(target))
    ((count, first, last),) = duckdb.sql(
        f"SELECT count(*), max(starts_at::DATE) - {DAYS_PREDICTED - 1}, max(starts_at::DATE) FROM visits"
    ).fetchall()
    duckdb.execute("DROP TABLE visits")
    print(f"{count:,} visits, predicted from {first} to {last}")
    return ["--from", first, "--to", last]


def seconds(name: str, program: Sequence[str], exports: Path, period: list[object]) -> float:
    os.environ["HOSPFLOW_WORKSPACE"] = str(exports.parent / name)
    out = exports.parent / f"{name}.csv"
    costs = [
        timed(f"{name}: import", *program, "import", exports),
        timed(f"{name}: backtest", *program, "backtest", "no-show", *period, "--out", out),
    ]
    return sum(cost.seconds for cost in costs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("appointments", type=Path)
    parser.add_argument("other", type=shlex.split, nargs="?", help="its command line")
    parser.add_argument("--visits", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        exports = Path(scratch, "exports")
        exports.mkdir()
        period = export(options.appointments, exports / "appointments.csv", options.visits)
        ours = seconds("hospflow", HOSPFLOW, exports, period)
        if options.other:
            print(f"HospFlow was {seconds('other', options.other, exports, period) / ours:.1f} times as fast")


if __name__ == "__main__":
    main()
