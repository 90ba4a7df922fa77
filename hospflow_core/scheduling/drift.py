"""Following each clinic's no-show rate as it drifts, even to a level that the model never saw."""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.ensemble import Wrapper
from hospflow_core.learning.estimator import Estimator, expit, logit
from hospflow_core.learning.preprocessing import column
from hospflow_core.learning.task import Run
from hospflow_core.learning.trailing import TrailingSums, day_numbers, group_codes
from hospflow_core.scheduling.outcomes import NO_SHOW, SETTLED_ON, outcome

RECENT_RATE = "recent_no_show_rate"
YEAR, QUARTER, WEEKS = 364, 91, 21  # in days
FEWEST_VISITS = 100
PRIOR_VISITS = 300  # at which a rate counts as much as the wider or longer one that it is shrunk toward


def recent_rates(run: Run, clinics: pd.Series, as_of: pd.Series) -> np.ndarray:
    """Row for row: the site's rate of the last weeks, moved by how the clinic has differed from the site."""
    daily = run.facts.query(
        f"""SELECT clinic, {SETTLED_ON} AS day, count(*) AS visits, count(*) FILTER (status = '{NO_SHOW}') AS missed
            FROM appointments WHERE {outcome(run)} IS NOT NULL GROUP BY ALL"""
    )
    days, today = day_numbers(daily["day"]), day_numbers(as_of)
    counts = daily[["visits", "missed"]].to_numpy()

    def log_odds(by: list[str], span: int, prior: np.ndarray) -> np.ndarray:
        past, asked = group_codes(daily, clinics.to_frame("clinic"), by)
        visits, missed = TrailingSums(past, days, counts).before(asked, today, span)
        return logit((missed + PRIOR_VISITS * expit(prior)) / (visits + PRIOR_VISITS))

    visits, missed = TrailingSums(0 * days, days, counts).before(0 * today, today, YEAR)
    year = logit((missed + 1) / (visits + 2))
    quarter = log_odds([], QUARTER, year)
    clinic = log_odds(["clinic"], QUARTER, quarter + log_odds(["clinic"], YEAR, year) - year)
    return np.where(visits >= FEWEST_VISITS, expit(log_odds([], WEEKS, quarter) + clinic - quarter), np.nan)


class AtRecentRate(Wrapper):
    """`estimator` learns who misses more than others, and the recent rate sets the level.

    Each outcome is reweighted to what it would be at one steady rate, which is the same as an offset in the
    log odds. A bad year is then not blamed on its providers, nor does a drifting level stop the trees early.
    """

    def __init__(self, estimator: Estimator) -> None:
        super().__init__(estimator.method, estimator)

    def learn(self, train: Dataset, validation: Dataset | None = None) -> Self:
        rates = train.features[RECENT_RATE]
        self.follows_ = bool(rates.notna().any())
        self.usual_ = float(rates.mean()) if self.follows_ else 0.5
        return super().learn(self._steadied(train), validation and self._steadied(validation))

    def offsets(self, X: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({RECENT_RATE: self._shifts(X)})

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.drop(columns=RECENT_RATE)

    def _score(self, X: pd.DataFrame) -> np.ndarray:
        return self._shifts(X) + super()._score(X)

    def _explain(self, X: pd.DataFrame) -> pd.DataFrame:
        return super()._explain(X).join(self.offsets(X))

    def _rates(self, X: pd.DataFrame) -> np.ndarray:
        rates = column(X, RECENT_RATE).to_numpy(float)
        return np.where(np.isfinite(rates) & self.follows_, rates, self.usual_)

    def _shifts(self, X: pd.DataFrame) -> np.ndarray:
        return logit(self._rates(X)) - logit(np.array(self.usual_))

    def _steadied(self, visits: Dataset) -> Dataset:
        rates = self._rates(visits.features)
        weight = np.where(visits.outcome, self.usual_ / rates, (1 - self.usual_) / (1 - rates))
        return replace(visits, weight=weight if visits.weight is None else weight * visits.weight)
