from datetime import date

import pandas as pd
import pytest

from hospflow_core import pipeline, training
from hospflow_core.inpatient.huddle.published import FINDINGS, PATIENTS
from hospflow_core.intake import import_files
from hospflow_core.simulate import Plan, simulate
from tests.intake.fhir.writer import TABLES, write_fhir


@pytest.mark.slow
def test_the_made_up_hospital_gives_the_same_huddle_from_fhir_as_from_csv(
    hospital, viewer_of, tmp_path, monkeypatch
):
    monkeypatch.setattr(training, "change_between", lambda *_: "")  # FHIR fills further columns
    simulate(tmp_path / "csv", Plan(beds=12, days=60, seed=3, today=date(2026, 2, 10)))
    write_fhir(tmp_path / "csv", tmp_path / "fhir")
    huddles, workspace = [], hospital()
    for paths in ([tmp_path / "csv" / f"{name}.csv" for name in TABLES], [tmp_path / "fhir"]):
        with workspace.change() as change:  # only the model stays, so that it is trained once
            change.manifest.update(facts={}, feeds={}, exported=None, publications={})
        assert import_files(workspace, paths).rows_set_aside == 0
        pipeline.refresh(workspace, ["discharge"], quick=True)
        huddles.append([viewer_of(workspace).read(result) for result in (PATIENTS, FINDINGS)])
    for from_csv, from_fhir in zip(*huddles, strict=True):
        pd.testing.assert_frame_equal(from_fhir, from_csv)
    assert len(huddles[0][0]) > 5 and huddles[0][1]["raised"].sum() > 10
