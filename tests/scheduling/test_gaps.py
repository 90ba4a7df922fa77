"""A gap is a provider's time, and holds across colleagues and nights."""

import pandas as pd
import pytest

from hospflow_core.access.erasure import erase
from hospflow_core.errors import HospFlowError
from hospflow_core.scheduling.desk import bookings, waitlist
from hospflow_core.scheduling.desk.gaps import gaps
from tests.access import rows as stored
from tests.access.test_erasure import files_naming
from tests.scheduling.conftest import clinic_tables, visit
from tests.scheduling.test_calls import BOB, listed, row_of
from tests.scheduling.test_claims import at_once, call, on_each_database
from tests.scheduling.test_slots import offered

pytestmark = pytest.mark.slow

FRIDAY, MONDAY = "2026-03-06 11:00", "2026-03-09 09:00"  # cancelled in the export; Bob's
with_or_without_slots = pytest.mark.parametrize("without", [None, "slots"])
BOB_CANCELLED = visit("bob-mon", "bob", MONDAY, "cancelled", cancelled_at="2026-03-05 08:00")


def at(viewer, time):
    found = gaps(viewer)
    return found[found["starts_at"] == time]


def gap(viewer, time):
    (found,) = (row for _, row in at(viewer, time).iterrows())
    return found


def state(viewer, time):
    return at(viewer, time)[["status", "patient_id"]].fillna("").to_numpy().tolist()


def candidates(viewer, time):
    return waitlist.candidates(viewer, gap(viewer, time))["patient_id"].tolist()


def slots_file(without, *more):
    """Tonight's open slots, where the clinic exports them."""
    usual = {"slot_id": "new", "clinic": "Eye", "provider": "Dr A", "visit_type": "Return"}
    opened = [usual | {"starts_at": time} for time in more]
    return {} if without else {"slots": clinic_tables()["slots"] + opened}


def waiting(*patients):
    more = [{"patient_id": who, "clinic": "Eye", "added_at": "2026-02-10"} for who in patients]
    return clinic_tables()["waitlist"] + more


@on_each_database
def test_a_gap_goes_by_urgency_then_wait_and_to_one_patient(pat, sam):
    assert gaps(pat).query("status != 'Open'")["starts_at"].tolist() == [pd.Timestamp(FRIDAY)]
    assert candidates(pat, FRIDAY) == ["w-urgent", "w-old", "w-new"]
    stale = gap(sam, FRIDAY)

    waitlist.answer(pat, stale, "w-old", "Took it")
    with pytest.raises(HospFlowError, match="has taken this gap"):
        waitlist.answer(sam, stale, "w-new", "Took it")
    with pytest.raises(HospFlowError, match="pat has already given"):
        waitlist.answer(sam, stale, "w-old", "Left message")
    assert gap(sam, FRIDAY)[["status", "name", "author"]].tolist() == ["Filled", "Patient w-old", "pat"]
    assert bookings.bookings(sam, "w-old")["status"].tolist() == ["Took a gap"]
    assert candidates(sam, "2026-03-09 14:00") == ["w-urgent", "w-new"]
    assert "03-06 11:00" not in offered(sam)

    waitlist.answer(sam, gap(sam, FRIDAY), "w-old", "Undo")
    assert state(pat, FRIDAY) == [["Cancellation", ""]]
    assert "03-06 11:00" in offered(pat)


@on_each_database
def test_two_schedulers_at_once_cannot_give_one_patient_two_gaps_or_one_gap_to_two(pat, sam):
    def take(viewer, time, patient):
        seen = gap(viewer, time)
        return lambda: waitlist.answer(viewer, seen, patient, "Took it")

    refusals = at_once(take(pat, FRIDAY, "w-old"), take(sam, "2026-03-09 14:00", "w-old"))
    assert sorted(refusals) in (
        ["", "pat has given this patient another gap: Fri 6 Mar 11:00."],
        ["", "sam has given this patient another gap: Mon 9 Mar 14:00."],
    )
    refusals = at_once(take(pat, "2026-03-10 15:00", "w-new"), take(sam, "2026-03-10 15:00", "w-urgent"))
    assert sorted(refusals) == ["", "Another patient has taken this gap."]


