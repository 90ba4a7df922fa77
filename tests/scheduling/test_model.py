"""What is planted in made-up data is found again, and nothing else is."""

from dataclasses import replace
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.intake import import_files, read_table
from hospflow_core.learning import versions
from hospflow_core.learning.baseline import GroupAverage
from hospflow_core.learning.challengers.classical import Lasso
from hospflow_core.learning.estimator import BASE, expit
from hospflow_core.learning.selection import ModelSelection
from hospflow_core.learning.task import Run
from hospflow_core.scheduling import model as modelling
from hospflow_core.scheduling.associations import associations, regression
from hospflow_core.scheduling.desk.calls import call_list, storm_list
from hospflow_core.scheduling.desk.outlook import coming_days, storm_days
from hospflow_core.scheduling.desk.slots import SlotRequest, rank_slots
from hospflow_core.scheduling.model import LATE, NoShowModel
from hospflow_core.scheduling.published import ASSOCIATIONS
from hospflow_core.scheduling.reasons import reasons, say
from hospflow_core.scheduling.task import NoShow
from hospflow_core.scheduling.weather.effect import WithWeather
from hospflow_core.simulate import simulate
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.results import COMING_VISITS


@pytest.fixture(scope="module")
def desk(published, viewer_of):
    return viewer_of(published("no-show"))


