from datetime import date, datetime

import pytest

from hospflow_core.access import accounts
from hospflow_core.access.accounts import Account, Kind
from hospflow_core.inpatient.delays import corrections, queues, recorded
from hospflow_core.inpatient.delays.queues import Effect
from hospflow_core.inpatient.huddle import records, tasks
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.records import Mark
from hospflow_core.workspace.roles import Role

THERAPY, DUE = "Physical therapy", datetime(2026, 3, 6, 14)


def queue(rows, team):
    return list(rows.loc[rows["team"] == team, ["stay_id", "effect"]].itertuples(index=False, name=None))


def test_a_team_is_credited_only_with_the_beds_that_it_alone_would_free(ward, viewer_of):
    viewer = viewer_of(ward)
    rows = queues.queues(viewer)
    assert queue(rows, THERAPY) == [
        ("fay", Effect.FREES),
        ("gus", Effect.SHARED),
        ("hal", Effect.SHARED),
        ("ida", Effect.LATER),
    ]
    # Eve's authorisation has ended. Dan has comfort care, and nobody can chase Hal's antibiotics.
    assert list(queues.by_team(rows).T.to_dict("list").items()) == [
        ("Case management", [2, 0, 1, 0, 1]),
        (THERAPY, [1, 2, 0, 0, 1]),
        ("Radiology", [0, 1, 0, 0, 0]),
    ]
    records.mark(viewer, "gus", "imaging", Mark.RESOLVED, datetime(2026, 3, 5, 10))
    corrections.mark_ready(viewer, "hal")
    assert queue(queues.queues(viewer), THERAPY)[:3] == [
        (stay, Effect.FREES) for stay in ("hal", "fay", "gus")
    ]


def test_a_step_that_nobody_charted_frees_no_bed(ward, viewer_of):
    """Ann is ready and authorised, and the chart says nothing of transport."""
    viewer = viewer_of(ward)

    def effects():
        return queues.queues(viewer).query("stay_id == 'ann'").set_index("team")["effect"].to_dict()

    assert effects() == {"Case management": Effect.UNCHARTED}
    records.mark(viewer, "ann", "imaging", Mark.ADDED)
    assert effects() == {"Case management": Effect.UNCHARTED, "Radiology": Effect.FREES}
    corrections.set_step(viewer, "ann", "referred")  # a scan frees no bed while she has nowhere to go
    assert effects() == {"Case management": Effect.UNCHARTED, "Radiology": Effect.SHARED}


def test_pharmacy_and_therapy_free_a_bed_when_theirs_is_the_last_work(ward, viewer_of, next_export):
    next_export("03-06 09:00", [("joe", "03-06 08:00", "order", "Discharge medications")])
    viewer = viewer_of(ward)
    records.call(viewer, "joe", date(2026, 3, 6))
    for stay in ("fay", "gus"):
        records.mark(viewer, stay, "needs_help_walking", Mark.ADDED)
    rows = queues.queues(viewer)
    assert queue(rows, "Pharmacy") == [("joe", Effect.FREES)]
    assert queue(rows, THERAPY)[0] == ("fay", Effect.FREES)
    assert rows.query("team == 'Radiology'")["being_treated"].tolist() == [["Needs help to walk"]]


def test_the_weekend_list_reaches_to_sunday(ward, viewer_of):
    viewer = viewer_of(ward, units=["South"])
    assert ("ida", Effect.FREES) in queue(queues.weekend(viewer), THERAPY)
    records.call(viewer, "ida", date(2026, 3, 9))
    assert set(queues.weekend(viewer)["stay_id"]) == {"fay", "gus", "hal"}
    records.call(viewer, "joe", date(2026, 3, 7))
    assert queue(queues.weekend(viewer), queues.WEEKEND_COVER) == [("joe", Effect.CLEAR)]


def test_a_unit_with_no_work_has_empty_queues(ward, viewer_of):
    viewer = viewer_of(ward, units=["East"])
    assert queues.by_team(queues.queues(viewer)).empty and queues.weekend(viewer).empty


@pytest.mark.parametrize(
    ("typed", "owner"),
    [("me", "nina"), ("Lee, Pat", "pat.lee@example.org"), ("physical", THERAPY), ("Dr Osei", "Dr Osei")],
)
def test_an_owner_is_matched_to_an_account(ward, viewer_of, typed, owner):
    accounts.add(ward, Account.new("pat.lee@example.org", Kind.SINGLE_SIGN_ON, [Role.CARE_TEAM]), "it")
    assert tasks.owner_named(Board(viewer_of(ward, user="nina")), typed) == owner


def test_my_tasks_are_my_own_and_my_teams(ward, viewer_of):
    pat = viewer_of(ward, Role.CARE_TEAM, user="pat.lee@example.org")
    for owner in ("Pat Lee", "Pat", "pat.lee@elsewhere.org", THERAPY, "Pharmacy"):
        records.add_task(viewer_of(ward), "fay", "Try the stairs", owner, DUE)
    rows = tasks.by_owner(Board(pat))
    assert set(rows["owner"][tasks.are_mine(pat, rows)]) == {"Pat Lee"}
    tasks.choose_team(pat, THERAPY)
    assert set(rows["owner"][tasks.are_mine(pat, rows)]) == {"Pat Lee", THERAPY}
    assert tasks.team_of(viewer_of(ward, user="nina")) is None


def test_only_what_changed_leaves_and_a_removed_task_says_so(ward, viewer_of, clock):
    viewer, north = viewer_of(ward), viewer_of(ward, units=["North"])
    for stay in ("ann", "bob", "cat", "fay"):
        records.add_task(viewer, stay, "Call the family", "Nursing", DUE)
        records.call(viewer, stay, date(2026, 3, 9))
    clock("03-06 11:00")
    records.tick(viewer, 1)
    records.remove_task(viewer, 2)
    records.edit_task(viewer, 4, owner="Social work")
    records.call(viewer, "fay", None)
    ten = datetime(2026, 3, 6, 10)
    assert recorded.tasks(north, ten).set_index("task_id")["state"].to_dict() == {1: "done", 2: "removed"}
    assert recorded.tasks(viewer, ten).set_index("task_id")["owner"][4] == "Social work"
    (call,) = recorded.calls(viewer, ten).fillna({"called_for": datetime.min}).itertuples()
    assert (call.stay_id, call.called_for, call.expected_on) == ("fay", datetime.min, datetime(2026, 3, 6))
    assert recorded.calls(north, ten).empty and len(recorded.calls(north, datetime(2026, 3, 6))) == 3