@on_each_database
def test_a_call_is_not_undone_while_somebody_holds_its_gap(pat, sam):
    call(pat, BOB, "Cancelled")
    stale = gap(sam, MONDAY)
    waitlist.answer(sam, stale, "w-old", "Took it")
    with pytest.raises(HospFlowError, match="Patient w-old has taken this slot"):
        call(pat, BOB, "Undo")

    waitlist.answer(pat, stale, "w-old", "Undo")
    call(pat, BOB, "Undo")
    assert state(sam, MONDAY) == []
    with pytest.raises(HospFlowError, match="no longer open"):
        waitlist.answer(sam, stale, "w-new", "Took it")


@with_or_without_slots
def test_a_rebooked_visit_leaves_its_old_time_as_the_gap_and_is_called_about_anew(pat, sam, export, without):
    call(pat, BOB, "Rebooked")
    export([visit("bob-mon", "bob", "2026-03-11 10:30")], **slots_file(without, MONDAY))
    assert state(sam, "2026-03-11 10:30") == []
    assert state(sam, MONDAY) == [["Cancellation", ""]]
    assert row_of(sam, "bob")[["starts_at", "settled"]].tolist() == [pd.Timestamp("2026-03-11 10:30"), False]


@pytest.mark.parametrize(("database", "without"), [("sqlite", None), ("postgresql", "slots")])
def test_a_filled_gap_keeps_its_taker_over_the_nights(pat, sam, export, without):
    call(pat, BOB, "Cancelled")
    waitlist.answer(pat, gap(pat, MONDAY), "w-urgent", "Declined")
    waitlist.answer(pat, gap(pat, MONDAY), "w-old", "Took it")

    export([BOB_CANCELLED], **slots_file(without, MONDAY))
    assert state(sam, MONDAY) == [["Filled", "w-old"]]
    assert "new" not in offered(sam)

    export([visit("old-mon", "w-old", MONDAY)], days=2, **slots_file(without))
    assert state(sam, MONDAY) == [["Booked", "w-old"]]

    export([visit("old-mon", "w-old", MONDAY, "cancelled")], days=3, **slots_file(without, MONDAY))
    assert state(sam, MONDAY) == [["Cancellation", ""]]
    offers = waitlist.candidates(sam, gap(sam, MONDAY)).set_index("patient_id")["answer"].fillna("")
    assert offers.to_dict() == {"w-urgent": "Declined", "ann": "", "w-new": ""}


def test_a_taker_whose_time_the_record_gave_to_another_is_flagged_and_free_to_take_another(pat, sam, export):
    call(pat, BOB, "Cancelled")
    waitlist.answer(pat, gap(pat, MONDAY), "w-old", "Took it")
    export([BOB_CANCELLED, visit("di-mon", "di", MONDAY)])
    assert state(sam, MONDAY) == [["Clash", "w-old"]]
    assert "w-old" in candidates(sam, "2026-03-09 14:00")


def test_a_time_that_a_later_slots_file_does_not_offer_is_no_gap(pat, export):
    call(pat, BOB, "Cancelled")
    export([BOB_CANCELLED], **slots_file(None))
    assert state(pat, MONDAY) == []


@pytest.mark.parametrize("without", ["slots"])
@pytest.mark.parametrize(("minutes", "is_gap"), [(30, True), (40, False)])
def test_a_time_that_the_providers_visit_before_it_runs_into_is_no_gap(pat, export, minutes, is_gap):
    export([visit("long", "di", "2026-03-06 10:30", minutes=minutes)], days=0)
    assert len(at(pat, FRIDAY)) == is_gap


def test_a_candidate_whose_number_proved_wrong_is_marked(pat, export):
    export(days=0, waitlist=waiting("bob"))
    call(pat, BOB, "Wrong number")
    assert waitlist.candidates(pat, gap(pat, FRIDAY)).query("wrong_number")["patient_id"].tolist() == ["bob"]


def test_one_cancellation_of_a_double_booked_time_frees_nothing(pat, export):
    export([visit("di-mon", "di", MONDAY)], days=0)
    call(pat, BOB, "Cancelled")
    assert state(pat, MONDAY) == []


