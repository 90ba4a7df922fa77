"""How often the pilot comparison claims a change where there is none, and how often it finds a planted one.

python benchmarks/pilot.py BEDS SEEDS
"""

import sys
import tempfile
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from hospflow_core import pipeline
from hospflow_core.intake import import_files
from hospflow_core.month import pilot, published
from hospflow_core.simulate import Pilot, Plan, simulate_stays
from hospflow_core.workspace import Workspace, results

TODAY, GO_LIVE, DAYS = date(2026, 1, 1), date(2025, 7, 1), 600
PILOT_UNITS, PLACEBOS = 2, 8


def days_of(plan: Plan) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        simulate_stays(Path(folder, "exports"), plan)
        workspace = Workspace.create(Path(folder, "workspace"), demo=True)
        import_files(workspace, [Path(folder, "exports")], made_up=True)
        pipeline.refresh(workspace, [published.TASK])
        days = results.latest(workspace, published.DAYS)
    assert days is not None
    return days


def wards(days: pd.DataFrame) -> list[str]:
    """Those that patients go home from."""
    stays = days[days["measure"] == "stay"].groupby("unit")["cases"].sum()
    return stays.index[stays > stays.median() / 3].tolist()


def placebos(days: pd.DataFrame, random: np.random.Generator) -> list[bool]:
    """Whether anything is claimed for one to three units drawn by lot, some of them going live on different days."""
    claimed = []
    for _ in range(PLACEBOS):
        units = random.choice(wards(days), random.integers(1, 4), replace=False)
        ago = random.choice(random.integers(60, 270, 2), len(units))
        dates = pd.Series(days["day"].max() - pd.to_timedelta(ago, "D"), units)
        claimed.append(pilot.compare(days, dates)["verdict"].isin([pilot.BETTER, pilot.WORSE]).any())
    return claimed


def main(beds: int, seeds: int) -> None:
    claimed, found = [], []
    for seed in range(seeds):
        plan, random = Plan(beds, DAYS, seed, TODAY), np.random.default_rng(seed)
        days = days_of(plan)
        claimed += placebos(days, random)
        units = tuple(map(str, random.choice(wards(days), PILOT_UNITS, replace=False)))
        planted = days_of(replace(plan, pilot=Pilot(units, GO_LIVE, days_saved=0.5, hours_earlier=1)))
        found.append(pilot.compare(planted, pd.Series(pd.Timestamp(GO_LIVE), list(units))))
    print(f"{beds} beds, {len(wards(days))} wards, {seeds} hospitals")
    print(f"Claimed something with nothing planted: {sum(claimed)} of {len(claimed)}")
    print(pd.concat(found).groupby("measure")["verdict"].value_counts().unstack(fill_value=0))
    print(pd.concat(found).groupby("measure")[["change", "low", "high"]].mean().round(3))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
