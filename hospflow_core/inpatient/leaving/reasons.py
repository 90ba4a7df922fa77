"""Why a chance is high or low, apart from the barriers, in the ward's words."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from hospflow_core.inpatient.barriers.charting import (
    BARRIER,
    LATEST,
    LOCAL_HOURS,
    LOCAL_VALUE,
    MILESTONE,
    TREND,
)
from hospflow_core.inpatient.leaving.features import FEATURES
from hospflow_core.inpatient.leaving.life_table import SIMILAR
from hospflow_core.learning.reasons import plain_name, top_reasons
from hospflow_core.tables import EXTRA_PREFIX
from hospflow_core.workspace.wording import counted

SMALLEST_ATTRIBUTION = 0.1  # of the log odds
_TIME_IN_BED = ["day_of_stay", "nights_so_far", "days_past_median"]
_SAID: dict[str, Callable[[Any], str | None]] = {
    "day_of_stay": lambda day: f"Day {day:.0f} of the stay",
    "weekday": lambda day: f"It is {day}",
    "holiday": lambda is_one: "It is a public holiday" if is_one else None,
    "unit": lambda unit: f"On {unit}",
}


def reasons(attributions: pd.DataFrame, features: pd.DataFrame) -> dict[str, list[list[str]]]:
    """Row for row, what is `raising` the chance and `lowering` it. Barriers have a list of their own."""
    attributions = attributions.loc[:, ~attributions.columns.str.startswith((BARRIER, MILESTONE))].copy()
    never_moved = features["came_from"].isna().to_numpy()
    attributions = _told_as(attributions, "day_of_stay", ["nights_on_unit"], never_moved)
    attributions = _told_as(attributions, "unit", ["admitted_to"], never_moved)
    attributions = _told_as(attributions, SIMILAR if SIMILAR in attributions else "day_of_stay", _TIME_IN_BED)
    return {
        side: top_reasons(sign * attributions, features, say, smallest=SMALLEST_ATTRIBUTION)
        for side, sign in (("raising", 1), ("lowering", -1))
    }


def _told_as(
    attributions: pd.DataFrame, name: str, alike: list[str], where: np.ndarray | bool = True
) -> pd.DataFrame:
    """Features that say the same of a patient are one reason, or they could stand on both sides."""
    moved = attributions.filter([one for one in alike if one != name]).mul(where, axis=0)
    rest = {one: attributions[one] - moved[one] for one in moved}
    return attributions.assign(**rest, **{name: attributions.get(name, 0) + moved.sum(axis=1)})


def say(name: str, value: Any) -> str | None:
    """None for a missing value, and for a feature that nobody would give as a reason."""
    if pd.isna(value):
        return None
    if said := FEATURES[name].said if name in FEATURES else _SAID.get(name):
        return said(value)
    prefix, colon, rest = name.partition(":")
    prefix, what = prefix + colon, rest[:1].upper() + rest[1:]
    if prefix == LATEST:
        return f"Latest {rest.replace('_', ' ')}"
    if prefix == TREND:
        return f"{plain_name(rest)} {'rising' if value > 0 else 'falling' if value < 0 else 'steady'}"
    if prefix == LOCAL_VALUE:
        return f"{what}: {value:g}"
    if prefix == LOCAL_HOURS:
        ago = counted(value, "hour") if value < 48 else counted(value // 24, "day")
        return f"{what}, {ago if value >= 1 else 'under an hour'} ago"
    if name.startswith(EXTRA_PREFIX):
        return f"{plain_name(name)}: {({'0': 'no', '1': 'yes'}).get(str(value), value)}"
    return None
