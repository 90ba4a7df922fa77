from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.inpatient.census import present
from hospflow_core.inpatient.census import published as tables
from hospflow_core.inpatient.census.candidates import judge
from hospflow_core.inpatient.census.model import CensusModel
from hospflow_core.inpatient.census.published import BLEND, RULES, SAME_AS_LAST_WEEK, SAME_AS_TODAY, SARIMA
from hospflow_core.inpatient.census.sarima import Sarima
from hospflow_core.inpatient.days import DAY
from hospflow_core.inpatient.huddle.published import PATIENTS
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.learning import versions
from hospflow_core.learning.task import Run
from hospflow_core.workspace import results

pytestmark = pytest.mark.slow

TODAY = pd.Timestamp("2026-03-10")


@pytest.fixture(scope="module")
def demo(published):
    return published("discharge", "census")


def test_day_zero_is_the_true_census_and_units_add_up(demo, exports, plan):
    stays = pd.read_csv(exports / "stays.csv", parse_dates=["admitted_at", "discharged_at"])
    midnight = pd.Timestamp(plan.today)
    in_bed = ((stays["admitted_at"] <= midnight) & ~(stays["discharged_at"] <= midnight)).sum()
    forecast = results.latest(demo, tables.FORECAST)
    means = forecast.pivot(index="days_ahead", columns="unit", values="mean")
    assert means.index.tolist() == list(range(15))
    assert means.loc[0, "all"] == in_bed
    assert means.drop(columns="all").sum(axis=1).tolist() == pytest.approx(means["all"].tolist())
    assert (forecast["p10"].between(0, forecast["p50"]) & (forecast["p50"] <= forecast["p90"])).all()


def test_predict_gives_the_published_forecast(demo):
    shown = results.latest(demo, tables.FORECAST).query("days_ahead > 0")
    assert pipeline.predict(demo, "census")["mean"].tolist() == pytest.approx(shown["mean"].tolist())


def test_the_huddles_list_gives_the_present_patients_the_chances_that_their_model_would(demo):
    run = Run(demo, demo.facts(), {"discharge": versions.in_use(demo, LeavingModel)})
    run = replace(run, facts=run.facts.at(run.facts.fresh_until("stays")))
    afresh, listed = map(present.now, (run, replace(run, fresh={PATIENTS: results.latest(demo, PATIENTS)})))
    assert listed.units.tolist() == afresh.units.tolist()
    assert listed.remains == pytest.approx(afresh.remains)


def test_the_blend_beats_both_rules_on_a_made_up_hospital(demo):
    model = versions.in_use(demo, CensusModel)
    record = model.record
    errors = record[["p50", *RULES]].sub(record["actual"], axis=0).abs().mean()
    assert (model.method, errors.idxmin()) == (BLEND, "p50")
    assert 0.7 < record["actual"].between(record["p10"], record["p90"]).mean() < 0.9


def test_the_rules_use_only_midnights_already_counted(demo):
    record = versions.in_use(demo, CensusModel).record.query("unit == 'all'")
    census = results.latest(demo, tables.RECENT).query("unit == 'all'").set_index("date")["census"]
    made_on = record["made_on"].drop_duplicates().iloc[-16]
    rows = record[record["made_on"] == made_on]
    assert (rows[SAME_AS_TODAY] == census[made_on]).all()
    assert rows[SAME_AS_LAST_WEEK].tolist() == census[made_on - 6 * DAY : made_on].tolist() * 2


def test_a_rule_that_errs_less_is_served_and_named(ticking):
    means = results.latest(ticking, tables.FORECAST).groupby("unit")["mean"].agg(set)
    assert results.current(ticking, "census")["method"] == "Same as today (baseline)"
    assert means.to_dict() == {"Acute": {4}, "Surgery": {4}, "Ward": {8}, "all": {16}}


def test_a_short_history_gets_the_baseline_and_still_publishes(hospital, clockwork):
    workspace = hospital(stays=clockwork(days=6)["stays"].drop(columns="admission_type"))
    assert pipeline.refresh(workspace, ["census"])["census"] == "Same as today (baseline: too little history)"
    assert set(results.latest(workspace, tables.FORECAST)["mean"]) == {16}
    assert results.latest(workspace, tables.TRACK_RECORD).empty


@pytest.fixture(scope="module")
def evening(hospital, clockwork):
    """Exported at 22:00. This afternoon's admissions went to a unit that had not been used before."""
    exports = clockwork(days=20, now="22:00")
    exports["moves"].loc[exports["moves"]["moved_at"] > TODAY + DAY / 2, "unit"] = "Annex"
    pipeline.refresh(workspace := hospital(**exports), ["census"], quick=True)
    return workspace


