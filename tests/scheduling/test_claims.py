"""Claims and outcomes hold across lists, colleagues and nights."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date
from threading import Barrier

import pandas as pd
import pytest

from hospflow_core.errors import HospFlowError, NotAllowedError
from hospflow_core.scheduling.desk import claims
from hospflow_core.scheduling.desk.calls import call_list, storm_list
from tests.scheduling.conftest import NOW, visit
from tests.scheduling.test_calls import BOB, listed, row_of

STORM_DAY = date(2026, 3, 10)
on_each_database = pytest.mark.parametrize("database", ["sqlite", "postgresql"])
BOBS_SKIN_VISIT = visit("bob-skin", "bob", "2026-03-10 14:00", clinic="Skin", provider="Dr B")


def call(viewer, subject, action, clinics=()):
    call_list(viewer, 25, clinics).act(viewer, subject, action)


def storm(viewer):
    return storm_list(viewer, STORM_DAY, 25)


def at_once(*actions):
    """Run them together. Gives each one's refusal, or "" where it went through."""
    ready = Barrier(len(actions))

    def run(action):
        ready.wait(30)
        try:
            action()
        except HospFlowError as refusal:
            return str(refusal)
        return ""

    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(run, actions))


@on_each_database
def test_a_claim_keeps_colleagues_off_on_every_list_until_it_lapses(pat, sam, clock):
    stale = call_list(sam, 25)
    call(pat, BOB, "Claim")
    assert claims.actions(sam, row_of(sam, "bob")) == claims.actions(sam, storm(sam).rows.iloc[0]) == []
    for action in ("Claim", "Confirmed", "Release"):
        with pytest.raises(HospFlowError, match="pat is calling"):
            stale.act(sam, BOB, action)
    clock(minutes=21)
    stale.act(sam, BOB, "Claim")
    assert row_of(pat, "bob")["claimed_by"] == "sam"


@on_each_database
def test_of_schedulers_who_all_saw_a_row_free_only_one_gets_it(pat, clinic, viewer_of):
    calls = call_list(pat, 25)
    viewers = [viewer_of(clinic, user=f"user {number}") for number in range(4)]
    refusals = at_once(*(lambda one=one: calls.act(one, BOB, "Claim") for one in viewers))
    assert sorted(refusals) == ["", *[f"user {refusals.index('')} is calling this patient."] * 3]


@on_each_database
def test_after_a_night_a_confirmed_patient_is_gone_and_a_message_shows_its_date(pat, sam, export):
    stale = call_list(sam, 25)
    call(pat, BOB, "Confirmed")
    call(pat, "patient cy", "Left message")
    assert call_list(sam, 25).done == 2
    with pytest.raises(HospFlowError, match="pat has made this call"):
        stale.act(sam, BOB, "Claim")

    export()
    assert listed(sam) == ["cy", "ed"]
    cy = row_of(sam, "cy")
    assert cy[["outcome", "outcome_by", "outcome_at"]].tolist() == ["Left message", "pat", NOW]
    assert (claims.actions(sam, cy), call_list(sam, 25).done) == (["Claim"], 0)


@pytest.mark.parametrize("outcome", ["Confirmed", "Cancelled"])
def test_the_also_visit_needs_no_call_once_the_first_has_left_the_list(pat, sam, clock, outcome):
    call(pat, BOB, outcome)
    assert row_of(sam, "bob")[["appointment_id", "outcome"]].tolist() == ["bob-mon", outcome]
    clock(days=4)
    assert listed(sam) == ["cy", "ed"]


@pytest.mark.parametrize(("called_on", "looked_at"), [((), "Skin"), (("Skin",), "Eye"), (("Eye",), "Skin")])
def test_an_outcome_holds_under_every_clinic_filter(pat, sam, export, clock, called_on, looked_at):
    export([BOBS_SKIN_VISIT], days=0)
    call(pat, BOB, "Confirmed", called_on)
    assert call_list(sam, 25, (looked_at,)).rows.set_index("patient_id").loc["bob", "settled"]
    clock(days=1)
    assert "bob" not in listed(sam, clinics=(looked_at,))


