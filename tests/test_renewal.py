"""Models are derived data: rebuilt when they cannot be used, renewed when they are due, and no failure spreads."""

import shutil
import subprocess
import sys
from datetime import datetime, timedelta
from functools import partial
from time import sleep

import numpy as np
import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.attempts import Attempts
from hospflow_core.errors import FailedTasksError
from hospflow_core.inpatient.huddle.published import PATIENTS
from hospflow_core.intake import import_frames
from hospflow_core.learning import fingerprint, versions
from hospflow_core.scheduling import features, model, publish
from hospflow_core.scheduling.task import NoShow
from hospflow_core.tasks import TASKS, in_order
from hospflow_core.workspace import results
from hospflow_core.workspace.results import COMING_VISITS, Result
from hospflow_core.workspace.roles import Permission

TRAINED = datetime(2026, 1, 1)


def visits(rate):
    """Sixty visits a day. `rate(day, is_a)` is the chance of a no-show, where `is_a` marks one of two clinics."""
    days = pd.date_range("2025-11-01", "2026-03-31").repeat(60)
    is_a = np.arange(len(days)) % 2 == 0
    missed = np.random.default_rng(0).random(len(days)) < rate(days, is_a)
    return {
        "appointment_id": np.arange(len(days)).astype(str),
        "starts_at": days.strftime("%Y-%m-%d"),
        "booked_at": (days - pd.Timedelta(days=3)).strftime("%Y-%m-%d"),
        "clinic": "One",
        "visit_type": np.where(is_a, "A", "B"),
        "status": np.where(missed, "no_show", "attended"),
    }


def steady(_, is_a):
    return np.where(is_a, 0.5, 0.1)


def refresh(workspace, days=0, **options):
    pipeline.refresh(workspace, ["no-show"], TRAINED + timedelta(days=days), **{"quick": True} | options)
    return versions.history(workspace)


@pytest.fixture(scope="module")
def _clinic(hospital):
    workspace = hospital(appointments=visits(steady))
    refresh(workspace)
    return workspace


@pytest.fixture
def clinic(_clinic, copy_of):
    return copy_of(_clinic)


def folder_in_use(workspace):
    return workspace.root / results.current(workspace, "no-show")["model"]


def lose(workspace, _):
    shutil.rmtree(folder_in_use(workspace))


def cut_a_table(workspace, _):
    file = next(folder_in_use(workspace).glob("*.parquet"))
    file.write_bytes(file.read_bytes()[:100])


def alter_a_name(workspace, _):
    file = folder_in_use(workspace) / "model.json"
    file.write_text(file.read_text().replace("BoostedTrees", "Trees"))


def rename_a_feature(_, monkeypatch):
    def renamed(rows, original=features.visit_features):
        return original(rows).rename(columns={"visit_type": "kind"})

    for module in (features, model, publish):
        monkeypatch.setattr(module, "visit_features", renamed)


def change_the_code(_, monkeypatch):
    monkeypatch.setattr(fingerprint, "source_digest", lambda _: "other")


def upgrade_a_library(_, monkeypatch):
    upgraded = fingerprint._library_versions() | {"lightgbm": "9"}
    monkeypatch.setattr(fingerprint, "_library_versions", lambda: upgraded)


def change_a_setting(workspace, _):
    (workspace.root / "settings.toml").write_text("[scheduling]\nlate_cancel_hours = 48")


@pytest.mark.parametrize(
    ("harm", "notice"),
    [
        (lose, "missing"),
        (cut_a_table, "damaged"),
        (alter_a_name, "damaged"),
        (rename_a_feature, "feature visit_type no longer exists"),
        (change_the_code, "HospFlow has changed"),
        (upgrade_a_library, "lightgbm"),
        (change_a_setting, "setting"),
    ],
)
def test_a_model_that_cannot_be_used_is_retrained_with_a_notice(clinic, monkeypatch, caplog, harm, notice):
    before = results.latest(clinic, COMING_VISITS)["p_no_show"]
    harm(clinic, monkeypatch)
    assert notice in refresh(clinic)["Why"][0]
    assert notice in caplog.text
    assert results.latest(clinic, COMING_VISITS)["p_no_show"].tolist() == pytest.approx(
        before.tolist(), abs=0.02
    )


