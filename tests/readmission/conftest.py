"""A small hospital whose readmissions follow two findings in its notes, unless they are denied."""

import numpy as np
import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.learning.dataset import Dataset

FILLER = [
    "Slept well",
    "Diet advanced",
    "Walking in the hall",
    "Labs reviewed today",
    "Pain controlled",
    "Lungs clear",
]
FINDINGS = {"fluid overload": 2.5, "unstable housing": 2.0}
TODAY = pd.Timestamp("2025-06-02")


def made_up_notes(count):
    rng = np.random.default_rng(3)
    notes, log_odds = [], np.full(count, -2.5)
    for row in range(count):
        lines = list(rng.choice(FILLER, 3))
        for finding, weight in FINDINGS.items():
            if (draw := rng.random()) < 0.5:
                log_odds[row] += weight * (draw < 0.2)
                wording = "Has {}" if draw < 0.2 else rng.choice(["No {}", "Mother had {}", "Call if {}"])
                lines.insert(rng.integers(3), wording.format(finding))
        notes.append(". ".join(lines) + ".")
    return notes, rng.random(count) < 1 / (1 + np.exp(-log_odds))


@pytest.fixture(scope="session")
def noted():
    notes, readmitted = made_up_notes(1500)
    cases = pd.DataFrame({"group": map(str, range(len(notes)))})
    return Dataset(cases, pd.DataFrame({"notes": notes}), readmitted.astype(float))


def stay(stay_id, admitted, discharged=None, **others):
    """Its times are in days before `TODAY`."""
    out = None if discharged is None else TODAY - pd.Timedelta(days=discharged, hours=-12)
    return {
        "stay_id": stay_id,
        "patient_id": stay_id,
        "admitted_at": TODAY - pd.Timedelta(days=admitted, hours=-4),
        "discharged_at": out,
        "disposition": out and "home",
        "admission_type": "emergency",
        "unit": "North",
    } | others


def note(stay_id, days_ago, text):
    written = TODAY - pd.Timedelta(days=days_ago, hours=-9)
    return {"note_id": f"{stay_id}-{days_ago}", "stay_id": stay_id, "written_at": written, "text": text}


@pytest.fixture(scope="session")
def ward_tables():
    stays, notes = [], []
    for number, (text, readmitted) in enumerate(zip(*made_up_notes(1000), strict=True)):
        out = 40 + number // 3
        stays.append(stay(f"past{number}", out + 2, out))
        notes.append(note(f"past{number}", out + 2, text))
        if readmitted:
            stays.append(
                stay(f"back{number}", out - 9, out - 10, patient_id=f"past{number}", disposition="transfer")
            )
    risky = "Has fluid overload. Has unstable housing."
    present = {
        "in bed": (None, "Café <b>au</b> lait.\r\nHas FLUID  OVERLOAD. Slept well."),
        "denied": (None, "No fluid overload. Mother had unstable housing."),
        "no visit": (1, risky),
        "has visit": (2, risky),
        "shaky visit": (2, risky),
        "seen": (3, risky),
        "returned": (3, risky),
        "late note": (1, "Slept well."),
    }
    for name, (out, text) in present.items():
        stays.append(stay(name, 5, out))
        notes.append(note(name, 4, text))
    stays += [
        stay("again", 0, patient_id="returned", unit="South"),
        stay("died", 5, 1, disposition="died"),
        stay("hospice", 5, 1, disposition="hospice"),
    ]
    notes += [note("late note", 0, "No fluid overload."), note("hospice", 4, risky)]
    visits = [
        ("has visit", 3, "booked"),
        ("shaky visit", 3, "booked"),
        ("seen", -1, "attended"),
        ("no visit", 2, "cancelled"),
        ("no visit", 60, "booked"),
    ]
    appointments = [
        {
            "appointment_id": f"{patient} {days}",
            "patient_id": patient,
            "booked_at": TODAY - pd.Timedelta(days=3),
            "starts_at": TODAY + pd.Timedelta(days=days, hours=10),
            "status": status,
            "clinic": "Heart",
        }
        for patient, days, status in visits
    ]
    return {"stays": stays, "notes": notes, "appointments": appointments}


@pytest.fixture(scope="session")
def ward(hospital, ward_tables):
    """Published at 10:00 on `TODAY`. Shared: each test records work on patients of its own."""
    workspace = hospital(**ward_tables)
    pipeline.refresh(workspace, ["readmission"], TODAY.replace(hour=10).to_pydatetime(), quick=True)
    return workspace
