import numpy as np
import pandas as pd
import pytest

from hospflow_core.inpatient.census.flow import Flow
from hospflow_core.inpatient.census.history import History
from hospflow_core.inpatient.census.present import Present
from hospflow_core.inpatient.days import DAY, YEAR

TODAY = pd.Timestamp("2026-03-10")
DAYS = pd.date_range(end=TODAY - DAY, periods=900)


def simulated(admitting=0.0, discharging=0.0):
    """Ten come a day and a tenth leave, less and more these many patients for each bed filled above 100."""
    rng, came, nights = np.random.default_rng(7), np.zeros(0, int), np.zeros(0, int)
    for day in range(len(DAYS)):
        here = np.flatnonzero(nights == 0)
        excess = len(here) - 100
        left = here[rng.random(len(here)) < 0.1 + discharging * excess / 100]
        nights[left] = day - came[left]
        count = rng.poisson(max(10 - admitting * excess, 0))
        came, nights = np.append(came, [day] * count).astype(int), np.append(nights, [0] * count).astype(int)
    return DAYS[came], "Ward", np.where(nights, nights, 1000)


def with_forty_more(workspace):
    """The beds that 40 patients who never leave add on each coming night, and how many of the rest are freed."""
    facts = workspace.facts()
    history = History.read(facts, TODAY - 3 * YEAR, TODAY)
    leaving = np.vstack([np.full((100, 14), 0.1), np.zeros((40, 14))])
    mornings = [
        Present(TODAY, np.full(count, "Ward", object), np.cumprod(1 - leaving[:count], axis=1))
        for count in (100, 140)
    ]
    usual, crowded = Flow().fit(facts, history).beds(facts, history, mornings)
    return (crowded.mean - usual.mean)[-1, -1], (crowded.freed - usual.freed)[-1, -1]


def test_a_hospital_with_no_bound_simply_adds_them(hospital, stays_of):
    added, _ = with_forty_more(hospital(stays=stays_of(*simulated())))
    assert added == pytest.approx(40, abs=4)


@pytest.mark.parametrize("way", ["admitting", "discharging"])
def test_a_bounded_hospital_makes_room_in_its_own_way(hospital, stays_of, way):
    added, freed = with_forty_more(hospital(stays=stays_of(*simulated(**{way: 0.2}))))
    assert 40 / 3 < added < 30  # a third in truth, and the estimate is shrunk toward no response
    assert (freed > (40 - added) / 2) == (way == "discharging")
