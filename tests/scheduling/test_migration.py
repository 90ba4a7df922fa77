"""The calls and offers that format 1 stored by id still hold, even after the export has moved the visit."""

import shutil
from datetime import timedelta
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from hospflow_core.access.restore import restore
from hospflow_core.scheduling.desk import claims
from hospflow_core.scheduling.desk.calls import call_list
from hospflow_core.scheduling.desk.records import call_trial, gap_offers
from hospflow_core.scheduling.published import GAPS
from hospflow_core.workspace import results, work
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.settings import Site
from tests.scheduling.conftest import NOW, visit
from tests.scheduling.test_calls import listed, row_of
from tests.scheduling.test_claims import on_each_database
from tests.scheduling.test_gaps import FRIDAY, MONDAY, slots_file, state

CALLS = [
    ("bob", "visit bob-mon", "Claim"),
    ("bob", "visit bob-mon", "Rebooked"),
    ("cy", "visit cy-tue", "Confirmed"),
    ("cy", "visit cy-tue", "Undo"),
    ("cy", "visit cy-tue", "Left message"),
    ("w-new", "follow-up 2026-03-02", "Booked"),
    ("ed", "follow-up 2026-03-02", "Wrong number"),
]
OFFERS = [("w-old", "visit bob-mon"), ("w-urgent", "slot 03-06 11:00"), ("w-new", "erased 0123")]


def format_1_rows():
    def row(minute, patient, **more):
        at = NOW + timedelta(minutes=minute + 1)
        return {"author": "pat", "recorded_at": at, "patient_id": patient, "clinic": "Eye", **more}

    calls = [
        row(turn, patient, subject=f"patient {patient}", turn=turn, topic=topic, action=action)
        | {"appointment_id": topic.removeprefix("visit ") if topic.startswith("visit") else None}
        | ({"clinic": "Skin"} if patient == "cy" else {})
        for turn, (patient, topic, action) in enumerate(CALLS)
    ]
    offers = [row(9, patient, subject=gap, turn=0, action="Took it") for patient, gap in OFFERS]
    trial = [row(0, "bob", appointment_id="bob-mon", held_out=False)]
    return {"reminder_calls": calls, "gap_offers": offers, "call_trial": trial}


@pytest.fixture
def old_clinic(clinic, export, needs_follow_up):
    """Thursday's work as format 1 stored it, and then Friday's export."""
    file = GAPS.file(clinic, results.current(clinic, "no-show"))
    gaps = pd.read_parquet(file)
    file.unlink()
    gaps.assign(gap_id=gaps["starts_at"].dt.strftime("slot %m-%d %H:%M")).to_parquet(file)
    export([visit("bob-mon", "bob", "2026-03-20 10:30")], **slots_file(None, MONDAY))
    needs_follow_up(**{"w-new": None})

    work.engine.cache_clear()
    old = sa.create_engine(
        clinic.settings(Site).database_url or f"sqlite:///{clinic.root / work.SQLITE_FILE}"
    )
    with old.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(work.__file__).with_name("migrations")))
        command.upgrade(config, "scheduling_1")
        for name, rows in format_1_rows().items():
            connection.execute(sa.Table(name, sa.MetaData(), autoload_with=connection).insert(), rows)
    old.dispose()
    return clinic


def check(viewer):
    assert state(viewer, MONDAY) == [["Filled", "w-old"]]
    assert state(viewer, FRIDAY) == [["Filled", "w-urgent"]]
    assert state(viewer, "2026-03-20 10:30") == []
    assert len(viewer.records(Permission.SCHEDULE, gap_offers)) == len(OFFERS)

    assert listed(viewer) == ["cy"]  # Bob's Tuesday was mentioned, and w-new's follow-up is booked
    assert row_of(viewer, "cy")[["outcome", "outcome_by"]].tolist() == ["Left message", "pat"]
    assert claims.actions(viewer, row_of(viewer, "cy")) == ["Claim"]
    assert call_list(viewer, 25).left_out == {"Wrong number": 1}
    assert viewer.records(Permission.SCHEDULE, call_trial)["starts_at"].tolist() == [pd.Timestamp(MONDAY)]

    call_list(viewer, 25).act(viewer, "patient cy", "Confirmed")
    assert row_of(viewer, "cy")["settled"]


@on_each_database
def test_format_1_work_is_tied_to_the_times_that_its_scheduler_saw(old_clinic, sam):
    check(sam)


def test_so_is_the_work_in_a_format_1_backup(old_clinic, viewer_of, tmp_path):
    packed = shutil.make_archive(tmp_path / "backup", "zip", old_clinic.root)
    check(viewer_of(restore(Path(packed), tmp_path / "restored", "it"), user="sam"))
