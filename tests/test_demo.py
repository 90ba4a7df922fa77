"""The demo's first start, and playing its day."""

import multiprocessing
from datetime import datetime, time, timedelta

import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.demo.day import Day, play_to
from hospflow_core.demo.first_start import train_and_publish
from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.huddle.published import PATIENTS
from hospflow_core.inpatient.huddle.records import DELAYS
from hospflow_core.simulate import simulate
from hospflow_core.tasks import TASKS
from hospflow_core.workspace import results
from hospflow_core.workspace.facts import END_OF_TIME
from hospflow_core.workspace.roles import Permission

pytestmark = pytest.mark.slow


def test_the_first_start_publishes_every_task_and_a_week_of_mornings(imported, copy_of, plan):
    workspace = copy_of(imported)
    with multiprocessing.get_context("spawn").Pool(2) as workers:
        train_and_publish(lambda: workspace, workers)

    assert [name for name in TASKS if results.current(workspace, name) is None] == []
    days = results.mornings(workspace, PATIENTS, 30)["published_as_of"].dt.date
    assert set(days) == {plan.today - timedelta(days=ago) for ago in range(8)}
    pipeline.refresh(workspace, quick=True)  # it finds the workers' models sound, so trains none again
    assert {name: len(kept) for name, kept in workspace.manifest()["models"].items()} == dict.fromkeys(
        TASKS, 1
    )


def test_the_day_plays_to_a_moment_and_starts_over(published, plan, viewer_of, tmp_path):
    def state():
        facts = workspace.facts(END_OF_TIME)
        rows = [
            facts.query(f"FROM {name} ORDER BY ALL") for name in ("stays", "bed_requests", "appointments")
        ]
        return (
            workspace.now(),
            set(results.latest(workspace, PATIENTS)["stay_id"]),
            [one.to_csv() for one in rows],
        )

    workspace, meeting = published("discharge"), datetime.combine(plan.today, time(14))
    day, morning = Day(workspace), state()
    viewer = viewer_of(workspace)
    noted = {"stay_id": "1", "patient_id": "1", "unit": "A", "expected_on": plan.today}
    viewer.record(Permission.HUDDLE_WORK, DELAYS, **noted, cause="early")
    day.play_to(time(11))
    viewer.record(Permission.HUDDLE_WORK, DELAYS, **noted, cause="late")
    day.play_to(time(14))
    simulate(tmp_path, plan, meeting)
    stays = pd.read_csv(tmp_path / "stays.csv", dtype=str)
    afternoon = state()
    assert afternoon[:2] == (meeting, set(stays.loc[stays["discharged_at"].isna(), "stay_id"]))
    assert afternoon[1] != morning[1]

    day.start_over()
    assert state() == morning
    assert viewer.records(Permission.HUDDLE, DELAYS)["cause"].tolist() == ["early"]
    day.play_to(time(14))
    assert state() == afternoon


def test_only_a_demo_plays(hospital):
    with pytest.raises(HospFlowError, match="Only a demo"):
        play_to(hospital(), time(11))
