"""The people whom the hospital and its clinics share."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from hospflow_core.simulate.clock import DAY, Clock, day_of
from hospflow_core.simulate.draws import catalogue, expit, happens, labels, pick
from hospflow_core.tables import MISSING_KINDS

YEAR = 365.25 * DAY
PATIENTS_PER_DOCTOR = 14


def make_people(rng: Generator, clock: Clock, count: int) -> pd.DataFrame:
    """The columns of `patients`, and traits that no export shows."""
    words = catalogue("people")
    age = 18 + clock.morning / YEAR + (80 - clock.morning / YEAR) * rng.beta(2.6, 2.0, count) + 1
    frailty = rng.normal((age - 65) / 30, 0.85)
    distance = rng.lognormal(2.3, 0.85, count).round(1)
    people = pd.DataFrame(
        {
            "patient_id": labels("P{:07}", np.arange(count) + 1),
            "record_number": labels("{:08}", 100_000 + rng.choice(9_000_000, count, replace=False)),
            "birth_date": clock.morning - age * YEAR,
            **_identities(rng, count),
            "do_not_contact": happens(rng, 0.015, count),
            "distance_km": distance,
            "rural": distance > 30,
            "deprivation_index": (1 + 99 * rng.beta(1.8, 2.0, count)).round(),
            "payer": np.where(
                age >= 65, pick(rng, words["payer_from_65"], count), pick(rng, words["payer_under_65"], count)
            ),
            "payer_missing": _missing_kinds(rng, count, 0.02),
            "frailty": frailty,
            "forgetful": rng.normal(size=count),
            "busy": rng.normal(size=count),
            "burden": 0,
        }
    )
    for name, illness in catalogue("conditions")["comorbidities"].items():
        usual = np.log(illness["share"] / (1 - illness["share"]))
        people[name] = happens(rng, expit(usual + illness["per_decade"] * (age - 65) / 10 + 0.4 * frailty))
        people["burden"] += illness["weight"] * people[name]
    people["listed_payer"] = people["payer_missing"].fillna(people["payer"])
    return people


def age_at(people: pd.DataFrame, patient: np.ndarray, moment: np.ndarray) -> np.ndarray:
    born = np.floor(people["birth_date"].to_numpy()[patient] / DAY) * DAY
    return ((moment - born) // YEAR).astype(np.int64)


def calendar_age(clock: Clock, birth: pd.Series, moment: pd.Series) -> np.ndarray:
    """As a registration system counts it, which differs from `age_at` around a birthday."""
    born = pd.DatetimeIndex(clock.date(0) + np.floor(birth.to_numpy() / DAY).astype(np.int64))
    day = pd.DatetimeIndex(clock.date(day_of(moment)))
    return np.asarray(day.year - born.year - (day.month * 100 + day.day < born.month * 100 + born.day))


def patient_rows(rng: Generator, people: pd.DataFrame) -> pd.DataFrame:
    """People as registration recorded them, gaps and all."""
    rows = people.copy()
    for name in ("distance_km", "deprivation_index"):
        gaps = _missing_kinds(rng, len(rows), 0.07)
        rows[name] = np.where(pd.isna(gaps), labels("{:g}", rows[name]), gaps)
    rows["phone"] = rows["phone"].mask(happens(rng, 0.02, len(rows)))
    return rows.replace({"race": {"": None}, "ethnicity": {"": None}})


def attendings(rng: Generator, service: np.ndarray, admitted: np.ndarray, beds: int) -> np.ndarray:
    """Each service has two sets of doctors, who admit in alternate weeks."""
    names = rng.permutation(
        [f"Dr. {initial}. {name}" for name in surnames() for initial in "ABCDEGHJKLMNPRSTW"]
    )
    number, _ = pd.factorize(service, sort=True)
    on_duty = np.ceil(np.bincount(number) / len(number) * beds / PATIENTS_PER_DOCTOR).astype(int)
    week = (admitted // (7 * DAY) % 2).astype(int)
    doctor = 2 * (on_duty.cumsum() - on_duty)[number] + week * on_duty[number] + rng.integers(on_duty[number])
    return names.astype(object)[doctor % len(names)]


def surnames(language: str = "English") -> list[str]:
    return catalogue("people")["languages"][language]["surnames"].split()


def _identities(rng: Generator, count: int) -> dict[str, np.ndarray]:
    words = catalogue("people")
    sex = pick(rng, {"female": 52, "male": 47.7, "other": 0.2, "unknown": 0.1}, count)
    given = np.where(sex == "male", *(pick(rng, words[name].split(), count) for name in ("male", "female")))
    language = pick(rng, {name: entry["weight"] for name, entry in words["languages"].items()}, count)
    surname = np.empty(count, dtype=object)
    for name in words["languages"]:
        speakers = np.flatnonzero(language == name)
        surname[speakers] = pick(rng, surnames(name), len(speakers))
    area = pick(rng, ["(413) ", "(508) ", "(617) ", "(774) ", "(781) ", "(978) "], count)
    return {
        "name": given + " " + surname,
        "surname": surname,
        "sex": sex,
        "race": pick(rng, words["race"], count),
        "ethnicity": np.where(
            language == "Spanish", "Hispanic or Latino", pick(rng, words["ethnicity"], count)
        ),
        "language": language,
        "phone": area + labels("555-01{:02}", rng.integers(100, size=count)),  # reserved for fiction
    }


def _missing_kinds(rng: Generator, count: int, share: float) -> np.ndarray:
    kinds = {kind.replace("_", " "): share / len(MISSING_KINDS) for kind in MISSING_KINDS}
    return pick(rng, {None: 1 - share, **kinds}, count)
