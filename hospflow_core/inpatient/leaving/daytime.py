"""What the daily hazard misses in a chart that is read during the day, learned from moments at any hour."""

from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.inpatient.days import DAY, HOUR
from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.estimator import BASE
from hospflow_core.learning.sampling import in_sample, stable_hash
from hospflow_core.learning.task import numbered
from hospflow_core.learning.trees import BoostedTrees
from hospflow_core.workspace.facts import Facts

MOST_MOMENTS, QUICK_MOMENTS, MOST_A_DAY = 24_000, 6000, 3
FEWEST_LEAVERS = 150
CHARTED_HOUR = "charted_until_hour"  # missing where the chart has had no news today
_DAILY = "daily_score"
TREES = {"learning_rate": 0.1, "num_leaves": 12, "min_data_in_leaf": 100, "lambda_l2": 30}


def later_moments(facts: Facts, mornings: pd.DataFrame, most: int) -> pd.DataFrame:
    """Moments drawn from the rest of these patient-days, most of them in working hours, if still in bed then."""
    draws = range(min(MOST_A_DAY, most // max(len(mornings), 1) + 1))
    moments = pd.concat(mornings.assign(draw=draw) for draw in draws)
    moments = moments[in_sample(moments["stay_id"], most)]
    keys = moments[["stay_id", "as_of", "draw"]]
    hours = 12 * (stable_hash(keys, "hour") + stable_hash(keys, "another hour"))
    later = (moments["as_of"].dt.normalize() + hours * HOUR).dt.floor("min")
    moments = moments.assign(as_of=later)[later > moments["as_of"]]
    moments = moments.merge(facts.query("SELECT stay_id, discharged_at_known_at AS gone_at FROM stays"))
    is_over = moments["as_of"].dt.normalize() + DAY <= facts.moment
    return numbered(moments[is_over & ~(moments["gone_at"] <= moments["as_of"])].sort_values(list(keys)))


class Daytime:
    """Boosted trees that correct today's log odds. With too little to learn from, they change nothing."""

    def __init__(self) -> None:
        self.trees: BoostedTrees | None = None

    def fit(
        self, moments: Dataset, score: np.ndarray, odds_left: np.ndarray, constraints: dict[str, int]
    ) -> Self:
        """`score` is the daily hazard's, which must not have learned from these days.

        Those who stayed are weighted by `odds_left`. That takes the passing hours out of what is learned, so that
        the clock can put them back without asking the trees again.
        """
        if moments.outcome.sum() >= FEWEST_LEAVERS:
            features = moments.features.assign(**{_DAILY: score})
            weight = np.where(moments.outcome, 1, odds_left)
            weighted = Dataset(moments.cases[["group"]], features, moments.outcome, weight)
            trees = BoostedTrees(patience=10, monotone_constraints=constraints, params=TREES, offset=_DAILY)
            self.trees = trees.learn(*weighted.split()).tuned().learn(weighted)
        return self

    def corrected(self, today: pd.DataFrame, score: np.ndarray) -> np.ndarray:
        if self.trees is None or not (has_news := today[CHARTED_HOUR].notna().to_numpy()).any():
            return score
        return np.where(has_news, self.trees.decision_function(today.assign(**{_DAILY: score})), score)

    def explained(self, today: pd.DataFrame, attributions: pd.DataFrame) -> pd.DataFrame:
        """The daily hazard's attributions, with what the trees add to each of its features."""
        if self.trees is None or not (has_news := today[CHARTED_HOUR].notna()).any():
            return attributions
        own = self.trees.explain(today.assign(**{_DAILY: attributions.sum(axis=1)}))
        own = own.drop(columns=[_DAILY, BASE]).mul(has_news.to_numpy(), axis=0)
        return attributions.add(own, fill_value=0)
