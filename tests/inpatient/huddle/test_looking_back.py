from datetime import date

import pandas as pd
import pytest

from hospflow_core.inpatient.delays import still_here
from hospflow_core.inpatient.huddle import published, records
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.records import Cause
from hospflow_core.inpatient.huddle.track_record import SCORECARD
from hospflow_core.learning.task import Run
from hospflow_core.month.avoidable import avoidable_nights
from hospflow_core.workspace import results
from hospflow_core.workspace.roles import Role
from tests.inpatient.huddle.conftest import stay

MONDAY = date(2026, 3, 2)


def waiting(viewer):
    rows = still_here.delays(Board(viewer))
    return dict(zip(rows["stay_id"], rows["needs_cause"], strict=True))


def test_those_expected_out_need_one_cause(ward, viewer_of):
    viewer = viewer_of(ward)
    records.call(viewer, "bob", date(2026, 3, 6))  # today's call does not undo yesterday's date
    assert waiting(viewer) == {"bob": True}  # Cat left, and Dan has comfort care
    records.give_cause(viewer, "bob", MONDAY, Cause.CLINICAL)
    assert waiting(viewer) == {"bob": False}
    assert lost(viewer) == {}


def test_a_cause_that_is_still_counting_stays_on_show(ward, viewer_of, next_export):
    viewer = viewer_of(ward)
    records.give_cause(viewer, "dan", MONDAY, Cause.PRACTICE)
    next_export("03-09 05:30")
    assert (lost(viewer), waiting(viewer)["dan"]) == ({"South": 7}, False)


def test_the_scorecard_takes_each_word_as_it_stood_that_morning(ward, viewer_of, clock, next_export):
    viewer = viewer_of(ward)
    clock("03-02 08:30")
    records.call(viewer, "dan", date(2026, 3, 6))
    clock("03-02 16:00")
    records.call(viewer, "bob", date(2026, 3, 6))  # with hindsight
    next_export("03-03 06:00")
    card = viewer_of(ward, Role.ANALYST).read(SCORECARD).set_index("judge")
    assert card[["named", "right", "missed"]].to_dict("split")["data"] == [[0, 0, 1], [2, 1, 0], [4, 1, 0]]
    assert card.loc["Team", ["ppv", "sensitivity"]].tolist() == [0.5, 1]


def charted(stay_id, when, day):
    return stay_id, when, "plan", "expected discharge date", f"2026-{day}"


def test_the_scorecard_counts_a_date_charted_between_the_export_and_noon(ward, viewer_of, next_export):
    """On Tuesday's list nobody had Tuesday as a date."""
    left = [
        stay(name) | {"discharged_at": f"2026-03-03 {at}"}
        for name, at in (("ann", "15:00"), ("eve", "10:00"))
    ]
    entries = [
        charted("ann", "03-03 09:00", "03-03"),  # right
        charted("bob", "03-03 12:00", "03-03"),  # wrong, and not undone by
        charted("bob", "03-03 15:00", "03-06"),
        charted("dan", "03-03 12:01", "03-03"),  # too late
        charted("eve", "03-03 10:30", "03-03"),  # after she had left
    ]
    next_export("03-04 05:30", entries, stays=left)
    card = viewer_of(ward, Role.ANALYST).read(SCORECARD).set_index("judge")
    on_monday = [3, 1, 0]
    assert (card.loc["Team", ["named", "right", "missed"]] - on_monday).tolist() == [2, 1, 1]


def asked(viewer):
    rows = still_here.delays(Board(viewer)).query("needs_cause")
    return [(row.stay_id, f"{row.reason_from:%a}", row.has_left) for row in rows.itertuples()]


def lost(viewer):
    """By unit, the avoidable days that the huddle's reasons alone give."""
    never_ready = pd.DataFrame({"midnight": pd.to_datetime([])})
    as_of = pd.Timestamp(results.current(viewer.workspace, published.TASK)["as_of"])
    nights = avoidable_nights(Run(viewer.workspace, viewer.workspace.facts(as_of)), never_ready)
    return viewer.limited(nights, "unit")["unit"].value_counts().to_dict()


