"""Three outcomes as two classifiers: a no-show or not, and for the rest, a late cancellation or not."""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.learning.baseline import GroupAverage
from hospflow_core.learning.challengers.classical import Imputed, Lasso, NaiveBayes
from hospflow_core.learning.challengers.forest import Forest
from hospflow_core.learning.challengers.network import Network
from hospflow_core.learning.dataset import Dataset, grouped, recency
from hospflow_core.learning.ensemble import Blend, Subset
from hospflow_core.learning.estimator import Estimator, expit
from hospflow_core.learning.linear import Linear
from hospflow_core.learning.preprocessing import MOST_CATEGORIES
from hospflow_core.learning.selection import ModelSelection
from hospflow_core.learning.task import Model, Run
from hospflow_core.learning.trees import BoostedTrees
from hospflow_core.scheduling import cases as visits
from hospflow_core.scheduling.drift import Drift, recent_part
from hospflow_core.scheduling.features import case_features
from hospflow_core.scheduling.outcomes import LATE_CANCEL, NO_SHOW
from hospflow_core.scheduling.weather import known
from hospflow_core.scheduling.weather.effect import NOT_WEATHER, WithWeather

MAIN, LATE = "no-show", "late-cancellation"
DEFAULT = "Boosted trees and logistic regression"
HALF_LIFE_DAYS = 365
TREES = {
    "num_leaves": 31,
    "learning_rate": 0.22,
    "max_cat_to_onehot": MOST_CATEGORIES,  # splitting off one category overfits less than making two sets
    "bin_construct_sample_cnt": 20_000,
}


class NoShowModel(Model):
    task = MAIN

    def fit(self, run: Run) -> Self:
        dataset = settled_visits(run)
        self.selections = {MAIN: _selection(run, MAIN).learn(dataset)}
        rest = dataset[dataset.outcome == 0]
        timed = run.facts.query(
            "SELECT 1 FROM appointments WHERE status = 'cancelled' AND cancelled_at IS NOT NULL LIMIT 1"
        )
        if len(rest) and len(timed):
            late = (rest.cases["outcome"] == LATE_CANCEL).to_numpy(float)
            self.selections |= {LATE: _selection(run, LATE).learn(replace(rest, outcome=late))}
        recent = recent_part(dataset)
        recent = recent.sample(10_000 * max(recent.cases["clinic"].nunique(), 1))
        self.drift = Drift().fit(run, recent, self.selections[MAIN].predict_mean(recent.features))
        return self

    def chances(self, features: pd.DataFrame, drift: np.ndarray) -> pd.DataFrame:
        """`p_late_cancel` is missing where the export has no cancellation times."""
        no_show, late = (
            expit(self.selections[MAIN].decision_function(features) + drift),
            self.selections.get(LATE),
        )
        late_cancel = (1 - no_show) * late.predict_mean(features) if late else np.nan
        return pd.DataFrame({"p_no_show": no_show, "p_late_cancel": late_cancel}, index=features.index)


def settled_visits(run: Run) -> Dataset:
    cases = grouped(visits.to_learn_from(run), "appointment_id")
    if run.facts.has("weather"):
        cases = cases.join(known.observed(run.facts, cases["dated"]))
    weight = recency(cases["dated"], HALF_LIFE_DAYS) if len(cases) else None
    return Dataset(cases, case_features(run, cases), (cases["outcome"] == NO_SHOW).to_numpy(float), weight)


def _selection(run: Run, outcome: str) -> ModelSelection:
    """Every model meets the weather in the same way, so that whichever wins can warn of a storm."""
    default = Blend(DEFAULT, [BoostedTrees(patience=5, params=TREES), Linear(alpha=40, knots=4)])
    challengers: list[Estimator] = []
    if run.compare:
        papers = [Lasso(), Forest(), Network([32, 256, 12])]
        if outcome == MAIN:
            papers += [Imputed("LASSO logistic, chained equations", Lasso()), NaiveBayes()]
            if run.facts.has("weather"):
                challengers.append(Subset(f"{DEFAULT}, without weather", default, NOT_WEATHER))
        challengers += map(WithWeather, papers)
    baseline = GroupAverage("Last outcome repeated", "last_outcome")
    return ModelSelection(baseline, WithWeather(default), challengers, run.periods)
