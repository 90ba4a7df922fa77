from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hospflow_core import pipeline
from hospflow_core.errors import NotAllowedError
from hospflow_core.intake import import_files
from hospflow_core.month import figures, pilot, records, report
from hospflow_core.simulate import Pilot, Plan, simulate_stays
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.roles import Role

WEEKS = pd.date_range("2025-01-01", periods=78, freq="7D")
LIVE = WEEKS[52]


def weeks(seed=0, units=8, drift=0.0, noise=0.15):
    """Stays over expected: units of unlike sizes and levels, a hospital-wide swing, and each unit's own drift."""
    random = np.random.default_rng(seed)
    size, shape = random.integers(10, 60, (units, 1)), (units, len(WEEKS))
    ratio = random.normal(1, 0.1, (units, 1)) + random.normal(0, 0.03, len(WEEKS)).cumsum()
    ratio += (
        random.normal(0, drift, shape).cumsum(axis=1) + random.normal(0, noise, shape) * (30 / size) ** 0.5
    )
    rows = pd.MultiIndex.from_product([list("ABCDEFGHIJ")[:units], WEEKS], names=["unit", "day"]).to_frame(
        False
    )
    cases = size.repeat(len(WEEKS))
    return rows.assign(measure="stay", cases=cases, expected=5 * cases, total=5 * cases * ratio.ravel())


def shortened(rows, by, **live_on):
    is_live = rows["day"] >= pd.to_datetime(rows["unit"].map(live_on))
    return rows.assign(total=rows["total"] - by * rows["expected"] * is_live)


def compared(rows, **live_on):
    return pilot.compare(rows, pd.Series(live_on)).iloc[0]


def test_units_that_drift_apart_by_themselves_seldom_bring_a_claim():
    """An interval from the weekly noise alone would claim a change in about half of these."""
    verdicts = [compared(weeks(seed, drift=0.02), A=LIVE, B=LIVE)["verdict"] for seed in range(40)]
    assert verdicts.count(pilot.NO_CLEAR_CHANGE) >= 37


def test_with_no_weekly_noise_the_interval_is_students_on_the_units_changes():
    changes = {"A": -0.3, "B": -0.2, "C": 0.02, "D": -0.04, "E": 0.05}
    rows = weeks(units=5).assign(cases=30, expected=150)
    rows["total"] = 150 * (1 + rows["unit"].map(changes) * (rows["day"] >= LIVE))
    found = compared(rows, A=LIVE, B=LIVE)
    theirs = stats.ttest_ind([-0.3, -0.2], [0.02, -0.04, 0.05]).confidence_interval(0.975)
    assert (found["low"], found["high"]) == pytest.approx(theirs)


def test_units_that_go_live_on_different_days_are_each_measured_from_their_own():
    dates = {"A": WEEKS[40], "B": WEEKS[60]}
    found = compared(shortened(weeks(noise=0), 0.1, **dates), **dates)
    assert (found["change"], found["verdict"]) == (pytest.approx(-0.1), pilot.BETTER)
    assert compared(shortened(weeks(), -0.2, **dates), **dates)["verdict"] == pilot.WORSE


def test_a_gain_on_every_unit_is_not_the_pilots():
    rows = shortened(weeks(), 0.3, **dict.fromkeys("ABCDEFGH", LIVE))
    assert compared(rows, A=LIVE)["verdict"] == pilot.NO_CLEAR_CHANGE


def test_it_says_why_it_cannot_judge():
    for live_on in (WEEKS[-2], WEEKS[1], pd.Timestamp("2030")):
        assert compared(weeks(), A=live_on)["verdict"] == pilot.TOO_EARLY
    assert compared(weeks(), Closed=LIVE)["verdict"] == pilot.TOO_EARLY
    assert compared(weeks(units=3), A=LIVE, B=LIVE)["verdict"] == pilot.TOO_FEW
    assert compared(weeks(), A=LIVE, B=WEEKS[-1])["pilot_units"] == 1


def test_the_measures_share_one_chance_in_twenty():
    assert sum(pilot.COMPARED.values()) == pytest.approx(0.05)


def test_a_planted_gain_is_found_on_its_units_and_nowhere_else(tmp_path, viewer_of):
    units, live_on = ("3 West Medicine", "3 East Medicine"), date(2025, 7, 1)
    simulate_stays(tmp_path / "in", Plan(days=600, today=date(2026, 1, 1), pilot=Pilot(units, live_on, 1, 2)))
    import_files(
        workspace := Workspace.create(tmp_path / "workspace", demo=True), [tmp_path / "in"], made_up=True
    )
    pipeline.refresh(workspace, ["month"])
    administrator, colleague = (viewer_of(workspace, role) for role in (Role.ADMINISTRATOR, Role.BED_MANAGER))
    assert report.pilot_sentence(colleague) == ""

    records.set_go_live(administrator, units, live_on)
    found = figures.pilot_comparison(colleague).set_index("measure")
    assert found.loc[["stay", "before_noon"], "verdict"].tolist() == [pilot.BETTER] * 2
    assert found.at["readmitted", "verdict"] == pilot.NO_CLEAR_CHANGE
    assert "bed-days freed" in report.pilot_sentence(colleague)

    records.set_go_live(administrator, units, None)
    records.set_go_live(administrator, ["4 East Surgery"], live_on)
    assert report.pilot_sentence(colleague).startswith("No clear change")
    with pytest.raises(NotAllowedError):
        records.set_go_live(colleague, units, live_on)
    with pytest.raises(NotAllowedError):
        figures.pilot_comparison(viewer_of(workspace, units=units))
