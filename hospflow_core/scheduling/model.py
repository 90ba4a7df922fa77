"""Three outcomes as two classifiers: a no-show or not, and for the rest, a late cancellation or not."""

from collections.abc import Collection
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.learning import leaks
from hospflow_core.learning.baseline import GroupAverage
from hospflow_core.learning.challengers.classical import Imputed, Lasso, NaiveBayes
from hospflow_core.learning.challengers.forest import Forest
from hospflow_core.learning.challengers.network import Network
from hospflow_core.learning.dataset import Dataset, grouped, recency
from hospflow_core.learning.ensemble import Subset, TunedBlend
from hospflow_core.learning.estimator import Estimator
from hospflow_core.learning.linear import Linear
from hospflow_core.learning.preprocessing import MOST_CATEGORIES, categorised
from hospflow_core.learning.selection import ModelSelection
from hospflow_core.learning.task import Model, Run
from hospflow_core.learning.trees import BoostedTrees
from hospflow_core.scheduling import cases as visits
from hospflow_core.scheduling.drift import RECENT_RATE, AtRecentRate
from hospflow_core.scheduling.features import describe, visit_features
from hospflow_core.scheduling.lookalikes import Lookalikes
from hospflow_core.scheduling.outcomes import ATTENDED, LATE_CANCEL, NO_SHOW
from hospflow_core.scheduling.weather import known
from hospflow_core.scheduling.weather.effect import NOT_WEATHER, WithWeather

MAIN, LATE = "no-show", "late-cancellation"
DEFAULT = "Boosted trees and logistic regression"
HALF_LIFE_DAYS = 365
TREES = {
    "num_leaves": 31,
    "learning_rate": 0.15,
    "max_cat_to_onehot": MOST_CATEGORIES,  # splitting off one category overfits less than making two sets
    "bin_construct_sample_cnt": 20_000,
}


class NoShowModel(Model):
    task = MAIN

    def fit(self, run: Run) -> Self:
        self.trained_as_of, dataset = run.facts.moment, settled_visits(run)
        self.held_back = _giving_away(dataset, run.trusted)
        unused = [*self.held_back, *([RECENT_RATE] if "clinic" in self.held_back else [])]
        dataset = dataset.with_features(dataset.features.assign(**dict.fromkeys(unused, np.nan)))
        self.lookalikes = Lookalikes().fit(run, dataset, self.held_back)
        dataset = dataset.with_features(
            dataset.features.assign(**self.lookalikes.features(run, dataset.cases))
        )
        self.selections = {MAIN: _selection(run, MAIN).learn(dataset)}
        rest = dataset[dataset.outcome == 0]
        timed = run.facts.query(
            "SELECT 1 FROM appointments WHERE status = 'cancelled' AND cancelled_at IS NOT NULL LIMIT 1"
        )
        if len(rest) and len(timed):
            late = (rest.cases["outcome"] == LATE_CANCEL).to_numpy(float)
            self.selections |= {LATE: _selection(run, LATE).learn(replace(rest, outcome=late))}
        return self

    def features(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        return categorised(visit_features(describe(run, cases).join(self.lookalikes.features(run, cases))))

    def chances(self, features: pd.DataFrame) -> pd.DataFrame:
        """`p_late_cancel` is missing where the export has no cancellation times."""
        no_show, late = self.selections[MAIN].predict_mean(features), self.selections.get(LATE)
        late_cancel = (1 - no_show) * late.predict_mean(features) if late else np.nan
        return pd.DataFrame({"p_no_show": no_show, "p_late_cancel": late_cancel}, index=features.index)


def settled_visits(run: Run) -> Dataset:
    cases = grouped(visits.to_learn_from(run), "appointment_id")
    if run.facts.has("weather"):
        cases = cases.join(known.observed(run.facts, cases["dated"]))
    weight = recency(cases["dated"], HALF_LIFE_DAYS) if len(cases) else None
    features = categorised(visit_features(describe(run, cases)))
    return Dataset(cases, features, (cases["outcome"] == NO_SHOW).to_numpy(float), weight)


def _giving_away(dataset: Dataset, trusted: Collection[str]) -> dict[str, str]:
    """An export may rewrite a visit once it is missed or attended: drop its hour, or fill in its payer."""
    sample = dataset.sample(leaks.SAMPLE)
    features = sample.features.drop(columns=[RECENT_RATE, *trusted], errors="ignore")
    ended = sample.cases["outcome"]
    outcomes = {"a no-show": ended == NO_SHOW, "a late cancellation": ended == LATE_CANCEL}
    if outcomes["a late cancellation"].any():
        outcomes["a missed visit"] = ended != ATTENDED
    found: dict[str, str] = {}
    for words, happened in outcomes.items():
        for test in (leaks.blank_with, leaks.giving_away):
            found = test(features, happened.to_numpy(bool), words) | found
    return found


def _selection(run: Run, outcome: str) -> ModelSelection:
    """Every model meets the weather in the same way, so that whichever wins can warn of a storm."""

    def served(estimator: Estimator) -> Estimator:
        return AtRecentRate(estimator) if outcome == MAIN else estimator

    trees = BoostedTrees(patience=10, params=TREES)
    default = served(TunedBlend(DEFAULT, [trees, Linear(alpha=40, knots=4)]))
    challengers: list[Estimator] = []
    if run.compare:
        papers = [Lasso(), Forest(), Network([32, 256, 12])]
        if outcome == MAIN:
            papers += [Imputed("LASSO logistic, chained equations", Lasso()), NaiveBayes()]
            if run.facts.has("weather"):
                challengers.append(Subset(f"{DEFAULT}, without weather", default, NOT_WEATHER))
        challengers += (WithWeather(served(paper)) for paper in papers)
    baseline = served(GroupAverage("Last outcome repeated", "last_outcome"))
    return ModelSelection(baseline, WithWeather(default), challengers, run.periods)
