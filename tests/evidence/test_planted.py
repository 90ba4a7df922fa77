"""Bias, drift and leakage are each caught where they are planted, and not where they are not. Made-up data."""

from datetime import date, timedelta

import pandas as pd
import pytest

from dashboard.evidence.card import model_card
from hospflow_core import pipeline
from hospflow_core.errors import NotAllowedError
from hospflow_core.evidence.report import reports
from hospflow_core.intake import import_files, import_frames
from hospflow_core.learning import leaks
from hospflow_core.scheduling.task import NoShow
from hospflow_core.simulate import Plan, simulate
from hospflow_core.workspace.results import COMING_VISITS
from hospflow_core.workspace.roles import Role


@pytest.fixture(scope="module", autouse=True)
def _only_the_risks():
    """The evidence follows the risks alone. The desk's other tables would take most of the time."""

    def publish(task, run):
        cases = task.present_cases(run)
        blank = cases.reindex(columns=COMING_VISITS.columns.split())
        return {COMING_VISITS: blank.assign(**task.predict(run, cases))}

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(NoShow, "publish", publish)
        yield


@pytest.fixture(scope="module")
def clinic(hospital, tmp_path_factory):
    def build(**planted):
        folder, workspace = tmp_path_factory.mktemp("exports"), hospital()
        truth = simulate(folder, Plan(beds=90, days=480, seed=5, today=date(2026, 9, 15), notes=0, **planted))
        import_files(workspace, [folder / f"{table}.csv" for table in ("appointments", "patients", "stays")])
        return workspace, truth

    return build


def in_use_for_months(workspace):
    """Hold a version from eight months back, and publish through the last six weeks."""
    now = workspace.facts().moment
    pipeline.train(workspace, ["no-show"], now - timedelta(days=240))
    with workspace.change() as change:
        change.manifest["models"]["no-show"][0]["held"] = True
    for weeks in range(6, 0, -2):
        pipeline.refresh(workspace, ["no-show"], now - timedelta(weeks=weeks), quick=True)
    pipeline.refresh(workspace, ["no-show"])
    return workspace


@pytest.fixture(scope="module")
def sound(clinic):
    workspace, truth = clinic()
    return in_use_for_months(workspace), truth


@pytest.fixture(scope="module")
def flawed(clinic):
    return in_use_for_months(clinic(bias=True, drift=True, leak=True)[0])


@pytest.mark.slow
def test_nothing_is_reported_when_nothing_is_planted(sound, viewer_of):
    for report in reports(viewer_of(sound[0])).values():
        assert len(report.evaluated("groups")) > 10
        assert set(report.evaluated("groups")["gap"]) == {""}
        assert len(report.monitored("weeks")) >= 5
        assert report.alarms == []
        assert report.evaluated("held_back").empty


@pytest.mark.slow
def test_planted_bias_is_pointed_out_for_one_race(flawed, viewer_of):
    groups = reports(viewer_of(flawed))["No-shows"].evaluated("groups")
    (underrated,) = groups[groups["gap"].str.contains("too low")].itertuples()
    assert underrated.attribute == "race"


@pytest.mark.slow
def test_planted_drift_raises_an_alarm(flawed, viewer_of):
    assert "above those of the months" in reports(viewer_of(flawed))["No-shows"].alarms[0]


@pytest.mark.slow
def test_planted_leaks_are_named_and_held_out_until_confirmed(flawed, viewer_of):
    assert leaks.suspects(flawed.facts(), "stays").keys() == {"extra_billed_nights", "extra_review_code"}
    report = reports(viewer_of(flawed))["No-shows"]
    assert report.evaluated("held_back")["feature"].tolist() == ["extra_arrival_code"]
    assert report.league()["AUROC"].max() < 0.85

    early = flawed.facts().moment - timedelta(days=420)  # two months of visits are enough
    pipeline.train(flawed, ["no-show"], early, trust=["extra_arrival_code"])
    pipeline.refresh(flawed, ["no-show"], early)
    report = reports(viewer_of(flawed))["No-shows"]
    assert report.evaluated("held_back").empty
    assert report.league()["AUROC"].max() > 0.9


@pytest.mark.slow
def test_a_vendors_score_joins_the_table_unless_it_came_too_late(sound, viewer_of):
    workspace, truth = sound
    visits = (
        workspace.facts()
        .query("SELECT appointment_id, starts_at, status FROM appointments")
        .merge(truth.appointments)
    )
    scores = {"task": "no-show", "subject_id": visits["appointment_id"]}
    before = {
        "vendor": "<Oracle>",
        "score": visits["p_no_show"] * 100,
        "scored_at": visits["starts_at"] - timedelta(days=1),
    }
    after = {
        "vendor": "Hindsight",
        "score": visits["status"].eq("no_show") * 1,
        "scored_at": visits["starts_at"],
    }
    import_frames(workspace, {"scores": pd.concat([pd.DataFrame(scores | own) for own in (before, after)])})
    pipeline.refresh(workspace, ["no-show"])

    report = reports(viewer_of(workspace))["No-shows"]
    league = report.league().set_index("method")
    assert league[league["role"] == "Outside"].index.tolist() == ["Vendor: <Oracle>"]
    assert league["against"]["Vendor: <Oracle>"] == "Better"
    card = model_card(report)
    assert "Vendor: &lt;Oracle&gt;" in card
    assert f"{league['AUROC'].iloc[0]:.3f}" in card
    assert not any(outside in card for outside in ("<script", "<link", "http"))


@pytest.mark.slow
def test_evidence_holds_no_ids_and_is_the_analysts_alone(sound, viewer_of):
    files = list(sound[0].root.glob("results/evidence/**/*.parquet"))
    assert files
    assert not [name for file in files for name in pd.read_parquet(file) if name.endswith("_id")]
    with pytest.raises(NotAllowedError):
        reports(viewer_of(sound[0], Role.SCHEDULER))["No-shows"].league()
