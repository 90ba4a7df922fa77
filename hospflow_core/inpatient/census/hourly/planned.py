"""The planned admissions still to come, hour by hour."""

import numpy as np
import pandas as pd
from scipy.linalg import toeplitz

from hospflow_core.inpatient.census.bookings import USUALLY_KEPT
from hospflow_core.inpatient.census.hourly.position import Position
from hospflow_core.inpatient.census.hourly.timeline import HOUR, NEVER, Timeline
from hospflow_core.inpatient.census.hourly.usual import HOURS, Usual, coming_hours
from hospflow_core.inpatient.days import DAY

PRIOR_BOOKINGS = 10


def planned(position: Position, usual: Usual) -> tuple[np.ndarray, np.ndarray]:
    """The chance that each booking needs a bed, by hour and ward; and the beds of those not on the list.

    Where most planned stays are linked to a booking, the rest are unlisted. Otherwise the list is topped up
    to the usual number.
    """
    timeline, now = position.timeline, position.timeline.moment
    came = timeline.needs[timeline.needs["is_first"] & timeline.needs["planned"]]
    kept = (
        timeline.bookings[["stay_id", "unit", "planned_for", "on_clock"]].dropna(subset="stay_id").merge(came)
    )
    rows = timeline.bookings.query("came == @NEVER and cancelled == @NEVER")
    rows = rows[rows["planned_for"].between(now.normalize(), now + HOURS * HOUR)]
    arriving, wards = _arrival_hours(timeline, rows, kept, came), _first_wards(timeline, rows, kept, came)
    wards = _less_those_waiting(
        position, wards, arriving.sum(axis=1), (rows["planned_for"] <= now).to_numpy()
    )
    listed = (arriving @ np.triu(toeplitz(usual.staying[1])))[..., None] * wards[:, None]
    if (linked := came["is_listed"].mean()) > 0.5:
        return listed, usual.arrivals[1] * (1 - linked)
    covered = listed.sum(axis=(0, 2)) / np.maximum(usual.arrivals[1].sum(axis=1), 1e-12)
    return listed, usual.arrivals[1] * np.maximum(1 - covered, 0)[:, None]


def _arrival_hours(
    timeline: Timeline, rows: pd.DataFrame, kept: pd.DataFrame, came: pd.DataFrame
) -> np.ndarray:
    """By booking, the chance of first needing a bed in the hour before each coming one.

    That is often hours after the booked time, as after surgery. Where the list says who came, the delay is
    learned, and a booking that is later than nearly all is hardly expected any more.
    """
    edges = coming_hours(timeline.moment).insert(0, timeline.moment).to_numpy()
    since_due, on_clock = edges - rows[["planned_for"]].to_numpy(), rows["on_clock"].to_numpy(bool)
    usual_hours = came["since"] - came["since"].dt.normalize() if len(came) else [12 * HOUR]
    by_then = np.zeros(since_due.shape)
    for has_clock, guess in ((True, [0 * HOUR]), (False, usual_hours)):
        own, chosen = kept[kept["on_clock"] == has_clock], on_clock == has_clock
        delays = pd.TimedeltaIndex(own["since"] - own["planned_for"] if len(own) else guess).sort_values()
        by_then[chosen] = np.searchsorted(delays.to_numpy(), since_due[chosen], "right") / len(delays)
    by_then *= _share_kept(timeline)
    return np.diff(by_then) / (1 - by_then[:, :1] if len(kept) else 1)


def _share_kept(timeline: Timeline) -> float:
    """Of the bookings that stood on their own day, since the list began to say who came."""
    rows, today = timeline.bookings, timeline.moment.normalize()
    first = rows.loc[rows["came"] < NEVER, "planned_for"].min()
    past = rows[(rows["planned_for"] >= first) & (rows["planned_for"] < today - DAY)]
    stood = past[past["cancelled"] > past["planned_for"].dt.normalize()]
    return float(
        ((stood["came"] < NEVER).sum() + PRIOR_BOOKINGS * USUALLY_KEPT) / (len(stood) + PRIOR_BOOKINGS)
    )


def _first_wards(
    timeline: Timeline, rows: pd.DataFrame, kept: pd.DataFrame, came: pd.DataFrame
) -> np.ndarray:
    """By booking, the chance of each ward: where those booked for its unit have gone, or else all planned stays."""
    wards = timeline.wards.index
    usual = np.bincount(came["ward"], minlength=len(wards)) + 1e-6
    counts = np.vstack([np.eye(len(wards)), usual / usual.sum()])  # the last is for any other unit
    np.add.at(counts, (wards.get_indexer(kept["unit"]), kept["ward"]), 1)
    return (counts / counts.sum(axis=1, keepdims=True))[wards.get_indexer(rows["unit"])]


def _less_those_waiting(
    position: Position, wards: np.ndarray, chances: np.ndarray, is_due: np.ndarray
) -> np.ndarray:
    """A patient in recovery who is not admitted yet is one of the bookings that are due, and already counted."""
    waiting = position.waiting
    counted = position.destinations[(waiting["source"] == "recovery") & waiting["stay_id"].isna()].sum(axis=0)
    due = np.maximum((chances * is_due) @ wards, 1e-12)
    return wards * np.where(is_due[:, None], np.maximum(1 - counted / due, 0), 1)
