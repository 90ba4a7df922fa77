from concurrent.futures import ThreadPoolExecutor
from datetime import date
from threading import Barrier

import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.errors import HospFlowError, NotAllowedError
from hospflow_core.intake import import_frames
from hospflow_core.scheduling.desk import claims, hold_out, waitlist
from hospflow_core.scheduling.desk.calls import call_list, storm_list
from hospflow_core.scheduling.desk.hold_out import Arm, Trial
from hospflow_core.scheduling.desk.records import call_trial
from hospflow_core.scheduling.headline import headline
from hospflow_core.workspace import results
from hospflow_core.workspace.roles import Permission, Role

BOB = "patient bob"


def listed(viewer, calls=25, clinics=()):
    return call_list(viewer, calls, clinics).rows["patient_id"].tolist()


def row_of(viewer, patient):
    return call_list(viewer, 25).rows.set_index("patient_id", drop=False).loc[patient]


def test_the_list_covers_three_working_days_with_one_row_each(pat):
    calls = call_list(pat, 25)
    assert calls.rows["appointment_id"].tolist() == ["bob-mon", "ann-fri", "cy-tue"]
    assert calls.rows["also_at"].dropna().to_dict() == {0: pd.Timestamp("2026-03-10 09:00")}
    assert calls.left_out == {"Has died": 1, "In hospital now": 1, "Do not contact": 1}
    assert listed(pat, 1) == ["bob"]
    assert listed(pat, clinics=("Skin",)) == ["cy"]


@pytest.mark.parametrize(
    ("unknown", "on_the_list"),
    [(["bob"], ["bob", "ann"]), (["bob", "ann"], ["bob", "cy"]), (["bob", "ann", "cy"], ["bob"])],
)
def test_a_patient_with_no_number_stays_in_view_but_uses_up_no_call(pat, clinic, unknown, on_the_list):
    import_frames(clinic, {"patients": pd.DataFrame({"patient_id": unknown, "phone": ""})})
    pipeline.refresh(clinic, ["no-show"], quick=True)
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


def test_a_claim_keeps_colleagues_off_until_it_lapses(pat, sam, clock):
    stale = call_list(sam, 25)
    call_list(pat, 25).act(pat, BOB, "Claim")
    assert claims.actions(sam, row_of(sam, "bob")) == []
    for action in ("Claim", "Confirmed", "Release"):
        with pytest.raises(HospFlowError, match="pat is calling"):
            stale.act(sam, BOB, action)
    clock(minutes=21)
    stale.act(sam, BOB, "Claim")
    assert row_of(pat, "bob")["claimed_by"] == "sam"


def test_of_schedulers_who_all_saw_a_row_free_only_one_gets_it(clinic, viewer_of, monkeypatch):
    viewers = [viewer_of(clinic, user=f"user {number}") for number in range(4)]
    row, all_have_checked, record = row_of(viewers[0], "bob"), Barrier(4), type(viewers[0]).record

    def record_together(*arguments, **values):
        all_have_checked.wait(30)
        record(*arguments, **values)

    monkeypatch.setattr(type(viewers[0]), "record", record_together)
    with ThreadPoolExecutor(4) as pool:
        failures = [
            done.exception() for done in [pool.submit(claims.act, one, row, "Claim") for one in viewers]
        ]
    assert sorted(type(failure).__name__ for failure in failures) == [*["HospFlowError"] * 3, "NoneType"]


def test_a_finished_call_is_not_made_again_but_an_unanswered_one_is(pat, sam, clock):
    calls = call_list(pat, 25)
    calls.act(pat, BOB, "Confirmed")
    calls.act(pat, "patient cy", "No answer")
    assert call_list(sam, 25).done == 2
    with pytest.raises(HospFlowError, match="pat has made this call"):
        calls.act(sam, BOB, "Claim")
    clock(days=1)
    assert "bob" not in listed(sam)
    assert pd.isna(row_of(sam, "cy")["outcome"])


