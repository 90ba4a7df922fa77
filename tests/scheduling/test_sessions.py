from itertools import product
from math import prod

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hospflow_core.scheduling.desk.outlook import coming_sessions
from hospflow_core.scheduling.published import SESSIONS
from hospflow_core.scheduling.sessions import able_to_come, attendance, sessions


@given(st.lists(st.floats(0.01, 0.99), min_size=1, max_size=7))
def test_attendance_agrees_with_listing_every_way_it_could_go(chances):
    expected = np.zeros(len(chances) + 1)
    for came in product([0, 1], repeat=len(chances)):
        expected[sum(came)] += prod(p if one else 1 - p for p, one in zip(chances, came, strict=True))
    assert attendance(np.array(chances)) == pytest.approx(expected, abs=1e-9)


def test_a_swing_that_the_day_shares_widens_a_large_session():
    counts = np.arange(1001)
    alone, together = (attendance(np.full(1000, 0.5), swing) @ (counts - 500) ** 2 for swing in (0, 0.1))
    assert alone == pytest.approx(250)
    assert together == pytest.approx(250 + (250 * 0.1) ** 2, rel=0.1)


def booked(*times):
    rows = pd.DataFrame({"starts_at": pd.to_datetime([f"2026-03-09 {time}" for time in times])})
    return rows.assign(
        starts_at_has_clock=True, clinic="Eye", provider="Dr A", p_no_show=0.15, p_late_cancel=0.05
    ).assign(slot_id="1", p_home=1.0, in_hospital=False)


@pytest.mark.parametrize(
    ("visits", "free", "places", "overflow"),
    [
        (["09:00", "10:00"], ["14:00"], 2, 0.8**3),
        (["09:00", "10:00"], ["11:00"], 3, 0),
        (["09:00", "09:00"], ["14:00"], 1, 0.8**3 + 3 * 0.8**2 * 0.2),
    ],
)
def test_overflow_with_one_more_booked(visits, free, places, overflow):
    (morning,) = sessions(booked(*visits), booked(*free), 0).to_dict("records")
    assert (morning["places"], morning["expected"], morning["p_overflow"]) == pytest.approx(
        (places, 1.6, overflow)
    )


def test_sessions_name_no_patient(pat):
    assert not {"patient_id", "appointment_id", "name"} & set(pat.read(SESSIONS))


@pytest.mark.parametrize(("without", "places"), [(None, 2), ("slots", None)])
def test_capacity_is_known_only_for_a_clinic_that_exports_open_slots(pat, places):
    rows = coming_sessions(pat).set_index(["clinic", "day", "part"])[["places", "p_overflow"]]
    rows = rows.astype(object).where(rows.notna(), None)
    assert rows.loc["Eye", "2026-03-06", "Morning"]["places"] == places
    assert rows.loc["Skin", "2026-03-10", "Morning"].tolist() == [None, None]


def test_capacity_is_unknown_past_the_last_day_that_the_slots_reach():
    earlier = booked("14:00").assign(starts_at=pd.Timestamp("2026-03-08 14:00"))
    assert sessions(booked("09:00"), earlier, 0)[["places", "p_overflow"]].isna().all(axis=None)


def test_a_patient_in_a_bed_counts_by_the_chance_of_being_home_by_then(hospital):
    def stay(number, nights, disposition="home"):
        admitted = pd.Timestamp("2026-01-01 10:00")
        left = admitted + pd.Timedelta(days=nights)
        return {"stay_id": number, "patient_id": number, "admitted_at": str(admitted)} | {
            "discharged_at": str(left),
            "disposition": disposition,
        }

    # Two nights so far, so the stay of one night says nothing. Of the other four, one died.
    past = [stay("a", 1), stay("b", 3), stay("c", 4, "died"), stay("d", 5), stay("e", 20)]
    workspace = hospital(
        stays=[*past, {"stay_id": "s", "patient_id": "in", "admitted_at": "2026-03-03 10:00"}]
    )
    visits = pd.DataFrame(
        [("in", day, "In hospital now") for day in ("03-05", "03-07", "03-10")]
        + [("out", "03-05", ""), ("dead", "03-05", "Has died")],
        columns=["patient_id", "starts_at", "not_to_call"],
    )
    visits["starts_at"] = pd.to_datetime("2026-" + visits["starts_at"] + " 15:00")
    facts = workspace.facts(pd.Timestamp("2026-03-05 10:00").to_pydatetime())
    assert able_to_come(facts, visits)["p_home"].tolist() == [0, 0.25, 0.5, 1]


def test_an_inpatient_keeps_a_place_but_is_less_likely_to_fill_it():
    visits = booked("09:00", "10:00").assign(p_home=[1, 0.25], in_hospital=[False, True])
    (morning,) = sessions(visits, booked("14:00"), 0).to_dict("records")
    assert [
        morning[name] for name in ("booked", "in_hospital", "places", "expected", "p_overflow")
    ] == pytest.approx([2, 1, 2, 0.8 + 0.2, 0.8 * 0.2 * 0.8])
