"""Three outcomes as two contests: a no-show or not, and for the rest, a late cancellation or not."""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.learning.challengers.classical import Lasso, NaiveBayes
from hospflow_core.learning.challengers.forest import Forest
from hospflow_core.learning.challengers.network import Network
from hospflow_core.learning.challengers.variants import Imputed, Without
from hospflow_core.learning.contest import Contest
from hospflow_core.learning.encoding import MOST_CATEGORIES
from hospflow_core.learning.estimator import Blend, Estimator, GroupAverage, expit
from hospflow_core.learning.examples import Examples
from hospflow_core.learning.linear import Linear
from hospflow_core.learning.task import Model, Run
from hospflow_core.learning.trees import Trees
from hospflow_core.scheduling.drift import Drift, recent_part
from hospflow_core.scheduling.outcomes import LATE_CANCEL
from hospflow_core.scheduling.weather.effect import WithWeather

MAIN, LATE = "no-show", "late cancellation"
DEFAULT = "Boosted trees and logistic regression"


class NoShowModel(Model):
    def fit(self, run: Run, examples: Examples) -> Self:
        self.contests = {MAIN: _contest(run, MAIN).fit(examples)}
        rest = examples[examples.outcome == 0]
        timed = run.facts.query(
            "SELECT 1 FROM appointments WHERE status = 'cancelled' AND cancelled_at IS NOT NULL LIMIT 1"
        )
        if len(rest) and len(timed):
            late = (rest.cases["outcome"] == LATE_CANCEL).to_numpy(float)
            self.contests[LATE] = _contest(run, LATE).fit(replace(rest, outcome=late))
        recent = recent_part(examples)
        recent = recent.at_most(10_000 * max(recent.cases["clinic"].nunique(), 1))
        self.drift = Drift().fit(run, recent, self.contests[MAIN].predict(recent.inputs))
        return self

    def chances(self, inputs: pd.DataFrame, drift: np.ndarray) -> pd.DataFrame:
        """`p_late_cancel` is missing where the export has no cancellation times."""
        no_show, late = expit(self.contests[MAIN].score(inputs) + drift), self.contests.get(LATE)
        late_cancel = (1 - no_show) * late.predict(inputs) if late else np.nan
        return pd.DataFrame({"p_no_show": no_show, "p_late_cancel": late_cancel}, index=inputs.index)


def _contest(run: Run, outcome: str) -> Contest:
    """Every model meets the weather in the same way, so that whichever wins can warn of a storm."""
    challengers: list[Estimator] = []
    if run.compare:
        papers = [Lasso(), Forest(), Network([32, 256, 12])]
        if outcome == MAIN:
            papers += [Imputed("LASSO logistic, chained equations", Lasso()), NaiveBayes()]
            if run.facts.has("weather"):
                challengers.append(Without(f"{DEFAULT}, without weather", _default(), "weather_"))
        challengers += map(WithWeather, papers)
    baseline = GroupAverage("Last outcome repeated", ["last_outcome"])
    return Contest(baseline, WithWeather(_default()), challengers)


def _default() -> Blend:
    trees = Trees(
        num_leaves=31,
        learning_rate=0.22,
        patience=5,
        feature_fraction=0.7,
        max_cat_to_onehot=MOST_CATEGORIES,  # splitting off one category overfits less than making two sets
        bin_construct_sample_cnt=20_000,
        num_threads=1,
    )
    return Blend(DEFAULT, [trees, Linear(penalty=40, knots=4, enough=0.01)], at_once=True)
