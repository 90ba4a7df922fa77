from datetime import date

import numpy as np
import pandas as pd
import pytest

from hospflow_core.errors import NotAllowedError
from hospflow_core.scheduling.desk import claims, hold_out
from hospflow_core.scheduling.desk.calls import call_list, storm_list
from hospflow_core.scheduling.desk.hold_out import Arm, Trial
from hospflow_core.scheduling.desk.records import call_trial
from hospflow_core.scheduling.headline import headline
from hospflow_core.workspace import results
from hospflow_core.workspace.calls import follow_up_outcomes
from hospflow_core.workspace.roles import Permission, Role
from tests.scheduling.conftest import visit

BOB = "patient bob"


def listed(viewer, calls=25, clinics=()):
    return call_list(viewer, calls, clinics).rows["patient_id"].tolist()


def row_of(viewer, patient):
    return call_list(viewer, 25).rows.set_index("patient_id", drop=False).loc[patient]


def test_the_list_covers_three_working_days_with_one_row_each(pat):
    calls = call_list(pat, 25)
    assert calls.rows["appointment_id"].tolist() == ["bob-mon", "ann-fri", "cy-tue"]
    assert calls.others["appointment_id"].tolist() == ["bob-tue"]
    assert calls.left_out == {"Has died": 1, "In hospital now": 1, "Do not contact": 1}
    assert listed(pat, 1) == ["bob"]
    assert listed(pat, clinics=("Skin",)) == ["cy"]


@pytest.mark.parametrize(
    ("unknown", "on_the_list"),
    [(["bob"], ["bob", "ann"]), (["bob", "ann"], ["bob", "cy"]), (["bob", "ann", "cy"], ["bob"])],
)
def test_a_patient_with_no_number_stays_in_view_but_uses_up_no_call(pat, clinic, unknown, on_the_list):
    file = results.COMING_VISITS.file(clinic, results.current(clinic, "no-show"))
    visits = pd.read_parquet(file)
    visits.assign(phone=visits["phone"].mask(visits["patient_id"].isin(unknown))).to_parquet(file)
    assert listed(pat, 1) == on_the_list
    assert call_list(pat, 1).size == 1


def test_mondays_list_starts_from_monday_though_the_export_is_older(pat, clock):
    clock(days=4)
    assert call_list(pat, 25).rows["appointment_id"].tolist() == ["bob-tue", "cy-tue", "ed-wed"]


def test_a_holiday_is_not_a_working_day(pat, monkeypatch):
    monkeypatch.setattr("hospflow_core.scheduling.clock.is_holiday", lambda _, days: days == "2026-03-09")
    assert "ed" in listed(pat)


def test_roles_and_clinics_limit_the_list(clinic, viewer_of):
    assert listed(viewer_of(clinic, Role.SCHEDULER, clinics=["Skin"])) == ["cy"]
    with pytest.raises(NotAllowedError):
        listed(viewer_of(clinic, Role.ADMINISTRATOR))
    assert headline(viewer_of(clinic, Role.ADMINISTRATOR)) is None


def test_follow_ups_in_doubt_are_raised_booked_or_not(pat, needs_follow_up):
    needs_follow_up(**{"ed": "ed-wed", "w-old": None, "dead": None})
    assert listed(pat) == ["w-old", "bob", "ed", "ann", "cy"]
    assert listed(pat, 2) == ["w-old", "bob"]
    assert call_list(pat, 2).left_out["Priority patients who need a longer list"] == 1
    assert row_of(pat, "w-old")["reasons"] == ["Left hospital Mon 2 Mar", "No follow-up booked"]


def test_a_priority_patient_with_no_visit_is_listed_under_any_clinic_or_else_counted(
    pat, clinic, viewer_of, needs_follow_up
):
    needs_follow_up(**{"ed": "ed-wed", "w-old": None, "w-other-clinic": None})
    assert listed(pat, clinics=("Skin",)) == ["w-old", "cy", "w-other-clinic"]
    skin = viewer_of(clinic, Role.SCHEDULER, user="kim", clinics=["Skin"])
    assert listed(skin) == ["w-other-clinic", "cy"]
    assert call_list(skin, 25).left_out == {"Priority patients of other clinics": 1}

    call_list(skin, 25).act(skin, "patient w-other-clinic", "Claim")
    assert row_of(pat, "w-other-clinic")["claimed_by"] == "kim"
    call_list(pat, 25).act(pat, "patient w-old", "Booked")
    assert call_list(skin, 25).left_out == {}


def test_a_priority_patient_stays_for_a_week_after_the_due_date(pat, needs_follow_up, export, clock):
    needs_follow_up(**{"w-old": None})
    export(days=18)
    assert "w-old" in listed(pat)
    clock(days=19)
    assert "w-old" not in listed(pat)


def test_a_follow_up_in_doubt_is_found_though_its_id_has_changed(pat, needs_follow_up):
    needs_follow_up(ed="the id in the last export")
    assert row_of(pat, "ed")["appointment_id"] == "ed-wed"


def test_a_priority_patient_who_cancels_needs_a_visit_the_next_day(pat, sam, needs_follow_up, clock):
    needs_follow_up(ed="ed-wed")
    call_list(pat, 25).act(pat, "patient ed", "Cancelled")
    assert row_of(sam, "ed")["settled"]
    clock(days=1)
    assert row_of(sam, "ed")["reasons"][1] == "No follow-up booked"
    assert claims.actions(sam, row_of(sam, "ed")) == ["Claim"]


