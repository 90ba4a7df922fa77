"""A hospital small enough to work out by hand, published on Friday 6 March."""

import pandas as pd
import pytest

from tests.inpatient.conftest import events_of, notes_of, publish

READY, GOING, STEP = "medically ready", "discharge destination", "placement step"
EXPIRES, EXPECTED = "authorisation expires", "expected discharge date"

HERE = {"North": "ann bob cat dan eve", "South": "fay gus hal ida joe"}
GONE = {"old": ("02-02 09:00", "02-12 15:00")} | {  # long stays, so that the model expects nobody out soon
    f"long{day}": (f"01-0{day} 09:00", f"03-0{day} 12:00") for day in (1, 2, 3)
}
EVENTS = [  # stay, when, kind, name, value
    # Ann's record has every field.
    ("ann", "02-27 10:00", "plan", READY, "no"),
    ("ann", "03-01 10:00", "plan", READY, "yes"),
    ("ann", "02-27 11:00", "plan", GOING, "Oakview Care Centre"),
    ("ann", "02-28 11:00", "plan", STEP, "referred"),
    ("ann", "03-03 11:00", "plan", STEP, "accepted"),
    ("ann", "03-04 11:00", "plan", STEP, "Authorized"),
    ("ann", "03-04 11:00", "plan", EXPIRES, "2026-03-08"),
    # Bob has only notes and an order, and Cat only a delay code.
    ("bob", "03-02 09:00", "order", "SNF referral"),
    ("cat", "03-04 15:00", "plan", "discharge delay", "equipment"),
    # Dan is waiting for a hospice.
    ("dan", "03-05 09:00", "plan", READY, "yes"),
    ("dan", "03-05 09:00", "plan", "comfort care"),
    ("dan", "03-05 10:00", "order", "Hospice referral"),
    # Eve was ready, and is not now.
    ("eve", "03-01 09:00", "plan", READY, "yes"),
    ("eve", "03-03 22:00", "plan", READY, "no"),
    ("eve", "03-02 09:00", "plan", GOING, "facility"),
    ("eve", "03-02 09:00", "plan", EXPIRES, "2026-03-05"),
    # Four wait for a physical therapist: Fay for nothing else, Gus for a scan too, Hal on a drip, and Ida for Sunday.
    *((stay, "03-05 09:00", "order", "PT consult") for stay in ("fay", "gus", "hal", "ida")),
    *((stay, "03-05 09:00", "plan", EXPECTED, "2026-03-06") for stay in ("fay", "gus")),
    ("hal", "03-05 09:00", "plan", EXPECTED, "2026-03-07"),
    ("ida", "03-05 09:00", "plan", EXPECTED, "2026-03-08"),
    ("gus", "03-05 10:00", "order", "MRI brain"),
    ("hal", "03-05 23:00", "medication", "IV meropenem"),
    # A stay that is over
    ("old", "02-06 10:00", "plan", READY, "yes"),
    ("old", "02-05 10:00", "plan", GOING, "facility"),
    ("old", "02-08 10:00", "plan", STEP, "accepted"),
    ("old", "02-10 10:00", "plan", STEP, "authorised"),
    ("old", "02-11 10:00", "plan", "discharge delay", "equipment"),
]
NOTES = [
    ("bob", "03-02 08:00", "Not medically ready for discharge."),
    ("bob", "03-03 08:00", "Medically ready for discharge. Awaiting SNF bed."),
    ("bob", "03-05 08:00", "Medically ready for discharge. Awaiting SNF bed."),
    ("ida", "03-04 08:00", "Visiting nurse confirmed for the day after discharge."),
    ("joe", "03-05 08:00", "Doing well. Discharge home tomorrow."),
]


@pytest.fixture(scope="session")
def _friday(hospital):
    stays = [
        {
            "stay_id": stay,
            "admitted_at": "2026-02-25 09:00",
            "unit": unit,
            "bed": str(bed),
            "payer": "Medicare",
        }
        for unit, own in HERE.items()
        for bed, stay in enumerate(own.split(), 1)
    ] + [
        {"stay_id": stay, "admitted_at": f"2026-{came}", "discharged_at": f"2026-{left}", "unit": "North"}
        for stay, (came, left) in GONE.items()
    ]
    stays = pd.DataFrame(stays).assign(patient_id=lambda rows: "p-" + rows["stay_id"])
    patients = stays[["patient_id"]].assign(name=stays["stay_id"].str.title() + " Smith")
    workspace = hospital(stays=stays, patients=patients, events=events_of(EVENTS), notes=notes_of(NOTES))
    publish(workspace, "03-06 05:30")
    return workspace


@pytest.fixture
def ward(_friday, copy_of, clock):
    """Your own copy, at 08:30."""
    clock("03-06 08:30")
    return copy_of(_friday)
