"""What coders make of a stay once it has ended: its codes and its abstract."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.random import Generator

from hospflow_core.simulate.clock import DAY, Clock, day_of, midnight
from hospflow_core.simulate.draws import catalogue, happens, pick
from hospflow_core.simulate.recovery import Stays

COMPLICATIONS = {"kidney injury": "N179", "anemia": "D62", "confusion": "R410", "new fever": "R509"}
GRADES = np.array(["Minor", "Moderate", "Major", "Extreme"], dtype=object)
AGE_GROUPS = np.array(["18 to 29", "30 to 49", "50 to 69", "70 or Older"], dtype=object)
FACILITY = "Alder Valley Medical Center"
SISTER_FACILITIES = {  # and how long their stays are, against this hospital's
    "Birchwood Community Hospital": 0.88,
    "Granite Falls Hospital": 0.95,
    "Juniper Bay Medical Center": 1.0,
    "Larkfield General Hospital": 1.08,
    "Tamarack University Hospital": 1.2,
}
DAYS_TO_ABSTRACT = 5  # as in nights.sql
CHUNK_ABSTRACTS = 250_000
HANDED_OVER = 0.3  # of stays end under another service than the one that admitted them


def code_rows(rng: Generator, clock: Clock, people: pd.DataFrame, stays: Stays) -> pd.DataFrame:
    found = [("icd10", stays.about("icd10"))]
    found += [
        ("icd10", np.where(np.isnan(stays.span(name)[0]), "", code)) for name, code in COMPLICATIONS.items()
    ]
    for name, illness in catalogue("conditions")["comorbidities"].items():
        coded = happens(rng, 0.92 * people[name].to_numpy()[stays["patient"]])
        found.append(("icd10", np.where(coded, illness["icd10"], "")))
    found.append(("icd10pcs", stays.about("icd10pcs")))
    coded_at = clock.office_hours(rng, day_of(stays["discharged_at"]) + rng.integers(4, 9, len(stays)))
    whole = pd.DataFrame({"stay_id": stays["stay_id"], "recorded_at": coded_at})
    codes = pd.concat(
        whole[code != ""].assign(system=system, code=code[code != ""]) for system, code in found
    )
    codes = codes.drop_duplicates(["stay_id", "system", "code"]).sort_values("stay_id", kind="stable")
    return codes.assign(rank=codes.groupby(["stay_id", "system"]).cumcount() + 1)


def abstract_rows(
    rng: Generator, clock: Clock, people: pd.DataFrame, stays: Stays, count: int | None
) -> Iterator[pd.DataFrame]:
    """The hospital's own abstracts, which bear their stays' ids, and then like cases from its sisters."""
    every = _abstracts(rng, people, stays)
    own = every[every["coded_at"] <= clock.morning]
    count = count or len(own)
    yield pd.concat([own.tail(count), every.drop(own.index)])
    for first in range(len(own), count, CHUNK_ABSTRACTS):
        size = min(CHUNK_ABSTRACTS, count - first)
        cases = own.iloc[rng.integers(len(own), size=size)]
        facility = rng.integers(len(SISTER_FACILITIES), size=size)
        pace = np.array(list(SISTER_FACILITIES.values()))[facility] * rng.lognormal(-0.02, 0.2, size)
        yield cases.assign(
            abstract_id=50_000_000 + first + np.arange(size),
            facility=np.array(list(SISTER_FACILITIES), dtype=object)[facility],
            nights=(cases["nights"] * pace + rng.random(size)).astype(int),
        )


def _abstracts(rng: Generator, people: pd.DataFrame, stays: Stays) -> pd.DataFrame:
    setback = stays["setback_at"] < stays["discharged_at"] - DAY
    sickness = 0.8 * stays["acuity"] + 0.2 * stays["burden"] + 1.6 * setback + 0.4 * stays["critical"]
    danger = 0.6 * sickness + 0.6 * stays["frailty"] + 1.5 * (stays["disposition"] == "died")
    patients = people.iloc[stays["patient"]]
    return pd.DataFrame(
        {
            "abstract_id": stays["stay_id"],
            "nights": stays["nights"],
            "discharged_on": stays["discharged_at"],
            "coded_at": midnight(stays["discharged_at"]) + DAYS_TO_ABSTRACT * DAY,
            "facility": FACILITY,
            "age_group": AGE_GROUPS[np.digitize(stays["age"], [30, 50, 70])],
            "sex": patients["sex"].to_numpy(),
            "admission_type": stays["admission_type"],
            "diagnosis_group": stays.about("diagnosis"),
            "procedure_group": pd.Series(stays.about("name")).mask(stays.about("icd10pcs") == ""),
            **{name: stays.about(name) for name in ("drg", "mdc")},
            "severity": GRADES[np.digitize(rng.normal(sickness, 0.4), [-0.2, 1.1, 2.5])],
            "mortality_risk": GRADES[np.digitize(rng.normal(danger, 0.4), [0.2, 1.2, 2.3])],
            "payer": patients["listed_payer"].to_numpy(),
            "service": _discharging_service(rng, stays.about("service")),
        }
    )


def _discharging_service(rng: Generator, admitting: np.ndarray) -> np.ndarray:
    """An abstract names the service that the stay ended under, so services share their DRGs."""
    services, handed_over = admitting.copy(), happens(rng, HANDED_OVER, len(admitting))
    for service, partners in catalogue("conditions")["partners"].items():
        rows = handed_over & (admitting == service)
        services[rows] = pick(rng, partners, rows.sum())
    return services