def test_a_follow_up_that_is_booked_can_be_read_at_once_by_a_case_manager(
    pat, sam, clinic, viewer_of, needs_follow_up, clock
):
    needs_follow_up(**{"w-old": None, "w-new": None})
    nurse = viewer_of(clinic, Role.CASE_MANAGER, user="jo")
    stays = pd.DataFrame(
        {"patient_id": ["w-old", "w-new", "w-old", "w-old"]}
        | {"discharged_at": pd.to_datetime(["2026-03-02", "2026-03-02", "2026-03-06", None])}
    )

    def seen():
        return follow_up_outcomes(nurse, Permission.READMISSION, stays)["action"].fillna("").tolist()

    call_list(pat, 25).act(pat, "patient w-old", "Booked")
    call_list(pat, 25).act(pat, "patient w-new", "No answer")
    assert seen() == ["Booked", "", "", ""]
    call_list(sam, 25).act(sam, "patient w-old", "Undo")
    assert seen() == ["", "", "", ""]
    call_list(sam, 25).act(sam, "patient w-old", "Booked")
    clock(days=1)
    assert ("w-old" in listed(pat), "w-new" in listed(pat)) == (False, True)


def test_a_storm_list_has_those_who_must_travel_even_if_they_had_confirmed(pat):
    call_list(pat, 25).act(pat, BOB, "Confirmed")
    rows = storm_list(pat, date(2026, 3, 10), 25).rows
    assert rows["appointment_id"].tolist() == ["bob-tue"]
    assert rows[["outcome", "settled", "called_today"]].to_numpy().tolist() == [["Confirmed", False, False]]
    assert headline(pat).details == (
        "1 of 3 calls made today",
        "Snow is forecast for Tue 10 Mar, with 2 visits booked",
    )


def test_the_held_out_are_never_shown_and_both_groups_are_followed(pat, clinic, monkeypatch, export):
    (clinic.root / "settings.toml").write_text("[scheduling]\nhold_out_share = 0.2")
    monkeypatch.setattr(hold_out, "stable_hash", lambda keys, _: (~keys.str.startswith(BOB)).to_numpy(float))
    calls = call_list(pat, 1)
    assert calls.rows["patient_id"].tolist() == ["ann"]
    for action in ("Claim", "Release", "Claim"):
        calls.act(pat, "patient ann", action)
    enrolled = pat.records(Permission.SCHEDULE, call_trial)
    assert enrolled[["appointment_id", "held_out"]].to_numpy().tolist() == [
        ["bob-mon", True],
        ["ann-fri", False],
    ]
    assert hold_out.trial(pat) is None

    # Bob's visit is exported under a new id. Ann's is moved, and a miss at its new time is not the trial's.
    export(
        [
            visit("bob-mon", "bob", "2026-03-20 09:00"),
            visit("bob-mon-2", "bob", "2026-03-09 09:00", "no_show"),
            visit("ann-fri", "ann", "2026-03-10 11:00", "no_show"),
        ],
        days=7,
    )
    assert hold_out.trial(pat) == Trial(listed=Arm(1, 0), held_out=Arm(1, 1))


def test_turning_the_hold_out_on_hides_no_row_that_was_claimed_or_called(pat, sam, clinic, monkeypatch):
    call_list(pat, 25).act(pat, BOB, "Claim")
    call_list(sam, 25).act(sam, "patient ann", "Left message")
    (clinic.root / "settings.toml").write_text("[scheduling]\nhold_out_share = 0.2")
    monkeypatch.setattr(hold_out, "stable_hash", lambda keys, _: np.zeros(len(keys)))
    assert listed(sam) == ["bob", "ann"]
    call_list(sam, 25).act(sam, "patient ann", "Claim")
    assert sam.records(Permission.SCHEDULE, call_trial)["patient_id"].tolist() == ["cy"]


def test_raising_the_share_leaves_a_visit_in_its_group(pat, clinic, monkeypatch):
    monkeypatch.setattr(hold_out, "stable_hash", lambda keys, _: np.full(len(keys), 0.3))
    (clinic.root / "settings.toml").write_text("[scheduling]\nhold_out_share = 0.2")
    call_list(pat, 2).act(pat, BOB, "Claim")
    (clinic.root / "settings.toml").write_text("[scheduling]\nhold_out_share = 0.45")
    assert listed(pat) == ["bob", "ann"]


def test_the_hold_out_takes_its_share_and_draws_again_each_week(pat, clinic):
    (clinic.root / "settings.toml").write_text("[scheduling]\nhold_out_share = 0.2")
    rows = pd.DataFrame(
        {"subject": [f"patient {n}" for n in range(5000)], "starts_at": pd.Timestamp("2026-03-09")}
    )
    rows["clinic"] = "Eye"
    monday, friday, next_week = (
        hold_out.held_out(pat, rows.assign(starts_at=rows["starts_at"] + pd.Timedelta(days=days)))
        for days in (0, 4, 7)
    )
    assert monday.mean() == pytest.approx(0.2, abs=0.02)
    assert monday.equals(friday)
    assert next_week[monday].mean() == pytest.approx(0.2, abs=0.04)


def test_the_trials_interval_is_that_of_newcombes_worked_example():
    assert Trial(listed=Arm(80, 48), held_out=Arm(70, 56)).prevented == pytest.approx(
        (0.2, 0.0524, 0.3339), abs=1e-4
    )
