import numpy as np
import pandas as pd
import pytest

from hospflow_core.inpatient.census.handover import Handover
from hospflow_core.inpatient.census.history import History
from hospflow_core.inpatient.census.series import LEVELS, RECENT_LEVEL, TIME_OF_YEAR, Series
from hospflow_core.inpatient.census.wards import KIND, Wards
from hospflow_core.inpatient.days import DAY
from hospflow_core.workspace.calendar import is_holiday
from hospflow_core.workspace.settings import Site

NO_COUNTRY = Site()


def forecasts(census, site=NO_COUNTRY):
    """From the last midnight of a table of units."""
    history = History(pd.DataFrame(), census.index[0], census.index[-1], Wards(pd.DataFrame(columns=KIND)))
    vars(history)["census"] = census
    handover = Handover(list(census), list(census), np.eye(census.shape[1]))
    series = Series().fit(history, history.first, handover, site)
    return series.forecasts(history, history.last, handover, site)


def test_every_level_keeps_the_weekly_pattern():
    days, week = pd.date_range(end="2026-03-11", periods=100), np.array([50, 54, 58, 58, 54, 42, 38])
    found = forecasts(pd.DataFrame({"Ward": week[days.day_of_week]}, days))
    for name in LEVELS:
        assert found[name][:, -1] == pytest.approx(np.tile(np.roll(week, -3), 2))  # from a Thursday


def test_a_lull_that_comes_every_year_is_expected_again():
    days = pd.date_range("2022-03-01", "2025-12-16")
    lull = 20 * ((days.month == 12) & (days.day >= 24))
    added = forecasts(pd.DataFrame({"Ward": 100 - lull}, days))[TIME_OF_YEAR][:, -1]
    assert added[:6] == pytest.approx(0)
    assert added[8:] == pytest.approx(-20 * 3 / 4)  # shrunk, for three years


def test_a_lull_seen_in_one_year_only_is_not():
    days = pd.date_range("2024-03-01", "2025-12-16")
    lull = 20 * ((days.month == 12) & (days.day >= 24))
    assert not forecasts(pd.DataFrame({"Ward": 100 - lull}, days))[TIME_OF_YEAR].any()


def test_the_night_after_a_holiday_is_lower():
    days, site = pd.date_range("2022-03-01", "2025-08-25"), Site(country="US")
    found = forecasts(pd.DataFrame({"Ward": 100 - 10 * is_holiday(site, days - DAY)}, days), site)
    assert found[RECENT_LEVEL][:, -1] == pytest.approx([100] * 7 + [90] + [100] * 6, abs=1)  # Labor Day


def test_a_new_units_usual_level_is_that_since_it_opened():
    days = pd.date_range(end="2026-03-11", periods=200)
    found = forecasts(pd.DataFrame({"New": [0] * 190 + [15] * 10, "Old": 30}, days))
    assert all(found[name][:, 0] == pytest.approx(15) for name in LEVELS)
