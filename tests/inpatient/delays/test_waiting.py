from datetime import date, datetime

import pandas as pd
import pytest

from hospflow_core.access import backup, erasure, restore
from hospflow_core.errors import HospFlowError, NotAllowedError
from hospflow_core.inpatient.delays import corrections, history, plans, waiting
from hospflow_core.inpatient.huddle import records
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import dicts
from hospflow_core.inpatient.huddle.records import Cause, Mark
from hospflow_core.inpatient.placement.published import PLACEMENT_NEEDS
from hospflow_core.inpatient.readiness.published import STATEMENTS
from hospflow_core.learning.task import Run
from hospflow_core.workspace import results
from hospflow_core.workspace.roles import Role
from tests.inpatient.delays.conftest import GOING, READY, STEP


def listed(viewer, *columns):
    rows = dicts(waiting.ready(viewer))
    return (
        {row["stay_id"]: tuple(row[name] for name in columns) for row in rows}
        if columns
        else [row["stay_id"] for row in rows]
    )


def last_correction(viewer):
    return int(plans.statements(viewer)["correction"].max())


def test_the_list_is_filled_from_fields_notes_orders_and_delay_codes(ward, viewer_of):
    found = listed(viewer_of(ward), "days_waiting", "ready_source", "destination", "step", "waiting_for")
    assert list(found.items()) == [
        ("ann", (5, "flag", "Oakview Care Centre", "authorised", ["No transport charted"])),
        ("bob", (3, "note", "Facility", "referred", ["Waiting for a facility bed"])),
        ("cat", (2, "delay code", None, None, ["Waiting for home equipment"])),
        ("dan", (1, "flag", "Hospice", "referred", ["Waiting for hospice"])),
    ]
    assert listed(viewer_of(ward), "ready_evidence")["bob"] == ("“Medically ready for discharge”",)
    assert listed(viewer_of(ward, units=["South"])) == []


def test_an_authorisation_is_warned_of_whether_or_not_the_patient_is_ready(ward, viewer_of):
    viewer = viewer_of(ward)
    assert waiting.expiring(viewer)["stay_id"].tolist() == ["eve", "ann"]
    corrections.set_authorisation(viewer, "ann", date(2026, 3, 10))
    corrections.set_authorisation(viewer, "eve", None)
    corrections.set_authorisation(viewer, "bob", date(2026, 3, 9))
    assert waiting.expiring(viewer)["stay_id"].tolist() == ["bob"]


def test_corrections_outlast_a_night_and_a_merge_until_the_chart_has_news(ward, viewer_of, next_export):
    nina, omar = viewer_of(ward, user="nina"), viewer_of(ward, Role.BED_MANAGER, user="omar")
    corrections.mark_ready(nina, "joe", date(2026, 3, 4))
    corrections.mark_not_ready(nina, "bob")
    corrections.set_destination(nina, "ann", "Elm House")
    corrections.set_step(nina, "ann", "accepted")
    assert waiting.taken_off(omar)["stay_id"].tolist() == ["bob"]

    next_export(
        "03-07 05:30",
        events=[("ann", "03-06 12:00", "plan", GOING, "Oakview Care Centre")],
        notes=[("bob", "03-06 16:00", "Medically ready for discharge. Awaiting SNF bed.")],
        patients=[
            {"patient_id": "p-joe", "merged_into": "p-new"},
            {"patient_id": "p-new", "name": "Joe New"},
        ],
    )
    found = listed(omar, "patient_id", "days_waiting", "destination", "step", "ready_evidence")
    assert list(found) == ["ann", "joe", "cat", "dan"]
    assert found["joe"] == ("p-new", 3, None, None, "Set by nina")
    assert found["ann"][2:4] == ("Elm House", "accepted")

    next_export(
        "03-08 05:30",
        events=[
            ("ann", "03-07 12:00", "plan", GOING, "home_care"),
            ("ann", "03-07 12:00", "plan", STEP, "transport"),
            ("joe", "03-07 12:00", "plan", READY, "no"),
        ],
        notes=[("bob", "03-07 16:00", "Fever has settled. Now medically fit.")],
    )
    found = listed(omar, "days_waiting", "destination", "step")
    assert list(found) == ["ann", "cat", "dan", "bob"]
    assert (found["ann"], found["bob"][0]) == ((7, "Home with care", "transport"), 1)


def test_a_step_resolves_its_barrier_in_the_huddle_and_undo_brings_both_back(ward, viewer_of):
    viewer = viewer_of(ward)

    def state():
        return listed(viewer, "step")["bob"][0], Board(viewer).patients.set_index("stay_id")["barriers"][
            "bob"
        ]

    corrections.set_step(viewer, "bob", "accepted")
    assert state() == ("accepted", [])
    corrections.undo(viewer, "bob", last_correction(viewer))
    assert state() == ("referred", ["Waiting for a facility bed"])


def test_the_huddles_marks_count_here(ward, viewer_of):
    viewer = viewer_of(ward)
    records.mark(viewer, "bob", "placement", Mark.RESOLVED, datetime(2026, 3, 5, 8))
    records.mark(viewer, "cat", "not_ready", Mark.ADDED)
    assert listed(viewer, "step") == {"ann": ("authorised",), "bob": ("accepted",), "dan": ("referred",)}


