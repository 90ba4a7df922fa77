"""The team's date: the newer of the health record's and the huddle's call, unless that was cleared."""

import numpy as np
import pandas as pd

from hospflow_core.inpatient.huddle.lookups import last_by

CHARTED = ["stay_id", "charted_date", "charted_date_at"]
_CALLED = ["stay_id", "leaves_on", "recorded_at"]


def latest_dates(rows: pd.DataFrame, calls: pd.DataFrame) -> np.ndarray:
    """Row for row. `rows` has the `CHARTED` columns, and `calls` is oldest first."""
    return _newer(
        rows, calls.drop_duplicates("stay_id", keep="last").set_index("stay_id").reindex(rows["stay_id"])
    )


def dates_at(stays: pd.Series, moments: pd.Series, charted: pd.DataFrame, calls: pd.DataFrame) -> np.ndarray:
    """Row for row, the date as it stood at each moment."""
    return _newer(
        last_by(stays, moments, charted[CHARTED], "charted_date_at"),
        last_by(stays, moments, calls[_CALLED], "recorded_at"),
    )


def _newer(charted: pd.DataFrame, called: pd.DataFrame) -> np.ndarray:
    is_outdated = charted["charted_date_at"].to_numpy() > called["recorded_at"].to_numpy()
    return np.where(called["leaves_on"].isna() | is_outdated, charted["charted_date"], called["leaves_on"])
