"""The nights of a whole stay, learned directly from what is known at admission."""

from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.inpatient.leaving.features import TODAY, at_admission, stay_features
from hospflow_core.inpatient.leaving.pairs import LAST_DAY, LONGEST_STAY
from hospflow_core.learning.linear import Linear
from hospflow_core.learning.task import numbered
from hospflow_core.learning.trees import BoostedTrees
from hospflow_core.workspace.facts import Facts

FEWEST_STAYS, MOST_STAYS = 200, 20_000
EQUAL_UP_TO = 12_000  # stays; past it the hazard is the surer of the two, and counts for more
TREES = {"objective": "poisson", "extra_trees": True, "min_data_in_leaf": 10, "feature_fraction": 0.5}


class WholeStays:
    """A hazard's small daily errors add up over a long stay. This steadies its mean, most where stays are few."""

    def fit(self, facts: Facts, unused: list[str]) -> Self:
        """The last month's admissions are left out, because only the short ones among them have ended."""
        stays = facts.query(
            f"""SELECT stay_id, admitted_at AS as_of, count(*) OVER () AS stays,
                       least(date_diff('day', admitted_at, discharged_at), {LONGEST_STAY}) AS nights
                FROM stays WHERE discharged_at IS NOT NULL AND admitted_at <= $now - INTERVAL {LAST_DAY} DAY
                ORDER BY admitted_at DESC, stay_id LIMIT {MOST_STAYS}""",
            now=facts.moment,
        )
        self.share = 0.0
        if len(stays) >= FEWEST_STAYS and stays["nights"].any():
            self.share = 0.5 * min(1, EQUAL_UP_TO / stays["stays"].iloc[0])
            self.names = [name for name in (*at_admission(facts), "admission_hour") if name not in unused]
            features = self._shown(stay_features(facts, numbered(stays)))
            nights = stays["nights"].to_numpy(float)
            self.linear = Linear("regression", alpha=20, knots=3).fit(features, nights)
            self.trees = BoostedTrees("regression", n_estimators=150, params=TREES).fit(features, nights)
        return self

    def steadied(self, nights: np.ndarray, features: pd.DataFrame) -> np.ndarray:
        """The hazard's expected `nights`, moved toward this regression's."""
        if not self.share:
            return nights
        shown = self._shown(features)
        own = (self.linear.predict(shown).clip(min=0) + np.exp(self.trees.predict(shown))) / 2
        return nights + self.share * (own - nights)

    def _shown(self, features: pd.DataFrame) -> pd.DataFrame:
        return features[self.names].assign(weekday=features[TODAY].dt.day_name())