def test_the_days_updates_add_a_patient_and_leave_a_setback_to_a_clinician(ward, viewer_of, next_export):
    next_export("03-06 09:00", events=[("joe", "03-06 08:50", "plan", READY, "yes")], changed=["joe"])
    next_export(
        "03-06 11:00",
        events=[("ann", "03-06 10:30", "medication", "IV meropenem")],
        notes=[("ann", "03-06 10:00", "Not medically ready for discharge.")],
        changed=["ann"],
    )
    found = listed(viewer_of(ward), "setbacks", "doubt")
    assert list(found) == ["ann", "bob", "cat", "dan", "joe"]
    assert found["ann"] == (["On IV antibiotics"], "“Not medically ready for discharge”")


def test_a_publication_with_no_statements_still_takes_corrections(ward, viewer_of):
    STATEMENTS.file(ward, results.current(ward, "discharge")).unlink()
    viewer = viewer_of(ward)
    corrections.mark_ready(viewer, "bob")
    assert listed(viewer, "destination") == {"bob": ("Facility",)}


def test_corrections_are_refused_outside_ones_units_role_and_the_stay(ward, viewer_of):
    with pytest.raises(HospFlowError, match="not on your list"):
        corrections.mark_not_ready(viewer_of(ward, units=["South"]), "ann")
    with pytest.raises(NotAllowedError):
        corrections.mark_ready(viewer_of(ward, Role.WALL), "joe")
    for day in (date(2026, 2, 24), date(2026, 3, 7)):
        with pytest.raises(HospFlowError, match="between the admission and today"):
            corrections.mark_ready(viewer_of(ward), "joe", day)


def test_a_wall_shows_no_place_by_name(ward, viewer_of):
    plan = plans.plan_of(Board(viewer_of(ward, Role.WALL)), "ann")
    assert plan["destination"] == plans.NAMED_PLACE and "Oakview" not in str(plan)


def test_placement_is_prompted_until_there_is_a_referral(ward, viewer_of):
    viewer = viewer_of(ward)
    assert waiting.to_start(viewer)[["stay_id", "need"]].to_numpy().tolist() == [["eve", "Facility"]]
    assert plans.plan_of(Board(viewer), "ida")["step"] == "accepted"
    corrections.set_step(viewer, "eve", "referred")
    assert waiting.to_start(viewer).empty


def test_the_models_picks_follow_the_charts_and_give_way_to_a_plan_for_home(ward, viewer_of):
    chances = {
        "bob": 0.9,
        "dan": 0.9,
        "fay": 0.5,
        "gus": 0.8,
        "joe": 0.1,
    }  # Bob is referred; Dan has comfort care
    needs = pd.DataFrame({"stay_id": list(chances), "p_placement": chances.values(), "unit": "North"})
    needs = needs.assign(
        patient_id="p-" + needs["stay_id"],
        p_facility=0.0,
        p_home_care=needs["p_placement"],
        need=["home_care"] * 4 + [None],
        reasons=[["Age"]] * 5,
    )
    with ward.change() as change:
        model = change.manifest["models"]["discharge"][-1]
        results.publish(change, "placement", datetime(2026, 3, 6, 5, 30), model, {PLACEMENT_NEEDS: needs})
    viewer = viewer_of(ward)
    rows = waiting.to_start(viewer)
    assert rows["stay_id"].tolist() == ["eve", "gus", "fay"]
    assert rows[["need", "why"]].iloc[-1].tolist() == ["Home with care", ["Age"]]
    corrections.set_destination(viewer, "fay", "Home")
    assert waiting.to_start(viewer)["stay_id"].tolist() == ["eve", "gus"]


def test_backup_keeps_and_erasure_removes_a_plan(ward, viewer_of, tmp_path):
    corrections.set_destination(viewer_of(ward), "ann", "Elm House")
    copy = restore.restore(backup.back_up(ward, tmp_path / "all.zip", "it"), tmp_path / "copy", "it")
    assert listed(viewer_of(copy), "destination")["ann"] == ("Elm House",)
    erasure.erase(ward, "p-ann", "it")
    assert records.read(viewer_of(ward), corrections.CORRECTIONS, pd.Series(["ann"])).empty
    assert "ann" not in set(results.latest(ward, STATEMENTS)["stay_id"])


def test_each_night_of_the_history_has_its_cause(ward, viewer_of):
    corrections.mark_not_ready(viewer_of(ward), "cat", never_was=True)
    spells, nights = history.waits(Run(ward, ward.facts(datetime(2026, 3, 6, 9))))
    assert spells.set_index("stay_id")["ended_by"].fillna("").to_dict() == {
        **dict.fromkeys(("ann", "bob", "dan"), ""),
        "eve": "not ready",
        "old": "left",
    }
    facility, payer, transport = Cause.FACILITY, Cause.PAYER, Cause.TRANSPORT
    assert nights.groupby("stay_id")["cause"].agg(list).to_dict() == {
        "ann": [facility, facility, payer, transport, transport],
        "bob": [facility] * 3,
        "dan": [facility],
        "eve": [Cause.NONE_FOUND, facility],
        "old": [facility, facility, payer, payer, transport, Cause.EQUIPMENT],
    }
