"""The length of a stay: read off the hazard, unless a plain rule did clearly better on the holdout."""

from __future__ import annotations

from datetime import datetime
from typing import Self

import pandas as pd

from hospflow_core.inpatient.case_mix.spread import Spread
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.inpatient.leaving.pairs import LAST_DAY, LONGEST_STAY
from hospflow_core.inpatient.stay.regression import WholeStays
from hospflow_core.learning.baseline import GroupAverage
from hospflow_core.learning.dataset import grouped
from hospflow_core.learning.holdout import Holdout, in_periods, select
from hospflow_core.learning.metrics import squared_errors
from hospflow_core.learning.sampling import in_sample
from hospflow_core.learning.task import Model, Run, numbered
from hospflow_core.workspace.facts import Facts

MEAN_RULE = "Mean stay by procedure"
FEWEST_JUDGED, MOST_JUDGED, MOST_AVERAGED = 50, 1500, 100_000
QUANTILES = {"median_nights": 0.5, "p10": 0.1, "p90": 0.9}
_ENDED = """SELECT stay_id, patient_id, admitted_at AS as_of, admitted_at AS dated, procedure,
                   date_diff('day', admitted_at, discharged_at) AS outcome FROM stays WHERE outcome IS NOT NULL"""


class StayModel(Model):
    task = "stay"

    def fit(self, run: Run) -> Self:
        hazard = run.model(LeavingModel)
        self.hazard_method, since = hazard.method, hazard.validation_begins
        self.judged: Holdout | None = None
        self.rule: MeanRule | None = None
        unused = list(hazard.held_back)
        self.whole_stays = WholeStays().fit(run.facts.at(hazard.trained_as_of), unused)
        if since is None or len(stays := _validation_stays(run.facts, since)) < FEWEST_JUDGED:
            return self
        if "procedure" in unused:
            stays["procedure"] = None
        earlier = WholeStays().fit(run.facts.at(since), unused)
        expected = {
            MEAN_RULE: MeanRule().fit(run.facts.at(since)).mean.predict(stays),
            hazard.method: _by_hazard(run, stays, earlier, as_validated=True)["expected_nights"],
        }
        rows = stays.drop(columns=["procedure", "case_id"]).assign(
            period=in_periods(stays["dated"]), **expected
        )
        self.judged = select(grouped(rows, "stay_id"), squared_errors, [MEAN_RULE], hazard.method)
        if self.judged.winner == MEAN_RULE:
            self.rule = MeanRule().fit(run.facts)
        return self

    def holdout(self, outcome: str) -> Holdout | None:
        return self.judged

    @property
    def method(self) -> str:
        return self.judged.label if self.judged else self.hazard_method

    def predict(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        """Row for row, `expected_nights` and each of `QUANTILES`."""
        return self.rule.predict(run.facts, cases) if self.rule else _by_hazard(run, cases, self.whole_stays)


class MeanRule:
    def fit(self, facts: Facts) -> Self:
        stays = facts.query(f"{_ENDED} ORDER BY admitted_at DESC, stay_id LIMIT {MOST_AVERAGED}")
        nights = stays["outcome"].to_numpy()
        self.mean = GroupAverage(MEAN_RULE, "procedure", "regression").fit(stays, nights)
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


def _by_hazard(
    run: Run, cases: pd.DataFrame, whole_stays: WholeStays, *, as_validated: bool = False
) -> pd.DataFrame:
    hazard = run.model(LeavingModel)
    features = hazard.features(run, cases)
    curves = hazard.curves(features, run.facts.site, LONGEST_STAY, as_validated=as_validated)
    quantiles = {name: curves.nights_at(share) for name, share in QUANTILES.items()}
    return pd.DataFrame(
        {"expected_nights": whole_stays.steadied(curves.expected_nights(), features), **quantiles}
    )


def _validation_stays(facts: Facts, since: datetime) -> pd.DataFrame:
    """The last month's admissions are left out, because only the short ones among them have ended."""
    stays = facts.query(
        f"{_ENDED} AND admitted_at BETWEEN $since AND $now - INTERVAL {LAST_DAY} DAY ORDER BY stay_id",
        since=since,
        now=facts.moment,
    )
    return numbered(stays[in_sample(stays["stay_id"], MOST_JUDGED)])
