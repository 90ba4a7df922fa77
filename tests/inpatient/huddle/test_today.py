"""Today's discharges and the reasons for delay, on the ward of five with chances set by hand."""

from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest

from dashboard.huddle import cells
from hospflow_core.errors import NotAllowedError
from hospflow_core.inpatient.delays import on_board, still_here
from hospflow_core.inpatient.huddle import published, records, today
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.call_weights import WORDS, CallWeights
from hospflow_core.inpatient.huddle.discharge_list import discharges
from hospflow_core.inpatient.huddle.headline import headline
from hospflow_core.inpatient.huddle.lookups import dicts
from hospflow_core.inpatient.huddle.records import Cause, Mark
from hospflow_core.inpatient.huddle.track_record import CALL_WEIGHTS
from hospflow_core.workspace import results
from hospflow_core.workspace.roles import Role
from tests.inpatient.huddle.conftest import stay

MONDAY, TUESDAY, WEDNESDAY = (date(2026, 3, day) for day in (2, 3, 4))


def rescore(ward, chances, **columns):
    """Publish an update with these chances, no charted dates, and no weight for calls. Columns go by stay."""
    rows = results.latest(ward, published.PATIENTS).assign(charted_date=pd.NaT, charted_date_at=pd.NaT)
    for name, values in (columns | {"p_discharge": chances}).items():
        rows[name] = rows["stay_id"].map(pd.Series(values))
    CALL_WEIGHTS.file(ward, results.current(ward, published.TASK)).unlink(missing_ok=True)
    with ward.change() as change:
        results.amend(change, published.TASK, ward.now(), {published.PATIENTS: rows})


def groups(viewer):
    return discharges(Board(viewer)).dropna(subset="group")[["stay_id", "group"]].to_numpy().tolist()


def test_each_patient_is_in_one_group_and_every_role_is_told_one_number(ward, viewer_of, next_export, clock):
    next_export("03-03 10:00", stays=[stay("eve") | {"discharged_at": "2026-03-03 09:30"}])
    clock("03-03 11:00")
    rescore(ward, {"ann": 0.9, "bob": 0.5, "dan": 0.2}, ordered_at={"ann": datetime(2026, 3, 3, 9)})
    manager = viewer_of(ward, Role.BED_MANAGER)
    assert groups(manager) == [
        ["ann", "confirmed"],
        ["bob", "probable"],
        ["dan", "possible"],
        ["eve", "gone"],
    ]
    # None leaves with a chance of 0.04, and all three with 0.09.
    expected = today.Totals(pd.Timestamp(TUESDAY), 1, 0, 1, 1, 1, pytest.approx(1.6), 1, 2)
    for role in (Role.BED_MANAGER, Role.ADMINISTRATOR, Role.WALL):
        assert today.totals(viewer_of(ward, role)) == expected
    assert (headline(manager).figure, headline(manager).sentence) == ("2", "more discharges expected today")
    south = today.by_unit(viewer_of(ward, Role.ADMINISTRATOR, units=["South"]))
    assert south[["unit", "possible", "expected"]].to_numpy().tolist() == [["South", 1, 0.2]]
    with pytest.raises(NotAllowedError):
        today.totals(viewer_of(ward, Role.SCHEDULER))
    clock("03-03 11:01")
    assert today.totals(manager).overdue == 1


def test_with_no_record_a_call_lists_the_patient_and_leaves_the_total(ward, viewer_of):
    nina = viewer_of(ward)
    rescore(ward, {"ann": 0.9, "bob": 0.3, "dan": 0, "eve": 0.01})
    for name in ("bob", "eve"):
        records.call(nina, name, TUESDAY)
    assert today.totals(nina).expected == pytest.approx(1.21)
    assert groups(nina) == [["ann", "probable"], ["bob", "possible"], ["eve", "possible"]]


