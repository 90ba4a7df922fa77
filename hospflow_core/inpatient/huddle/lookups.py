"""Small look-ups. Those by stay are many times faster than pandas' own, since every click runs several."""

from collections.abc import Iterable

import numpy as np
import pandas as pd


def among(stays: pd.Series, others: pd.Series | pd.Index) -> np.ndarray:
    """`stays.isin(others)`."""
    wanted = set(others.tolist())
    return np.array([stay in wanted for stay in stays.tolist()], bool)


def of_stay(rows: pd.DataFrame, stay_id: str) -> pd.DataFrame:
    """`rows[rows["stay_id"] == stay_id]`."""
    places = np.flatnonzero(rows["stay_id"] == stay_id)
    return rows.iloc[places[0] : places[0] + 1] if len(places) == 1 else rows.iloc[places]


def lists_by_stay(found: pd.DataFrame, column: str, rows: pd.DataFrame) -> pd.Series:
    """Row for row, the list of what `found` has in `column` for that stay."""
    lists: dict[str, list] = {}
    for stay, value in zip(found["stay_id"].tolist(), found[column].tolist(), strict=True):
        lists.setdefault(stay, []).append(value)
    return pd.Series([lists.get(stay, []) for stay in rows["stay_id"].tolist()], rows.index, object)


def last_by(stays: pd.Series, moments: pd.Series, entries: pd.DataFrame, time: str) -> pd.DataFrame:
    """Row for row, the stay's last entry at or before the moment."""
    asked = pd.DataFrame({"stay_id": stays.astype("str"), "moment": moments.astype("datetime64[us]")})
    asked = asked.reset_index(drop=True).sort_values("moment")
    entries = entries.dropna(subset=time).astype({"stay_id": "str", time: "datetime64[us]"})
    found = pd.merge_asof(
        asked, entries.sort_values(time, kind="stable"), left_on="moment", right_on=time, by="stay_id"
    )
    return found.set_axis(asked.index).sort_index()


def dicts(frame: pd.DataFrame) -> list[dict]:
    """A dictionary for each row, with None for whatever is missing."""
    names = list(frame)
    return [dict(zip(names, row, strict=True)) for row in frame.to_numpy(object, na_value=None)]


def completed(typed: str | None, options: Iterable[str]) -> str:
    """The one option that starts with the typed words, as "no ride" starts "No ride arranged"; else as typed."""
    words = (typed or "").casefold().split()
    matches = [option for option in options if words and option.casefold().split()[: len(words)] == words]
    return matches[0] if len(matches) == 1 else typed or ""
