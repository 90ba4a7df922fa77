import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hospflow_core.errors import HospFlowError, NotAllowedError
from hospflow_core.inpatient.census import headline
from hospflow_core.inpatient.census.board import BedBoard
from hospflow_core.inpatient.census.distribution import LEVELS
from hospflow_core.inpatient.census.outlook import Outlook
from hospflow_core.inpatient.census.published import LOADS
from hospflow_core.inpatient.census.what_if import Move, Scenario, WhatIf
from hospflow_core.inpatient.days import DAY
from hospflow_core.workspace.roles import Role

TONIGHT = pd.Timestamp("2026-03-10")

pytestmark = pytest.mark.usefixtures("clock")


def outlook_of(staffed, **means):
    """Normal forecasts with a deviation of 3.5; means not given are 20."""
    parts = [
        pd.DataFrame({"days_ahead": range(1, 15), "unit": unit, "mean": [*own, *[20.0] * 14][:14]})
        for unit, own in means.items()
    ]
    base = pd.concat(parts, ignore_index=True)
    base = base.assign(night=TONIGHT + (base["days_ahead"] - 1) * DAY, staffed=staffed, blocked=0)
    spread = base[["mean"]].to_numpy() + stats.norm.ppf(LEVELS, scale=3.5)
    return Outlook(TONIGHT, base, spread, pd.DataFrame({"unit": list(means)}), pd.DataFrame())


def test_the_sentence_names_the_first_likely_shortage_with_its_range():
    outlook = outlook_of(30, Surgery=[20, 31, 50], Medicine=[29, 36])
    assert headline.sentence(outlook) == "Medicine: likely 6 beds short tomorrow night (2 to 10)."
    assert headline.also_short(outlook) == "Also likely short: Surgery tomorrow night."
    assert headline.also_short(outlook, "Surgery").startswith("Worst on the night of Thu 12 Mar: 20 short.")
    assert (
        headline.sentence(outlook, "Surgery")
        == "Surgery: likely 1 bed short tomorrow night (3 free to 5 short)."
    )


def test_without_a_shortage_it_names_the_closest_call():
    assert headline.sentence(outlook_of(30, Surgery=[], Medicine=[20, 20, 27])) == (
        "No shortage likely in 14 nights. Closest is Medicine on the night of Thu 12 Mar (16% chance): "
        "27 (23 to 31) in 30 beds."
    )


def test_a_night_is_compared_by_its_own_figures_and_not_the_busiest_nights():
    found = outlook_of(30, Surgery=[20, 31, 50]).on("Surgery", TONIGHT + DAY)
    assert (found["mean"], found["staffed"], found["peak"], found["nights_short"]) == (31, 30, 50, 2)
    assert found["fewest_free"] == -20
    assert found["overflow"] == pytest.approx(stats.norm.sf(30.5, 31, 3.5), abs=0.01)


def test_without_staffed_beds_it_names_the_busiest_night():
    outlook = outlook_of(np.nan, Cardiology=[98], all=[98])
    assert (
        headline.sentence(outlook) == "Whole hospital: busiest tonight, with about 98 patients (94 to 102)."
    )


def test_an_administrator_gets_the_headline_and_a_scheduler_does_not(ticking, viewer_of, hospital):
    found = headline.headline(viewer_of(ticking, Role.ADMINISTRATOR))
    assert (found.figure, found.sentence) == (
        "No shortage",
        "No shortage now, and none likely by tomorrow 08:00.",
    )
    (also,) = found.details
    assert also.startswith("No shortage likely in 13 nights.")
    assert headline.position(BedBoard.of(viewer_of(ticking))).startswith(
        "16 patients in a bed, nobody waiting."
    )
    assert headline.last_night(Outlook.of(viewer_of(ticking))).startswith(
        "Whole hospital last midnight: 16. A replay of yesterday's forecast said 16"
    )
    assert headline.headline(viewer_of(hospital())) is None
    with pytest.raises(NotAllowedError):
        headline.headline(viewer_of(ticking, Role.SCHEDULER))


@pytest.fixture(scope="module")
def what_if(ticking, viewer_of):
    viewer = viewer_of(ticking)
    return WhatIf(Outlook.of(viewer), viewer.read(LOADS))


def change(what_if, column="mean", **scenario):
    after, before = what_if.under(Scenario(**scenario)).coming, what_if.outlook.coming
    return after.assign(by=after[column] - before[column]).pivot(
        index="days_ahead", columns="unit", values="by"
    )


def test_no_change_changes_nothing(what_if):
    pd.testing.assert_frame_equal(what_if.under(Scenario()).coming, what_if.outlook.coming, check_dtype=False)


def test_beds_open_on_one_unit_and_no_more_close_than_are_open(what_if):
    opened = change(what_if, "staffed", unit="Ward", beds=8).loc[3]
    assert opened.dropna().to_dict() == {"Acute": 0, "Surgery": 0, "Ward": 8}
    assert change(what_if, "staffed", unit="Ward", beds=-20).loc[3, "Ward"] == -12


def test_a_surge_of_half_adds_two_patients_a_day_for_three_nights(what_if):
    added = change(what_if, surge=0.5)
    assert added["all"].tolist() == pytest.approx([2, 4] + [6] * 12, abs=0.2)
    assert added["Surgery"].abs().max() < 0.01


def test_stays_a_quarter_shorter_free_a_quarter_of_the_beds(what_if):
    assert change(what_if, shorter=0.25).loc[14, "all"] == pytest.approx(-4, abs=0.15)


def test_a_moved_admission_takes_its_nights_with_it(what_if):
    moved = change(what_if, moves=(Move("Surgery", 1, 6, 2),))
    assert moved["Surgery"].tolist() == pytest.approx([0, -2, -2, 0, 0, 0, 2, 2] + [0] * 6, abs=0.1)
    with pytest.raises(HospFlowError, match="not planned"):
        change(what_if, moves=(Move("Surgery", 1, 6, 2), Move("Surgery", 1, 7)))


def test_suggested_moves_flatten_a_peak_and_leave_a_flat_forecast_alone(what_if):
    assert what_if.suggest(Scenario("Surgery")) == ()
    heaped = (Move("Surgery", 12, 4), Move("Surgery", 7, 4))
    suggested = what_if.suggest(Scenario("Surgery", moves=heaped))
    before, after = (change(what_if, moves=moves)["Surgery"].max() for moves in (heaped, heaped + suggested))
    assert (before, after) == pytest.approx((2, 1), abs=0.1)
    assert sum(move.patients for move in suggested) == 1
