"""The hazard: on each coming day, the chance of leaving alive and the chance of dying."""

from __future__ import annotations

import copy
from dataclasses import replace
from datetime import datetime
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.inpatient.barriers.charting import Charting
from hospflow_core.inpatient.leaving import pairs
from hospflow_core.inpatient.leaving.curves import Curves
from hospflow_core.inpatient.leaving.features import MEDIAN, at_admission, on_day, stay_inputs
from hospflow_core.inpatient.leaving.hazard import Hazard
from hospflow_core.inpatient.settings import HuddleSettings
from hospflow_core.learning.challengers.network import Network
from hospflow_core.learning.contest import Contest
from hospflow_core.learning.estimator import GroupAverage, expit
from hospflow_core.learning.examples import Examples
from hospflow_core.learning.task import Model, Run
from hospflow_core.learning.trees import Trees
from hospflow_core.workspace.settings import Site

MOST_MOMENTS, QUICK_MOMENTS = 120_000, 35_000
LEAVING = "score_for_leaving"
PAIRS_AT_ONCE = 200_000


class LeavingModel(Model):
    def fit(self, run: Run) -> Self:
        cut_off = run.workspace.settings(HuddleSettings).cut_off
        moments = pairs.moments(run.facts, cut_off, QUICK_MOMENTS if run.quick else MOST_MOMENTS)
        self.charting = Charting().fit(run)
        self.usual_nights = pairs.median_nights(run.facts)
        asked = pairs.asked(moments, run.facts.moment)
        inputs = self.inputs(run, moments).iloc[asked["case_id"]].reset_index(drop=True)
        inputs = on_day(inputs, asked["days_ahead"].to_numpy(), run.facts.site)
        cases = asked.drop(columns=["case_id", "ended", "died"])
        died = (asked["ended"] & asked["died"]).to_numpy()
        left = asked["ended"].to_numpy() & ~died
        leaving = self._leaving(run).fit(Examples(cases, inputs, left))
        rest = Examples(cases, inputs, died)[~left]
        dying = _dying().fit(
            replace(rest, inputs=rest.inputs.assign(**{LEAVING: leaving.score(rest.inputs)}))
        )
        self.contests = {"leaving": leaving, "dying": dying}
        self.judged = {name: contest.judged for name, contest in self.contests.items()}
        return self

    def as_judged(self) -> Self:
        """This model as it was before it saw the later months."""
        earlier = copy.copy(self)
        earlier.contests = self.judged  # type: ignore[assignment]  # `curves` needs only estimators
        return earlier

    @property
    def later_months_begin(self) -> datetime | None:
        held_out = [contest.held_out for contest in self.contests.values() if contest.held_out is not None]
        return None if self.provisional else max(rows["dated"].min() for rows in held_out)

    def _leaving(self, run: Run) -> Contest:
        directions = self.charting.directions
        return Contest(
            GroupAverage("Median stay by procedure", ["days_past_median"]),
            Hazard(at_admission(run.facts), directions, run.quick),
            [Network([64, 32], directions)] if run.compare else [],
        )

    def inputs(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        """Row for row, from each case's `case_id`, `stay_id` and `as_of`."""
        stays = stay_inputs(run.facts, cases)
        usual = stays["procedure"].astype("str").map(self.usual_nights)
        stays[MEDIAN] = usual.fillna(self.usual_nights[""]).astype(float)
        return pd.concat([stays, self.charting.inputs(run, cases)], axis=1)

    def chance_today(self, inputs: pd.DataFrame, site: Site) -> np.ndarray:
        """The chance of leaving alive today: day 0 of `curves`."""
        return self.contests["leaving"].predict(on_day(inputs, 0, site))

    def explain_today(self, inputs: pd.DataFrame, site: Site) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The shares of that chance's log odds, and the inputs that they belong to."""
        today = on_day(inputs, 0, site)
        return self.contests["leaving"].explain(today), today

    def curves(self, inputs: pd.DataFrame, site: Site, days: int = pairs.LAST_DAY + 1) -> Curves:
        hazards = np.empty((2, len(inputs), days))
        for start in range(0, len(inputs), step := PAIRS_AT_ONCE // days):
            some = inputs.iloc[start : start + step]
            repeated = some.iloc[np.repeat(np.arange(len(some)), days)].reset_index(drop=True)
            asked = on_day(repeated, np.tile(np.arange(days), len(some)), site)
            leaving = self.contests["leaving"].score(asked)
            dying = self.contests["dying"].predict(asked.assign(**{LEAVING: leaving}))
            hazards[:, start : start + step] = np.reshape([expit(leaving), dying], (2, -1, days))
        return Curves(*hazards)

    def later_mornings(self) -> pd.DataFrame | None:
        """The later months' mornings, each with its `chance` of leaving that day and whether it `left`."""
        contest = self.contests["leaving"]
        if contest.held_out is None:
            return None
        mornings = contest.held_out[contest.held_out["is_morning"]]
        return pd.DataFrame({"chance": mornings[contest.winner.method], "left": mornings["outcome"]})


def _dying() -> Contest:
    """Deaths are few, so these trees are small.

    The sickest leave slowly but die sooner. Shown the score for leaving, this model errs against that
    one instead of adding to it, which steadies the length of stay.
    """
    trees = Trees(
        directions={LEAVING: -1}, learning_rate=0.15, num_leaves=6, min_data_in_leaf=200, feature_fraction=0.8
    )
    return Contest(GroupAverage("Admission type", ["admission_type"]), trees)
