from datetime import date

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hospflow_core.errors import HospFlowError
from hospflow_core.scheduling.desk import bookings, patients
from hospflow_core.scheduling.desk.calls import call_list
from hospflow_core.scheduling.desk.records import slot_offers
from hospflow_core.scheduling.desk.slots import SlotRequest, _choices, _verdict, rank_slots, record_offer
from hospflow_core.workspace.roles import Permission


def offered(viewer, **wishes):
    return rank_slots(viewer, SlotRequest(**wishes)).slots["slot_id"].tolist()


def daily(risks):
    starts_at = pd.date_range("2026-03-09 09:00", periods=len(risks), freq="D")
    return pd.DataFrame({"starts_at": starts_at, "starts_at_has_clock": True, "p_miss": risks})


@pytest.mark.parametrize(
    ("wishes", "slots"),
    [
        (
            {},
            ["03-06 11:00", "03-09 14:00", "03-10 09:00", "03-10 15:00", "03-17 10:00"],
        ),  # not past, not taken
        ({"weekdays": frozenset({1}), "due_by": date(2026, 3, 10)}, ["03-10 09:00", "03-10 15:00"]),
        ({"hours": (12, 15)}, ["03-09 14:00"]),
        ({"provider": "Dr C"}, ["03-10 09:00"]),
        ({"provider": "Dr C", "patient_id": "bob"}, []),  # he has another visit at that time
        ({"provider": "Dr C", "patient_id": "cy"}, []),  # due at another clinic half an hour later
        ({"provider": "Dr C", "patient_id": "ed"}, ["03-10 09:00"]),
        ({"not_before": date(2026, 3, 11)}, ["03-17 10:00"]),
        ({"visit_type": "Surgery"}, []),
    ],
)
def test_only_open_slots_that_suit_are_offered(pat, wishes, slots):
    assert offered(pat, **wishes) == slots


def test_slots_past_the_due_date_appear_only_when_nothing_else_does_and_say_so(pat):
    offer = rank_slots(pat, SlotRequest(weekdays=frozenset({1}), due_by=date(2026, 3, 9)))
    assert offer.past_due
    assert offer.verdict.startswith("Nothing fits by Mon 9 Mar")
    assert offer.choices["recommended"].tolist() == [True, False, False]


def test_risk_follows_the_patient_and_the_dead_are_refused(pat):
    bob, new, ann = (rank_slots(pat, SlotRequest(who)).slots["p_no_show"][0] for who in ("bob", "new", "ann"))
    assert bob > new > ann
    with pytest.raises(HospFlowError, match="died"):
        rank_slots(pat, SlotRequest("dead"))


def test_an_offer_is_stored_with_its_waits(pat):
    request = SlotRequest("ann", weekdays=frozenset({0}))
    record_offer(pat, request, rank_slots(pat, request))
    (stored,) = pat.records(Permission.SCHEDULE, slot_offers).to_dict("records")
    assert (stored["patient_id"], stored["days_to_earliest"], stored["days_to_recommended"]) == ("ann", 4, 4)


@pytest.mark.parametrize(
    ("risks", "recommended", "verdict"),
    [
        ([0.20, 0.19, 0.18, 0.21], 0, "No real difference"),
        ([0.30, 0.29, 0.15, 0.14], 2, "Wed 11 Mar 09:00 is more likely to be kept than the earliest"),
        ([0.10, 0.20, 0.30], 0, "Offer the earliest"),
    ],
)
def test_a_later_slot_is_recommended_only_for_a_real_gain(risks, recommended, verdict):
    choices = _choices(daily(risks), by_risk=True)
    assert choices.index[choices["recommended"]].tolist() == [recommended]
    assert _verdict(choices, SlotRequest(), False).startswith(verdict)


@given(st.lists(st.floats(0.01, 0.9), min_size=1, max_size=12), st.booleans())
def test_the_earliest_is_always_among_the_choices(risks, by_risk):
    choices = _choices(daily(risks), by_risk=by_risk)
    (best,) = choices.index[choices["recommended"]]
    assert (choices.index[0], len(choices)) == (0, min(len(risks), 3))
    assert best == 0 or (by_risk and risks[best] <= risks[0] - 0.029)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("ann", ["ann", "cy"]),
        ("obrien ANN", ["ann"]),
        ("O'Brien", ["ann"]),
        ("bob nunez", ["bob"]),
        ("NÚÑ", ["bob"]),
        ("00731", ["ann"]),
        ("731", ["ann"]),
        ("000731", ["ann"]),
        ("73", []),
        ("000", []),
        ("d-07", ["di"]),
        ("+1 555 010 2233", ["ann"]),
        ("1-555-010-2233", ["ann"]),
        ("0015550102233", ["ann"]),
        ("+1 556 010 2233", []),
        ("999 555 555 0141", []),
        ("020 7946 0958", ["di"]),
        ("+442079460958", ["di"]),
        ("0958", ["di"]),
        ("010 2233", ["ann"]),
        ("nn", []),
        (".*", []),
        ("[a\\", ["ann", "cy"]),
    ],
)
def test_patients_are_found_as_a_scheduler_would_type_them(pat, text, found):
    assert patients.search(pat, text)["patient_id"].tolist() == found


def test_a_scheduler_finds_only_the_patients_of_their_clinics(clinic, viewer_of):
    skin = viewer_of(clinic, clinics=["Skin"])
    assert patients.search(skin, "ann")["patient_id"].tolist() == ["cy"]
    assert patients.patient(skin, "bob").empty


def test_a_visit_just_cancelled_is_not_shown_as_booked_and_frees_the_patients_hour(pat, sam):
    call_list(pat, 25).act(pat, "patient bob", "Confirmed")
    shown = bookings.bookings(sam, "bob")
    assert shown["status"].tolist() == ["Booked", "Booked"]
    bookings.act(sam, shown, shown["time"].iloc[1], "Cancelled")  # he rings back
    with pytest.raises(HospFlowError, match="sam has made this call"):
        bookings.act(pat, shown, shown["time"].iloc[1], "Rebooked")

    shown = bookings.bookings(pat, "bob")
    assert shown["status"].tolist() == ["Booked", "Cancelled"]
    assert offered(pat, provider="Dr C", patient_id="bob") == ["03-10 09:00"]
    bookings.act(pat, shown, shown["time"].iloc[1], "Undo")
    assert bookings.bookings(sam, "bob")["outcome"].tolist() == ["Confirmed", "Confirmed"]


def test_a_visit_in_a_clinic_that_the_scheduler_cannot_see_still_clashes(clinic, viewer_of):
    assert offered(viewer_of(clinic, clinics=["Eye"]), provider="Dr C", patient_id="cy") == []
