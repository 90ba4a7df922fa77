"""A patient who waits to move, such as a step-down, keeps the present bed until one of the kind asked for is free.

The published forecast knows no beds, and counts such patients where they are going. This moves them back for
as long as there is no room, so that each is counted in one place.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from hospflow_core.inpatient.census.hourly.places import membership
from hospflow_core.inpatient.census.hourly.published import UNIT

LONGEST_CHAIN = 3  # of moves that wait on one another, as from intensive care to telemetry to a ward


def hold_back(
    transfers: pd.DataFrame | None, places: pd.DataFrame, hours: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`places` gains those `held_here` with no bed to go to now, and those `held_elsewhere` who wait for it."""
    if transfers is None or transfers.empty:
        return places.assign(held_here=0, held_elsewhere=0.0), hours
    wards, members = places[places["scope"] == UNIT], membership(places)
    origin = transfers[["from_unit"]].to_numpy(str) == wards["unit"].to_numpy(str)
    target = np.stack(transfers["destinations"].tolist())
    suits = np.stack(transfers["open_to"].tolist()) & wards["open"].notna().to_numpy()
    queue = transfers["queue"].round().clip(lower=1).to_numpy()

    # A move within one kind of bed needs no further bed, and a ward with no figure is never known to be full.
    is_held = suits.any(axis=1) & ~(suits & origin).any(axis=1)
    is_held &= suits @ wards["free"].fillna(0).to_numpy() < queue
    here, there = origin[is_held] @ members, target[is_held] @ members  # by patient and place
    places = places.assign(
        needed=places["needed"] + (here - there).sum(axis=0),
        held_here=here.sum(axis=0).astype(int),
        held_elsewhere=there.sum(axis=0),
    )
    if hours.empty or not is_held.any():
        return places, hours

    ahead = np.stack(transfers["ahead"][is_held].tolist()).reshape(len(here), -1, len(wards))
    remains = ahead.sum(axis=2)  # by patient and hour
    unplaced = _unplaced(hours, origin[is_held], suits[is_held], queue[is_held], remains)
    kept = ((remains * unplaced).T @ here).ravel()
    not_come = ((unplaced[..., None] * ahead).sum(axis=0) @ members).ravel()
    # The same beds decide for the whole queue, so its patients' chances go together.
    together = np.minimum(unplaced[:, None], unplaced) - unplaced[:, None] * unplaced
    variance = np.einsum("ijh,ip,jp->hp", together * remains[:, None] * remains, here, here).ravel()
    variance[hours["place"] == places.index[-1]] = 0  # either way, they are in the hospital
    return places, hours.assign(
        mean=hours["mean"] + kept - not_come,
        sd=np.sqrt(hours["sd"] ** 2 + variance),
        settled=hours["settled"] + kept,
        settled_sd=np.sqrt(hours["settled_sd"] ** 2 + variance),
    )


def _unplaced(
    hours: pd.DataFrame, origin: np.ndarray, suits: np.ndarray, queue: np.ndarray, remains: np.ndarray
) -> np.ndarray:
    """By patient and hour, the chance that too few beds have come free to reach their place in the queue."""
    rows = hours[hours["scope"] == UNIT]
    room, variance = (
        one.fillna(0).to_numpy().reshape(-1, origin.shape[1]).T  # by ward and hour
        for one in (rows["open"] - rows["settled"], rows["settled_sd"] ** 2)
    )
    spread, unplaced = np.sqrt(suits @ variance + 1e-9), np.zeros(remains.shape)
    for _ in range(LONGEST_CHAIN):
        free = suits @ (room - origin.T @ (remains * unplaced))
        unplaced = np.minimum.accumulate(ndtr((queue[:, None] - 0.5 - free) / spread), axis=1)
    return unplaced
