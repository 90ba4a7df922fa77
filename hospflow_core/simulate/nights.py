"""The made-up hospital's exports on each of its last nights, with the mistakes that a ward makes and mends."""

import tempfile
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from pathlib import Path

import duckdb

from hospflow_core.errors import HospFlowError
from hospflow_core.simulate.hospital import simulate
from hospflow_core.simulate.plan import PLAN_FILE, Plan
from hospflow_core.tables import TABLES
from hospflow_core.workspace.facts import literal

EXPORTED_AT = time(5, 30)
MOST_NIGHTS = 400
CAN_LOSE_ROWS = ("stays", "moves", "events", "appointments")


def simulate_nights(folder: Path, plan: Plan, nights: int, *, changes: bool = False) -> list[Path]:
    """Write a folder for each night, named by its date. With `changes`, all but the first hold only those."""
    if not 2 <= nights <= min(MOST_NIGHTS, plan.days):
        raise HospFlowError(f"nights must be between 2 and {min(MOST_NIGHTS, plan.days)}, not {nights:,}.")
    last = datetime.combine(plan.today or date.today(), EXPORTED_AT)
    moments = [last - timedelta(days=back) for back in reversed(range(nights))]
    folder.mkdir(parents=True, exist_ok=True)
    replace(plan, today=last.date()).save(folder / PLAN_FILE)
    with (
        tempfile.TemporaryDirectory(dir=folder) as scratch,
        duckdb.connect(config={"temp_directory": scratch}) as database,
    ):
        simulate(Path(scratch), plan)
        tables = [file.stem for file in Path(scratch).glob("*.csv")]
        for name in tables:
            rows = f"read_csv({literal(Path(scratch, name + '.csv'))}, all_varchar = true, quote = '\"')"
            database.execute(f"CREATE VIEW {name} AS FROM {rows}")
        database.execute(f"""
            SET enable_progress_bar = false;
            CREATE MACRO seed() AS {plan.seed};
            CREATE MACRO repoints() AS {not changes};
            CREATE MACRO first_night() AS '{moments[0]:%Y-%m-%d %H:%M}';
            CREATE MACRO last_night() AS '{last:%Y-%m-%d %H:%M}';
            {Path(__file__).with_suffix(".sql").read_text(encoding="utf-8")}""")
        for moment in moments:
            (night := folder / f"{moment:%Y-%m-%d}").mkdir(exist_ok=True)
            for name in tables:
                rows = _export(name, moment, only_changes=changes and moment > moments[0])
                database.execute(f"COPY ({rows}) TO {literal(night / f'{name}.csv')}")
    return [folder / f"{moment:%Y-%m-%d}" for moment in moments]


def _export(name: str, moment: datetime, only_changes: bool) -> str:
    table = TABLES[name]
    now, before = (f"{name}_on('{one:%Y-%m-%d %H:%M}')" for one in (moment, moment - timedelta(days=1)))
    if table.snapshot or not only_changes:
        return f"FROM {now}"
    rows = f"FROM {now} EXCEPT FROM {before}"
    if name in CAN_LOSE_ROWS:
        gone = f"SELECT * REPLACE ('yes' AS deleted) FROM {before} ANTI JOIN {now} USING ({', '.join(table.key)})"
        rows = f"({rows}) UNION ALL {gone}"
    return f"FROM ({rows}) ORDER BY ALL"
