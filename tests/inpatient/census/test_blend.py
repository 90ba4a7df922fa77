import numpy as np
import pandas as pd
import pytest

from hospflow_core.inpatient.census.blend import PRIOR, blend
from hospflow_core.inpatient.census.published import FLOW
from hospflow_core.inpatient.census.ranges import with_ranges
from hospflow_core.inpatient.census.series import RECENT_LEVEL
from hospflow_core.inpatient.days import DAY

FIRST = pd.Timestamp("2025-01-01")


def forecasts(days, units=("Ward", "all")):
    """The flow says 100 beds, give or take 5, and the time series agree."""
    keys = [pd.date_range(FIRST, periods=days), range(1, 15), units]
    rows = pd.MultiIndex.from_product(keys, names=["made_on", "days_ahead", "unit"]).to_frame(index=False)
    rows = rows.assign(date=rows["made_on"] + rows["days_ahead"] * DAY, **dict.fromkeys(PRIOR, 0.0))
    return rows.assign(
        **{FLOW: 100.0}, mean=100.0, below=-6.4, middle=0.0, above=6.4, to_come=1, actual=100.0
    )


def noise(rows, size, seed=0):
    return np.random.default_rng(seed).normal(0, size, len(rows))


def test_each_horizon_learns_its_own_weights():
    rows = forecasts(300)
    rows[RECENT_LEVEL] = noise(rows, 20)
    rows["actual"] += rows[RECENT_LEVEL] * (rows["days_ahead"] > 2) + noise(rows, 2, seed=1)
    late = rows.assign(moved=blend(rows) - 100).query("unit == 'all'").tail(50 * 14)
    weights = [np.polyfit(one[RECENT_LEVEL], one["moved"], 1)[0] for _, one in late.groupby("days_ahead")]
    assert weights[0] < 0.1  # from 0.04, and none in truth
    assert 0.5 < weights[9] < 1  # from 0.25, and 1 in truth


def test_a_lasting_bias_is_taken_out_as_its_errors_come_due():
    rows = forecasts(200).assign(actual=106.0)
    tomorrow = blend(rows)[::28]
    assert tomorrow[0] == 100
    assert (np.diff(tomorrow) > 0).all()
    assert 104 < tomorrow[-1] < 106


def test_units_add_up_and_an_emptied_one_stays_empty():
    rows = forecasts(60, ["Closed", "North", "South", "all"])
    rows[FLOW] = rows["unit"].map({"Closed": 0, "North": 30, "South": 70, "all": 100})
    rows["actual"] = rows[FLOW] + 4 + noise(rows, 3)
    means = blend(rows).reshape(-1, 4)
    assert means[:, :3].sum(axis=1) == pytest.approx(means[:, 3])
    assert not means[:, 0].any()


@pytest.mark.parametrize("seed", range(3))
def test_a_forecast_ignores_what_came_due_after_it_and_the_order_of_rows(seed):
    rows = forecasts(80)
    rows = rows.assign(actual=100 + noise(rows, 9, seed), **{RECENT_LEVEL: noise(rows, 9, seed + 10)})
    today = FIRST + (30 + 11 * seed) * DAY
    then = rows[rows["made_on"] <= today].sample(frac=1, random_state=seed)
    then = then.assign(actual=then["actual"].where(then["date"] <= today))
    later, then = (with_ranges(one.assign(mean=blend(one)))[["mean", "stretch"]] for one in (rows, then))
    pd.testing.assert_frame_equal(then, later.loc[then.index])


def test_each_units_range_holds_four_fifths_and_follows_a_change():
    rows = forecasts(500, ["Calm", "Wild", "Changing"])
    later = rows["date"] > FIRST + 200 * DAY
    size = (
        rows["unit"]
        .map({"Calm": 2, "Wild": 12, "Changing": 3})
        .mask(later & (rows["unit"] == "Changing"), 12)
    )
    rows = with_ranges(rows.assign(actual=(100 + noise(rows, size)).round()))
    rows = rows[rows["made_on"] > FIRST + 260 * DAY]
    held = rows["actual"].between(rows["p10"], rows["p90"]).groupby(rows["unit"]).mean()
    assert held.tolist() == pytest.approx([0.8] * 3, abs=0.04)