@with_or_without_slots
def test_a_gap_is_not_offered_to_whoever_cancelled_it(pat, export):
    export(days=0, waitlist=waiting("gone", "bob"))
    call(pat, BOB, "Cancelled")
    assert candidates(pat, FRIDAY) == ["w-urgent", "w-old", "w-new", "bob"]
    assert candidates(pat, MONDAY) == ["w-urgent", "w-old", "w-new", "gone"]


def test_a_gap_is_not_offered_to_one_booked_elsewhere_at_that_hour(clinic, viewer_of, export):
    times = {"w-old": "11:00", "w-urgent": "10:15", "w-new": "12:00"}
    elsewhere = {"clinic": "Skin", "provider": "Dr B"}
    export([visit(who, who, f"2026-03-06 {time}", **elsewhere) for who, time in times.items()], days=0)
    assert candidates(viewer_of(clinic, clinics=["Eye"]), FRIDAY) == ["w-new"]


@pytest.mark.parametrize("without", ["slots"])
def test_where_times_are_bare_dates_each_cancellation_is_a_place_of_its_own(pat, sam, export):
    day = "2026-03-12"
    export([visit(who, who, day, "cancelled") for who in ("x", "y")] + [visit("z", "z", day)], days=0)
    stale = at(sam, day).iloc[0]
    waitlist.answer(pat, stale, "w-old", "Took it")
    export([visit("old", "w-old", day)])
    assert state(sam, day) == [["Booked", "w-old"], ["Cancellation", ""]]
    waitlist.answer(sam, stale, "w-new", "Took it")
    with pytest.raises(HospFlowError, match="has taken this gap"):
        waitlist.answer(pat, stale, "w-urgent", "Took it")


@pytest.mark.parametrize(("starts_at", "gains"), [("2026-03-05 15:00", True), ("2026-03-06 08:00", False)])
def test_a_gap_is_offered_only_to_those_who_would_gain_a_day(pat, starts_at, gains):
    moved = gaps(pat).assign(starts_at=pd.Timestamp(starts_at)).iloc[0]
    assert ("ann" in waitlist.candidates(pat, moved)["patient_id"].tolist()) == gains  # booked on the 6th


def test_a_patient_who_gave_up_their_visit_can_have_a_later_gap(pat):
    assert "ann" not in candidates(pat, "2026-03-09 14:00")
    call(pat, "patient ann", "Cancelled")
    assert "ann" in candidates(pat, "2026-03-09 14:00")


def test_calls_and_gaps_follow_a_patient_whose_record_is_merged(pat, sam, export):
    call(pat, BOB, "Confirmed")
    waitlist.answer(pat, gap(pat, FRIDAY), "w-old", "Took it")
    survivors = {"bob": "robert", "w-old": "olive"}
    export(
        patients=[{"patient_id": old, "merged_into": new} for old, new in survivors.items()]
        + [{"patient_id": new, "name": new.title()} for new in survivors.values()]
    )
    assert listed(sam) == ["cy", "ed"]
    assert bookings.bookings(sam, "robert")["outcome"].tolist() == ["Confirmed", "Confirmed"]
    assert gap(sam, FRIDAY)[["patient_id", "name"]].tolist() == ["olive", "Olive"]


def test_erasing_the_patient_who_cancelled_leaves_the_gap_with_its_taker(pat, clinic, export):
    call(pat, BOB, "Cancelled")
    waitlist.answer(pat, gap(pat, MONDAY), "w-old", "Took it")
    export([BOB_CANCELLED])
    erase(clinic, "bob", "it")
    assert files_naming(clinic, "bob") == []
    work = {name: rows for name, rows in stored.everything(clinic).items() if not name.startswith("audit")}
    assert "bob" not in str(work)
    assert state(pat, MONDAY) == [["Filled", "w-old"]]


def test_urgency_is_read_from_the_words_that_sites_use():
    words = pd.Series(["STAT", "Urgent", "2WW", "P1", "semi-urgent", "2", "Non-urgent", "routine", None])
    assert waitlist.urgency_rank(words).tolist() == [0, 1, 1, 1, 2, 2, 3, 3, 3]
