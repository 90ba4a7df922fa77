"""The team's date: the newer of the health record's and the huddle's call, unless that was cleared."""

from datetime import timedelta

import numpy as np
import pandas as pd

from hospflow_core.inpatient.huddle.lookups import last_by

MORNING_ENDS, INSTANT = timedelta(hours=12), timedelta(microseconds=1)
CHARTED = ["stay_id", "charted_date", "charted_date_at"]
_CALLED = ["stay_id", "leaves_on", "recorded_at"]
Dates = dict[str, np.ndarray]  # the `team_date`, whether it `is_called` here, and when it was `said_at`


def latest_dates(rows: pd.DataFrame, calls: pd.DataFrame) -> Dates:
    """Row for row. `rows` has the `CHARTED` columns, and `calls` is oldest first."""
    return _newer(
        rows, calls.drop_duplicates("stay_id", keep="last").set_index("stay_id").reindex(rows["stay_id"])
    )


def dates_at(stays: pd.Series, moments: pd.Series, charted: pd.DataFrame, calls: pd.DataFrame) -> Dates:
    """Row for row, as it stood at each moment."""
    return _newer(
        last_by(stays, moments, charted[CHARTED], "charted_date_at"),
        last_by(stays, moments, calls[_CALLED], "recorded_at"),
    )


def morning_word(rows: pd.DataFrame, charted: pd.DataFrame, calls: pd.DataFrame) -> pd.DataFrame:
    """Adds whether each `day` was the date given `by_team`, and whether the patient `left` alive on it.

    `rows` has the columns of the departures. The team's word is its last by noon, and before that day's
    discharge order or the discharge, so that hindsight does not count.
    """
    known = rows.filter(["gone_at", "ordered_at"])
    known_at = known.where(known.ge(rows["day"], axis=0)).min(axis=1).astype("datetime64[us]")
    noon = rows["day"] + MORNING_ENDS
    rows = rows.assign(
        **dates_at(rows["stay_id"], noon.mask(known_at <= noon, known_at - INSTANT), charted, calls)
    )
    return rows.assign(
        by_team=rows["day"] == rows["team_date"],
        left=(rows["discharged_at"].dt.normalize() == rows["day"]) & rows["died"].eq(False),
    )


def _newer(charted: pd.DataFrame, called: pd.DataFrame) -> Dates:
    is_outdated = charted["charted_date_at"].to_numpy() > called["recorded_at"].to_numpy()
    is_called = called["leaves_on"].notna().to_numpy() & ~is_outdated
    return {
        "team_date": np.where(is_called, called["leaves_on"], charted["charted_date"]),
        "is_called": is_called,
        "said_at": np.where(is_called, called["recorded_at"], charted["charted_date_at"]),
    }
