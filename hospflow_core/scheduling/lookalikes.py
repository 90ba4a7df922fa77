"""For visits with no patient id: how earlier visits that look the same turned out.

The same age, clinic and weekly hour often mean the same few people, and how they did before says most.
"""

from collections.abc import Collection
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.linear import Linear
from hospflow_core.learning.task import Run, numbered
from hospflow_core.learning.trailing import TrailingSums, day_numbers, group_codes
from hospflow_core.scheduling.drift import YEAR, AtRecentRate
from hospflow_core.scheduling.outcomes import NO_SHOW, SETTLED_ON, outcome
from hospflow_core.workspace.facts import identifier

FEATURES = ["lookalike_visits", "lookalike_no_shows", "lookalike_no_shows_lately"]
LATELY = 42  # days
PRIOR_VISITS = 5
FEWEST_VISITS, MOST_VISITS, MOST_TRAITS = 500, 30_000, 6
LEAST_EVIDENCE = 4  # standard errors; it is the best of many tries

# By the feature that each stands for, its SQL over `appointments`.
_TRAITS = {name: name for name in ("clinic", "provider", "visit_type", "age", "sex", "payer")} | {
    "weekday": "isodow(starts_at)",
    "hour": "hour(starts_at) * 60 + minute(starts_at)",
}


class Lookalikes:
    """`traits` are what two visits must share. There are none where no choice of them predicts anything."""

    def fit(self, run: Run, visits: Dataset, unused: Collection[str]) -> Self:
        """Adds one trait at a time: the one whose groups best foretell what each trait alone leaves unexplained."""
        self.traits: list[str] = []
        visits = visits[np.flatnonzero(visits.cases["patient_id"].isna())[-MOST_VISITS:]]
        if len(visits) < FEWEST_VISITS or not visits.outcome.std():
            return self
        residuals = visits.outcome - AtRecentRate(Linear()).learn(visits).predict_mean(visits.features)
        names = [name for name in (*_TRAITS, *run.facts.extras("appointments")) if name not in unused]
        traits = _traits(run, visits.cases, names)
        codes = pd.DataFrame({name: group_codes(traits, traits[:0], [name])[0] for name in names})
        left, best = [name for name in names if codes[name].any()], float(LEAST_EVIDENCE)
        chosen: list[str] = []
        while left and len(chosen) < MOST_TRAITS:
            evidence = [_evidence(codes[[*chosen, name]], visits.cases, residuals) for name in left]
            chosen.append(left.pop(int(np.argmax(evidence))))
            if max(evidence) > best:
                self.traits, best = chosen.copy(), max(evidence)
        return self

    def features(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        """Row for row, `FEATURES`. No-shows are those per visit beyond the site's own rate."""
        found = pd.DataFrame(np.nan, pd.RangeIndex(len(cases)), FEATURES)
        if not self.traits or not len(cases):
            return found
        past = run.facts.query(
            f"""SELECT {_columns(self.traits)}, {SETTLED_ON} AS day, status = '{NO_SHOW}' AS missed
                FROM appointments WHERE {outcome(run)} IS NOT NULL AND day >= $first::DATE - {YEAR}""",
            first=cases["as_of"].min(),
        )
        groups, asked = group_codes(past, _traits(run, cases, self.traits), self.traits)
        days, today = day_numbers(past["day"]), day_numbers(cases["as_of"])
        counts = np.column_stack([np.ones(len(past), int), past["missed"].to_numpy(int)])
        alike, everyone = TrailingSums(groups, days, counts), TrailingSums(0 * groups, days, counts)

        def excess(span: int) -> np.ndarray:
            visits, missed = alike.before(asked, today, span)
            all_visits, all_missed = everyone.before(0 * asked, today, span)
            return (missed - visits * all_missed / all_visits.clip(min=1)) / (visits + PRIOR_VISITS)

        found[FEATURES] = np.column_stack([alike.before(asked, today, YEAR)[0], excess(YEAR), excess(LATELY)])
        return found.where(cases["patient_id"].isna().reset_index(drop=True), axis=0)


def _columns(names: list[str]) -> str:
    return ", ".join(f"{_TRAITS.get(name) or identifier(name)} AS {identifier(name)}" for name in names)


def _traits(run: Run, cases: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    return run.facts.query(
        f"""SELECT {_columns(names)} FROM cases JOIN {run.facts.own("appointments")} USING (appointment_id)
            ORDER BY case_id""",
        cases=numbered(cases[["appointment_id"]]),
    )


def _evidence(traits: pd.DataFrame, cases: pd.DataFrame, residuals: np.ndarray) -> float:
    """In standard errors, how well the earlier residuals of a visit's group foretell its own."""
    groups = group_codes(traits, traits[:0], list(traits))[0]
    sums = TrailingSums(
        groups, day_numbers(cases["dated"]), np.column_stack([np.ones(len(groups)), residuals])
    )
    visits, total = sums.before(groups, day_numbers(cases["as_of"]), YEAR)
    products = residuals * total / (visits + PRIOR_VISITS)
    return float(products.sum() / max(np.linalg.norm(products), 1e-9))
