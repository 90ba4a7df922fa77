"""The hazard: on each coming day, the chance of leaving alive and the chance of dying."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.inpatient.barriers.charting import Charting
from hospflow_core.inpatient.leaving import pairs
from hospflow_core.inpatient.leaving.curves import Curves
from hospflow_core.inpatient.leaving.features import MEDIAN, at_admission, on_day, stay_features
from hospflow_core.inpatient.leaving.hazard import Hazard
from hospflow_core.inpatient.settings import HuddleSettings
from hospflow_core.learning.baseline import GroupAverage
from hospflow_core.learning.challengers.network import Network
from hospflow_core.learning.dataset import Dataset, grouped
from hospflow_core.learning.estimator import Estimator, expit
from hospflow_core.learning.selection import ModelSelection
from hospflow_core.learning.task import Model, Run
from hospflow_core.learning.trees import BoostedTrees
from hospflow_core.workspace.settings import Site

MOST_MOMENTS, QUICK_MOMENTS = 120_000, 35_000
LEAVING = "score_for_leaving"
PAIRS_AT_ONCE = 200_000


class LeavingModel(Model):
    task = "discharge"

    def fit(self, run: Run) -> Self:
        cut_off = run.workspace.settings(HuddleSettings).cut_off
        moments = pairs.moments(run.facts, cut_off, QUICK_MOMENTS if run.quick else MOST_MOMENTS)
        self.charting = Charting().fit(run)
        self.usual_nights = pairs.median_nights(run.facts)
        asked = pairs.asked(moments, run.facts.moment)
        features = self.features(run, moments).iloc[asked["case_id"]].reset_index(drop=True)
        features = on_day(features, asked["days_ahead"].to_numpy(), run.facts.site)
        cases = grouped(asked.drop(columns=["case_id", "ended", "died"]), "stay_id")
        died = (asked["ended"] & asked["died"]).to_numpy()
        left = asked["ended"].to_numpy() & ~died
        leaving = self._leaving(run).learn(Dataset(cases, features, left))
        rest = Dataset(cases, features, died)[~left]
        scored = rest.features.assign(**{LEAVING: leaving.decision_function(rest.features)})
        dying = _dying(run).learn(rest.with_features(scored))
        self.selections = {self.task: leaving, "death": dying}
        self.validated = [leaving.validated(), dying.validated()]
        self.validation_begins: datetime | None = None
        if holdout := leaving.holdout_:
            self.validation_begins = max(one.rows["dated"].min() for one in (holdout, dying.holdout_) if one)
            # It learns about many days ahead, but is reported as the huddle uses it: each morning, on that day.
            leaving.holdout_ = replace(holdout, rows=holdout.rows[holdout.rows["is_morning"]])
        return self

    def _leaving(self, run: Run) -> ModelSelection:
        constraints = self.charting.directions
        return ModelSelection(
            GroupAverage("Median stay by procedure", "days_past_median"),
            Hazard(at_admission(run.facts), constraints, run.quick),
            [Network([64, 32], constraints)] if run.compare else [],
            run.periods,
        )

    def features(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        """Row for row, from each case's `case_id`, `stay_id` and `as_of`."""
        stays = stay_features(run.facts, cases)
        usual = stays["procedure"].astype("str").map(self.usual_nights)
        stays[MEDIAN] = usual.fillna(self.usual_nights[""]).astype(float)
        return pd.concat([stays, self.charting.inputs(run, cases)], axis=1)

    def chance_today(self, features: pd.DataFrame, site: Site) -> np.ndarray:
        """The chance of leaving alive today: day 0 of `curves`."""
        return self.selections[self.task].predict_mean(on_day(features, 0, site))

    def explain_today(self, features: pd.DataFrame, site: Site) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The attributions of that chance's log odds, and the features that they belong to."""
        today = on_day(features, 0, site)
        return self.selections[self.task].explain(today), today

    def curves(
        self,
        features: pd.DataFrame,
        site: Site,
        days: int = pairs.LAST_DAY + 1,
        *,
        as_validated: bool = False,
    ) -> Curves:
        """`as_validated` uses the estimators as they were before they saw the latest period."""
        served: list[Estimator] = [self.selections[self.task], self.selections["death"]]
        leaving, dying = self.validated if as_validated else served
        hazards = np.empty((2, len(features), days))
        for start in range(0, len(features), step := PAIRS_AT_ONCE // days):
            some = features.iloc[start : start + step]
            repeated = some.iloc[np.repeat(np.arange(len(some)), days)].reset_index(drop=True)
            asked = on_day(repeated, np.tile(np.arange(days), len(some)), site)
            score = leaving.decision_function(asked)
            both = [expit(score), dying.predict_mean(asked.assign(**{LEAVING: score}))]
            hazards[:, start : start + step] = np.reshape(both, (2, -1, days))
        return Curves(*hazards)


def _dying(run: Run) -> ModelSelection:
    """Deaths are few, so these trees are small.

    The sickest leave slowly but die sooner. Shown the score for leaving, this model errs against that
    one instead of adding to it, which steadies the length of stay.
    """
    params = {"learning_rate": 0.15, "num_leaves": 6, "min_data_in_leaf": 200, "feature_fraction": 0.8}
    trees = BoostedTrees(monotone_constraints={LEAVING: -1}, params=params)
    return ModelSelection(GroupAverage("Admission type", "admission_type"), trees, periods=run.periods)