def steady_clinics(days, rate):
    """Forty visits a day in each of two clinics, with no patient ids, booking dates or hours."""
    dates = pd.date_range(end="2026-03-31", periods=days).repeat(80)
    rows = pd.DataFrame({"appointment_id": np.arange(len(dates)).astype(str), "starts_at": dates})
    rows["clinic"] = np.tile(["A", "B"], len(rows) // 2)
    missed = np.random.default_rng(1).random(len(rows)) < rate(rows)
    return rows.assign(status=np.where(missed, "no_show", "attended"), starts_at=dates.strftime("%Y-%m-%d"))


def test_the_planted_odds_ratios_lie_in_their_intervals(desk):
    rows = desk.read(ASSOCIATIONS).set_index(["contrast", "level"])
    late, no_show = "Late cancellation against attended", "No-show against attended"
    for row, log_odds in [
        ((late, "From 15:00"), 0.45),
        ((late, "Friday"), 0.4),
        ((late, "Storm day"), 1.1),  # 1.2 for the nine in ten who travel
        ((no_show, "Before 09:00"), 0.4),
        ((no_show, "Storm day"), 0.7),
    ]:
        assert rows.loc[row, "low"] < np.exp(log_odds) < rows.loc[row, "high"]
    assert (rows.loc[late].loc[["From 15:00", "Storm day"], "low"] > 1).all()


def test_a_forecast_storm_raises_the_risk_of_those_who_travel(desk):
    storm, days = storm_days(desk).iloc[0], coming_days(desk).query("storm == '' and booked > 0")
    assert storm["misses"] / storm["booked"] > 1.4 * days["misses"].sum() / days["booked"].sum()
    assert set(desk.read(COMING_VISITS).query("mode == 'Video'")["p_weather"]) == {0}
    affected = storm_list(desk, storm["day"], 10).rows
    assert affected["p_weather"].is_monotonic_decreasing
    assert all(any("expected" in reason for reason in said) for said in affected["reasons"])


def test_snow_is_a_reason_only_on_a_day_with_a_forecast(desk):
    workspace, task, model = desk.workspace, NoShow(), versions.in_use(desk.workspace, NoShowModel)
    run = Run(workspace, workspace.facts(), {task.name: model})
    features = task.features(run, task.present_cases(run)[:2]).assign(weather_snow_cm=15.0, mode="In person")
    said = reasons(model, features, model.chances(features), pd.Series([True, False]))
    assert ["Snow is expected" in own for own in said] == [True, False]


def test_every_coming_visit_is_scored_and_those_that_may_be_called_about_are_explained(desk, plan):
    """It is Tuesday, so tomorrow's call list reaches next week."""
    visits = desk.read(COMING_VISITS)
    days_off = (visits["starts_at"].dt.normalize() - pd.Timestamp(plan.today)).dt.days
    explained = (visits["reasons"].map(len) > 0).groupby(days_off).mean()
    assert visits["p_no_show"].notna().all() and days_off.max() > 30
    assert explained.loc[:6].min() > 0.8 and explained.loc[16:].max() == 0
    assert 0 < explained.loc[8:15].median() < 0.5  # those who have just left hospital


def test_late_cancellations_are_calibrated_and_follow_what_was_planted(desk):
    holdout = versions.in_use(desk.workspace, NoShowModel).holdout(LATE)
    later = holdout.rows.assign(chance=holdout.predicted)
    fifths = later.groupby(pd.qcut(later["chance"], 5))[["chance", "outcome"]].mean()
    assert (fifths["chance"] - fifths["outcome"]).abs().mean() < 0.02
    by_hour = later.groupby(later["starts_at"].dt.hour >= 15)["chance"].mean()
    assert 1.2 < by_hour[True] / by_hour[False] < 1.8


def test_no_weather_effect_is_claimed_when_none_is_planted(plan, tmp_path):
    simulate(tmp_path / "exports", replace(plan, storm_effect=0))
    workspace = Workspace.create(tmp_path / "workspace")
    import_files(workspace, [tmp_path / "exports" / f"{name}.csv" for name in ("appointments", "weather")])
    run = Run(workspace, workspace.facts(), quick=True)
    assert [one.best_.slopes_.any() for one in NoShowModel().fit(run).selections.values()] == [
        False,
        False,
    ]
    weather = associations(run).query("factor == 'Weather'")
    assert len(weather) == 15
    assert ((weather["low"] < 1) & (weather["high"] > 1)).all()


def test_attributions_add_up_and_nothing_that_identifies_a_group_is_a_feature(desk):
    workspace, task = desk.workspace, NoShow()
    run = Run(workspace, workspace.facts(), {task.name: versions.in_use(workspace, NoShowModel)})
    features = task.features(run, task.present_cases(run)[:200])
    assert not {"patient_id", "appointment_id", "race", "ethnicity", "language"} & set(features)
    assert features["distance_km_missing"].nunique() > 1
    for selection in versions.in_use(workspace, NoShowModel).selections.values():
        attributions = selection.explain(features)
        assert set(attributions) <= {*features, BASE}
        assert attributions.sum(axis=1).to_numpy() == pytest.approx(
            selection.decision_function(features), abs=1e-4
        )


def test_a_slot_gets_the_risk_that_its_booking_would(desk, tmp_path):
    workspace = desk.workspace
    patient = call_list(desk, 1).rows["patient_id"][0]
    slot = rank_slots(desk, SlotRequest(patient)).slots.iloc[20]
    own = workspace.facts().query(
        """SELECT last(payer ORDER BY known_at) AS payer, last(age ORDER BY known_at) AS age,
                  (SELECT (last(provider_type ORDER BY starts_at), last(provider_years ORDER BY starts_at))
                   FROM appointments WHERE provider = $provider) AS provider
           FROM appointments WHERE patient_id = $patient""",
        patient=patient,
        provider=slot["provider"],
    )
    own[["provider_type", "provider_years"]] = [own.pop("provider")[0]]
    booking = own.assign(
        **slot[["starts_at", "clinic", "provider", "visit_type"]], minutes=30, mode="In person"
    )
    booking = booking.assign(
        appointment_id="new", patient_id=patient, status="booked", booked_at=workspace.now()
    )
    booking.to_csv(tmp_path / "new.csv", index=False)
    found = pipeline.predict(
        workspace, "no-show", rows=read_table(workspace, tmp_path / "new.csv", "appointments")
    )
    assert found.loc[0, ["p_no_show", "p_late_cancel"]].tolist() == pytest.approx(
        slot[["p_no_show", "p_late_cancel"]].tolist(), abs=1e-6
    )


def test_a_rate_that_triples_after_training_is_followed(hospital):
    rows = steady_clinics(
        330, lambda rows: 0.08 + 0.16 * ((rows["clinic"] == "A") & (rows["starts_at"] > "2025-11"))
    )
    found = pipeline.backtest(hospital(appointments=rows), "no-show", date(2025, 11, 1), date(2026, 3, 31))
    march = found.merge(rows).query("starts_at >= '2026-03'").groupby("clinic")["p_no_show"].mean()
    assert march.tolist() == pytest.approx([0.24, 0.08], abs=0.025)
    assert found["p_late_cancel"].isna().all()


def test_the_required_columns_alone_fill_the_desk(hospital, viewer_of):
    rows = steady_clinics(30, lambda _: 0.2).drop(columns="clinic")
    workspace = hospital(appointments=rows)
    pipeline.refresh(workspace, ["no-show"], datetime(2026, 3, 30), quick=True)
    viewer = viewer_of(workspace)
    calls = call_list(viewer, 5)
    assert calls.rows["p_no_show"].tolist() == pytest.approx([0.2] * 5, abs=0.06)
    calls.act(viewer, calls.rows["subject"][0], "Confirmed")
    assert call_list(viewer, 5).done == 1
    suggested = rank_slots(viewer, SlotRequest(due_by=date(2026, 4, 3))).slots
    assert suggested["starts_at"].dt.date.tolist() == [
        date(2026, 3, 31) + timedelta(days=n) for n in range(4)
    ]
    assert suggested["slot_id"].isna().all()


def test_a_challenger_that_wins_serves_reasons_and_slots(hospital, viewer_of, monkeypatch):
    def weak_default(*_):
        return ModelSelection(GroupAverage("One", "sex"), GroupAverage("Two", "sex"), [WithWeather(Lasso())])

    monkeypatch.setattr(modelling, "_selection", weak_default)
    rows = steady_clinics(60, lambda rows: np.where(rows["starts_at"].dt.day_of_week == 0, 0.6, 0.1))
    workspace = hospital(appointments=rows)
    assert "LASSO" in pipeline.refresh(workspace, ["no-show"], datetime(2026, 3, 29))["no-show"]
    viewer = viewer_of(workspace)
    assert list(call_list(viewer, 1).rows["reasons"][0]) == ["Falls on a Monday"]
    monday, *later = rank_slots(viewer, SlotRequest()).choices.to_dict("records")
    assert monday["p_no_show"] > 0.5 > 0.2 > later[0]["p_no_show"]
    assert not monday["recommended"]


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("lead_days", 44, "Booked 6 weeks ahead"),
        ("past_no_shows", 2, "Could not make 2 earlier visits"),
        ("past_no_shows", 0, None),
        ("distance_km", 3, None),
        ("distance_km", np.nan, None),
        ("weather_snow_cm", 0.4, None),
    ],
)
def test_a_reason_is_given_only_where_the_value_bears_it_out(name, value, words):
    assert say(name, value) == words


def test_the_regression_agrees_with_statsmodels():
    from statsmodels.discrete.discrete_model import Logit

    rng = np.random.default_rng(0)
    terms, groups = rng.normal(size=(900, 3)), np.arange(900) // 30
    terms[:, 0] = rng.normal(size=30)[groups]
    outcome = (rng.random(900) < expit(terms @ [1, -0.5, 0] + rng.normal(size=30)[groups])).astype(float)
    theirs = Logit(outcome, terms)
    plain = theirs.fit(disp=0)
    clustered = theirs.fit(disp=0, cov_type="cluster", cov_kwds={"groups": groups, "use_correction": False})
    slopes, errors = regression(terms, outcome, [pd.Series(groups)])
    assert slopes == pytest.approx(plain.params, abs=2e-3)
    assert errors == pytest.approx(np.maximum(plain.bse, clustered.bse), abs=1e-3)
