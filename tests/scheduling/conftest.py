"""A small clinic written out by hand, so that every list can be checked by eye."""

import shutil
from datetime import datetime, timedelta
from functools import cache

import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.intake import import_frames
from hospflow_core.learning.task import Run
from hospflow_core.workspace import Workspace, results, work
from tests.access.conftest import new_database  # noqa: F401 (a fixture)

NOW = datetime(2026, 3, 5, 7, 0)  # a Thursday
PATIENTS = {
    "ann": {"name": "Ann O'Brien", "record_number": "00731", "phone": "(555) 010-2233"},
    "bob": {"name": "Núñez, Bob", "language": "Spanish", "phone": "555 0141"},
    "cy": {"name": "Cy Annan", "phone": "555 0142"},
    "ed": {"phone": "555 0143"},
    "w-old": {"phone": "555 0144"},
    "dead": {"deceased_at": "2026-03-01 10:00"},
    "di": {"record_number": "D-07", "phone": "+44 (0)20 7946 0958 ext. 12"},
    "quiet": {"do_not_contact": "yes"},
}


def visit(number, patient, starts_at, status="booked", **more):
    usual = {"booked_at": "2025-12-01 09:00", "clinic": "Eye", "provider": "Dr A", "visit_type": "Return"}
    return (
        usual
        | {"appointment_id": number, "patient_id": patient, "starts_at": starts_at, "status": status}
        | more
    )


def past_visits():
    """Whoever missed one visit misses the next, so the baseline puts Bob and the other absentees first."""
    absentees = ["bob", "dead", "quiet", "inpatient", "gone"]
    return [
        visit(
            f"{patient}-{day}",
            patient,
            f"2026-01-{day} 10:00",
            "no_show" if patient in absentees else "attended",
        )
        for patient in [*absentees, "ann", "cy", "di", "ed"]
        for day in (12, 19)
    ]


COMING = [
    visit("today", "di", "2026-03-05 15:00", booked_at=NOW.isoformat(" ")),
    visit("ann-fri", "ann", "2026-03-06 09:00"),
    visit("bob-mon", "bob", "2026-03-09 09:00"),
    visit("bob-tue", "bob", "2026-03-10 09:00"),
    visit("cy-tue", "cy", "2026-03-10 09:30", clinic="Skin", provider="Dr B", mode="Video"),
    visit("ed-wed", "ed", "2026-03-11 09:00"),
    visit("gone-fri", "gone", "2026-03-06 11:00", "cancelled", cancelled_at="2026-03-02 09:00"),
    *(visit(f"{who}-fri", who, "2026-03-06 14:00") for who in ("dead", "quiet", "inpatient")),
]


def clinic_tables():
    times = [
        "03-05 06:00",
        "03-06 09:00",
        "03-06 11:00",
        "03-09 14:00",
        "03-10 09:00",
        "03-10 15:00",
        "03-17 10:00",
    ]
    waiting = [
        ("w-old", "Eye", "2026-01-01", "routine", "Return"),
        ("w-new", "Eye", "2026-02-01", None, None),
        ("w-urgent", "Eye", "2026-03-01", "URGENT", "Return"),
        ("w-other-type", "Eye", "2026-01-01", "urgent", "Surgery"),
        ("w-other-clinic", "Skin", "2026-01-01", "urgent", "Return"),
        ("dead", "Eye", "2026-01-01", "urgent", "Return"),
        ("ann", "Eye", "2026-01-01", "urgent", "Return"),
    ]
    return {
        "appointments": past_visits() + COMING,
        "patients": [{"patient_id": who, "language": "English"} | about for who, about in PATIENTS.items()],
        "stays": [{"stay_id": "s", "patient_id": "inpatient", "admitted_at": "2026-03-03 10:00"}],
        "slots": [
            {"slot_id": time, "starts_at": f"2026-{time}", "clinic": "Eye", "visit_type": "Return"}
            | {"provider": "Dr C" if time == "03-10 09:00" else "Dr A"}
            for time in times
        ],
        "waitlist": [
            dict(zip(["patient_id", "clinic", "added_at", "urgency", "visit_type"], row, strict=True))
            for row in waiting
        ],
        "weather": [{"date": "2026-03-10", "snow_cm": 20, "issued_at": "2026-03-05 05:00"}],
    }


@pytest.fixture(scope="session")
def _clinics(hospital):
    @cache
    def build(without):
        workspace = hospital(**{name: rows for name, rows in clinic_tables().items() if name != without})
        pipeline.refresh(workspace, ["no-show"], quick=True)
        with workspace.change() as change:  # or, with so little history, every refresh would train again
            change.manifest["models"]["no-show"][0]["held"] = True
        return workspace

    return build


@pytest.fixture
def clock(monkeypatch):
    """`clock(hours=2)` sets the hospital's clock to that long after the clinic's export."""

    def set_to(**later):
        monkeypatch.setattr(Workspace, "_clock", lambda _: NOW + timedelta(**later))

    set_to()
    return set_to


@pytest.fixture
def without():
    """Parametrise it with a table that the clinic does not export."""


@pytest.fixture
def database():
    """Parametrise it with "postgresql" to keep the work there."""


@pytest.fixture
def clinic(_clinics, without, database, tmp_path, clock, request):
    shutil.copytree(
        _clinics(without).root, tmp_path / "clinic", ignore=shutil.ignore_patterns("work.sqlite*")
    )
    workspace = Workspace.open(tmp_path / "clinic")
    if database == "postgresql":
        url = request.getfixturevalue("new_database")()
        (workspace.root / "settings.toml").write_text(f'[site]\ndatabase_url = "{url}"\n')
    yield workspace
    work.engine(workspace).dispose()


@pytest.fixture
def export(clinic, clock):
    """`export(visits, days=1)` imports and scores these changes, in an export made that much later.

    Visits of the same day come as they would from a feed.
    """

    def arrive(visits=(), days=1, **tables):
        clock(days=days)
        now = clinic.now()
        newest = visit(f"new-{days}", "zed", "2026-06-01 09:00", booked_at=now.isoformat(" "))
        given = tables | {"appointments": [*visits, newest]}
        import_frames(clinic, {name: pd.DataFrame(rows) for name, rows in given.items()})
        if days or tables:
            pipeline.refresh(clinic, ["no-show"], quick=True)
        else:
            assert not pipeline.update(clinic)

    return arrive


@pytest.fixture
def needs_follow_up(clinic):
    """`needs_follow_up(ed="ed-wed", di=None)` publishes that these left hospital on the 2nd, at high risk."""

    def publish(**visits):
        left = pd.Timestamp("2026-03-02 14:00")
        needed = pd.DataFrame({"patient_id": list(visits), "appointment_id": list(visits.values())}).assign(
            clinic=[number and "Eye" for number in visits.values()],
            discharged_at=left,
            due_by=pd.Timestamp("2026-03-16"),
        )
        with clinic.change() as change:
            version = change.manifest["models"]["no-show"][-1]
            results.publish(change, "readmission", clinic.now(), version, {results.FOLLOW_UP_NEEDED: needed})

    return publish


@pytest.fixture
def pat(clinic, viewer_of):
    return viewer_of(clinic)


@pytest.fixture
def sam(clinic, viewer_of):
    return viewer_of(clinic, user="sam")


@pytest.fixture(scope="session")
def run_on():
    """`run_on(workspace)` knows everything, as in a backtest."""
    return lambda workspace: Run(workspace, workspace.facts(datetime(2100, 1, 1)))
