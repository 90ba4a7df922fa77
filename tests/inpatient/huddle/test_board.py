import re
from datetime import date, datetime

import pytest

from dashboard import markup
from hospflow_core import pipeline
from hospflow_core.inpatient.delays import on_board, still_here
from hospflow_core.inpatient.huddle import looking_back, published, records
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.headline import headline
from hospflow_core.inpatient.huddle.lookups import completed
from hospflow_core.inpatient.huddle.patient import Patient
from hospflow_core.inpatient.huddle.records import Mark
from hospflow_core.workspace.roles import Role
from tests.inpatient.huddle.conftest import stay


def by_stay(board, column):
    return on_board.patients(board).set_index("stay_id")[column].to_dict()


def flagged(board, name):
    return set(on_board.patients(board).query(name)["stay_id"])


def test_everyone_in_a_bed_is_listed_in_walking_order(ward, viewer_of):
    board = Board(viewer_of(ward))
    assert board.patients.sort_values("bed_order")["stay_id"].tolist() == ["bob", "ann", "eve", "dan"]
    assert by_stay(board, "day_of_stay") == {"ann": 11, "bob": 3, "dan": 3, "eve": 0}
    assert by_stay(board, "is_charted") == {"ann": True, "bob": True, "dan": True, "eve": False}
    assert by_stay(board, "barriers")["ann"] == ["On IV antibiotics", "Waiting for a facility bed"]
    assert by_stay(board, "to_act_on")["ann"] == ["Waiting for a facility bed"]
    assert by_stay(board, "being_treated")["ann"] == ["On IV antibiotics"]


def test_filters_leave_comfort_care_alone(ward, viewer_of):
    viewer = viewer_of(ward)
    records.call(viewer, "bob", date(2026, 3, 3))
    records.call(viewer, "dan", date(2026, 3, 3))
    nobody_likely, all_likely = Board(viewer, line=1), Board(viewer, line=1e-9)
    assert flagged(nobody_likely, "disagree") == {"bob"}
    assert flagged(all_likely, "disagree") == {"ann"}
    assert flagged(all_likely, "one_left") == {"bob"}
    assert flagged(all_likely, "placement_soon") == flagged(all_likely, "long_stay") == {"ann"}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("social", "Social work"), (" NURSING ", "Nursing"), ("Nur", "Nur"), ("Ward", "Ward"), (None, "")],
)
def test_first_words_stand_for_the_one_option_that_they_start(typed, meant):
    assert completed(typed, ["Social work", "Nursing", "Ward clerk", "Ward doctor"]) == meant


def test_the_panel_tells_clear_from_unknown(ward, viewer_of):
    bob = Patient(Board(viewer_of(ward)), "bob")
    assert [one["evidence"] for one in bob.barriers] == ["“Mr Best has no ride home”"]
    assert [(one["milestone"], one["evidence_at"]) for one in bob.milestones] == [
        ("Urinary catheter out", datetime(2026, 3, 2, 11))
    ]
    unknown = {one["barrier"] for one in bob.unknown}
    assert "diet" in unknown and not unknown & {"ride", "urinary_catheter"}


def test_what_changed_since_yesterday(ward, viewer_of, next_export):
    next_export("03-03 08:00", moves=[{"stay_id": "dan", "moved_at": "2026-03-03 07:00", "unit": "North"}])
    changes = looking_back.changes(Board(viewer_of(ward), "North"))
    assert {kind: sorted(rows["stay_id"]) for kind, rows in changes.items() if kind != "now_likely"} == {
        "raised": ["ann", "bob", "dan"],
        "reached": ["bob"],
        "arrived": ["dan", "eve"],
        "moved_on": [],
        "gone": ["cat"],
    }
    assert list(changes["raised"]["newly_raised"].iloc[0]) == ["On IV antibiotics"]
    assert looking_back.changes(Board(viewer_of(ward), "South"))["moved_on"]["stay_id"].tolist() == ["dan"]


def test_a_wall_screen_gets_no_name_and_no_free_text(ward, viewer_of):
    staff = viewer_of(ward)
    records.mark(staff, "bob", "Mrs Best is away", Mark.ADDED)
    records.add_task(staff, "bob", "Ring Mrs Best", "Best's nurse", datetime(2026, 3, 3, 14))
    records.add_task(staff, "bob", "Book the ride", "Nursing", datetime(2026, 3, 3, 15))
    bob = Patient(Board(viewer_of(ward, Role.WALL)), "bob")
    assert "Best" not in repr([bob.row, bob.all_barriers, bob.milestones, bob.tasks])
    assert bob.row["barriers"] == ["Another barrier", "No ride arranged"]
    assert (bob.row["name"], bob.tasks[1]["action"], bob.tasks[1]["owner"]) == (
        "B.B.",
        "Book the ride",
        "Nursing",
    )


