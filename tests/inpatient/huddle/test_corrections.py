"""The team's Wrong, on copied sentences and on milestones, and what the analyst sees of it."""

import pytest

from hospflow_core.errors import NotAllowedError
from hospflow_core.inpatient.huddle import published, records
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.patient import Patient
from hospflow_core.inpatient.huddle.records import Mark
from hospflow_core.inpatient.huddle.trying import try_text
from hospflow_core.workspace.roles import Role


def patient(viewer, stay):
    return Patient(Board(viewer), stay)


def open_barriers(viewer, stay):
    return {one["barrier"]: one["evidence"] for one in patient(viewer, stay).barriers}


def test_a_wrong_sentence_stays_wrong_when_it_is_copied_but_a_new_one_counts(ward, viewer_of, next_export):
    viewer = viewer_of(ward)
    (ride,) = patient(viewer, "bob").barriers
    records.mark(viewer, "bob", "ride", Mark.WRONG, ride["known_at"])
    next_export("03-03 11:00", notes=[("bob", "03-03 10:00", "Slept well.\nMR BEST HAS NO RIDE HOME")])
    assert open_barriers(viewer, "bob") == {}
    next_export("03-03 13:00", notes=[("bob", "03-03 12:00", "Transport fell through.")])
    next_export("03-03 15:00", notes=[("bob", "03-03 14:00", "Mr Best has no ride home.")])
    assert open_barriers(viewer, "bob") == {"ride": "“Transport fell through”"}


def test_a_wrong_milestone_brings_back_the_barrier_that_it_cleared(ward, viewer_of, next_export):
    viewer = viewer_of(ward)
    next_export("03-03 09:00", notes=[("bob", "03-03 08:00", "Ride arranged.")])
    ride = patient(viewer, "bob").milestones[0]
    assert (ride["milestone"], open_barriers(viewer, "bob")) == ("Ride arranged", {})

    records.mark(viewer, "bob", "ride", Mark.NOT_REACHED, ride["known_at"])
    next_export("03-03 11:00", notes=[("bob", "03-03 10:00", "Ride arranged.")])
    assert open_barriers(viewer, "bob") == {"ride": "“Mr Best has no ride home”"}
    assert {one["barrier"]: one["struck"] for one in patient(viewer, "bob").milestones}["ride"]
    assert "Best" not in Board(viewer, on_wall=True).barriers.to_csv()

    records.mark(viewer, "bob", "ride", Mark.REACHED)
    assert open_barriers(viewer, "bob") == {}


def test_the_analyst_sees_each_barriers_use_and_the_names_that_nothing_reads(ward, viewer_of, next_export):
    viewer = viewer_of(ward)
    records.mark(viewer, "bob", "ride", Mark.WRONG, patient(viewer, "bob").barriers[0]["known_at"])
    records.mark(viewer, "eve", "ride", Mark.ADDED)
    odd = [(stay, "03-03 09:00", "order", "Purple form") for stay in ("ann", "bob", "dan")]
    odd += [(stay, "03-03 09:00", "plan", "discharge destination", "home") for stay in ("ann", "bob", "dan")]
    next_export("03-03 11:00", [*odd, ("eve", "03-03 09:00", "order", "Call Eve East's son")])
    analyst = viewer_of(ward, Role.ANALYST)
    use = analyst.read(published.BARRIER_USE).set_index("barrier")
    # Four patients on each of two mornings. Ann waited for a bed on both; Bob had no ride on the second.
    assert use.loc[["placement", "ride", "fever"], "prevalence"].tolist() == [2 / 8, 1 / 8, 0]
    assert use.loc[["placement", "ride"], ["wrong_rate", "added"]].to_numpy().tolist() == [[0, 0], [1, 1]]
    assert analyst.read(published.UNREAD)[["charted", "patients"]].to_numpy().tolist() == [["Purple form", 3]]


def test_the_analyst_can_try_a_sentence(ward, viewer_of):
    tried = try_text(viewer_of(ward, Role.ANALYST), "Accepted at Elm House. Auth still pending. Slept well.")
    assert tried[["label", "does"]].to_numpy().tolist() == [
        ["Waiting for a facility bed", "Clears"],
        ["Waiting for payer approval", "Raises"],
    ]
    with pytest.raises(NotAllowedError):
        try_text(viewer_of(ward, Role.SCHEDULER), "No ride.")
