"""Import speed on made-up events, against a bare DuckDB copy of the same file to Parquet.

python benchmarks/intake.py [--events 10000000]

It also imports the same events with day-first dates, semicolons and decimal commas.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import duckdb
from timing import HOSPFLOW, timed

PER_STAY, PER_DAY = 150, 18_000
BARE = "import duckdb, sys; duckdb.execute(f\"COPY (FROM read_csv('{sys.argv[1]}')) TO '{sys.argv[2]}'\")"


def write_events(path: Path, first: int, last: int) -> None:
    """One row in 100,000 has a kind that does not exist, and as many repeat the row before."""
    duckdb.execute(f"""
        SET enable_progress_bar = false;
        COPY (
            SELECT 'S' || (n // {PER_STAY} + hash(n) % 800) AS stay_id,
                   TIMESTAMP '2020-01-01' + to_seconds(n * 86400 // {PER_DAY}) AS occurred_at,
                   if(n % 100000 = 7, 'other', ['lab', 'vital', 'medication', 'assessment'][n % 4 + 1]) AS kind,
                   'item ' || hash(n, 1) % 300 AS name, (hash(n, 2) % 2000) / 10 AS value,
                   ['mg', 'mmol/L', NULL][n % 3 + 1] AS value_unit, if(n % 4 = 2, 'IV', NULL) AS route,
                   occurred_at + to_minutes((hash(n, 3) % 90)::INTEGER) AS recorded_at
            FROM (SELECT if(range % 100000 = 9, range - 1, range) AS n FROM range({first}, {last}))
        ) TO '{path}'""")


def write_day_first(source: Path, path: Path) -> None:
    times = ", ".join(
        f"strftime({name}, '%d.%m.%Y %H:%M:%S') AS {name}" for name in ("occurred_at", "recorded_at")
    )
    rows = f"SELECT * REPLACE ({times}, replace(value::VARCHAR, '.', ',') AS value) FROM read_csv('{source}')"
    duckdb.execute(f"COPY ({rows}) TO '{path}' (SEP ';')")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    count = parser.parse_args().events
    with tempfile.TemporaryDirectory() as scratch:
        history, top_up, workspace = (Path(scratch, name) for name in ("events.csv", "events-new.csv", "ws"))
        write_events(history, 0, count)
        write_events(top_up, count - PER_DAY, count + PER_DAY)
        bare = timed("Bare copy", sys.executable, "-c", BARE, history, Path(scratch, "bare.parquet"))
        checked = timed("Import", *HOSPFLOW, "import", history, "--workspace", workspace)
        timed("Top-up of two days", *HOSPFLOW, "import", top_up, "--workspace", workspace)
        write_day_first(history, day_first := Path(scratch, "events-day-first.csv"))
        timed("Import, day first", *HOSPFLOW, "import", day_first, "--workspace", Path(scratch, "other"))
    clock, cpu = checked.seconds / bare.seconds, checked.cpu_seconds / bare.cpu_seconds
    print(f"The import took {clock:.2f} times as long, and {cpu:.2f} times the CPU")


if __name__ == "__main__":
    main()
