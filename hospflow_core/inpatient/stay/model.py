"""The length of a stay: read off the hazard, unless a plain rule did better on the later months."""

from __future__ import annotations

from datetime import datetime
from typing import Self

import pandas as pd

from hospflow_core.inpatient.case_mix.spread import Spread
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.inpatient.leaving.pairs import LAST_DAY
from hospflow_core.learning.estimator import GroupAverage
from hospflow_core.learning.examples import Examples
from hospflow_core.learning.stored import Stored
from hospflow_core.learning.task import Model, Run, numbered
from hospflow_core.workspace.facts import Facts

MEAN_RULE = "Mean stay by procedure"
FEWEST_JUDGED, MOST_JUDGED, MOST_AVERAGED = 50, 1500, 100_000
QUANTILES = {"median_nights": 0.5, "p10": 0.1, "p90": 0.9}
_ENDED = """SELECT stay_id, patient_id, admitted_at AS as_of, admitted_at AS dated, procedure,
                   date_diff('day', admitted_at, discharged_at) AS outcome FROM stays WHERE outcome IS NOT NULL"""


class StayModel(Model):
    """`later_stays` has the stays judged on: their nights as `outcome`, and what each of `methods` expected."""

    def fit(self, run: Run) -> Self:
        hazard: LeavingModel = run.model("discharge")
        self.contests, self.methods, self.winner = {}, [MEAN_RULE, hazard.method], hazard.method
        self.later_stays: pd.DataFrame | None = None
        self.rule: MeanRule | None = None
        since = hazard.later_months_begin
        if since is None or len(stays := _later_stays(run.facts, since)) < FEWEST_JUDGED:
            return self
        expected = pd.DataFrame(
            {
                MEAN_RULE: MeanRule().fit(run.facts.at(since)).mean.predict(stays),
                hazard.method: _by_hazard(hazard.as_judged(), run, stays)["expected_nights"],
            }
        )
        self.later_stays = stays.drop(columns=["procedure", "case_id"]).join(expected)
        self.winner = (expected.sub(stays["outcome"], axis=0) ** 2).mean().idxmin()
        if self.winner == MEAN_RULE:
            self.rule = MeanRule().fit(run.facts)
        return self

    @property
    def provisional(self) -> bool:
        return self.later_stays is None

    @property
    def method(self) -> str:
        return self.winner + (" (baseline)" if self.rule else "")

    def predict(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        """Row for row, `expected_nights` and each of `QUANTILES`."""
        if self.rule:
            return self.rule.predict(run.facts, cases)
        return _by_hazard(run.model("discharge"), run, cases)


class MeanRule(Stored):
    def fit(self, facts: Facts) -> Self:
        stays = facts.query(f"{_ENDED} ORDER BY admitted_at DESC, stay_id LIMIT {MOST_AVERAGED}")
        nights = stays["outcome"].to_numpy()
        self.mean = GroupAverage(MEAN_RULE, ["procedure"], "amount").fit(Examples(stays, stays, nights))
        self.spread = Spread().fit(self.mean.predict(stays), nights)
        return self

    def predict(self, facts: Facts, cases: pd.DataFrame) -> pd.DataFrame:
        stays = facts.query(
            f"SELECT procedure FROM cases JOIN {facts.own('stays')} USING (stay_id) ORDER BY case_id",
            cases=cases[["case_id", "stay_id"]],
        )
        expected = pd.Series(self.mean.predict(stays))
        return expected.to_frame("expected_nights").join(
            self.spread.describe(expected)[list(QUANTILES)].astype(int)
        )


def _by_hazard(hazard: LeavingModel, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
    curves = hazard.curves(hazard.inputs(run, cases), run.facts.site)
    quantiles = {name: curves.nights_at(share) for name, share in QUANTILES.items()}
    return pd.DataFrame({"expected_nights": curves.expected_nights(), **quantiles})


def _later_stays(facts: Facts, since: datetime) -> pd.DataFrame:
    """The last month's admissions are left out, because only the short ones among them have ended."""
    stays = facts.query(
        f"""{_ENDED} AND admitted_at BETWEEN $since AND $now - INTERVAL {LAST_DAY} DAY
            ORDER BY hash(stay_id), stay_id LIMIT {MOST_JUDGED}""",
        since=since,
        now=facts.moment,
    )
    return numbered(stays)
