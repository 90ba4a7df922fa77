"""The visits to predict, each at its moment, and the ones to learn from."""

from datetime import date, timedelta

import numpy as np
import pandas as pd

from hospflow_core.learning.sampling import in_sample, stable_hash
from hospflow_core.learning.task import Run, numbered
from hospflow_core.scheduling.outcomes import ATTENDED, EARLY_CANCEL, LATE_CANCEL, NO_SHOW, outcome

MOST_EXAMPLES = 250_000
NEARER_SHARE, NEARER_DAYS = 0.4, 7
MORNING = pd.Timedelta(hours=5)

_KEYS = "appointment_id, patient_id, clinic, starts_at"
_OUTCOME = f"ENUM{ATTENDED, NO_SHOW, LATE_CANCEL, EARLY_CANCEL}"
# A booking entered after its visit is still judged from the day of the visit.
_AT_BOOKING = "least(coalesce(booked_at, known_at), starts_at::DATE + INTERVAL 1 DAY - INTERVAL 1 SECOND)"


def at_booking(run: Run, first: date, last: date) -> pd.DataFrame:
    visits = run.facts.query(
        f"""SELECT {_KEYS}, {_AT_BOOKING} AS as_of FROM appointments
            WHERE starts_at >= $first AND starts_at < $end ORDER BY starts_at, appointment_id""",
        first=first,
        end=last + timedelta(days=1),
    )
    return numbered(visits)


def coming(run: Run) -> pd.DataFrame:
    """Every visit that is still booked, from today on."""
    visits = run.facts.query(
        f"""SELECT {_KEYS}, $now::TIMESTAMP AS as_of FROM appointments
            WHERE status = 'booked' AND starts_at >= $now::DATE ORDER BY starts_at, appointment_id""",
        now=run.facts.moment,
    )
    return numbered(visits)


def given(run: Run, keys: pd.DataFrame) -> pd.DataFrame:
    """These visits as of their `as_of`, or of their own day if that has passed."""
    return run.facts.query(
        f"""SELECT case_id, {_KEYS}, least(as_of, greatest(starts_at::DATE, {_AT_BOOKING})) AS as_of
            FROM chosen JOIN appointments USING (appointment_id) ORDER BY case_id""",
        chosen=numbered(keys[["appointment_id", "as_of"]]),
    )


def settled(run: Run, most: int, *, with_early_cancellations: bool = False) -> pd.DataFrame:
    """Visits whose day is over, as of their booking, with their `outcome`. Too many are sampled."""
    outcomes = f"coalesce({outcome(run)}, if($early AND status = 'cancelled', '{EARLY_CANCEL}', NULL))"
    visits = run.facts.query(
        f"""SELECT {_KEYS}, {_AT_BOOKING} AS as_of, {outcomes}::{_OUTCOME} AS outcome, status_known_at,
                   starts_at::DATE::TIMESTAMP AS dated, dated + INTERVAL 1 DAY AS matured_at
            FROM appointments WHERE starts_at < $now::DATE AND {outcomes} IS NOT NULL
            ORDER BY starts_at, appointment_id""",
        now=run.facts.moment,
        early=with_early_cancellations,
    )
    return numbered(visits[in_sample(visits["appointment_id"], most)])


def to_learn_from(run: Run) -> pd.DataFrame:
    """Settled visits. Some are seen from a morning of their last week, so that one model serves both uses."""
    visits = settled(run, MOST_EXAMPLES)
    draw = stable_hash(visits["appointment_id"], "moment") / NEARER_SHARE
    nearer = visits["dated"] - pd.to_timedelta(np.floor(draw * NEARER_DAYS), "D") + MORNING
    moved = (draw < 1) & (nearer > visits["as_of"])
    gone = moved & (visits["status_known_at"] <= nearer)  # cancelled by then, so nobody would score it
    visits = visits.assign(as_of=visits["as_of"].mask(moved, nearer))[~gone]
    return numbered(visits.drop(columns="status_known_at"))