def test_a_call_counts_at_once_but_not_against_a_later_order(ward, viewer_of, clock, monkeypatch):
    learned = CallWeights(dict.fromkeys(WORDS, 0.0) | {"called_today": 1.0, "called_later": -0.7})
    monkeypatch.setattr(today, "call_weights", lambda _: learned)
    nina, office = viewer_of(ward), viewer_of(ward, Role.ADMINISTRATOR)
    records.call(nina, "ann", WEDNESDAY)
    clock("03-03 11:00")
    rescore(
        ward, {"ann": 0.9, "bob": 0.3, "dan": 0, "eve": 0.01}, ordered_at={"ann": datetime(2026, 3, 3, 9)}
    )
    assert today.totals(office).expected == pytest.approx(1.21)
    for name in ("bob", "eve"):
        records.call(nina, name, TUESDAY)
    assert today.totals(office).expected == pytest.approx(0.9 + 0.538 + 0.027, abs=0.002)
    records.call(nina, "ann", WEDNESDAY)  # the facility cannot take her until tomorrow
    assert today.totals(office).expected == pytest.approx(0.817 + 0.538 + 0.027, abs=0.002)
    assert groups(nina) == [["ann", "confirmed"], ["bob", "probable"], ["eve", "possible"]]


def test_a_units_own_figures_are_its_part_of_the_hospitals(ward, viewer_of, monkeypatch):
    learned = CallWeights(dict.fromkeys(WORDS, 0.0) | {"called_today": 1.0})
    monkeypatch.setattr(today, "call_weights", lambda _: learned)
    nina = viewer_of(ward)
    rescore(ward, {"ann": 0.9, "bob": 0.3, "dan": 0.4, "eve": 0.01})
    records.call(nina, "bob", TUESDAY)
    assert today.totals(nina, ["South"]).expected == pytest.approx(0.4)
    assert today.totals(viewer_of(ward, units=["North"])).expected == pytest.approx(1.448, abs=0.002)
    assert today.totals(viewer_of(ward, units=["North"]), ["South"]).expected == 0
    closed = viewer_of(ward, units=["Closed"])
    assert today.totals(closed).expected == 0 and Board(closed).patients.empty


def test_the_next_morning_learns_from_calls_made_before_the_order(ward, viewer_of, next_export, clock):
    nina = viewer_of(ward)
    records.call(nina, "bob", TUESDAY)
    clock("03-03 10:00")
    records.call(nina, "ann", TUESDAY)
    left = [stay(name) | {"discharged_at": "2026-03-03 15:00"} for name in ("ann", "bob")]
    order = ("ann", "03-03 09:00", "order", "discharge order")
    next_export("03-04 05:30", [order], stays=left)
    called = results.latest(ward, CALL_WEIGHTS).set_index("word").loc["called_today"]
    assert (called["patient_days"], called["left"]) == (1, 1)
    assert today.call_weights(ward).weights["called_today"] == called["weight"] > 0


def test_a_bed_is_free_by_the_hour_that_passes_half_of_todays_chance(ward, viewer_of):
    by_hour = np.zeros(36)
    by_hour[[2, 5, 6, 30]] = 0.1, 0.2, 0.1, 0.5  # from the hour that starts at 08:00
    everyone = ("ann", "bob", "dan", "eve")
    rescore(
        ward,
        dict.fromkeys(everyone, 0.4),
        as_of=dict.fromkeys(everyone, ward.now()),
        p_by_hour=dict.fromkeys(everyone, by_hour),
        has_hours=dict.fromkeys(everyone, True),
    )
    assert set(discharges(Board(viewer_of(ward)))["free_by"]) == {datetime(2026, 3, 3, 14)}


def test_not_ready_against_a_high_chance_is_shown_with_its_age(ward, viewer_of, next_export):
    notes = [(name, "03-02 18:15", "plan", "medically ready", "no") for name in ("ann", "bob")]
    next_export("03-03 08:30", notes)
    rescore(ward, {"ann": 0.1, "bob": 0.51, "dan": 0.9, "eve": 0})
    board = Board(viewer_of(ward))
    rows = cells.described(board).query("conflict")
    assert rows[["stay_id", "holding"]].to_numpy().tolist() == [
        ["bob", ["Not medically ready, 14 h ago", "No ride arranged"]]
    ]
    assert cells.NOT_READY not in rows["aside"].iloc[0]