def test_a_month_old_model_is_renewed_and_a_rollback_holds_even_if_its_files_are_lost(clinic):
    assert len(refresh(clinic, 29)) == 1
    assert refresh(clinic, 30)[["State", "Data up to"]].to_numpy().tolist() == [
        ["in use", "2026-01-31 00:00"],
        ["kept", "2026-01-01 00:00"],
    ]
    shutil.rmtree(clinic.root / versions.roll_back(clinic, "no-show")["no-show"]["folder"])
    history = refresh(clinic, 70)
    assert history[["State", "Data up to"]].to_numpy().tolist() == [
        ["rolled back", "2026-01-31 00:00"],
        ["in use", "2026-01-01 00:00"],
    ]
    pipeline.train(clinic, as_of=TRAINED + timedelta(days=40))
    assert refresh(clinic, 70)["Why"][0] == "The version before was a month old."


def test_a_worse_model_is_rejected_and_tried_again_a_week_later(hospital):
    def two_codes_swapped_for_weeks(days, is_a):
        return np.where(
            (days >= "2026-01-01") & (days < "2026-02-15"), 1 - steady(days, is_a), steady(days, is_a)
        )

    workspace = hospital(appointments=visits(two_codes_swapped_for_weeks))
    refresh(workspace)
    assert refresh(workspace, 60)["State"].tolist() == ["rejected", "in use"]
    assert [len(refresh(workspace, days)) for days in (66, 67)] == [2, 3]


def test_a_drift_alarm_renews_a_young_model(hospital):
    rows = visits(steady)
    rows["visit_type"] = np.where(rows["starts_at"] > "2026-01-01", "A", rows["visit_type"])
    workspace = hospital(appointments=rows)
    refresh(workspace)
    assert (
        refresh(workspace, 10, quick=False)["Why"][0]
        == "These inputs have shifted since training: Visit type."
    )


def test_tasks_that_are_scored_side_by_side_wait_for_the_results_that_they_read():
    finished, found = [], {}

    def job(name, seconds):
        found[name] = set(finished)
        sleep(seconds)
        finished.append(name)

    jobs = {name: partial(job, name, 0.05 * (name in ("discharge", "no-show"))) for name in [*TASKS, "month"]}
    pipeline._side_by_side(jobs, Attempts([], by_name=False))
    assert sorted(finished) == sorted(jobs) and "no-show" in found["readmission"]
    assert all("discharge" in found[name] for name in ("census", "stay", "placement", "month"))


