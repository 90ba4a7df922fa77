"""What is counted and forecast: each ward, each level of care on each campus, and the hospital."""

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.hourly.published import HOSPITAL, LEVEL, UNIT
from hospflow_core.inpatient.census.wards import KIND
from hospflow_core.workspace.results import ALL_UNITS


def places(wards: pd.DataFrame) -> pd.DataFrame:
    rows = [(UNIT, *ward) for ward in wards.itertuples()]
    rows += dict.fromkeys((LEVEL, ALL_UNITS, campus, level) for _, _, campus, level in rows if level)
    return pd.DataFrame([*rows, (HOSPITAL, ALL_UNITS, "", "")], columns=["scope", "unit", *KIND])


def membership(rows: pd.DataFrame) -> np.ndarray:
    """By ward and row of `places`, 1 where the ward is part of it."""
    scopes, kinds = rows["scope"].to_numpy(), rows[KIND].to_numpy()
    wards, levels = kinds[scopes == UNIT], kinds[scopes == LEVEL]
    return np.column_stack([np.eye(len(wards)), (wards[:, None] == levels).all(axis=2), np.ones(len(wards))])
