"""The leak alarm. A feature that predicts an outcome implausibly well was probably filled in after it."""

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from hospflow_core.learning.metrics import auroc_error, placements
from hospflow_core.learning.preprocessing import target_encoding
from hospflow_core.learning.sampling import in_sample
from hospflow_core.workspace.facts import Facts, identifier

IMPLAUSIBLE_AUROC = 0.9
FEWEST_OUTCOMES = 50
SAMPLE = 20_000
BLANK_ODDS_RATIO, BY_CHANCE = 20, 1e-6

# For each table with local features: its key, its finished rows, and their outcomes in words and in SQL.
_OUTCOMES = {
    "appointments": (
        "appointment_id",
        "appointments WHERE status IN ('attended', 'no_show')",
        {"a no-show": "status = 'no_show'"},
    ),
    "abstracts": (
        "abstract_id",
        "abstracts WHERE nights IS NOT NULL",
        {"a long stay": "nights > quantile_disc(nights, 0.75) OVER ()"},
    ),
    "stays": (
        "stay_id",
        """(SELECT *, date_diff('day', admitted_at, discharged_at) AS nights,
                   lead(admitted_at) OVER (PARTITION BY patient_id ORDER BY admitted_at, stay_id) AS back_at
            FROM stays) WHERE discharged_at IS NOT NULL""",
        {
            "a long stay": "nights > quantile_disc(nights, 0.75) OVER ()",
            "death": "disposition = 'died'",
            "a return within 30 days": "back_at <= discharged_at + INTERVAL 30 DAY",
        },
    ),
}


def suspects(facts: Facts, table: str) -> dict[str, str]:
    """The table's `extra_…` columns that give an outcome away, each with the evidence in words."""
    extras = facts.extras(table)
    if not extras:
        return {}
    key, finished, outcomes = _OUTCOMES[table]
    columns = [
        *map(identifier, extras),
        *(f'coalesce({sql}, false) AS "{name}"' for name, sql in outcomes.items()),
    ]
    rows = facts.query(f"SELECT {key}, {', '.join(columns)} FROM {finished} ORDER BY {key}")
    rows = rows[in_sample(rows[key], SAMPLE)]
    found: dict[str, str] = {}
    for name in outcomes:
        found = giving_away(rows[extras], rows[name].to_numpy(bool), name) | found
    return found


def giving_away(features: pd.DataFrame, happened: np.ndarray, outcome: str) -> dict[str, str]:
    """Those of any features that give this outcome away, each with the evidence in words."""
    if min(happened.sum(), (~happened).sum()) < FEWEST_OUTCOMES:
        return {}
    encoded = target_encoding().fit_transform(features, happened.astype(float)).filter(list(features))
    evidence = {
        name: _ranks_too_well(values.to_numpy(), happened, outcome)
        or _never_wrong(features[name], happened, outcome)
        for name, values in encoded.items()
    }
    return {name: words for name, words in evidence.items() if words}


def blank_with(features: pd.DataFrame, happened: np.ndarray, outcome: str) -> dict[str, str]:
    """Those features that are usually filled in, but far more often blank where this outcome happened."""
    found, cases, others = {}, happened.sum(), (~happened).sum()
    for name, values in features.items():
        blank = values.isna().to_numpy()
        with_it, without = blank[happened].sum(), blank[~happened].sum()
        odds_ratio = with_it * (others - without) / ((cases - with_it + 0.5) * (without + 0.5))
        if (
            odds_ratio > BLANK_ODDS_RATIO
            and without < others / 2
            and bdtrc(with_it - 1, cases, blank.mean()) < BY_CHANCE
        ):
            found[name] = (
                f"It is blank in {with_it / cases:.0%} of cases of {outcome}, and in {without / others:.0%} of others."
            )
    return found


def _ranks_too_well(values: np.ndarray, happened: np.ndarray, outcome: str) -> str | None:
    missing = np.isnan(values)
    for fill in (-np.inf, np.inf)[: 1 + missing.any()]:  # being blank can be what gives it away
        placed = placements(happened, np.where(missing, fill, values))
        auroc = 0.5 + abs(placed[happened].mean() - 0.5)
        if auroc - 2 * auroc_error(happened, placed) > IMPLAUSIBLE_AUROC:
            return f"On its own it predicts {outcome} with an AUROC of {auroc:.2f}."
    return None


def _never_wrong(values: pd.Series, happened: np.ndarray, outcome: str) -> str | None:
    """Catches a column that marks only some of the outcomes, but those for certain."""
    places = pd.factorize(values, use_na_sentinel=False)[0]
    cases, hits = np.bincount(places), np.bincount(places, happened)
    certain = (hits >= max(FEWEST_OUTCOMES, 0.05 * happened.sum())) & (hits >= 0.98 * cases)
    if certain.any() and happened.mean() < 0.5:
        return f"Some of its values go with {outcome} in {hits[certain].sum():,.0f} of {cases[certain].sum():,} cases."
    return None
