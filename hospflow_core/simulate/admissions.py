"""Who comes in and when: first admissions, returns, and the list of planned admissions."""

import heapq

import numpy as np
import pandas as pd
from numpy.random import Generator

from hospflow_core.simulate.clock import DAY, HOUR, Clock, day_of
from hospflow_core.simulate.draws import catalogue, expit, happens, labels, pick, wander, weighted
from hospflow_core.simulate.people import age_at
from hospflow_core.simulate.plan import Plan
from hospflow_core.simulate.recovery import Stays, conditions, recover, tagged

WARM_UP_DAYS = 240  # so that the first day finds beds full, and patients with a past
DAYS_AHEAD = 56
PEOPLE_PER_BED_DAY = 0.15  # more than are needed; the rest come only to clinics
DEMAND = 0.96  # of the beds, at midnight, before anyone is diverted
DIVERTS_FROM, SURGE_DIVERTS_FROM = 1.03, 1.1  # patients for each bed, with those who wait for one
SURGE_DAYS, SURGE_PER_BED = 4, 0.5
ELECTIVE_SHARE = 0.33  # of first admissions
BY_WEEKDAY = {
    "unplanned": np.array([1.12, 1.06, 1.03, 1.02, 1.04, 0.87, 0.86]),
    "elective": np.array([1.2, 1.2, 1.05, 0.95, 0.6, 0, 0]),
}
BY_HOUR = np.array([4, 3, 3, 2, 2, 2, 2, 2, 2, 3, 3, 4, 5, 5, 6, 6, 7, 7, 7, 6, 6, 6, 5, 5])


def admit(rng: Generator, plan: Plan, clock: Clock, people: pd.DataFrame) -> Stays:
    """Every stay from the first day on, in order of arrival, with those that are yet to come."""
    generations = [_first_stays(rng, clock, people)]
    while len(generations[-1]):
        generations.append(_returns(rng, clock, people, generations[-1]))
    stays = Stays.joined(generations[:-1])
    last_needed = _last_patient_needed(clock, stays, plan.beds)
    stays = stays.take(stays["patient"] <= last_needed)
    if plan.busy:
        spare = np.arange(last_needed + 1, len(people))
        stays = Stays.joined([stays, _surge(rng, clock, people, spare[: round(SURGE_PER_BED * plan.beds)])])
    stays = stays.take(np.argsort(stays["admitted_at"], kind="stable"))
    surging = plan.busy & (stays["admitted_at"] > (clock.today - SURGE_DAYS) * DAY)
    diverted = _diverted(stays, np.where(surging, SURGE_DIVERTS_FROM, DIVERTS_FROM) * plan.beds)
    stays = stays.take(~np.isin(stays["patient"], diverted) & (stays["discharged_at"] > 0))
    unplanned = pick(rng, {"emergency": 85, "urgent": 15}, len(stays))
    stays.rows["admission_type"] = np.where(tagged("elective")[stays["condition"]], "elective", unplanned)
    return stays


def planned_rows(rng: Generator, clock: Clock, stays: Stays) -> pd.DataFrame:
    """Most elective admissions, and some more that were booked and called off."""
    elective = np.flatnonzero((stays["admission_type"] == "elective") & (stays["admitted_at"] > 0))
    listed = elective[happens(rng, 0.9, len(elective))]
    called_off = elective[happens(rng, 0.08, len(elective))]
    rows = np.concatenate([listed, called_off])
    cancelled = np.arange(len(rows)) >= len(listed)
    planned = stays["expected_at"][rows] // 30 * 30
    lead = rng.lognormal(np.log(24), 0.55, len(rows)).clip(2, 120).astype(int)
    booked = clock.office_hours(rng, day_of(planned) - lead)
    arrived = ~cancelled & (stays["admitted_at"][rows] <= clock.now)
    plans = pd.DataFrame(
        {
            "planned_for": planned,
            "booked_at": booked,
            "cancelled_at": np.where(
                cancelled, booked + (planned - booked) * rng.beta(3, 1, len(rows)), np.nan
            ),
            "stay_id": pd.Series(stays["stay_id"][rows], dtype="Int64").where(arrived),
            "patient": stays["patient"][rows],
            "unit": stays["planned_unit"][rows],
            "service": stays.about("service")[rows],
            "procedure": stays.about("name")[rows],
        }
    ).sort_values("booked_at", kind="stable")
    return plans.assign(planned_id=labels("PL{:06}", np.arange(len(plans)) + 1))


def _first_stays(rng: Generator, clock: Clock, people: pd.DataFrame) -> Stays:
    count = len(people)
    days = np.arange(-WARM_UP_DAYS, clock.today + DAYS_AHEAD)
    weekday, workday = clock.weekday(days), clock.is_workday(days)
    level = (1 + 0.14 * clock.winter(days)) * np.exp(0.04 * wander(rng, len(days), 0.9))
    unplanned_rate = level * np.where(workday | (weekday > 4), BY_WEEKDAY["unplanned"][weekday], 0.85)
    elective = happens(rng, ELECTIVE_SHARE, count)
    admitted = np.where(
        elective,
        days[weighted(rng, BY_WEEKDAY["elective"][weekday] * workday, count)] * DAY
        + rng.triangular(6 * HOUR, 6.5 * HOUR, 14 * HOUR, count).round(),
        _any_hour(rng, days[weighted(rng, unplanned_rate, count)]),
    )
    patient = np.arange(count)
    condition = _conditions(rng, clock, age_at(people, patient, admitted), admitted, elective)
    return _stays(rng, clock, people, patient, admitted, condition, np.zeros(count), np.full(count, ""))


