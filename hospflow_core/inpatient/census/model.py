"""The census model. A replay of the hospital's later months tests it, and gives it its first errors to learn from."""

from __future__ import annotations

import logging
import secrets
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.errors import NoHistoryError
from hospflow_core.inpatient.census import present
from hospflow_core.inpatient.census.candidates import METHODS, candidates, judge, members
from hospflow_core.inpatient.census.flow import Beds, Flow
from hospflow_core.inpatient.census.history import History
from hospflow_core.inpatient.census.published import SAME_AS_TODAY, SARIMA
from hospflow_core.inpatient.census.ranges import with_ranges
from hospflow_core.inpatient.census.sarima import Sarima
from hospflow_core.inpatient.census.settings import BedSettings
from hospflow_core.inpatient.days import DAY, YEAR
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.learning.dataset import VALIDATION_SHARE
from hospflow_core.learning.holdout import Holdout, unjudged
from hospflow_core.learning.task import Model, Run

log = logging.getLogger(__name__)

FEWEST_DAYS = 90
FEWEST_REPLAYED, MOST_REPLAYED = 28, 182  # days
MOST_PATIENT_DAYS, MOST_PATIENT_DAYS_QUICKLY = 60_000, 6_000  # in a replay
LONGEST_CATCH_UP, MOST_BEDS_DAILY = 91 * DAY, 600
KEYS = ["made_on", "date", "days_ahead", "unit"]


@dataclass(frozen=True)
class Forecast:
    """`rows` has `KEYS`, `mean`, p10, p50 and p90. `beds` are the last morning's.

    `caught_up` has the members of the mornings between training and that one.
    """

    rows: pd.DataFrame
    beds: Beds
    history: History
    caught_up: pd.DataFrame

    @property
    def percentiles(self) -> np.ndarray:
        """For each of the last morning's rows."""
        spread = self.beds.spread.reshape(-1, self.beds.spread.shape[-1])
        mean, stretch = self.rows[["mean", "stretch"]].tail(len(spread)).to_numpy().T
        return mean[:, None] + stretch[:, None] * spread


