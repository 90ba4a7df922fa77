"""Exports with few columns, a drifting rate, or a column whose form tells how the visit ended."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from hospflow_core import pipeline
from hospflow_core.errors import HospFlowError
from hospflow_core.learning import versions
from hospflow_core.learning.baseline import GroupAverage
from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.estimator import expit
from hospflow_core.scheduling.drift import RECENT_RATE, AtRecentRate
from hospflow_core.scheduling.history import history
from hospflow_core.scheduling.model import NoShowModel
from hospflow_core.scheduling.weather.effect import WithWeather
from hospflow_core.scheduling.weather.known import FAIR, FEATURES, OBSERVED


def clinic():
    """Twenty visits a day, the last week's still booked. 15% are missed and 12% cancelled on the day."""
    random, ids = np.random.default_rng(0), np.arange(3000)
    day = pd.Timestamp("2025-02-03") + pd.to_timedelta(ids // 20, "D")
    status = random.choice(["attended", "no_show", "cancelled"], len(ids), p=[0.73, 0.15, 0.12])
    status[-140:] = "booked"
    return pd.DataFrame(
        {
            "appointment_id": ids.astype(str),
            "starts_at": (day + pd.to_timedelta(random.integers(9, 17, len(ids)), "h")).strftime("%F %R"),
            "booked_at": (day - pd.to_timedelta(random.integers(7, 30, len(ids)), "D")).strftime("%F 10:00"),
            "cancelled_at": day.strftime("%F 07:00").where(status == "cancelled"),
            "status": status,
        }
        | {name: random.choice(["A", "B"], len(ids)) for name in ("clinic", "provider", "payer")}
    )


REWRITTEN = {
    "hour": lambda rows: rows["starts_at"].mask(rows["status"] == "cancelled", rows["starts_at"].str[:10]),
    "provider": lambda rows: rows["provider"].mask((rows["status"] == "cancelled") & (rows.index % 3 == 0)),
    "payer": lambda rows: rows["payer"].where(rows["status"] == "attended"),
    "clinic": lambda rows: rows["clinic"].mask(rows["status"] == "no_show"),
}


def test_columns_rewritten_by_the_outcome_are_held_back(hospital):
    rewritten = {feature.replace("hour", "starts_at"): rewrite for feature, rewrite in REWRITTEN.items()}
    workspace = hospital(appointments=clinic().assign(**rewritten))
    pipeline.refresh(workspace, ["no-show"], quick=True)
    assert versions.in_use(workspace, NoShowModel).held_back.keys() == REWRITTEN.keys()
    chances = pipeline.predict(workspace, "no-show")[["p_no_show", "p_late_cancel"]].mean()
    assert chances.tolist() == pytest.approx([0.15, 0.12], abs=0.025)


def test_a_sound_export_raises_no_alarm_and_a_mistyped_name_is_not_trusted(hospital):
    workspace = hospital(appointments=clinic())
    with pytest.raises(HospFlowError, match="no input named huor"):
        pipeline.train(workspace, ["no-show"], trust=["huor"])
    pipeline.refresh(workspace, ["no-show"], quick=True)
    model = versions.in_use(workspace, NoShowModel)
    assert not (model.held_back or model.lookalikes.traits or workspace.manifest()["trusted_inputs"])


def test_weekly_patients_with_no_id_are_known_by_their_visits(hospital):
    random = np.random.default_rng(0)
    people = pd.DataFrame({"age": random.integers(5, 60, 400), "risk": random.choice([0.03, 0.5], 400)})
    hours = 24 * random.integers(0, 400, 400) + random.integers(8, 17, 400)
    people["first"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h")
    rows = people.merge(pd.Series(pd.to_timedelta(range(20), "W"), name="after"), how="cross")
    rows = rows.assign(appointment_id=rows.index.astype(str), starts_at=rows["first"] + rows["after"])
    rows["status"] = np.where(random.random(len(rows)) < rows["risk"], "no_show", "attended")
    workspace = hospital(appointments=rows[["appointment_id", "starts_at", "status", "age"]].astype(str))
    found = pipeline.backtest(workspace, "no-show", date(2025, 1, 1), date(2025, 4, 30)).merge(rows)
    ours, best = (roc_auc_score(found["status"] == "no_show", found[name]) for name in ("p_no_show", "risk"))
    assert ours > best - 0.06


def test_a_bad_year_is_not_blamed_on_those_who_worked_in_it():
    rates = np.repeat([0.3, 0.1], 5000)
    features = pd.DataFrame({"provider": np.repeat(["then", "now"], 5000), RECENT_RATE: rates})
    missed = np.random.default_rng(0).random(len(rates)) < rates
    model = AtRecentRate(GroupAverage("By provider", "provider")).fit(features, missed)
    asked = pd.DataFrame({"provider": ["then", "now", "now"], RECENT_RATE: [0.1, 0.1, 0.5]})
    assert model.predict_mean(asked).tolist() == pytest.approx([0.1, 0.1, 0.5], abs=0.02)


def test_conditions_count_once_each_from_when_they_were_coded(hospital, run_on):
    coded = {
        "2022-01-05": ["I50.9"],  # heart failure, too long ago
        "2025-03-05": ["E11.9", "E11.22", "S72.0"],  # diabetes in two grades, and a fracture
        "2025-09-05": ["J44.1", "C34.1", "C78.0"],  # lung disease, and a cancer that has spread
    }
    stays = [{"stay_id": day, "patient_id": "p", "admitted_at": day, "discharged_at": day} for day in coded]
    codes = [
        {"stay_id": day, "system": "icd10", "code": code, "recorded_at": f"{day[:8]}20"}
        for day, own in coded.items()
        for code in own
    ]
    run = run_on(hospital(stays=stays, codes=codes, appointments=clinic()[-1:]))
    cases = pd.DataFrame(
        {
            "patient_id": [*"pppq"],
            "as_of": pd.to_datetime(["2025-03-01", "2025-09-10", "2025-10-01", "2025-10-01"]),
        }
    )
    found = history(run, cases.assign(appointment_id=None))["comorbidities"]
    np.testing.assert_array_equal(found, [np.nan, 1, 3, np.nan])


def test_pressure_earns_a_place_at_any_altitude_and_idle_humidity_does_not():
    random, day = np.random.default_rng(0), np.arange(30_000) // 50
    weather = pd.DataFrame(FAIR, day)[FEATURES].reset_index(drop=True)
    weather["weather_pressure_hpa"] = random.normal(830, 7, 600)[day]
    weather["weather_humidity_pct"] = random.normal(60, 12, 600)[day]
    missed = random.random(len(day)) < expit(-1.5 - 0.03 * (weather["weather_pressure_hpa"] - 830))
    cases = weather.set_axis(OBSERVED, axis=1).assign(dated=pd.to_datetime(day, unit="D"))
    features = weather.assign(clinic="A", mode="In person")
    model = WithWeather(GroupAverage("One", "clinic")).learn(Dataset(cases, features, missed.to_numpy(float)))
    low, high = (model.decision_function(features[:1].assign(weather_pressure_hpa=hpa)) for hpa in (820, 840))
    assert low - high == pytest.approx(0.6, abs=0.12)
    assert not model.explain(features[:500])["weather_humidity_pct"].any()
