"""Reading abstracts for the case-mix model."""

import pandas as pd

from hospflow_core.errors import NoHistoryError
from hospflow_core.inpatient.case_mix.published import BIRTH_WEIGHT, FEATURES
from hospflow_core.learning.dataset import Dataset, grouped
from hospflow_core.workspace.facts import Facts

_CODED = [name for name in FEATURES if name != BIRTH_WEIGHT]


def labelled_abstracts(facts: Facts) -> Dataset:
    rows = _read(facts, "abstract_id, nights", "abstracts WHERE nights IS NOT NULL ORDER BY abstract_id")
    if rows.empty:
        raise NoHistoryError("No abstract has its `nights`.")
    return Dataset(
        grouped(rows[["abstract_id"]], "abstract_id"), rows[list(FEATURES)], rows["nights"].to_numpy()
    )


def abstract_features(facts: Facts, cases: pd.DataFrame) -> pd.DataFrame:
    source = "cases JOIN abstracts USING (abstract_id) ORDER BY case_id"
    return _read(facts, "case_id", source, cases=cases[["case_id", "abstract_id"]])[list(FEATURES)]


def _read(facts: Facts, keys: str, source: str, **given: pd.DataFrame) -> pd.DataFrame:
    """`keys` and the features. Codes come as categories, since millions of rows of text take gigabytes."""
    types = "".join(
        f"""CREATE TEMP TYPE {name}_code AS ENUM (
                SELECT DISTINCT {name} FROM abstracts WHERE {name} IS NOT NULL ORDER BY {name});"""
        for name in _CODED
    )
    codes = ", ".join(f"{name}::{name}_code AS {name}" for name in _CODED)
    weight = (
        f"nullif({BIRTH_WEIGHT}, 0) AS {BIRTH_WEIGHT}"  # abstracts give all but newborns a weight of zero
    )
    return facts.query(f"{types} SELECT {keys}, {codes}, {weight} FROM {source}", **given)