def test_a_cancellation_on_the_phone_opens_a_gap_until_it_is_undone(pat):
    call_list(pat, 25).act(pat, BOB, "Cancelled")
    assert "visit bob-mon" in waitlist.gaps(pat)["gap_id"].tolist()
    call_list(pat, 25).act(pat, BOB, "Undo")
    assert "visit bob-mon" not in waitlist.gaps(pat)["gap_id"].tolist()
    assert claims.actions(pat, row_of(pat, "bob")) == ["Claim"]


def test_follow_ups_in_doubt_are_raised_booked_or_not(pat, clinic, clock):
    needed = pd.DataFrame(
        {"patient_id": ["ed", "w-old", "dead"], "clinic": ["Eye", None, None]}
        | {"appointment_id": ["ed-wed", None, None], "discharged_at": pd.Timestamp("2026-03-02 14:00")}
    )
    with clinic.change() as change:
        version = change.manifest["models"]["no-show"][-1]
        needed["due_by"] = needed["discharged_at"] + pd.Timedelta(days=14)
        results.publish(change, "readmission", clinic.now(), version, {results.FOLLOW_UP_NEEDED: needed})
    assert listed(pat) == ["w-old", "bob", "ed", "ann", "cy"]
    assert listed(pat, 2) == ["w-old", "bob"]
    assert call_list(pat, 2).left_out["Follow-ups that need a longer list"] == 1
    assert row_of(pat, "w-old")["reasons"] == ["Left hospital Mon 2 Mar", "No follow-up booked"]
    call_list(pat, 25).act(pat, "patient w-old", "Booked")
    clock(days=1)
    assert "w-old" not in listed(pat)


def test_a_storm_list_has_those_who_must_travel_even_if_they_had_confirmed(pat):
    call_list(pat, 25).act(pat, BOB, "Confirmed")
    rows = storm_list(pat, date(2026, 3, 10), 25).rows
    assert rows["appointment_id"].tolist() == ["bob-tue"]
    assert rows["outcome"].isna().all()
    assert headline(pat).details == (
        "1 of 3 calls made today",
        "Snow is forecast for Tue 10 Mar, with 2 visits booked",
    )


def test_the_held_out_are_never_shown_and_both_groups_are_followed(pat, clinic, monkeypatch):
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

    later = pd.DataFrame(
        {"appointment_id": ["bob-mon", "ann-fri", "next"], "status": ["no_show", "attended", "booked"]}
        | {"starts_at": ["2026-03-09 09:00", "2026-03-06 09:00", "2026-04-01 09:00"]}
        | {"booked_at": ["2025-12-01 09:00", "2025-12-01 09:00", "2026-03-12 09:00"]}
    )
    monkeypatch.setattr(type(clinic), "_clock", lambda _: pd.Timestamp("2026-03-12 10:00").to_pydatetime())
    import_frames(clinic, {"appointments": later})
    assert hold_out.trial(pat) == Trial(listed=Arm(1, 0), held_out=Arm(1, 1))


def test_the_hold_out_takes_its_share_and_draws_again_each_week(pat, clinic):
    (clinic.root / "settings.toml").write_text("[scheduling]\nhold_out_share = 0.2")
    rows = pd.DataFrame(
        {"subject": [f"patient {n}" for n in range(5000)], "starts_at": pd.Timestamp("2026-03-09")}
    )
    monday, friday, next_week = (
        hold_out.held_out(pat, rows.assign(starts_at=rows["starts_at"] + pd.Timedelta(days=days)))
        for days in (0, 4, 7)
    )
    assert monday.mean() == pytest.approx(0.2, abs=0.02)
    assert monday.equals(friday)
    assert next_week[monday].mean() == pytest.approx(0.2, abs=0.04)


def test_the_trials_interval_agrees_with_statsmodels():
    from statsmodels.stats.proportion import confint_proportions_2indep

    low, high = confint_proportions_2indep(56, 70, 48, 80, method="newcomb")
    assert Trial(listed=Arm(80, 48), held_out=Arm(70, 56)).prevented == pytest.approx(
        (0.2, low, high), abs=1e-4
    )
