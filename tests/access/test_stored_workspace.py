"""A workspace written by the released HospFlow opens whole, and its models are rebuilt from its facts."""

import json
import shutil

import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.access.passwords import Doorkeeper
from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.huddle.published import PATIENTS
from hospflow_core.intake import import_frames, undo_import
from hospflow_core.learning import versions
from hospflow_core.tasks import TASKS
from hospflow_core.workspace import Workspace, manifest, results
from hospflow_core.workspace.facts import END_OF_TIME
from hospflow_core.workspace.settings import Site
from tests.access.stored_workspace import SCORES, STORED, contents
from tests.browser.signing_in import PASSWORD


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(STORED / "format-1-trained.tar.xz", tmp_path, filter="data")
    return Workspace.open(tmp_path)


def test_its_publications_are_served_before_any_refresh(released, viewer_of):
    before = (released.root / "manifest.json").read_bytes()
    then = [task for name, task in TASKS.items() if name != "placement"]
    assert all(len(task.served_rows(viewer_of(released))) for task in then)
    publication = results.current(released, "census")
    assert (publication["imports"], {"beds", "notes"} <= set(publication["tables"])) == (1, True)
    with pytest.raises(HospFlowError, match="The next refresh rebuilds it"):
        versions.in_use(released, TASKS["no-show"].model)
    assert (released.root / "manifest.json").read_bytes() == before


def test_its_tables_take_further_nights_in_order_and_can_be_undone(released):
    def stays():
        return released.facts(END_OF_TIME).query("FROM stays ORDER BY stay_id")

    before = stays()
    rows = before[["stay_id", "patient_id", "admitted_at", "discharged_at", "unit"]]
    then = rows["admitted_at"].max() - pd.Timedelta(days=3)
    old = rows[rows["admitted_at"] < then]
    import_frames(
        released, {"stays": old.assign(discharged_at=old["discharged_at"].where(lambda end: end < then))}
    )
    pd.testing.assert_frame_equal(stays(), before)

    gone = rows[rows["discharged_at"].isna()].sort_values("admitted_at")["stay_id"].iloc[0]
    import_frames(released, {"stays": rows[rows["stay_id"] != gone]})
    assert set(before["stay_id"]) - set(stays()["stay_id"]) == {gone}
    undo_import(released)
    pd.testing.assert_frame_equal(stays(), before)
    assert results.current(released, "discharge")


@pytest.mark.parametrize(
    "tasks", [["case-mix"], pytest.param([], marks=pytest.mark.slow)], ids=["one", "all"]
)
def test_a_refresh_rebuilds_its_models_and_keeps_all_else(released, tasks):
    listed, mornings = versions.history(released), results.mornings(released, PATIENTS, 7)
    assert not listed["Method"].str.contains("baseline").any()
    methods = pipeline.refresh(released, tasks, quick=True)

    assert json.loads((released.root / "manifest.json").read_text())["format"] == 2
    assert {name: versions.in_use(released, TASKS[name].model).method for name in tasks or TASKS} == methods
    expected = json.loads((STORED / "format-1-trained.json").read_text())
    found = contents(released, tasks or SCORES)
    for name, value in expected.items():
        if not name.startswith("mean"):
            assert found[name] == value, name
    for name in (f"mean: {task}" for task in tasks or SCORES):  # trained anew, here on fewer cases
        assert found[name] == pytest.approx(expected[name], rel=0.15), name
    assert len(listed.drop(columns="State").merge(versions.history(released)).drop_duplicates()) >= len(
        listed.drop(columns="State").drop_duplicates()
    )
    assert mornings["published_as_of"].nunique() == 2
    pd.testing.assert_frame_equal(results.mornings(released, PATIENTS, 7), mornings)
    assert all((released.root / name).exists() for name in manifest.named(released.manifest()))
    assert released.settings(Site).name == "Stored General"
    assert Doorkeeper(released).check("pat", PASSWORD, "127.0.0.1").name == "pat"