@pytest.mark.parametrize("weekend", [["03-07 05:30", "03-08 05:30"], []])
def test_fridays_delay_is_explained_on_monday_by_a_colleague(ward, viewer_of, next_export, clock, weekend):
    nina, sam = viewer_of(ward, user="nina"), viewer_of(ward, user="sam", units=["North"])
    records.give_cause(nina, "bob", MONDAY, Cause.CLINICAL)
    next_export("03-06 05:30", [charted("ann", "03-04 09:00", "03-20")])
    clock("03-06 08:30")
    for name in ("bob", "eve"):
        records.call(nina, name, date(2026, 3, 6))
    clock("03-07 08:30")
    records.call(nina, "bob", date(2026, 3, 7))
    for morning in weekend:
        next_export(morning)
    next_export("03-09 05:30", stays=[stay("eve") | {"discharged_at": "2026-03-08 11:00"}])
    clock("03-09 08:50")
    assert asked(sam) == [("bob", "Fri", False), ("eve", "Fri", True)]
    for name in ("bob", "eve"):
        records.give_cause(sam, name, date(2026, 3, 6), Cause.TRANSITION)
    assert asked(nina) == []
    assert lost(nina) == {"North": 3 + 2}


def test_a_new_reason_leaves_earlier_nights_to_the_old_one(ward, viewer_of, next_export, clock):
    viewer = viewer_of(ward)
    records.give_cause(viewer, "bob", MONDAY, Cause.TRANSITION)
    next_export("03-05 05:30")
    clock("03-05 08:50")
    (bob,) = still_here.delays(Board(viewer)).itertuples()
    records.give_cause(viewer, "bob", bob.reason_from.date(), Cause.CLINICAL)
    assert lost(viewer) == {"North": 2}  # Monday night and Tuesday night


def test_separate_delays_are_asked_about_separately(ward, viewer_of, next_export, clock):
    viewer = viewer_of(ward)
    clock("03-04 15:00")
    records.call(viewer, "bob", date(2026, 3, 4))
    next_export("03-05 05:30")
    clock("03-05 08:50")
    assert asked(viewer) == [("bob", "Mon", False), ("bob", "Wed", False)]
    records.give_cause(viewer, "bob", date(2026, 3, 4), Cause.REQUEST)
    assert asked(viewer) == [("bob", "Mon", False)]


@pytest.mark.parametrize("has_moves", [True, False])
def test_avoidable_days_follow_the_patient_to_another_unit(ward, viewer_of, next_export, has_moves):
    north, south = (viewer_of(ward, units=[unit]) for unit in ("North", "South"))
    records.give_cause(north, "bob", MONDAY, Cause.TRANSITION)
    if has_moves:  # an hour after the second midnight, and before that morning's list
        next_export(
            "03-04 05:30", moves=[{"stay_id": "bob", "moved_at": "2026-03-04 01:00", "unit": "South"}]
        )
    else:
        next_export("03-04 05:30")
        next_export("03-05 05:30", stays=[stay("bob") | {"unit": "South"}])
    next_export("03-07 05:30")
    assert (lost(north), lost(south)) == ({"North": 2}, {"South": 3})
    assert (waiting(north).get("bob"), waiting(south)["bob"]) == (None, False)


def test_a_list_published_in_format_1_is_still_looked_back_on(ward, viewer_of):
    for result in (published.CHARTED_DATES, published.UNITS):
        result.file(ward, results.current(ward, published.TASK)).unlink()
    viewer = viewer_of(ward)
    assert asked(viewer) == [("bob", "Mon", False)]
    records.give_cause(viewer, "bob", MONDAY, Cause.REQUEST)
    assert lost(viewer) == {"North": 1}
