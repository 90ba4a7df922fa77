"""Observed against expected stay, by service, diagnosis group and facility.

A group is measured against its peers: its expected stays come from a model that saw none of its stays.
Leaving out only its name would not do, since a service's own DRGs would learn its habits and excuse them.
"""

import numpy as np
import pandas as pd

from hospflow_core.inpatient.case_mix.effects import Effects
from hospflow_core.inpatient.case_mix.published import COMPARED, EVERYWHERE, FEWEST_SHOWN, OTHERS
from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.preprocessing import RAREST_CATEGORY
from hospflow_core.learning.sampling import in_sample

FOLDS, MOST_LEARNED = 8, 300_000
LEADS = ("drg", "diagnosis_group", "procedure_group")
NOT_CASE_MIX = ["service", "facility", "payer"]  # who gave the care, and who paid, excuses no night
COLUMNS = [
    "by",
    "facility",
    "group",
    "stays",
    "observed",
    "expected",
    "ratio",
    "low",
    "high",
    "extra_bed_days",
    "matched",
]


def observed_against_expected(dataset: Dataset) -> pd.DataFrame:
    features, tables = dataset.features, []
    sampled = in_sample(dataset.groups, MOST_LEARNED)
    compared = [name for name in COMPARED if features[name].nunique() > 1]
    for by in compared:
        stays = against_peers(dataset, by, sampled)
        tables.append(_compared(stays.assign(facility=EVERYWHERE, group=features[by])).assign(by=by))
        if by == "facility":  # a facility's own services and diagnoses, against the other facilities'
            stays = stays.assign(facility=features[by])
            tables += [
                _compared(stays.assign(group=features[part])).assign(by=part)
                for part in compared
                if part != by
            ]
    return pd.concat(tables, ignore_index=True)[COLUMNS] if tables else pd.DataFrame(columns=COLUMNS)


def lead_of(features: pd.DataFrame) -> str:
    """The feature that says best what kind of stay it was; empty if there is none."""
    return next((name for name in LEADS if name in features and features[name].nunique() > 1), "")


def against_peers(dataset: Dataset, by: str, sampled: np.ndarray) -> pd.DataFrame:
    """Row for row: the `observed` and `expected` nights, and the `peers` behind the expected.

    Those are the stays of its `kind` where it is `matched`, and otherwise all of the peers' stays.
    Where peers are too many, those `sampled` stand for them.
    """
    groups = pd.factorize(dataset.features[by], sort=True, use_na_sentinel=False)[0]
    folds = np.argsort(np.argsort(-np.bincount(groups), kind="stable"))[groups] % FOLDS  # dealt out by size
    dataset = dataset.with_features(
        dataset.features[dataset.features.columns.difference([*NOT_CASE_MIX, by])]
    )
    lead = lead_of(dataset.features)
    kinds = pd.factorize(dataset.features[lead], use_na_sentinel=False)[0] if lead else np.zeros_like(groups)
    found = np.empty((len(dataset), 3))
    for fold in np.unique(folds):
        own = folds == fold
        peers = ~own & sampled if (~own).sum() > MOST_LEARNED else ~own
        found[own, 0] = Effects().learn(dataset[peers]).predict(dataset.features[own])
        alike = np.bincount(kinds[peers], minlength=kinds.max() + 1)[kinds[own]]
        found[own, 1] = matched = alike >= RAREST_CATEGORY
        found[own, 2] = np.where(matched, alike, peers.sum())
    stays = pd.DataFrame(found, columns=["expected", "matched", "peers"])
    return stays.assign(observed=dataset.outcome, kind=np.where(stays["matched"], kinds, -1))


def _compared(stays: pd.DataFrame) -> pd.DataFrame:
    """Each group's mean stays, and their ratio with its 95% interval."""
    keys, observed, expected = ["facility", "group"], stays["observed"], stays["expected"]
    products = stays.assign(stays=1, oo=observed**2, oe=observed * expected, ee=expected**2)
    by_kind = products.groupby([*keys, "kind"], dropna=False).sum()
    # The peers are a sample too, and all stays of a kind lean on the same ones.
    by_kind["leaning"] = by_kind["ee"] * by_kind["stays"] ** 2 / by_kind["peers"]
    sums = by_kind.groupby(keys, dropna=False).sum().reset_index()
    sums["group"] = sums["group"].where(sums["stays"] >= FEWEST_SHOWN)
    sums[keys] = sums[keys].astype("str").fillna(OTHERS)
    sums = sums.groupby(keys, as_index=False).sum()
    sums = sums[sums["stays"] >= FEWEST_SHOWN]
    count, ratio = sums["stays"], sums["observed"] / sums["expected"]
    # A small group that happens to lack a very long stay would look too sure, so all groups set a floor.
    usual = (observed / expected).var()
    own = sums["oo"] - 2 * ratio * sums["oe"] + ratio**2 * sums["ee"]
    variance = np.maximum(own, usual * ratio**2 * sums["ee"]) / sums["observed"].clip(lower=1) ** 2
    error = np.sqrt(variance + usual * sums["leaning"] / sums["expected"] ** 2)
    return sums[[*keys, "stays"]].assign(
        observed=sums["observed"] / count,
        expected=sums["expected"] / count,
        ratio=ratio,
        low=ratio * np.exp(-1.96 * error),
        high=ratio * np.exp(1.96 * error),
        extra_bed_days=sums["observed"] - sums["expected"],
        matched=sums["matched"] / count,
    )
