"""A ward of five, small enough to work out by hand, published on a Monday and a Tuesday."""

import pandas as pd
import pytest

from tests.inpatient.conftest import events_of, notes_of, publish

STAYS = [  # stay, name, admitted, discharged, unit, bed
    ("ann", "Ann Abel", "02-20 09:00", None, "North", "10"),
    ("bob", "Bob Best", "02-28 09:00", None, "North", "9"),
    ("cat", "Cat Cole", "02-28 10:00", "03-02 15:00", "North", "2"),
    ("dan", "Dan Dunn", "02-28 11:00", None, "South", "1"),
    ("eve", "Eve East", "03-03 03:00", None, "North", None),
    # All left after one night, so the model gives nobody on the ward much of a chance.
    *((f"old{day}", "Old", f"01-{day} 09:00", f"01-{day + 1} 12:00", "North", "1") for day in range(10, 13)),
]
EVENTS = [  # stay, when, kind, name, value, route, ended
    ("ann", "03-01 10:00", "order", "SNF referral"),
    ("ann", "03-02 22:10", "medication", "cefazolin", None, "IV"),
    ("ann", "03-02 09:00", "plan", "expected discharge date", "2026-03-05"),
    ("bob", "02-28 12:00", "device", "Foley catheter", None, None, "03-02 11:00"),
    ("bob", "03-01 09:00", "plan", "expected discharge date", "2026-03-02"),
    ("cat", "03-01 09:00", "plan", "expected discharge date", "2026-03-02"),
    ("dan", "03-01 09:00", "plan", "expected discharge date", "2026-03-02"),
    ("dan", "03-02 16:00", "plan", "comfort care"),
    ("dan", "03-02 16:00", "device", "Nasal cannula"),
]


def stay(name):
    """One of `STAYS`, as a later export would repeat it."""
    _, _, admitted, _, unit, bed = next(row for row in STAYS if row[0] == name)
    return {
        "stay_id": name,
        "patient_id": f"p-{name}",
        "admitted_at": f"2026-{admitted}",
        "unit": unit,
        "bed": bed,
    }


@pytest.fixture(scope="session")
def _tuesday(hospital):
    stays = pd.DataFrame(
        stay(name) | {"discharged_at": left and f"2026-{left}"} for name, _, _, left, *_ in STAYS
    )
    workspace = hospital(
        stays=stays,
        patients=stays[["patient_id"]].assign(name=[name for _, name, *_ in STAYS]),
        events=events_of(EVENTS),
        notes=notes_of([("bob", "03-02 14:00", "Mr Best has no ride home.")]),
    )
    for morning in ("03-02 05:30", "03-03 05:30"):
        publish(workspace, morning)
    return workspace


@pytest.fixture
def ward(_tuesday, copy_of, clock):
    """Your own copy, at 08:30 on Tuesday 3 March."""
    clock("03-03 08:30")
    return copy_of(_tuesday)