def _surge(rng: Generator, clock: Clock, people: pd.DataFrame, patient: np.ndarray) -> Stays:
    """More emergencies, on the last few days."""
    none = np.zeros(len(patient), dtype=bool)
    admitted = _any_hour(rng, clock.today - rng.integers(SURGE_DAYS + 1, size=len(patient)))
    condition = _conditions(rng, clock, age_at(people, patient, admitted), admitted, elective=none)
    return _stays(rng, clock, people, patient, admitted, condition, none * 0, np.full(len(patient), ""))


def _returns(rng: Generator, clock: Clock, people: pd.DataFrame, last: Stays) -> Stays:
    count = len(last)
    soon = 2 + weighted(rng, np.exp(-np.arange(28) / 16), count)
    later = 32 + rng.exponential(85, count).astype(int)
    day = day_of(last["discharged_at"]) + np.where(last["readmitted"], soon, later)
    comes_later = happens(rng, expit(-1.6 + 0.3 * last["frailty"] + 0.12 * last["burden"]))
    comes = last["readmitted"] | (comes_later & (last["p_readmit"] > 0))
    back = np.flatnonzero(comes & (day <= clock.today + 1))
    patient, admitted, before = last["patient"][back], _any_hour(rng, day[back]), last["condition"][back]
    fresh = _conditions(
        rng, clock, age_at(people, patient, admitted), admitted, np.zeros(len(back), dtype=bool)
    )
    sepsis = conditions()["name"].tolist().index("Sepsis")  # in place of a second operation
    relapse = happens(rng, 0.4 * ~tagged("surgery")[before]) | tagged("surgery")[fresh]
    condition = np.where(relapse, np.where(tagged("surgery")[before], sepsis, before), fresh)
    return _stays(
        rng, clock, people, patient, admitted, condition, last["earlier"][back] + 1, last["disposition"][back]
    )


def _any_hour(rng: Generator, day: np.ndarray) -> np.ndarray:
    return (
        day * DAY + weighted(rng, BY_HOUR, len(day)) * HOUR + rng.integers(HOUR, size=len(day)).astype(float)
    )


def _conditions(
    rng: Generator, clock: Clock, age: np.ndarray, admitted: np.ndarray, elective: np.ndarray
) -> np.ndarray:
    listed = conditions()
    fit = np.log(listed["share"].to_numpy()) - ((age[:, None] - listed["age"].to_numpy()) / 22) ** 2
    fit += 0.35 * clock.winter(day_of(admitted))[:, None] * tagged("lung")
    fit[elective[:, None] != tagged("elective")] = -np.inf
    return (fit + rng.gumbel(size=fit.shape)).argmax(axis=1)


def _stays(
    rng: Generator,
    clock: Clock,
    people: pd.DataFrame,
    patient: np.ndarray,
    admitted: np.ndarray,
    condition: np.ndarray,
    earlier: np.ndarray,
    last_disposition: np.ndarray,
) -> Stays:
    known = {"patient": patient, "admitted_at": admitted, "condition": condition, "earlier": earlier}
    known |= {trait: people[trait].iloc[patient].to_numpy() for trait in ("frailty", "burden", "payer")}
    known["last_disposition"] = last_disposition
    known["age"] = age_at(people, patient, admitted)
    findings = catalogue("findings")
    known |= {name: happens(rng, finding["share"], len(patient)) for name, finding in findings.items()}
    stays = recover(rng, clock, known)
    nights = day_of(stays["discharged_at"]) - day_of(admitted)
    log_odds = (
        -3.22
        + stays.about("risk")
        + 0.25 * np.minimum(earlier, 3)
        + 0.13 * stays["burden"]
        + 0.25 * np.log1p(nights)
        + sum(finding["effect"] * stays[name] for name, finding in findings.items())
    )
    stays.rows["p_readmit"] = expit(log_odds) * ~np.isin(stays["disposition"], ["died", "hospice"])
    stays.rows["readmitted"] = happens(rng, stays["p_readmit"])
    return stays


def _last_patient_needed(clock: Clock, stays: Stays, beds: int) -> int:
    """Patients are in random order, so the first so many fill the beds without bending any pattern."""
    first, last = (day_of(stays[name]).clip(0, clock.today) for name in ("admitted_at", "discharged_at"))
    nights = np.bincount(stays["patient"], weights=last - first).cumsum()
    return int(np.searchsorted(nights, DEMAND * beds * clock.today))


def _diverted(stays: Stays, room: np.ndarray) -> list[int]:
    """New emergency patients who find the hospital full go elsewhere, and are never seen."""
    room = np.where((stays["earlier"] == 0) & ~tagged("elective")[stays["condition"]], room, np.inf)
    columns = (stays["patient"], stays["admitted_at"], stays["discharged_at"], room)
    diverted: set[int] = set()
    leaving: list[float] = []
    for patient, admitted, discharged, most in zip(*(column.tolist() for column in columns), strict=True):
        while leaving and leaving[0] <= admitted:
            heapq.heappop(leaving)
        if len(leaving) >= most:
            diverted.add(patient)
        if patient not in diverted:
            heapq.heappush(leaving, discharged)
    return sorted(diverted)
