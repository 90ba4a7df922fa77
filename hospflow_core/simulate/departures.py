"""The day and hour at which a patient leaves, and the discharge order that comes first."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from hospflow_core.simulate.clock import DAY, HOUR, Clock, day_of, midnight
from hospflow_core.simulate.draws import happens
from hospflow_core.simulate.plan import Pilot

LAST_CALL = 17 * HOUR  # whoever is ready later than this waits for the morning
LAST_RIDE = 22 * HOUR
LONGEST_DAYS = 90
CUT_SHORT = ("died", "transfer", "against_advice")
HOURS_TO_LEAVE = {"home": 2.4, "home_care": 3.0, "facility": 4.0, "hospice": 4.0}  # medians, from the order
ORDERED_THE_DAY_BEFORE = 0.1  # of those who were ready by then


def order_hours(rng: Generator, count: int) -> np.ndarray:
    """Minutes after midnight. Most orders are written on the morning round, and a long tail after it."""
    return np.minimum(6.5 * HOUR + rng.lognormal(np.log(4.1 * HOUR), 0.4, count), LAST_CALL + HOUR).round()


def depart(rng: Generator, clock: Clock, stay: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """When each discharge is ordered, if it is, and when the patient leaves."""
    admitted, disposition, count = stay["admitted_at"], stay["disposition"], len(stay["condition"])
    ready = np.minimum(stay["ready_at"], admitted + LONGEST_DAYS * DAY)
    day = _first_day(ready)
    on_days_off = np.where(disposition == "facility", 0.25, 0.42)
    waiting = np.arange(count)
    while len(waiting):
        leaves = happens(rng, np.where(clock.is_workday(day[waiting]), 0.6, on_days_off[waiting]))
        waiting = waiting[~leaves]
        day[waiting] += 1
    ordered = np.maximum(day * DAY + order_hours(rng, count), ready + rng.uniform(10, 70, count))
    usual = pd.Series(disposition).map(HOURS_TO_LEAVE).to_numpy(float) * HOUR
    left = ordered + 15 + usual * rng.lognormal(-0.1, 0.55, count)
    left = np.minimum(left, day * DAY + LAST_RIDE - rng.uniform(0, 150, count))
    evening = day * DAY - rng.uniform(6, 10, count) * HOUR
    early = happens(rng, ORDERED_THE_DAY_BEFORE * (ready < evening))
    left = np.where(early, day * DAY + rng.triangular(8.5, 10.5, 15, count) * HOUR, left)
    ordered = np.where(early, evening, ordered)

    cut_short = np.isin(disposition, CUT_SHORT)
    ended = stay["began_at"] + (ready - stay["began_at"]) * rng.uniform(0.45, 1, count) + 2 * HOUR
    transferred = np.where(disposition == "transfer", ended - rng.uniform(30, 110, count), np.nan)
    return np.where(cut_short, transferred, ordered).round(), np.where(cut_short, ended, left).round()


def hastened(
    rng: Generator, pilot: Pilot | None, clock: Clock, stays: pd.DataFrame, settled: np.ndarray
) -> pd.DataFrame:
    """The times that each stay would have on a pilot unit. Only days after the patient is well are saved.

    `settled` is the moment by which the patient has their last bed.
    """
    times = stays[["ready_at", "ordered_at", "discharged_at"]]
    if pilot is None:
        return times
    go_live = (np.datetime64(pilot.go_live) - clock.date(0)).astype(int) * DAY
    earliest = np.maximum(np.maximum(stays["well_at"], settled), go_live)
    ordered, left = times["ordered_at"].to_numpy(), times["discharged_at"].to_numpy()
    live = (ordered > go_live) & ~stays["disposition"].isin(CUT_SHORT).to_numpy()
    spare = np.where(live, (ordered - earliest) // DAY, 0).clip(0)
    share = min(1, pilot.days_saved * (left > go_live).sum() / max(spare.sum(), 1))
    days = rng.binomial(spare.astype(int), share) * DAY
    not_before = np.maximum(earliest + days, midnight(ordered) + 7 * HOUR)
    hours = np.where(live, np.floor(ordered - not_before), 0).clip(0, round(pilot.hours_earlier * HOUR))
    ordered, left = ordered - days - hours, left - days - hours
    ready = np.where(days + hours > 0, np.minimum(times["ready_at"], ordered), times["ready_at"])
    return times.assign(ready_at=ready, ordered_at=ordered, discharged_at=left)


def _first_day(ready: np.ndarray) -> np.ndarray:
    return day_of(ready + DAY - LAST_CALL)
