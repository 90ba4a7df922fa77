"""Replay the last weeks of a workspace: leaving at several hours of the day, the hour itself, and placement.

    python benchmarks/daytime.py WORKSPACE [--days 56]

The models are trained as of the first of those days, and nothing is stored.
"""

import argparse
import time as timer
from dataclasses import replace
from datetime import datetime, time, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import brier_score_loss, roc_auc_score

from hospflow_core.inpatient.leaving.daytime import Daytime
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.inpatient.leaving.orders import follows_order
from hospflow_core.inpatient.placement.model import PlacementModel
from hospflow_core.learning.task import Run, numbered
from hospflow_core.tasks import TASKS
from hospflow_core.training import Models
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.stays import patient_days

HOURS = (0, 8, 11, 14, 17)
ENDS = "SELECT stay_id, admitted_at, discharged_at, disposition FROM stays"


def leaving(run: Run, first: datetime, last: datetime) -> pd.DataFrame:
    model = run.model(LeavingModel)
    cases = numbered(pd.concat(patient_days(run.facts, first, last, time(hour)) for hour in HOURS))
    day = model.day_so_far(run, cases)
    features = model.features(run, cases, day)
    outlook = model.clock.outlook(model.curves(features, run.facts.site, 3), day)
    trained, model.daytime = model.daytime, Daytime()
    untrained = model.clock.outlook(model.curves(features, run.facts.site, 3), day)
    model.daytime = trained

    rows = cases.merge(run.facts.query(ENDS), "left")
    today, hour = rows["as_of"].dt.normalize(), rows["as_of"].dt.hour.to_numpy()
    left_at = (rows["discharged_at"] - today) / pd.Timedelta(hours=1)
    rows = rows.assign(
        hour=hour,
        left=(left_at < 24) & (rows["disposition"] != "died"),
        left_tomorrow=left_at.between(24, 48, "left") & (rows["disposition"] != "died"),
        ordered=follows_order(day) & day["cancelled_at"].isna(),
        chance=outlook.curves.leaves[:, 0],
        tomorrow=outlook.curves.leaves[:, 1],
        untrained=untrained.curves.leaves[:, 0],
        hour_error=(_median_hour(outlook.by_hour, hour) - left_at).abs(),
        usual_error=(_median_hour(_usual_hours(model, hour), hour) - left_at).abs(),
    )
    rows["morning"] = rows["chance"].where(hour == 0).groupby([rows["stay_id"], today]).transform("max")
    return rows.dropna(subset="morning").groupby("hour").apply(_measures).T


def _usual_hours(model: LeavingModel, hour: np.ndarray) -> np.ndarray:
    return np.pad(model.clock.timing.hours[-1], (0, 24))[hour[:, None] + np.arange(24)]


def _median_hour(by_hour: np.ndarray, hour: np.ndarray) -> np.ndarray:
    """Given that the patient leaves today."""
    today = by_hour * (hour[:, None] + np.arange(by_hour.shape[1]) < 24)
    gone = np.pad(today.cumsum(axis=1), ((0, 0), (1, 0)))
    return hour + np.array([np.interp(row[-1] / 2, row, np.arange(len(row))) for row in gone])


def _measures(rows: pd.DataFrame) -> pd.Series:
    unordered, ordered, left = rows[~rows["ordered"]], rows[rows["ordered"]], rows[rows["left"]]
    return pd.Series(
        {
            "patients": len(rows),
            "left": len(left),
            "expected": rows["chance"].sum(),
            "left tomorrow": rows["left_tomorrow"].sum(),
            "expected tomorrow": rows["tomorrow"].sum(),
            "AUROC": _auroc(rows["left"], rows["chance"]),
            "AUROC of the morning's chance": _auroc(rows["left"], rows["morning"]),
            "Brier": brier_score_loss(rows["left"], rows["chance"]),
            "Brier without the daytime trees": brier_score_loss(rows["left"], rows["untrained"]),
            "no order: AUROC": _auroc(unordered["left"], unordered["chance"]),
            "no order: AUROC of the morning's": _auroc(unordered["left"], unordered["morning"]),
            "ordered": len(ordered),
            "ordered: share who left": ordered["left"].mean(),
            "ordered: mean chance": ordered["chance"].mean(),
            "error in the hour": left["hour_error"].mean(),
            "error of the usual hour": left["usual_error"].mean(),
            "ordered: error in the hour": left["hour_error"][left["ordered"]].mean(),
            "ordered: error of the usual hour": left["usual_error"][left["ordered"]].mean(),
        }
    )


def placement(run: Run, first: datetime, last: datetime) -> pd.DataFrame:
    task, model = TASKS["placement"], run.model(PlacementModel)
    cases = task.past_cases(run, first.date(), last.date())
    features = task.features(run, cases)
    rows = cases.join(model.chances(features)).assign(age=features["age"]).merge(run.facts.query(ENDS))
    rows = rows[
        (rows["admitted_at"] >= first) & rows["disposition"].notna() & (rows["disposition"] != "died")
    ]
    rows = rows.assign(placed=rows["disposition"].isin(["facility", "home_care"]))

    def measures(own: pd.DataFrame) -> pd.Series:
        return pd.Series(
            {
                "stays": len(own),
                "share placed": own["placed"].mean(),
                "mean chance": own["p_placement"].mean(),
                "AUROC": _auroc(own["placed"], own["p_placement"]),
                "AUROC of age": _auroc(own["placed"], own["age"].fillna(0)),
                "AUROC for a facility": _auroc(own["disposition"] == "facility", own["p_facility"]),
            }
        )

    morning = rows.groupby("stay_id").cumcount().rename("morning")  # 0 is the admission
    return rows[morning <= 3].groupby(morning).apply(measures).T


def _auroc(happened: pd.Series, chances: pd.Series) -> float:
    return roc_auc_score(happened, chances) if happened.nunique() == 2 else np.nan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--days", type=int, default=56)
    args = parser.parse_args()
    workspace = Workspace.open(args.workspace)
    everything = workspace.facts()
    last = datetime.combine(everything.moment, time()) - timedelta(days=2)
    first = last - timedelta(days=args.days - 1)
    models = Models(workspace, first)
    for name, measure in (("discharge", leaving), ("placement", placement)):
        began = timer.process_time()
        models.train(TASKS[name], "A benchmark.")
        print(f"{name}: {models.ready[name].method}, trained in {timer.process_time() - began:.1f} CPU s")
        print(measure(replace(models.run(TASKS[name]), facts=everything), first, last).round(3).to_string())


if __name__ == "__main__":
    main()
