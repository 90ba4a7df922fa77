"""Makes the small workspace that later versions must still open: `python -m tests.access.stored_workspace`.

Run it once for each format, with the commit that releases it. `format-1.zip` is a smaller one with baselines for
discharge and stay; `format-1-trained` was written by commit a9a15ec with every real model, the network too.
"""

import json
import shutil
import tempfile
from datetime import date
from pathlib import Path

import pandas as pd

from hospflow_core import pipeline
from hospflow_core.intake import import_files
from hospflow_core.simulate import Plan, simulate
from hospflow_core.tables import TABLES
from hospflow_core.workspace import Workspace, work
from hospflow_core.workspace.manifest import FORMAT
from tests.access import rows
from tests.browser.signing_in import add_account

STORED = Path(__file__).with_name("stored")
SCORES = {
    "no-show": "p_no_show",
    "discharge": "p_discharge",
    "stay": "expected_nights",
    "census": "mean",
    "readmission": "p_readmit",
    "case-mix": "expected_nights",
}


def contents(workspace, tasks=SCORES):
    """Rows of facts and of work, and what each stored model predicts."""
    facts = workspace.facts()
    return (
        {f"facts: {name}": len(facts.query(f"SELECT 1 FROM {name}")) for name in TABLES if facts.has(name)}
        | {f"work: {name}": len(saved) for name, saved in rows.everything(workspace).items() if saved}
        | {f"mean: {task}": float(pipeline.predict(workspace, task)[SCORES[task]].mean()) for task in tasks}
    )


def make():
    with tempfile.TemporaryDirectory() as folder:
        exports, workspace = Path(folder, "exports"), Workspace.create(Path(folder, "workspace"))
        simulate(exports, Plan(beds=45, days=480, seed=11, today=date(2026, 2, 10)))
        events = pd.read_csv(exports / "events.csv", dtype=str, keep_default_na=False)
        events.sort_values("occurred_at").tail(4000).to_csv(exports / "events.csv", index=False)
        stays, visits = (
            pd.read_csv(exports / f"{name}.csv", dtype=str) for name in ("stays", "appointments")
        )
        stays.drop(columns="procedure").to_csv(
            exports / "stays.csv", index=False
        )  # or its mean stay would serve
        visits[::4].to_csv(exports / "appointments.csv", index=False)
        import_files(workspace, [exports])
        pipeline.refresh(workspace)
        add_account(workspace)
        rows.fill(workspace, "stored")
        STORED.mkdir(exist_ok=True)
        (STORED / f"format-{FORMAT}-trained.json").write_text(
            json.dumps(contents(workspace), indent=1) + "\n"
        )
        work.engine(workspace).dispose()
        (workspace.root / "taken.json").unlink()  # it names the temporary folder
        shutil.make_archive(str(STORED / f"format-{FORMAT}-trained"), "xztar", workspace.root)


if __name__ == "__main__":
    make()