class CensusModel(Model):
    """`replayed` has the replay's members. `record` has what was made of them, for the midnights that have come:
    `KEYS`, `actual`, p10, p50, p90 and each method's mean.

    The replay uses the hazard as it was validated, before it saw those months. `hazard_saw_replay` says that it
    had too little history for that.
    """

    task = "census"

    def fit(self, run: Run) -> Self:
        self.fit_id = secrets.token_hex(6)
        self.judged: Holdout | None = None
        self.replayed: pd.DataFrame | None = None
        self.record: pd.DataFrame | None = None
        self.sarima: Sarima | None = None
        unseen_since = run.model(LeavingModel).validation_begins
        self.winner, self.hazard_saw_replay = SAME_AS_TODAY, unseen_since is None
        today = pd.Timestamp(run.facts.moment).normalize()
        self.trained_on = today.to_pydatetime()
        history = read_history(run, today - 3 * YEAR, today)
        if history.rows.empty:
            raise NoHistoryError("Nobody was in a bed at midnight in the three years before.")
        self.flow = Flow().fit(run.facts, history)
        # The days between the mornings that it learns from.
        self.step = _step(history.counts[-1].sum(), MOST_BEDS_DAILY)
        if (days := (today - self.flow.start).days) >= FEWEST_DAYS:
            unseen = (today - unseen_since).days if unseen_since else int(VALIDATION_SHARE * days)
            replayed = min(max(unseen, FEWEST_REPLAYED), MOST_REPLAYED, days // 3)
            self.hazard_saw_replay |= replayed > unseen
            self._replay(run, history, today - replayed * DAY)
        return self

    def holdout(self, outcome: str) -> Holdout | None:
        return self.judged

    @property
    def method(self) -> str:
        return self.judged.label if self.judged else unjudged(self.winner)

    def forecast(self, run: Run, moments: pd.Series, caught_up: pd.DataFrame | None = None) -> Forecast:
        """From each of these midnights, or from the present moment.

        The mornings since training are forecast first, for their errors, so it does not matter which nights were
        refreshed. Those that an earlier forecast of this model has `caught_up` with are not worked out again.
        """
        asked = moments.dt.normalize()
        first = min(max(pd.Timestamp(self.trained_on), asked.min() - LONGEST_CATCH_UP), asked.min())
        history = read_history(run, first - YEAR + DAY, asked.max())
        is_now = bool((moments == run.facts.moment).all())
        days = pd.Series(pd.date_range(first, asked.max() - int(is_now) * DAY))
        unscored = (days - self.trained_on).dt.days % self.step > 0
        wanted, made = days[~unscored | days.isin(asked)], []
        if caught_up is not None:
            made.append(caught_up[(caught_up["fit_id"] == self.fit_id) & caught_up["made_on"].isin(wanted)])
            wanted = wanted[~wanted.isin(made[0]["made_on"])]
        mornings = present.at_midnights(run, history, wanted) + ([present.now(run)] if is_now else [])
        for beds in self.flow.beds(run.facts, history, mornings):
            made.append(members(history, beds, self.flow.series, self.sarima, run.facts.site))
        rows = since = pd.concat(filter(len, made), ignore_index=True)
        if self.replayed is not None:
            replayed = self.replayed[self.replayed["made_on"].between(history.first + 7 * DAY, first - DAY)]
            rows = pd.concat([replayed, since], ignore_index=True)
        rows = self._served(candidates(history, rows, days[unscored]))
        return Forecast(
            rows[rows["made_on"].isin(asked)].reset_index(drop=True),
            beds,
            history,
            since[since["made_on"] < asked.max()].assign(fit_id=self.fit_id),
        )

    def _served(self, rows: pd.DataFrame) -> pd.DataFrame:
        return with_ranges(rows.assign(mean=rows[self.winner]))

    def _replay(self, run: Run, history: History, cut: pd.Timestamp) -> None:
        log.info("Replaying the bed forecast from %s", f"{cut:%Y-%m-%d}")
        flow = Flow().fit(run.facts.at(cut.to_pydatetime()), history.between(history.first, cut))
        totals = history.census.sum(axis=1).loc[self.flow.start :]
        sarima = Sarima().fit(totals.loc[:cut]) if run.compare else None
        mornings = present.at_midnights(
            run, history, _replayed_days(history, cut, run.quick), as_validated=True
        )
        made = flow.beds(run.facts, history, mornings)
        self.replayed = pd.concat(
            (members(history, beds, flow.series, sarima, run.facts.site) for beds in made), ignore_index=True
        )
        rows = candidates(history, self.replayed)
        is_due = rows["actual"].notna()
        self.judged = judge(rows[is_due])
        self.winner = self.judged.winner
        self.sarima = Sarima().fit(totals) if self.winner == SARIMA else None
        self.record = self._served(rows)[is_due].filter([*KEYS, "actual", "p10", "p50", "p90", *METHODS])


def read_history(run: Run, first: pd.Timestamp, last: pd.Timestamp) -> History:
    return History.read(run.facts, first, last, run.workspace.settings(BedSettings).waiting_areas)


def _replayed_days(history: History, cut: pd.Timestamp, quick: bool) -> pd.Series:
    """Every day up to yesterday, or for a large hospital every few."""
    most = MOST_PATIENT_DAYS_QUICKLY if quick else MOST_PATIENT_DAYS
    step = _step(history.census.loc[cut:].to_numpy().sum(), most)
    return pd.Series(pd.date_range(cut, history.last - DAY)[::-step][::-1])


def _step(work: float, most: int) -> int:
    """In days, to keep the work under `most` and still visit each weekday."""
    step = int(work // most) + 1
    return step + (step % 7 == 0)