def test_a_call_covers_no_visit_that_its_scheduler_could_not_see(pat, clinic, viewer_of, export):
    export([BOBS_SKIN_VISIT], days=0)
    skin = viewer_of(clinic, user="kim", clinics=["Skin"])
    with pytest.raises(NotAllowedError):
        call_list(pat, 25).act(skin, "patient ann", "Confirmed")
    call(skin, BOB, "Confirmed")
    assert row_of(pat, "bob")[["appointment_id", "settled"]].tolist() == ["bob-mon", False]


def test_a_storm_call_settles_the_reminder_too(pat, sam, clock):
    storm(pat).act(pat, BOB, "Video instead")
    assert row_of(sam, "bob")[["outcome", "settled"]].tolist() == ["Video instead", True]
    clock(days=1)
    assert "bob" not in listed(sam)
    assert storm(sam).rows.empty


def test_a_storm_call_that_fails_or_is_undone_leaves_the_confirmation(pat, sam):
    call(pat, BOB, "Confirmed")
    for action in ("No answer", "Cancelled", "Undo"):
        storm(sam).act(sam, BOB, action)
    assert row_of(pat, "bob")[["outcome", "outcome_by"]].tolist() == ["Confirmed", "pat"]
    assert storm(pat).rows[["outcome", "settled"]].to_numpy().tolist() == [["No answer", False]]


def test_a_wrong_number_is_on_no_list_until_the_export_has_another(pat, sam, export):
    call(pat, BOB, "Wrong number")
    assert claims.actions(sam, storm(sam).rows.iloc[0]) == ["Undo"]

    retyped = [{"patient_id": "bob", "phone": "555-0141"}]
    export([visit("bob-wed", "bob", "2026-03-11 14:00")], patients=retyped)
    assert "bob" not in listed(sam)
    assert storm(sam).rows.empty
    assert call_list(sam, 25).left_out["Wrong number"] == storm(sam).left_out["Wrong number"] == 1

    export(days=4, patients=[{"patient_id": "bob", "phone": "555 0199"}])
    assert claims.actions(sam, row_of(sam, "bob")) == ["Claim"]


def test_an_outcome_follows_the_visit_and_not_its_id(pat, sam, export):
    call(pat, BOB, "Confirmed")
    call(pat, "patient cy", "Confirmed")
    export(
        [
            visit("bob-mon", "bob", "2026-03-09 09:00", "clinic_cancelled"),
            visit("bob-mon-2", "bob", "2026-03-09 09:00", provider="Dr C"),
            visit("cy-tue", "cy", "2026-03-11 15:00", clinic="Skin", provider="Dr B"),
        ]
    )
    assert sorted(listed(sam)) == ["cy", "ed"]
    assert pd.isna(row_of(sam, "cy")["outcome"])


def test_a_patient_who_cancels_and_then_books_the_same_time_has_a_new_visit(pat, sam, export):
    call(pat, "patient cy", "Cancelled")
    again = {"clinic": "Skin", "provider": "Dr B", "booked_at": "2026-03-05 16:00"}
    export([visit("cy-tue", "cy", "2026-03-10 09:30", **again)])
    assert claims.actions(sam, row_of(sam, "cy")) == ["Claim"]


def test_a_stale_undo_takes_back_nobody_elses_call(pat, sam):
    call(pat, BOB, "Confirmed")
    stale = call_list(pat, 25)
    call(sam, BOB, "Undo")
    call(sam, BOB, "Cancelled")
    with pytest.raises(HospFlowError, match="undone already"):
        stale.act(pat, BOB, "Undo")
    assert row_of(pat, "bob")["outcome"] == "Cancelled"


def test_visits_with_no_patient_are_called_one_by_one(pat, sam, export):
    export([visit(number, None, "2026-03-09 10:00") for number in ("x", "y")], days=0)
    call(pat, "visit x", "Confirmed")
    rows = call_list(sam, 25).rows.set_index("subject")
    assert rows.loc[["visit x", "visit y"], "settled"].tolist() == [True, False]
