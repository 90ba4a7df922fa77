from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime

import pytest

from hospflow_core.errors import HospFlowError, NotAllowedError
from hospflow_core.inpatient.huddle import records, tasks
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.patient import Patient
from hospflow_core.inpatient.huddle.records import Mark
from hospflow_core.inpatient.huddle.track_record import SCORECARD
from hospflow_core.workspace import results, work
from hospflow_core.workspace.roles import Role

DUE = datetime(2026, 3, 3, 14)


def holding(viewer, stay):
    return {one["barrier"]: one for one in Patient(Board(viewer), stay).barriers}


def test_a_mark_holds_until_new_evidence_arrives(ward, viewer_of, next_export):
    viewer = viewer_of(ward)
    for barrier, mark in (("iv_antibiotics", Mark.WRONG), ("placement", Mark.RESOLVED)):
        records.mark(viewer, "ann", barrier, mark, holding(viewer, "ann")[barrier]["known_at"])
    assert not holding(viewer, "ann")
    # This dose was given before the mark, but the marker had not seen it.
    next_export("03-03 12:00", [("ann", "03-03 06:10", "medication", "cefazolin", None, "IV")])
    assert {key: one["is_back"] for key, one in holding(viewer, "ann").items()} == {"iv_antibiotics": True}
    records.mark(viewer, "ann", "placement", Mark.RESTORED)
    assert "placement" in holding(viewer, "ann")


def test_a_barrier_added_by_hand_stays_until_resolved(ward, viewer_of):
    viewer = viewer_of(ward)
    records.mark(viewer, "eve", "placement", Mark.ADDED)
    records.mark(viewer, "eve", " No  key ", Mark.ADDED)
    assert [one["label"] for one in holding(viewer, "eve").values()] == [
        "No key",
        "Waiting for a facility bed",
    ]
    records.mark(viewer, "eve", "No key", Mark.RESOLVED)
    assert list(holding(viewer, "eve")) == ["placement"]


def test_the_newer_of_a_call_and_a_charted_date_stands(ward, viewer_of, next_export):
    viewer = viewer_of(ward)
    records.call(viewer, "ann", date(2026, 3, 4))
    assert Patient(Board(viewer), "ann").row["team_date"] == datetime(2026, 3, 4)
    next_export("03-03 12:00", [("ann", "03-03 10:00", "plan", "expected discharge date", "2026-03-09")])
    assert Patient(Board(viewer), "ann").row["team_date"] == datetime(2026, 3, 9)


def test_work_follows_the_patient_through_a_move_an_import_and_a_restart(ward, viewer_of, next_export):
    north, south = viewer_of(ward, user="nina", units=["North"]), viewer_of(ward, user="sam", units=["South"])
    records.call(north, "bob", date(2026, 3, 5))
    records.add_task(north, "bob", "Book the ride", "Nursing", DUE)
    next_export("03-04 05:30", moves=[{"stay_id": "bob", "moved_at": "2026-03-03 17:00", "unit": "South"}])
    work.engine.cache_clear()
    bob = Patient(Board(south), "bob")
    assert bob.row["team_date"] == datetime(2026, 3, 5)
    assert [(one["author"], one["recorded_at"]) for one in bob.tasks] == [
        ("nina", datetime(2026, 3, 3, 8, 30))
    ]
    assert tasks.by_owner(Board(north)).empty


def test_two_people_editing_one_patient_lose_nothing(ward, viewer_of):
    def edit(user):
        viewer = viewer_of(ward, user=user)
        for number in range(4):
            records.add_task(viewer, "ann", f"Task {number}", user, DUE)
            records.call(viewer, "ann", date(2026, 3, 4 + number))

    with ThreadPoolExecutor() as people:
        list(people.map(edit, ["nina", "sam"]))
    ann = Patient(Board(viewer_of(ward)), "ann")
    assert len({(task["owner"], task["action"]) for task in ann.tasks}) == len(ann.calls) == 8


