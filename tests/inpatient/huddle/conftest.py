"""A ward of five, small enough to work out by hand, published on a Monday and a Tuesday."""

import shutil
from datetime import datetime

import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.intake import import_frames
from hospflow_core.workspace import Workspace

MONDAY, TUESDAY = datetime(2026, 3, 2, 5, 30), datetime(2026, 3, 3, 5, 30)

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
    ("ann", "03-01 10:00", "order", "SNF referral", None, None, None),
    ("ann", "03-02 22:10", "medication", "cefazolin", None, "IV", None),
    ("ann", "03-02 09:00", "plan", "expected discharge date", "2026-03-05", None, None),
    ("bob", "02-28 12:00", "device", "Foley catheter", None, None, "03-02 11:00"),
    ("bob", "03-01 09:00", "plan", "expected discharge date", "2026-03-02", None, None),
    ("cat", "03-01 09:00", "plan", "expected discharge date", "2026-03-02", None, None),
    ("dan", "03-01 09:00", "plan", "expected discharge date", "2026-03-02", None, None),
    ("dan", "03-02 16:00", "plan", "comfort care", None, None, None),
    ("dan", "03-02 16:00", "device", "Nasal cannula", None, None, None),
]


def _frame(rows, columns, times):
    frame = pd.DataFrame(rows, columns=columns.split())
    return frame.assign(**{name: "2026-" + frame[name].astype("str") for name in times.split()})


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


def events(rows):
    return _frame(rows, "stay_id occurred_at kind name value route ended_at", "occurred_at ended_at")


@pytest.fixture(scope="session")
def _ward(hospital):
    stays = _frame(STAYS, "stay_id name admitted_at discharged_at unit bed", "admitted_at discharged_at")
    stays["patient_id"] = "p-" + stays["stay_id"]
    note = {
        "note_id": "1",
        "stay_id": "bob",
        "written_at": "2026-03-02 14:00",
        "text": "Mr Best has no ride home.",
    }
    workspace = hospital(
        stays=stays.drop(columns="name"),
        patients=stays[["patient_id", "name"]],
        events=events(EVENTS),
        notes=[note],
    )
    for morning in (MONDAY, TUESDAY):
        pipeline.refresh(workspace, ["discharge"], morning)
    return workspace


@pytest.fixture
def clock(monkeypatch):
    """`clock("03-03 08:30")` sets the hospital's time."""

    def set_to(when):
        monkeypatch.setattr(Workspace, "_clock", lambda _: datetime.fromisoformat(f"2026-{when}"))

    set_to("03-03 08:30")
    return set_to


@pytest.fixture
def ward(_ward, tmp_path, clock):
    """Your own copy, at 08:30 on Tuesday 3 March."""
    return Workspace.open(shutil.copytree(_ward.root, tmp_path / "ward"))


@pytest.fixture
def next_export(ward):
    """Import more events or other tables, and refresh at that time."""

    def refresh(when, charted=(), **tables):
        frames = {name: pd.DataFrame(rows) for name, rows in tables.items()}
        if frames := frames | ({"events": events(charted)} if charted else {}):
            import_frames(ward, frames)
        pipeline.refresh(ward, ["discharge"], datetime.fromisoformat(f"2026-{when}"))

    return refresh