def test_only_the_team_makes_promises(ward, viewer_of):
    morning = published.PATIENTS.file(ward, results.current(ward, published.TASK))
    pd.read_parquet(morning).assign(p_discharge=1.0).to_parquet(morning)  # the model flags everyone
    viewer = viewer_of(ward)
    records.call(viewer, "bob", TUESDAY)
    assert discharges(Board(viewer)).query("promised")["stay_id"].tolist() == ["bob"]


def proposals(viewer):
    rows = dicts(still_here.delays(Board(viewer)).query("needs_cause"))
    return {row["stay_id"]: [given[1:] for given in still_here.proposed(row)] for row in rows}


@pytest.mark.parametrize(
    ("added", "cause"),
    [
        ([], Cause.TRANSPORT),
        (["equipment"], Cause.EQUIPMENT),
        (["placement", "needs_help_walking"], Cause.FACILITY),
        (["placement", "payer_approval"], Cause.PAYER),
        (["imaging"], Cause.IN_HOUSE),
        (["placement", "fever"], Cause.CLINICAL),
        (["The lift is broken"], Cause.TRANSPORT),
    ],
)
def test_the_barrier_that_holds_a_patient_first_proposes_the_reason(ward, viewer_of, added, cause):
    """Bob was expected out on Monday, and has no ride."""
    viewer = viewer_of(ward)
    for barrier in added:
        records.mark(viewer, "bob", barrier, Mark.ADDED)
    assert proposals(viewer) == {"bob": [(MONDAY, cause)]}


def test_nights_of_treatment_are_not_proposed_as_a_wait(ward, viewer_of, next_export):
    next_export("03-03 08:00", [("bob", "03-01 12:00", "device", "Chest tube", None, None, "03-02 19:00")])
    viewer = viewer_of(ward)
    assert proposals(viewer) == {"bob": [(MONDAY, Cause.CLINICAL), (TUESDAY, Cause.TRANSPORT)]}
    records.mark(viewer, "bob", "ride", Mark.WRONG, ward.now())
    assert proposals(viewer) == {"bob": [(MONDAY, Cause.CLINICAL)]}


def test_a_wait_that_ended_overnight_is_still_the_reason(ward, viewer_of, next_export):
    next_export("03-03 08:00", notes=[("bob", "03-03 07:00", "Ride is arranged.")])
    viewer = viewer_of(ward)
    records.mark(viewer, "bob", "needs_help_walking", Mark.ADDED)
    assert on_board.patients(Board(viewer)).set_index("stay_id")["to_act_on"]["bob"] == []
    assert proposals(viewer) == {"bob": [(MONDAY, Cause.TRANSPORT)]}


def test_the_models_guess_is_asked_about_only_if_the_chart_bears_it_out(ward, viewer_of):
    """Monday's list gave Ann 90%, and the team said Thursday. She is on antibiotics, and waits for a facility."""
    monday = published.PATIENTS.file(ward, ward.manifest()["publications"][published.TASK][0])
    rows = pd.read_parquet(monday)
    monday.unlink()
    rows.assign(p_discharge=0.9).to_parquet(monday)
    viewer = viewer_of(ward)
    assert "ann" not in proposals(viewer)
    records.mark(viewer, "ann", "iv_antibiotics", Mark.WRONG, ward.now())
    assert proposals(viewer)["ann"] == [(MONDAY, Cause.FACILITY)]


def test_an_order_that_was_not_acted_on_is_asked_about(ward, viewer_of):
    rescore(
        ward, dict.fromkeys(("ann", "bob", "dan", "eve"), 0.1), ordered_at={"ann": datetime(2026, 3, 2, 16)}
    )
    assert proposals(viewer_of(ward))["ann"] == [(MONDAY, Cause.CLINICAL)]
