from itertools import product
from math import prod

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hospflow_core.scheduling.published import SESSIONS
from hospflow_core.scheduling.sessions import attendance, sessions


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
    )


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
