from datetime import date, datetime, time

import numpy as np
import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.inpatient.days import years
from hospflow_core.inpatient.leaving import features, pairs
from hospflow_core.inpatient.leaving.life_table import SIMILAR
from hospflow_core.inpatient.leaving.reasons import reasons, say
from hospflow_core.learning.task import numbered


def stays_of(nights, **columns):
    """One admission every six hours."""
    admitted, ids = pd.date_range("2023-01-01 03:00", periods=len(nights), freq="6h"), np.arange(len(nights))
    times = {"admitted_at": admitted, "discharged_at": admitted + pd.to_timedelta(nights, "D")}
    return pd.DataFrame({"stay_id": ids, "patient_id": ids} | times | columns).astype(str)


def test_an_open_stay_is_censored_at_the_last_whole_day(hospital):
    stays = [
        ("ended", "1", "2024-03-01 10:00", "2024-03-03 12:00"),
        ("open", "2", "2024-03-02 10:00", None),
        ("today", "3", "2024-03-04 10:00", "2024-03-05 08:00"),
    ]
    workspace = hospital(
        stays=pd.DataFrame(stays, columns=["stay_id", "patient_id", "admitted_at", "discharged_at"])
    )
    cut = datetime(2024, 3, 5, 9)
    asked = pairs.asked(pairs.moments(workspace.facts(cut), time(), 100), cut, 1000)
    from_admission = asked[asked["as_of"] == asked["dated"]]
    assert from_admission.groupby("stay_id")["ended"].agg(list).to_dict() == {
        "ended": [False, False, True],
        "open": [False, False, False],
        "today": [False],
    }


def test_the_hazard_recovers_known_daily_chances(hospital):
    random = np.random.default_rng(0)
    hazards = random.choice([0.15, 0.4], 4000)
    admitted = pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 300, 4000), "D")
    stays = {
        "stay_id": np.arange(4000).astype(str),
        "patient_id": np.arange(4000).astype(str),
        "admitted_at": admitted.strftime("%Y-%m-%d"),
        "discharged_at": (admitted + pd.to_timedelta(random.geometric(hazards) - 1, "D")).strftime(
            "%Y-%m-%d"
        ),
        "service": np.where(hazards < 0.2, "slow", "quick"),
    }
    workspace, service = hospital(stays=stays), pd.Series(stays["service"], stays["stay_id"])
    period = date(2023, 10, 1), date(2023, 10, 20)
    today, nights = (pipeline.backtest(workspace, task, *period) for task in ("discharge", "stay"))
    chances = today.groupby(today["stay_id"].map(service))["p_discharge"].mean()
    assert chances.to_dict() == pytest.approx({"slow": 0.15, "quick": 0.4}, abs=0.03)
    expected = nights.groupby(nights["stay_id"].map(service))["expected_nights"].mean()
    assert expected.to_dict() == pytest.approx({"slow": 0.85 / 0.15, "quick": 0.6 / 0.4}, rel=0.12)


def test_the_mean_rule_serves_where_the_hazard_loses_to_it(hospital):
    nights = np.tile([2, 45], 800)  # past day 30, the hazard knows only bands of days
    workspace = hospital(stays=stays_of(nights, procedure=np.where(nights > 2, "long", "short")))
    as_of = datetime(2024, 2, 1)
    assert pipeline.refresh(workspace, ["stay"], as_of, quick=True) == {
        "stay": "Mean stay by procedure (baseline)"
    }
    found = pipeline.predict(workspace, "stay", as_of)
    actual = nights[found["stay_id"].astype(int)]
    assert set(actual) == {2, 45}
    for column in ("expected_nights", "median_nights", "p10", "p90"):
        assert found[column].tolist() == pytest.approx(actual.tolist(), abs=0.5)


def test_too_many_moments_are_sampled_by_whole_stays_from_every_year(hospital):
    facts = hospital(stays=stays_of(np.full(3600, 3))).facts(datetime(2025, 7, 1))
    moments = pairs.moments(facts, time(), 2002)
    assert moments["stay_id"].value_counts().tolist() == [4] * 500
    assert set(moments["as_of"].dt.year) == {2023, 2024, 2025}


@pytest.mark.parametrize("days", [1, 365, 366, 1096])
def test_years_hold_each_day_once(days):
    wanted = pd.date_range("2023-03-01", periods=days)
    assert [day for year in years(wanted[0], wanted[-1]) for day in pd.date_range(*year)] == wanted.tolist()


def test_one_entry_adds_a_feature_and_its_reason(hospital, monkeypatch):
    added = features.Feature("count(stay_id) FILTER (service = 'ICU')", "{} ICU stays".format, earlier=True)
    monkeypatch.setitem(features.FEATURES, "icu_stays", added)
    facts = hospital(stays=stays_of([0, 0, 0], patient_id="1", service=["ICU", "Ward", "ICU"])).facts()
    cases = numbered(facts.query("SELECT stay_id, admitted_at AS as_of FROM stays ORDER BY stay_id"))
    assert features.stay_features(facts, cases)["icu_stays"].tolist() == [0, 1, 1]
    assert "icu_stays" in features.at_admission(facts)
    assert say("icu_stays", 2) == "2 ICU stays"


def test_time_in_bed_and_the_unit_are_each_one_reason_unless_the_patient_has_moved():
    shown = {SIMILAR: 0.25, "day_of_stay": 10, "nights_on_unit": 10, "unit": "North", "admitted_to": "North"}
    patients = pd.DataFrame([shown, shown | {"nights_on_unit": 4, "admitted_to": "ICU", "came_from": "ICU"}])
    shares = {SIMILAR: 0.5, "day_of_stay": 0.3, "nights_on_unit": -0.2, "unit": -0.3, "admitted_to": -0.4}
    assert reasons(pd.DataFrame([shares] * 2), patients) == {
        "raising": [["25% of similar patients leave on this day of their stay"]] * 2,
        "lowering": [["On North"], ["Admitted to ICU", "On North", "4 nights on this unit"]],
    }
