"""The chance that a patient who leaves alive goes to a facility, or home with care."""

from __future__ import annotations

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.errors import NoHistoryError
from hospflow_core.inpatient.leaving import pairs
from hospflow_core.inpatient.leaving.features import TODAY, stay_features
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.inpatient.settings import HuddleSettings
from hospflow_core.learning import leaks, metrics
from hospflow_core.learning.baseline import GroupAverage
from hospflow_core.learning.dataset import Dataset, grouped
from hospflow_core.learning.ensemble import Blend
from hospflow_core.learning.linear import Linear
from hospflow_core.learning.sampling import stable_hash
from hospflow_core.learning.selection import ModelSelection
from hospflow_core.learning.task import Model, Run, numbered
from hospflow_core.learning.trees import BoostedTrees
from hospflow_core.workspace.stays import patient_days

FACILITY, HOME_CARE = "facility", "home_care"
PLACED = f"disposition IN ('{FACILITY}', '{HOME_CARE}')"
LEFT_ALIVE = "disposition <> 'died'"  # and so has a disposition
WHICH = "facility, of those placed"
MOST_STAYS, QUICK_STAYS = 8000, 2500
UNTRIED_THRESHOLD = 0.5
AGE_BAND, AGES = "age_band", [18, 50, 65, 75, 85]
TREES = {
    "num_leaves": 8,
    "learning_rate": 0.12,
    "min_data_in_leaf": 100,
    "lambda_l2": 50,
    "feature_fraction": 0.5,
}


class PlacementModel(Model):
    task = "placement"

    def fit(self, run: Run) -> Self:
        cases = _labelled(run)
        placed = cases["disposition"].isin([FACILITY, HOME_CARE]).to_numpy()
        if not placed.any():
            raise NoHistoryError("No stay is known to have ended in a facility or in home care.")
        self.held_back = dict(run.model(LeavingModel).held_back)
        features, is_admission = self.features(run, cases), (cases["as_of"] == cases["dated"]).to_numpy()
        extras = [name for name in run.facts.extras("stays") if name not in run.trusted]
        if extras:  # such as the name of the place that the patient went to
            found = leaks.giving_away(features.loc[is_admission, extras], placed[is_admission], "a placement")
            self.held_back |= found
            features = features.drop(columns=list(found))

        dataset = Dataset(
            grouped(cases.drop(columns=["case_id", "disposition"]), "stay_id"), features, placed
        )
        trees = BoostedTrees(params=TREES)
        either = ModelSelection(
            _by_age(),
            Blend("Boosted trees and logistic regression", [trees, Linear(alpha=30)]),
            periods=run.periods,
        ).learn(dataset)
        to_facility = Dataset(dataset.cases, features, (cases["disposition"] == FACILITY).to_numpy())[placed]
        self.selections = {
            self.task: either,
            WHICH: ModelSelection(_by_age(), trees, periods=1).learn(to_facility),
        }

        self.threshold = UNTRIED_THRESHOLD
        if holdout := either.holdout_:
            self.threshold = metrics.balanced_threshold(
                holdout.rows["outcome"].to_numpy(), holdout.predicted.to_numpy()
            )
            # Late in a stay the answer is on the chart. It is reported where it is of use: on the first morning.
            either.holdout_ = replace(holdout, rows=holdout.rows[holdout.rows["is_first_morning"]])
        return self

    def features(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        """The stay and the chart, as the model of leaving reads them."""
        stays = stay_features(run.facts, cases).drop(columns=[TODAY, *self.held_back], errors="ignore")
        ages = stays.get("age", pd.Series(np.nan, stays.index)).astype(float)
        stays[AGE_BAND] = np.where(ages.isna(), np.nan, np.digitize(ages, AGES))
        return stays.join(run.model(LeavingModel).charting.inputs(run, cases).set_axis(stays.index))

    def chances(self, features: pd.DataFrame) -> pd.DataFrame:
        either, facility = (self.selections[name].predict_mean(features) for name in (self.task, WHICH))
        return pd.DataFrame(
            {"p_placement": either, "p_facility": either * facility, "p_home_care": either * (1 - facility)}
        )


def _by_age() -> GroupAverage:
    return GroupAverage("By age", AGE_BAND)


def _labelled(run: Run) -> pd.DataFrame:
    """Of the latest stays that ended alive: the admission, the first morning, and about one later morning in three.

    The last month's admissions are left out, because those who wait for a place are the last to leave.
    """
    stays = run.facts.query(
        f"""SELECT stay_id, patient_id, disposition, admitted_at AS dated, discharged_at_known_at AS matured_at
            FROM stays WHERE {LEFT_ALIVE} AND discharged_at IS NOT NULL
                AND admitted_at <= $now - INTERVAL {pairs.LAST_DAY} DAY
            ORDER BY admitted_at DESC, stay_id LIMIT {QUICK_STAYS if run.quick else MOST_STAYS}""",
        now=run.facts.moment,
    )
    if stays.empty:
        return stays
    cut_off = run.workspace.settings(HuddleSettings).cut_off
    mornings = patient_days(run.facts, stays["dated"].min(), run.facts.moment, cut_off).merge(stays)
    nth = mornings.groupby("stay_id").cumcount()
    is_drawn = (stable_hash(mornings[["stay_id", "as_of"]], "morning") < 1 / 3) & (nth < pairs.LAST_DAY)
    mornings = mornings.assign(is_first_morning=nth == 0)[(nth == 0) | is_drawn]
    cases = pd.concat([mornings, stays.assign(as_of=stays["dated"], is_first_morning=False)])
    return numbered(cases.drop_duplicates(["stay_id", "as_of"]).sort_values(["stay_id", "as_of"]))