def test_polars_is_loaded_before_any_task_can_find_it_half_loaded():
    script = """if True:
        import sys
        from hospflow_core import attempts, pipeline
        job = lambda: print(sys.modules["polars"].DataFrame.__name__)
        pipeline._side_by_side({"stay": job}, attempts.Attempts([], by_name=False))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "DataFrame\n"


def test_an_unexpected_error_is_told_without_its_text(clinic, monkeypatch):
    monkeypatch.setattr(NoShow, "publish", lambda *_: {}["Ada Lovelace"])
    with pytest.raises(FailedTasksError, match="unexpected KeyError") as raised:
        refresh(clinic)
    assert "Ada" not in str(raised.value) + (clinic.root / "manifest.json").read_text()


def test_tasks_come_after_what_they_read_whatever_order_they_are_named_in():
    order = [task.name for task in in_order(TASKS[name] for name in ("readmission", "census", "no-show"))]
    assert set(order[:2]) == {"discharge", "no-show"} and set(order[2:]) == {"census", "readmission"}


@pytest.fixture(scope="module")
def _ward(hospital):
    admitted, ids = pd.date_range(end=TRAINED, periods=240, freq="6h"), np.arange(240).astype(str)
    stays = {"stay_id": ids, "patient_id": ids, "admitted_at": admitted}
    stays["discharged_at"] = pd.Series(admitted + pd.Timedelta(days=3)).where(lambda left: left < TRAINED)
    workspace = hospital(stays=stays, abstracts={"abstract_id": ids, "nights": 3})
    pipeline.refresh(workspace, ["discharge", "stay"], TRAINED - timedelta(days=2), quick=True)
    return workspace


@pytest.mark.parametrize("mistake", ["[barrier", "[barriers.new]\nname = 1"])
def test_one_tasks_failure_stops_no_other_and_is_told_until_it_is_put_right(_ward, copy_of, mistake):
    ward = copy_of(_ward)
    (ward.root / "barriers.toml").write_text(mistake)
    with pytest.raises(FailedTasksError, match=r"barriers\.toml") as raised:
        pipeline.refresh(ward, ["discharge", "stay", "case-mix"], quick=True)
    assert list(raised.value.outcomes) == ["stay", "case-mix"]
    assert (
        results.current(ward, "case-mix")
        and results.current(ward, "discharge")["as_of"] == "2025-12-30T00:00:00"
    )
    assert results.failures(ward)["discharge"]["message"].startswith("barriers.toml")
    (ward.root / "barriers.toml").unlink()
    pipeline.refresh(ward, ["discharge", "stay"], quick=True)
    assert results.failures(ward) == {}


def test_a_cut_file_from_an_earlier_night_is_left_out(_ward, copy_of, caplog):
    ward = copy_of(_ward)
    file = PATIENTS.file(ward, results.current(ward, "discharge"))
    file.write_bytes(file.read_bytes()[:500])
    pipeline.refresh(ward, ["discharge"])
    assert results.mornings(ward, PATIENTS, 7)["published_as_of"].tolist() == [TRAINED] * 13
    assert "damaged" in caplog.text


@pytest.mark.parametrize("named", ["discharge", "stay"])
def test_a_rollback_returns_both_halves_of_a_paired_retraining(_ward, copy_of, named):
    ward = copy_of(_ward)
    first = {task: results.current(ward, task)["model"] for task in ("discharge", "stay")}
    pipeline.train(ward, ["discharge", "stay"])
    assert {task: one["folder"] for task, one in versions.roll_back(ward, named).items()} == first
    pipeline.refresh(ward, list(first), quick=True)
    assert {task: results.current(ward, task)["model"] for task in first} == first


def test_each_task_is_as_of_its_own_table(hospital):
    ids = np.arange(40).astype(str)
    admitted = pd.date_range(end="2026-03-20", periods=40, freq="12h")
    stays = {
        "stay_id": ids,
        "patient_id": ids,
        "admitted_at": admitted,
        "discharged_at": admitted + pd.Timedelta(hours=30),
    }
    workspace = hospital(stays=stays)
    import_frames(workspace, {"appointments": pd.DataFrame(visits(steady))[-600:]})
    with workspace.change() as change:
        change.manifest["feeds"]["stays"]["fresh_until"] = "2026-03-21T06:00:00"
    pipeline.refresh(workspace, ["stay", "no-show"], quick=True)
    stay, no_show = (results.current(workspace, task) for task in ("stay", "no-show"))
    assert stay["as_of"] == "2026-03-21T06:00:00" < "2026-03-28" < no_show["as_of"]
    assert {"stays", "events", "notes"} <= set(stay["tables"]) and stay["imports"] == 2


def test_access_follows_the_schema(viewer_of, clinic):
    with pytest.raises(TypeError, match="needs a unit or a clinic"):
        Result("stay", "notes", Permission.HUDDLE, "patient_id text")
    for columns in (["patient_id"], ["patient_id", "unit", "name"]):
        with pytest.raises(TypeError, match="differs from its schema"):
            Result("stay", "notes", Permission.HUDDLE, "patient_id unit").check(pd.DataFrame(columns=columns))
    file = COMING_VISITS.file(clinic, results.current(clinic, "no-show"))
    pd.read_parquet(file).drop(columns="clinic").to_parquet(file)
    with pytest.raises(KeyError):
        viewer_of(clinic, clinics=["Other"]).read(COMING_VISITS)
