"""The census model. Its method and its ranges are chosen on a replay of the hospital's later months."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.errors import NoHistoryError
from hospflow_core.inpatient.census import present
from hospflow_core.inpatient.census.candidates import METHODS, candidates, judge
from hospflow_core.inpatient.census.flow import Beds, Flow
from hospflow_core.inpatient.census.history import History
from hospflow_core.inpatient.census.levelling import Levelling
from hospflow_core.inpatient.census.published import SAME_AS_TODAY, SEASONAL
from hospflow_core.inpatient.census.ranges import Ranges
from hospflow_core.inpatient.census.seasonal import SeasonalSeries
from hospflow_core.inpatient.days import DAY, YEAR
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.learning.dataset import VALIDATION_SHARE
from hospflow_core.learning.holdout import Holdout, unjudged
from hospflow_core.learning.task import Model, Run

log = logging.getLogger(__name__)

FEWEST_DAYS, FEWEST_REPLAYED = 90, 28
MOST_REPLAYED, MOST_REPLAYED_QUICKLY = 60_000, 6_000  # patient-days
KEYS = ["made_on", "date", "days_ahead", "unit"]


class CensusModel(Model):
    """`record` is the replay: `KEYS`, `actual`, the served p10, p50 and p90, and each method's mean.

    Its forecasts were levelled and stretched only by errors known when they were made. `hazard_saw_replay` says that,
    for speed, the replay used the hazard in use instead of one trained on the earlier months alone.
    """

    task = "census"

    def fit(self, run: Run) -> Self:
        self.judged: Holdout | None = None
        self.record: pd.DataFrame | None = None
        self.series: SeasonalSeries | None = None
        self.winner, self.hazard_saw_replay = SAME_AS_TODAY, run.quick
        self.levelling, self.ranges = Levelling(), Ranges()
        today = pd.Timestamp(run.facts.moment).normalize()
        history = History.read(run.facts, today - 3 * YEAR, today)
        if history.rows.empty:
            raise NoHistoryError("Nobody was in a bed at midnight in the three years before.")
        self.flow = Flow().fit(run.facts, history)
        days = (today - pd.Timestamp(self.flow.arrivals.start)).days
        if days >= FEWEST_DAYS:
            self._replay(run, history, today - max(int(VALIDATION_SHARE * days), FEWEST_REPLAYED) * DAY)
        return self

    def holdout(self, outcome: str) -> Holdout | None:
        return self.judged

    @property
    def method(self) -> str:
        return self.judged.label if self.judged else unjudged(self.winner)

    def forecast(self, history: History, beds: Beds) -> tuple[pd.DataFrame, np.ndarray]:
        """`KEYS`, `mean`, p10, p50 and p90 for each coming midnight and unit, and each row's percentiles."""
        rows, spread = candidates(history, beds, self.series)
        rows = self.levelling(rows)
        served = rows[KEYS].assign(mean=rows[self.winner]).join(self.ranges.around(rows, self.winner))
        return served, served[["mean"]].to_numpy() + self.ranges.stretch(rows)[:, None] * spread

    def _replay(self, run: Run, history: History, cut: pd.Timestamp) -> None:
        log.info("Replaying the bed forecast from %s", f"{cut:%Y-%m-%d}")
        earlier = replace(run, facts=run.facts.at(cut.to_pydatetime()), compare=False, quick=True)
        try:
            hazard = run.model(LeavingModel) if run.quick else LeavingModel().fit(earlier)
        except NoHistoryError:
            return
        flow = Flow().fit(earlier.facts, history.between(history.first, cut))
        totals = history.census.sum(axis=1).loc[self.flow.arrivals.start :]
        series = SeasonalSeries().fit(totals.loc[:cut]) if run.compare else None
        mornings = present.at_midnights(run, hazard, history, _replayed_days(history, cut, run.quick))
        replay = pd.concat(
            candidates(history, beds, series)[0] for beds in flow.beds(run.facts, history, mornings)
        )
        replay = replay[replay["date"] <= history.last].reset_index(drop=True)
        replay["actual"] = history.census_on(replay["date"], replay["unit"])
        fortnights = list(_fortnights(replay))
        as_made = pd.concat(rows for _, rows in fortnights)
        self.judged = judge(as_made)
        self.winner = self.judged.winner
        self.series = SeasonalSeries().fit(totals) if self.winner == SEASONAL else None
        self.ranges.fit(self.levelling.fit(replay)(replay), self.winner)
        ranges = pd.concat(
            Ranges().fit(past, self.winner).around(rows, self.winner) for past, rows in fortnights
        )
        self.record = as_made[[*KEYS, "actual"]].join([ranges, as_made.filter(METHODS)])


def _replayed_days(history: History, cut: pd.Timestamp, quick: bool) -> pd.Series:
    """Every day up to yesterday, or for a large hospital every few, in steps that visit each weekday."""
    patient_days = history.census.loc[cut:].to_numpy().sum()
    step = int(patient_days // (MOST_REPLAYED_QUICKLY if quick else MOST_REPLAYED)) + 1
    return pd.Series(pd.date_range(cut, history.last - DAY)[:: -(step + (step % 7 == 0))][::-1])


def _fortnights(replay: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """The forecasts that had come due when each fortnight began and those made in it, levelled as then."""
    for start, rows in replay.groupby(pd.Grouper(key="made_on", freq="14D")):
        past = replay[replay["date"] <= start]
        levelling = Levelling().fit(past)
        yield levelling(past), levelling(rows)