def test_a_unit_that_opened_since_midnight_is_forecast(evening):
    assert "Annex" in set(results.latest(evening, tables.FORECAST)["unit"])


def test_an_evening_export_does_not_expect_the_days_discharges_again(evening):
    hospital_today = results.latest(evening, tables.TODAY).iloc[-1]
    present = results.latest(evening, tables.LOADS).query("source == 'present' and unit == 'all'")
    assert present["beds"].iloc[0][0] == pytest.approx(16, abs=0.1)
    assert hospital_today["expected_in"] < 0.05


@pytest.fixture(scope="module")
def next_day(ticking, copy_of):
    pipeline.refresh(workspace := copy_of(ticking), ["census"], datetime(2026, 3, 11), quick=True)
    return workspace


def test_published_forecasts_are_scored_apart_from_the_replay(next_day):
    record = results.latest(next_day, tables.TRACK_RECORD).query("unit == 'all'").set_index("source")
    # The export ends on the 10th, so the 11th finds the same 16 patients.
    assert record.loc["published", ["days_ahead", "forecasts", "error", "held"]].tolist() == [1, 1, 0, 1]
    assert len(record.loc["replayed"]) == 14


def test_a_refresh_forecasts_each_morning_since_training_only_once(next_day, copy_of, monkeypatch):
    workspace, asked, at_midnights = copy_of(next_day), [], present.at_midnights

    def spy(run, history, midnights):
        asked.append(midnights.dt.day.tolist())
        return at_midnights(run, history, midnights)

    monkeypatch.setattr(present, "at_midnights", spy)
    pipeline.refresh(workspace, ["census"], datetime(2026, 3, 13), quick=True)
    afresh = pipeline.predict(workspace, "census", datetime(2026, 3, 13))
    assert asked == [[11, 12], [10, 11, 12]]
    shown = results.latest(workspace, tables.FORECAST).query("days_ahead > 0").reset_index(drop=True)
    pd.testing.assert_frame_equal(shown[afresh.columns], afresh, check_dtype=False)


def replay_with(noise, days=200):
    rng = np.random.default_rng(4)
    made_on = pd.date_range(TODAY, periods=days).repeat(14)
    rows = pd.DataFrame({"made_on": made_on, "days_ahead": np.tile(range(1, 15), days), "unit": "all"})
    return rows.assign(
        actual=100, **{method: rng.normal(100, size, len(rows)) for method, size in noise.items()}
    )


@pytest.mark.parametrize(("challenger", "winner"), [(4.98, BLEND), (3, SARIMA)])
def test_the_challenger_needs_to_win_by_more_than_noise(challenger, winner):
    assert judge(replay_with({BLEND: 5, SARIMA: challenger} | dict.fromkeys(RULES, 9))).winner == winner


def test_the_challenger_learns_a_weekly_pattern():
    week = np.array([100, 104, 108, 108, 104, 92, 88])
    census = pd.Series(np.tile(week, 30) + np.random.default_rng(5).normal(0, 1, 210))
    assert Sarima().fit(census).forecast(census) == pytest.approx(np.tile(week, 2), abs=1.5)


def test_a_night_learns_from_the_mornings_since_training_as_a_backtest_does(hospital, stays_of, monkeypatch):
    """No refresh ran in between, and the arrivals have doubled. As at a large hospital, mornings are skipped."""
    monkeypatch.setattr("hospflow_core.inpatient.census.model.MOST_BEDS_DAILY", 15)
    days = pd.date_range(end=TODAY - DAY, periods=160)
    days = days.repeat(np.random.default_rng(6).poisson(np.where(days < TODAY - 20 * DAY, 6, 12)))
    workspace, trained = hospital(stays=stays_of(days, "Ward")), TODAY - 22 * DAY
    pipeline.train(workspace, ["census"], trained.to_pydatetime())
    tonight = pipeline.predict(workspace, "census", (TODAY - DAY).to_pydatetime())
    backtest = pipeline.backtest(workspace, "census", trained.date(), (TODAY - DAY).date())
    pd.testing.assert_frame_equal(
        tonight, backtest.tail(len(tonight)).reset_index(drop=True), check_dtype=False
    )
    width = (backtest["p90"] - backtest["p10"]) / np.sqrt(backtest["mean"])
    assert width.iloc[-1] > 1.3 * width.iloc[27]