def test_tasks_are_listed_by_owner_across_units_and_outlast_the_stay(ward, viewer_of, clock):
    viewer = viewer_of(ward)
    for stay, owner in (("ann", "Pharmacy"), ("dan", "Nursing"), ("cat", "Nursing")):
        records.add_task(viewer, stay, "Call", owner, DUE)
    records.tick(viewer_of(ward, user="sam"), 2)
    clock("03-03 14:01")
    rows = tasks.by_owner(Board(viewer, "North"))
    assert rows[["stay_id", "overdue", "has_left"]].to_numpy().tolist() == [
        ["cat", True, True],
        ["ann", True, False],
        ["dan", False, False],
    ]
    assert rows["done_by"].dropna().tolist() == ["sam"]


def test_a_task_saved_twice_is_one_task_until_it_is_done(ward, viewer_of):
    nina, sam = viewer_of(ward, user="nina"), viewer_of(ward, user="sam")
    for viewer in (nina, nina, sam):
        records.add_task(viewer, "ann", "Book the  ride ", "Nursing", DUE)
    (task,) = Patient(Board(sam), "ann").tasks
    records.tick(sam, task["id"])
    records.add_task(sam, "ann", "Book the ride", "Nursing", DUE)
    assert [one["done"] for one in Patient(Board(sam), "ann").tasks] == [False, True]


def test_two_peoples_edits_and_a_removal_hold_overnight(ward, viewer_of, next_export):
    nina, sam = viewer_of(ward, user="nina"), viewer_of(ward, user="sam")
    for action in ("Book the ride", "A mistake"):
        records.add_task(nina, "ann", action, "Nursing", DUE)
    records.edit_task(nina, 1, owner="Social work")
    records.edit_task(sam, 1, due_at=datetime(2026, 3, 4, 9))
    records.remove_task(sam, 2)
    next_export("03-04 05:30")
    shown = tasks.by_owner(Board(nina))[["action", "owner", "due_at", "author", "edited_by"]]
    assert shown.to_numpy().tolist() == [
        ["Book the ride", "Social work", datetime(2026, 3, 4, 9), "nina", "sam"]
    ]
    with pytest.raises(HospFlowError, match="has been removed"):
        records.tick(nina, 2)
    with pytest.raises(HospFlowError, match="owner"):
        records.edit_task(nina, 1, owner=" ")
    with pytest.raises(HospFlowError, match="not on your list"):
        records.remove_task(viewer_of(ward, units=["South"]), 1)


def test_a_cleared_call_gives_way_to_the_health_records_date_or_to_none(ward, viewer_of, next_export):
    nina, sam = viewer_of(ward, user="nina"), viewer_of(ward, user="sam")
    for name in ("ann", "eve"):
        records.call(nina, name, date(2026, 3, 3))
        assert Patient(Board(sam), name).is_called
        records.call(sam, name, None)
    next_export("03-04 05:30")
    ann, eve = (Patient(Board(nina), name) for name in ("ann", "eve"))
    assert (ann.row["team_date"], eve.row["team_date"], ann.is_called) == (datetime(2026, 3, 5), None, False)
    card = results.latest(ward, SCORECARD).set_index("judge")
    assert card.loc["Team", "named"] == 3  # Monday's, and no more


def test_refusals(ward, viewer_of):
    with pytest.raises(NotAllowedError):
        records.call(viewer_of(ward, Role.WALL), "ann", date(2026, 3, 4))
    with pytest.raises(HospFlowError, match="not on your list"):
        records.call(viewer_of(ward, units=["South"]), "ann", date(2026, 3, 4))
    with pytest.raises(HospFlowError, match="owner"):
        records.add_task(viewer_of(ward), "ann", "Call", " ", DUE)
    with pytest.raises(HospFlowError, match="200 characters"):
        records.mark(viewer_of(ward), "ann", "x" * 201, Mark.ADDED)
