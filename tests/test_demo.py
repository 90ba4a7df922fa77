"""Playing the demo's day."""

from datetime import datetime, time

import pandas as pd
import pytest

from hospflow_core.demo.day import Day, play_to
from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.huddle.published import PATIENTS
from hospflow_core.inpatient.huddle.records import DELAYS
from hospflow_core.simulate import simulate
from hospflow_core.workspace import results
from hospflow_core.workspace.facts import END_OF_TIME
from hospflow_core.workspace.roles import Permission

pytestmark = pytest.mark.slow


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
