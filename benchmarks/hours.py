"""The forecast by hour beside its two rules, on a made-up hospital's last weeks: `hours.py [seed] [beds]`.

The model of leaving is trained before those weeks, and each meeting knows only what was known at it.
"""

import sys
import tempfile
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from pathlib import Path

import pandas as pd

from hospflow_core.demo import create
from hospflow_core.inpatient.census.hourly.replay import replay
from hospflow_core.inpatient.census.hourly.scoring import track_record
from hospflow_core.simulate import Plan, simulate
from hospflow_core.tasks import TASKS
from hospflow_core.training import Models
from hospflow_core.workspace import Workspace

TODAY, DAYS = date(2026, 6, 16), 56


def main(seed: int = 2027, beds: int = 120) -> None:
    first = TODAY - timedelta(days=DAYS + 1)
    with tempfile.TemporaryDirectory() as scratch:
        exports, root = Path(scratch, "exports"), Path(scratch, "workspace")
        simulate(exports, Plan(beds=beds, days=400, seed=seed, today=TODAY))
        create(root, exports)
        workspace = Workspace.open(root)
        models = Models(workspace, datetime.combine(first, time()), quick=True)
        models.train(TASKS["discharge"], "A benchmark.")
        run = replace(models.run(TASKS["discharge"]), facts=workspace.facts())
        scores = replay(run, pd.Series(pd.date_range(first, periods=DAYS)), as_validated=False)
    for by in (["scope"], ["scope", "hour"]):
        print(track_record(scores, by).drop(columns=["first", "last"]).round(2).to_string(index=False))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
