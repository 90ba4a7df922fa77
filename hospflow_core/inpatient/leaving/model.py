"""The model of leaving: each coming day's chance of leaving alive or of dying, and the hour, as of any moment."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.inpatient.barriers.chart import Chart
from hospflow_core.inpatient.barriers.charting import Charting
from hospflow_core.inpatient.leaving import daytime, life_table, pairs
from hospflow_core.inpatient.leaving.curves import Curves
from hospflow_core.inpatient.leaving.day import day_so_far, hours_into
from hospflow_core.inpatient.leaving.daytime import CHARTED_HOUR, Daytime
from hospflow_core.inpatient.leaving.features import (
    FEATURES,
    MEDIAN,
    TODAY,
    at_admission,
    on_day,
    stay_features,
)
from hospflow_core.inpatient.leaving.hazard import Hazard
from hospflow_core.inpatient.leaving.orders import follows_order
from hospflow_core.inpatient.leaving.outlook import FEWEST_DAYS, Clock, Outlook
from hospflow_core.inpatient.settings import HuddleSettings
from hospflow_core.learning import leaks
from hospflow_core.learning.baseline import GroupAverage
from hospflow_core.learning.calibration import Calibration
from hospflow_core.learning.challengers.network import Network
from hospflow_core.learning.dataset import Dataset, grouped
from hospflow_core.learning.estimator import Estimator, expit
from hospflow_core.learning.sampling import in_sample
from hospflow_core.learning.selection import ModelSelection
from hospflow_core.learning.task import Model, Run, numbered
from hospflow_core.learning.trees import BoostedTrees
from hospflow_core.workspace.settings import Site

MOST_FOR_DYING = 150_000
LAST_WEEKS = slice(pairs.LAST_DAY - 13, pairs.LAST_DAY + 1)
LEAVING = "score_for_leaving"
PAIRS_AT_ONCE = 200_000


class LeavingModel(Model):
    task = "discharge"

    def fit(self, run: Run) -> Self:
        cut_off = run.workspace.settings(HuddleSettings).cut_off
        most_moments, most_pairs = _sample_sizes(run)
        moments = pairs.moments(run.facts, cut_off, most_moments)
        self.trained_as_of, self.held_back = run.facts.moment, _filled_in_late(run, moments)
        self.charting = Charting().fit(run)
        self.usual_nights = pairs.median_nights(run.facts)
        asked = pairs.asked(moments, run.facts.moment, most_pairs)
        days_ahead, rows = asked["days_ahead"].to_numpy(), asked["case_id"].to_numpy()
        features = on_day(self.features(run, moments), days_ahead, run.facts.site, rows)
        cases = grouped(asked.drop(columns=["case_id", "ended", "died"]), "stay_id")
        died = (asked["ended"] & asked["died"]).to_numpy()
        left = asked["ended"].to_numpy() & ~died
        everything = Dataset(cases, features, left)
        leaving = self._leaving(run).learn(everything)
        rest = Dataset(cases, features, died)[~left].sample(MOST_FOR_DYING)
        scored = rest.features.assign(**{LEAVING: leaving.decision_function(rest.features)})
        dying = _dying(run).learn(rest.with_features(scored))
        self.selections = {self.task: leaving, "death": dying}
        self.validated = [leaving.validated(), dying.validated()]
        self.validation_begins: datetime | None = None
        self.clock, self.daytime = Clock().fit(run.facts), Daytime()
        if holdout := leaving.holdout_:
            self.validation_begins = max(one.rows["dated"].min() for one in (holdout, dying.holdout_) if one)
            # It learns about many days ahead, but is reported as the huddle uses it: each morning, on that day.
            leaving.holdout_ = replace(holdout, rows=holdout.rows[holdout.rows["is_morning"]])
            if self.charting.has_inputs:
                unseen = (cases["dated"] >= self.validation_begins) & (cases["days_ahead"] == 0)
                self._fit_daytime(run, everything[unseen.to_numpy()])
        return self

    def _fit_daytime(self, run: Run, mornings: Dataset) -> None:
        """On the latest period, which the validated hazard has not seen: it is too sure of the days that it has."""
        most = daytime.QUICK_MOMENTS if run.quick else daytime.MOST_MOMENTS
        days = mornings.cases[["stay_id", "group", "as_of"]].assign(left=mornings.outcome)
        moments = daytime.later_moments(run.facts, days, most)
        day = self.day_so_far(run, moments)
        has_news = (day["read_at"] > day["began_at"]).to_numpy() & ~follows_order(day)
        if not has_news.any():
            return
        moments, day = numbered(moments[has_news]), day[has_news].reset_index(drop=True)
        today, hazard = on_day(self.features(run, moments, day), 0, run.facts.site), self.validated[0]
        calibration = Calibration.fit(hazard.decision_function(mornings.features), mornings.outcome)
        self.daytime.fit(
            Dataset(moments, today, moments["left"].to_numpy()),
            calibration(hazard.decision_function(today)),
            self.clock.timing.odds_left(day),
            self.charting.directions,
        )

    def _leaving(self, run: Run) -> ModelSelection:
        constraints = self.charting.directions
        return ModelSelection(
            GroupAverage("Median stay by procedure", "days_past_median"),
            Hazard(at_admission(run.facts), constraints, run.quick),
            [Network([64, 32], constraints)] if run.compare else [],
            run.periods,
        )

    def day_so_far(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        return day_so_far(run.facts, cases, run.workspace.settings(HuddleSettings).cut_off)

    def outlook(
        self, run: Run, cases: pd.DataFrame, days: int = FEWEST_DAYS, *, as_validated: bool = False
    ) -> Outlook:
        """Row for row, for patients in a bed at any `as_of`. The curves have at least `days`."""
        day = self.day_so_far(run, cases)
        features, days = self.features(run, cases, day), max(days, FEWEST_DAYS)
        return self.clock.outlook(self.curves(features, run.facts.site, days, as_validated=as_validated), day)

    def features(
        self, run: Run, cases: pd.DataFrame, day: pd.DataFrame | None = None, chart: Chart | None = None
    ) -> pd.DataFrame:
        """Row for row, from each case's `case_id`, `stay_id` and `as_of`. After a morning, give its `day_so_far`."""
        stays = stay_features(run.facts, cases)
        stays = stays.assign(**{name: np.nan for name in self.held_back if name in stays})
        usual = stays["procedure"].astype("str").map(self.usual_nights)
        stays[MEDIAN] = usual.fillna(self.usual_nights[""]).astype(float)
        table = life_table.life_table(run.facts, stays, stays[TODAY], self.held_back)
        if day is None:
            stays[CHARTED_HOUR] = np.float32("nan")
        else:
            stays[CHARTED_HOUR] = np.where(
                day["read_at"] > day["began_at"], hours_into(day, "read_at"), np.nan
            )
            cases = cases.assign(as_of=day["read_at"].to_numpy())
        return pd.concat([stays, table, self.charting.inputs(run, cases, chart)], axis=1)

    def chance_today(self, features: pd.DataFrame, site: Site) -> np.ndarray:
        """The chance of leaving alive today: day 0 of `curves`."""
        today = on_day(features, 0, site)
        return expit(self.daytime.corrected(today, self.selections[self.task].decision_function(today)))

    def explain_today(self, features: pd.DataFrame, site: Site) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The attributions of that chance's log odds, and the features that they belong to."""
        today = on_day(features, 0, site)
        return self.daytime.explained(today, self.selections[self.task].explain(today)), today

    def curves(
        self,
        features: pd.DataFrame,
        site: Site,
        days: int = pairs.LAST_DAY + 1,
        *,
        as_validated: bool = False,
    ) -> Curves:
        """As the day began, before the clock and any order count.

        `as_validated` uses the daily estimators as they were before they saw the latest period.
        """
        served: list[Estimator] = [self.selections[self.task], self.selections["death"]]
        leaving, dying = self.validated if as_validated else served
        learned = min(days, pairs.LAST_DAY + 1)
        hazards = np.empty((2, len(features), learned))
        for start in range(0, len(features), step := PAIRS_AT_ONCE // learned):
            some = features.iloc[start : start + step]
            rows, days_ahead = np.divmod(np.arange(len(some) * learned), learned)
            asked = on_day(some, days_ahead, site, rows)
            score = leaving.decision_function(asked)
            deaths, score = dying.predict_mean(asked.assign(**{LEAVING: score})), score.copy()
            score[::learned] = self.daytime.corrected(asked[::learned], score[::learned])
            hazards[:, start : start + step] = np.reshape([expit(score), deaths], (2, -1, learned))
        return _extended(Curves(*hazards), features, days) if days > learned else Curves(*hazards)


def _sample_sizes(run: Run) -> tuple[int, int]:
    """The most moments and pairs to learn from. A chart is slow to read, and makes each row many times wider."""
    charted = run.facts.has("events") or run.facts.has("notes")
    moments = 18_000 if run.quick else 120_000 if charted else 400_000
    if not (charted or run.facts.has("moves")):
        return moments, 0  # nothing is learned during a stay, so a day seen from afar would only repeat it
    return moments, 50_000 if run.quick else 400_000 if charted else 550_000


def _filled_in_late(run: Run, moments: pd.DataFrame) -> dict[str, str]:
    """A column that only finished stays have, such as a procedure coded at discharge, is no use on the ward."""
    admissions = moments[moments["as_of"] == moments["admitted_at"]]
    is_open = admissions["ended_on"].isna()
    admissions = numbered(admissions[is_open | in_sample(admissions["stay_id"], leaks.SAMPLE)])
    own = [
        *(name for name, one in FEATURES.items() if one.sql and not one.earlier),
        *run.facts.extras("stays"),
    ]
    features = stay_features(run.facts, admissions)[[name for name in own if name not in run.trusted]]
    return leaks.blank_with(features, admissions["ended_on"].isna().to_numpy(), "a stay still open")


def _extended(curves: Curves, features: pd.DataFrame, days: int) -> Curves:
    """Past the days that the trees learned, a curve follows the life table, at the pace of its last two weeks."""
    bands = life_table.band_of(features[["nights_so_far"]].to_numpy(int) + np.arange(days))
    table = np.take_along_axis(
        features[life_table.COLUMNS[life_table.SIMILAR]].to_numpy(float), bands, axis=1
    )
    alive, dying, tabled = (
        hazard[:, LAST_WEEKS].mean(axis=1, keepdims=True) for hazard in (curves.alive, curves.dying, table)
    )
    later = (table[:, LAST_WEEKS.stop :] * alive / tabled).clip(max=0.99)
    return Curves(
        np.hstack([curves.alive, later]), np.hstack([curves.dying, np.broadcast_to(dying, later.shape)])
    )


def _dying(run: Run) -> ModelSelection:
    """Deaths are few, so these trees are small.

    The sickest leave slowly but die sooner. Shown the score for leaving, this model errs against that
    one instead of adding to it, which steadies the length of stay.
    """
    params = {"learning_rate": 0.15, "num_leaves": 6, "min_data_in_leaf": 200, "feature_fraction": 0.8}
    trees = BoostedTrees(monotone_constraints={LEAVING: -1}, params=params)
    return ModelSelection(GroupAverage("Admission type", "admission_type"), trees, periods=run.periods)
