"""The beds needed at each coming hour: by those here or waiting who remain, and by those still to come."""

from __future__ import annotations

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.hourly.planned import planned
from hospflow_core.inpatient.census.hourly.position import Position
from hospflow_core.inpatient.census.hourly.usual import HOURS, Usual, coming_hours


def forecast(position: Position, leaving: pd.DataFrame, usual: Usual) -> pd.DataFrame:
    """The rows of `published.HOURLY`, with the spread as the model has it.

    `leaving` has a row for each stay, with the chance that its bed is freed in each coming hour.
    """
    timeline, hours = position.timeline, coming_hours(position.timeline.moment)
    rows, members = timeline.places
    routes = usual.routes @ members

    ward = timeline.wards.index.get_indexer(position.settled["unit"])
    remains = _remains(position.settled, leaving, usual)
    settled = remains[..., None] * routes[ward]  # by patient, hour and place
    still_waiting = _remains(position.waiting, leaving, usual)
    waiting = once_placed(position, leaving, usual) @ members
    listed, unlisted = (beds @ members for beds in planned(position, usual))
    emergency = usual.arrivals[0] @ members

    here, planned_in = settled.sum(axis=0), listed.sum(axis=0) + unlisted
    variance = _variance(settled)
    gone = (1 - remains).T @ members[ward]
    columns = {
        "mean": here + waiting.sum(axis=0) + planned_in + emergency,
        "sd": np.sqrt(variance + _variance(waiting) + _variance(listed) + unlisted + emergency),
        "settled": here,
        "settled_sd": np.sqrt(variance),
        "emergency": emergency,
        "planned": planned_in,
        "out": gone + (1 - still_waiting).T @ position.destinations @ members,
        "timing": _timing(gone, remains.T @ members[ward], int((hours <= hours[0].ceil("D")).sum())),
    }
    repeated = rows.iloc[np.tile(np.arange(len(rows)), HOURS)].reset_index(drop=True)
    return repeated.assign(at=hours.repeat(len(rows)), **{name: one.ravel() for name, one in columns.items()})


def once_placed(position: Position, leaving: pd.DataFrame, usual: Usual) -> np.ndarray:
    """By waiting patient, hour and ward, the chance of needing a bed there."""
    remains = _remains(position.waiting, leaving, usual)
    return remains[..., None] * np.tensordot(position.destinations, usual.routes, 1)


def _remains(patients: pd.DataFrame, leaving: pd.DataFrame, usual: Usual) -> np.ndarray:
    """By patient and hour. One who has no chances of their own stays as new emergency admissions do."""
    own = 1 - leaving.reindex(patients["stay_id"]).to_numpy(float).cumsum(axis=1)
    return np.where(np.isnan(own), usual.staying[0], own.clip(0, 1))


def _variance(chances: np.ndarray) -> np.ndarray:
    return (chances * (1 - chances)).sum(axis=0).clip(min=0)


def _timing(gone: np.ndarray, remaining: np.ndarray, hours_today: int) -> np.ndarray:
    """The beds that one more discharge today frees by each hour. Tomorrow, that patient might have left anyway."""
    midnight, tiny = hours_today - 1, 1e-9
    by_then = (gone + tiny) / (gone[midnight] + tiny)
    still_here = (remaining + tiny) / (remaining[midnight] + tiny)
    return np.vstack([by_then[:hours_today], still_here[hours_today:]])
