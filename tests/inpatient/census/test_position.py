"""Who is waiting, and that nobody is counted twice. It is 11:00."""

import pandas as pd
import pytest

from hospflow_core.inpatient.census.hourly.position import Position
from hospflow_core.inpatient.census.hourly.timeline import Timeline
from hospflow_core.inpatient.census.wards import source_of
from hospflow_core.learning.task import Run

NOW = pd.Timestamp("2026-03-10 11:00")
BEDS = [
    {"unit": "ICU", "staffed_beds": 4, "campus": "Main", "level_of_care": "Intensive"},
    {"unit": "East", "staffed_beds": 9, "campus": "Main", "level_of_care": "General"},
    {"unit": "Lake", "staffed_beds": 9, "campus": "Lakeside", "level_of_care": "general"},
]


def ago(hours):
    return NOW - pd.Timedelta(hours=hours)


def stay(name, unit, hours, **more):
    return {"stay_id": name, "patient_id": f"p-{name}", "admitted_at": ago(hours), "unit": unit} | more


def request(name, hours, source="emergency", **more):
    return {"request_id": name, "requested_at": ago(hours), "source": source} | more


@pytest.fixture(scope="module")
def position_of(hospital):
    def build(stays, requests=(), moves=(), settings=""):
        tables = {"stays": [stay("settled", "East", 0), *stays], "bed_requests": requests, "moves": moves}
        workspace = hospital(beds=BEDS, **{name: rows for name, rows in tables.items() if rows})
        (workspace.root / "settings.toml").write_text(settings)
        return Position.of(Timeline.read(Run(workspace, workspace.facts(NOW.to_pydatetime()))))

    return build


def needed(position):
    return dict(zip(position.timeline.wards.index, position.needed.round(1), strict=True))


def test_a_request_that_nobody_closed_is_over_when_the_stay_says_so(position_of):
    stays = [stay("a", "East", 2), stay("b", "East", 30, discharged_at=ago(1)), stay("c", "Lake", 1)]
    requests = [
        request("in a bed", 5, stay_id="a"),
        request("gone home", 31, stay_id="b"),
        request("known by patient only", 4, patient_id="p-c", stay_id="its visit to the department"),
        request("forgotten", 49, patient_id="p-x"),
        request("placed", 3, placed_at=ago(1)),
        request("cancelled", 3, cancelled_at=ago(1)),
        request("waiting", 47, patient_id="p-y", level_of_care="intensive"),
    ]
    position = position_of(stays, requests)
    assert position.waiting["since"].tolist() == [ago(47)]
    assert (needed(position), position.lapsed) == ({"East": 2, "ICU": 1, "Lake": 1}, 1)


def test_a_step_down_frees_one_bed_and_takes_another_on_its_own_campus(position_of):
    stays = [stay("a", "ICU", 60), stay("b", "ICU", 60)]
    requests = [request(name, 6, "step_down", stay_id=name, level_of_care="General") for name in "ab"]
    moves = [
        {"stay_id": name, "moved_at": ago(hours), "unit": unit, "bed": bed}
        for name, hours, unit, bed in [
            ("a", 60, "ICU", 1),
            ("a", 2, "ICU", 2),
            ("b", 60, "ICU", 3),
            ("b", 2, "Lake", 1),
        ]
    ]
    position = position_of(stays, requests, moves)
    assert position.waiting["stay_id"].tolist() == ["a"]  # another bed in the same unit is no placing
    assert position.count(position.in_bed["unit"]).tolist() == [1, 1, 1]
    assert needed(position) == {"East": 2, "ICU": 0, "Lake": 1}


def test_a_patient_in_the_emergency_department_waits_once_however_it_is_recorded(position_of):
    stays = [stay(name, "Emergency Dept", hours) for name, hours in zip("abcd", (70, 3, 2, 1), strict=True)]
    requests = [
        request("old, but still true", 71, stay_id="a", target_unit="East"),
        request("first", 4, patient_id="p-b", level_of_care="General"),
        request("second", 1, stay_id="b", level_of_care="Intensive"),
        request("with no id", 2.5, target_unit="Lake"),
    ]
    position = position_of(stays, requests)
    assert position.waiting["since"].tolist() == [ago(71), ago(4), ago(2.5), ago(1)]
    assert needed(position) == {"East": 3, "ICU": 1, "Lake": 1}  # the last goes where emergencies have gone


def test_a_site_names_its_own_waiting_areas_and_how_soon_a_request_lapses(position_of):
    settings = '[beds]\nwaiting_areas = ["front door"]\nrequest_lapses_hours = 12'
    position = position_of(
        [stay("a", "Front Door", 2)], [request("r", 13, patient_id="x")], settings=settings
    )
    assert (position.waiting["stay_id"].tolist(), position.lapsed) == (["a"], 1)
    assert "Front Door" not in needed(position)


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("emergency", "ED|A&E|Emergency|MGH EMERGENCY DEPARTMENT|North ER|ED_HOLD|Accident & Emergency"),
        ("recovery", "PACU|Main PACU 2|Recovery|Post-anaesthesia care unit"),
        (None, "Emergency Surgery|Emergency Department Observation|Med|Cardiac Recovery|Tower|Gen Med 2"),
    ],
)
def test_waiting_areas_are_known_by_name(source, names):
    assert {source_of(name) for name in names.split("|")} == {source}
