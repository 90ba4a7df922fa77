"""Reading abstracts for the case-mix model."""

import pandas as pd

from hospflow_core.errors import NoHistoryError
from hospflow_core.inpatient.case_mix.published import BIRTH_WEIGHT, FEATURES
from hospflow_core.learning.dataset import VALIDATION_SHARE, Dataset, grouped
from hospflow_core.learning.preprocessing import ColumnTypes
from hospflow_core.workspace.facts import Facts, identifier

LEAST_LEARNED = 0.45  # of the abstracts


def feature_names(facts: Facts) -> list[str]:
    return [*FEATURES, *facts.extras("abstracts")]


def labelled_abstracts(facts: Facts) -> Dataset:
    source = "abstracts WHERE nights IS NOT NULL ORDER BY abstract_id"
    rows = _read(facts, "abstract_id, nights, discharged_on", source)
    if rows.empty:
        raise NoHistoryError("No abstract has its `nights`.")
    cases = _dated(grouped(rows[["abstract_id", "discharged_on"]], "abstract_id"))
    return Dataset(cases, rows[feature_names(facts)], rows["nights"].to_numpy())


def _dated(cases: pd.DataFrame) -> pd.DataFrame:
    """So that the model is judged on later months than it learned from.

    An undated abstract is only learned from. Where the dates leave too little to learn from, none is dated.
    """
    day = cases["discharged_on"]
    day = day.fillna(day.min() - pd.Timedelta(days=1))
    earlier = day < day.quantile(1 - VALIDATION_SHARE, interpolation="lower")
    return cases.assign(dated=day, matured_at=day) if earlier.mean() >= LEAST_LEARNED else cases


def abstract_features(facts: Facts, cases: pd.DataFrame) -> pd.DataFrame:
    source = "cases JOIN abstracts USING (abstract_id) ORDER BY case_id"
    return _read(facts, "case_id", source, cases=cases[["case_id", "abstract_id"]])[feature_names(facts)]


def with_numbers(features: pd.DataFrame) -> pd.DataFrame:
    """With the local columns that hold numbers as numbers."""
    types = ColumnTypes().fit(features.drop(columns=list(FEATURES)))
    numbers = [name for name in types.names_ if name not in types.categories_]
    return features.assign(**types.transform(features)[numbers])


def _read(facts: Facts, keys: str, source: str, **given: pd.DataFrame) -> pd.DataFrame:
    """`keys` and the features. Codes come as categories, since millions of rows of text take gigabytes."""
    coded = [identifier(name) for name in feature_names(facts) if name != BIRTH_WEIGHT]
    types = "".join(
        f"""CREATE TEMP TYPE code_{place} AS ENUM (
                SELECT DISTINCT {name} FROM abstracts WHERE {name} IS NOT NULL ORDER BY {name});"""
        for place, name in enumerate(coded)
    )
    codes = ", ".join(f"{name}::code_{place} AS {name}" for place, name in enumerate(coded))
    weight = f"nullif({BIRTH_WEIGHT}, 0) AS {BIRTH_WEIGHT}"  # all but newborns are given a weight of zero
    return facts.query(f"{types} SELECT {keys}, {codes}, {weight} FROM {source}", **given)