def test_a_wall_screen_gets_no_age_and_no_diagnosis(ward, viewer_of, next_export):
    about = {"age": 83, "sex": "male", "service": "Oncology", "procedure": "Colectomy"}
    next_export("03-03 08:00", stays=[stay("bob") | about])
    wall, staff = viewer_of(ward, Role.WALL), viewer_of(ward)
    assert Patient(Board(staff), "bob").row.items() >= about.items()
    for board in (Board(wall), Board(staff, on_wall=True)):
        assert [Patient(board, "bob").row[name] for name in about] == [None] * 4


def test_a_one_unit_account_is_told_who_moved_away(ward, viewer_of, next_export):
    next_export("03-03 08:00", moves=[{"stay_id": "bob", "moved_at": "2026-03-03 07:00", "unit": "South"}])
    moved = looking_back.changes(Board(viewer_of(ward, Role.WALL, units=["North"])))["moved_on"]
    assert moved[["name", "to_unit"]].to_numpy().tolist() == [["B.B.", "South"]]


def test_a_late_export_does_not_move_today(ward, viewer_of, clock):
    clock("03-04 08:30")
    viewer = viewer_of(ward)
    board = Board(viewer)
    assert (board.day, board.today) == (datetime(2026, 3, 3), datetime(2026, 3, 4))
    assert headline(viewer).sentence.endswith("expected yesterday")
    html = markup.render(
        "huddle/wall.html",
        board=board,
        patient=(bob := on_board.PlannedPatient(board, "bob")),
        who=bob.row,
        initials="",
        beds=[],
        can_work=True,
    )
    assert re.findall(r"(2026-\d\d-\d\d)[^>]*>(Today|Tomorrow)<", html) == [
        ("2026-03-04", "Today"),
        ("2026-03-05", "Tomorrow"),
    ]


def test_an_edited_catalogue_is_learned_at_the_next_refresh(ward, viewer_of, next_export):
    (ward.root / "barriers.toml").write_text(
        "barriers.ride.raised = [{ kinds = ['note'], words = 'no taxi' }]\nbarriers.ride.note_hours = 0"
    )
    next_export("03-03 08:00")
    board = Board(viewer_of(ward))
    assert by_stay(board, "barriers")["bob"] == []
    assert "A setting that it depends on has changed" in ward.manifest()["models"]["discharge"][-1]["reason"]


def test_an_empty_hospital_has_an_empty_board(hospital, viewer_of):
    stay = {"stay_id": "1", "patient_id": "1", "admitted_at": "2026-03-01", "discharged_at": "2026-03-03"}
    workspace = hospital(stays=[stay])
    pipeline.refresh(workspace, ["discharge"], datetime(2026, 3, 9))
    board = Board(viewer_of(workspace))
    assert board.patients.empty and still_here.delays(board).empty and looking_back.promises(board).empty
    assert not any(map(len, looking_back.changes(board).values()))


class TestMadeUpHospital:
    @pytest.fixture(scope="class")
    @staticmethod
    def board(published, viewer_of):
        return Board(viewer_of(published("discharge")))

    def test_the_chances_are_those_of_predict(self, board):
        predicted = pipeline.predict(board.viewer.workspace, "discharge").set_index("stay_id")["p_discharge"]
        assert by_stay(board, "p_discharge") == pytest.approx(predicted.to_dict())

    def test_the_usual_line_balances_sensitivity_and_ppv(self, board):
        at_line = board.read(published.LINES).set_index("line").loc[board.line]
        assert at_line["sensitivity"] == pytest.approx(at_line["ppv"], abs=0.04)

    @pytest.mark.parametrize("line", [0.1, 0.9])
    def test_the_models_date_is_today_for_the_likely_alone(self, board, line):
        rows = Board(board.viewer, line=line).patients
        assert (rows["model_date"] == board.today).tolist() == (rows["p_discharge"] >= line).tolist()

    def test_barriers_are_ranked_by_what_clearing_them_would_gain(self, board):
        rows = board.barriers.dropna(subset="chance_if_cleared")
        gains = rows["chance_if_cleared"] - rows["stay_id"].map(by_stay(board, "p_discharge"))
        assert len(rows) > 100 and gains.min() >= 0 and gains.max() > 0.1
        assert rows[~rows["advice"]].groupby("stay_id")["chance_if_cleared"].is_monotonic_decreasing.all()
