"""Following a clinic's no-show rate between trainings, even to a level that the model never saw."""

from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.estimator import logit
from hospflow_core.learning.task import Run, numbered
from hospflow_core.scheduling.outcomes import NO_SHOW, outcome

RECENT_DAYS = 90
FEWEST_VISITS = 100
NOISE = 2.5  # standard errors


class Drift:
    """Compares each clinic's recent rate with what the model expected of its last months of training."""

    def fit(self, run: Run, recent: Dataset, chances: np.ndarray) -> Self:
        by_clinic = pd.Series(chances).groupby(_named(recent.cases["clinic"]))
        self.expected: dict[str, float] = by_clinic.mean()[by_clinic.size() >= FEWEST_VISITS].to_dict()
        self.overall, self.trained_as_of = float(chances.mean()), run.facts.moment
        return self

    def shifts(self, run: Run, cases: pd.DataFrame) -> np.ndarray:
        """What to add to the log odds of each case, from its `clinic` and `as_of`; nothing within noise."""
        days = cases["as_of"].clip(lower=self.trained_as_of).dt.normalize()
        asked = pd.DataFrame({"clinic": _named(cases["clinic"]), "day": days})
        recent = asked.merge(_recent(run, asked.drop_duplicates()), how="left")
        visits, missed = (recent[name].to_numpy(float, na_value=0) for name in ("visits", "missed"))
        expected = recent["clinic"].map(self.expected).to_numpy(float, na_value=self.overall)
        gap = logit((missed + expected) / (visits + 1)) - logit(expected)
        noise = NOISE**2 * (1 / (missed + 0.5) + 1 / (visits - missed + 0.5))
        return gap * (1 - noise / np.maximum(gap**2, noise)) * (visits >= FEWEST_VISITS)


def recent_part(dataset: Dataset) -> Dataset:
    dated = dataset.cases["dated"]
    return dataset[(dated > dated.max() - pd.Timedelta(days=RECENT_DAYS)).to_numpy()]


def _named(clinics: pd.Series) -> pd.Series:
    return clinics.astype("str").fillna("")


def _recent(run: Run, asked: pd.DataFrame) -> pd.DataFrame:
    return run.facts.query(
        f"""WITH settled AS (
                SELECT coalesce(clinic, '') AS clinic, {outcome(run)} AS outcome,
                       greatest(starts_at::DATE, (greatest(known_at, status_known_at) - INTERVAL 1 SECOND)::DATE) AS day
                FROM appointments WHERE outcome IS NOT NULL
            ), daily AS (
                SELECT clinic, day, count(*) AS visits, count_if(outcome = '{NO_SHOW}') AS missed
                FROM settled GROUP BY ALL)
            SELECT asked.clinic, asked.day, sum(visits)::DOUBLE AS visits, sum(missed)::DOUBLE AS missed
            FROM asked JOIN daily ON daily.clinic = asked.clinic
                 AND asked.day::DATE - daily.day BETWEEN 1 AND {RECENT_DAYS} GROUP BY ALL""",
        asked=numbered(asked),
    ).astype({"clinic": "str", "day": asked["day"].dtype})
