"""The case-mix tables that the Month and Evidence pages read."""

import numpy as np
import pandas as pd

from hospflow_core.inpatient.case_mix import published
from hospflow_core.inpatient.case_mix.features import with_numbers
from hospflow_core.inpatient.case_mix.model import BASELINE, CaseMixModel
from hospflow_core.inpatient.case_mix.observed import lead_of, observed_against_expected
from hospflow_core.inpatient.case_mix.published import (
    BIRTH_WEIGHT,
    EVERYWHERE,
    FEATURES,
    FEWEST_SHOWN,
    OTHERS,
)
from hospflow_core.inpatient.case_mix.tree import readable_tree
from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.estimator import BASE
from hospflow_core.learning.preprocessing import RAREST_CATEGORY
from hospflow_core.workspace.results import Result

STEPS = 10
MOST_EXPLAINED, MOST_IN_TREE = 1500, 200_000
ACCURACY_COLUMNS = ["group", "stays", "mean_nights", "error", "baseline_error", "r2", "baseline_r2"]


def of_model(model: CaseMixModel, dataset: Dataset) -> dict[Result, pd.DataFrame]:
    """What stands for as long as the model does."""
    sample = dataset.sample(MOST_EXPLAINED)
    attributions = model.estimator.explain(sample.features).drop(columns=BASE)
    drivers = (
        attributions.abs().mean().sort_values(ascending=False).rename_axis("input").reset_index(name="nights")
    )
    return {published.ACCURACY: _accuracy(model, dataset), published.DRIVERS: drivers}


def of_abstracts(model: CaseMixModel, dataset: Dataset) -> dict[Result, pd.DataFrame]:
    lead = lead_of(dataset.features)
    compared = _last_year(dataset)
    summary = {
        "stays": len(compared),
        "mean_nights": compared.outcome.mean(),
        "fingerprint": model.fingerprint,
    }
    summary |= {"lead": lead, "method": model.method, "newborns_apart": model.newborns_apart}
    sample = dataset.sample(MOST_IN_TREE)
    return {
        published.SUMMARY: pd.DataFrame([summary]),
        published.OBSERVED: observed_against_expected(compared),
        published.TREE: readable_tree(with_numbers(sample.features), sample.outcome),
        published.CHOICES: _choices(with_numbers(dataset.features), lead),
    }


def _last_year(dataset: Dataset) -> Dataset:
    """With the undated abstracts. A few mistyped dates do not move the year's end."""
    dates = dataset.cases["discharged_on"]
    older = dates <= dates.quantile(0.999, interpolation="lower") - pd.Timedelta(days=365)
    return dataset[~older.to_numpy()] if older.any() else dataset


def _accuracy(model: CaseMixModel, dataset: Dataset) -> pd.DataFrame:
    if (holdout := model.holdout(model.task)) is None:
        return pd.DataFrame(columns=ACCURACY_COLUMNS)
    groups = dataset.cases[["abstract_id"]].assign(group=dataset.features["diagnosis_group"].astype("str"))
    stays = holdout.rows.drop(columns="group").merge(groups, how="left", on="abstract_id")
    common = stays["group"].map(stays["group"].value_counts()) >= FEWEST_SHOWN
    parts = [(EVERYWHERE, stays), *stays.groupby(stays["group"].where(common, OTHERS))]
    rows = []
    for group, own in parts if common.any() else parts[:1]:
        errors = own[[holdout.winner, BASELINE]].sub(own["outcome"], axis=0)
        explained = 1 - (errors**2).mean() / (own["outcome"].var(ddof=0) or np.nan)
        rows.append((group, len(own), own["outcome"].mean(), *errors.abs().mean(), *explained))
    return pd.DataFrame(rows, columns=ACCURACY_COLUMNS).query("stays >= @FEWEST_SHOWN")


def _choices(features: pd.DataFrame, lead: str) -> pd.DataFrame:
    """The values seen with each of the lead's groups, the commonest first; birth weight to 250 g."""
    features = features.assign(
        **{BIRTH_WEIGHT: ((features[BIRTH_WEIGHT] / 250).round() * 250).astype("Int64")}
    )
    features = features.assign(
        **{name: _in_steps(values) for name, values in features.select_dtypes("float").items()}
    )
    group = features[lead] if lead else pd.Series(EVERYWHERE, features.index)
    counts = pd.concat(
        pd.DataFrame({"group": group, "value": values})
        .groupby(["group", "value"], dropna=False)
        .size()
        .reset_index(name="stays")
        .astype({"group": "str", "value": "str"})
        .assign(input=name)
        for name, values in features.items()
    )
    # A local column may hold anything, so a value that could be one patient's is not shown.
    fewest = np.where(counts["input"].isin(list(FEATURES)), RAREST_CATEGORY, FEWEST_SHOWN)
    common = counts["group"].notna() & (counts["stays"] >= fewest)
    choices = counts.loc[common, ["input", "group", "value", "stays"]]
    return choices.sort_values(["stays", "input", "value"], ascending=[False, True, True], ignore_index=True)


def _in_steps(values: pd.Series) -> pd.Series:
    """A number with many values, as the middle value of its tenth."""
    if values.nunique() > STEPS:
        tenths = pd.qcut(values, STEPS, labels=False, duplicates="drop")
        values = values.groupby(tenths).transform("quantile", interpolation="lower")
    return values.map("{:g}".format, na_action="ignore")
