from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from dashboard.evidence.card import model_card
from hospflow_core import pipeline
from hospflow_core.evidence.report import Report, reports
from hospflow_core.learning.estimator import BASE
from hospflow_core.scheduling.task import NO_SHOWS, NoShow
from hospflow_core.workspace import Workspace, results


@pytest.fixture
def explained(viewer_of, tmp_path):
    """Three cases, of which LIME has seen the last."""
    tables = {
        "shap": pd.DataFrame(
            [
                (case, name, share, number, text)
                for case, age, lead in ((0, 9, 0.0), (1, 10, 0.25), (2, 10, 0.75))
                for name, share, number, text in (
                    ("age", lead, age, None),
                    ("clinic", -1.0, None, "Eyes"),
                    ("income", 0.125, 52_000, None),
                    ("(others)", 2.125, None, None),
                    (BASE, -2.0, None, None),
                )
            ],
            columns=["case", "feature", "attribution", "number", "text"],
        ),
        "features": pd.DataFrame({"feature": ["age", "clinic"], "label": ["Age", "Clinic"]}),
        "lime": pd.DataFrame({"case": 2, "feature": ["age", "clinic"], "weight": [0.5, -0.9]}),
    }

    class Explained(Report):
        def evaluated(self, table):
            return tables[table]

    return Explained(viewer_of(Workspace.create(tmp_path / "workspace")), NoShow(), NO_SHOWS, {})


def test_the_steps_lead_from_the_usual_case_to_the_prediction(explained):
    assert explained.examples().to_dict() == {2: 0.5}
    assert explained.steps(2, 2).astype(object).fillna("").to_numpy().tolist() == [
        ["Usual case: -2.00", -2.0, ""],
        ["Clinic: Eyes", -1.0, -0.9],
        ["Age: 10", 0.75, 0.5],
        ["All other inputs", 2.25, ""],
        ["This case", 0.0, ""],
    ]


def test_an_inputs_values_are_listed_as_numbers_are_read(explained):
    assert explained.dependence("age").to_numpy().tolist() == [["9", 1, 0.0], ["10", 2, 0.5]]
    assert explained.dependence("income")["Value"].tolist() == ["52,000"]


def test_a_rule_of_thumb_is_named_as_one_and_its_card_lists_no_other_models_inputs(hospital, viewer_of):
    nights = np.tile([2, 45], 800)  # the hazard sees no stay end after day 30
    admitted, ids = pd.date_range("2023-01-01 03:00", periods=1600, freq="6h"), np.arange(1600)
    stays = {"stay_id": ids, "patient_id": ids, "admitted_at": admitted, "procedure": nights}
    workspace = hospital(
        stays=pd.DataFrame(stays).assign(discharged_at=admitted + pd.to_timedelta(nights, "D")).astype(str)
    )
    as_of = datetime(2024, 2, 1)
    pipeline.refresh(workspace, ["discharge"], as_of, quick=True)
    pipeline.refresh(workspace, ["stay"], as_of)
    assert "rule of thumb, “Mean stay by procedure”, because it did better" in results.rule_of_thumb(
        workspace, "stay"
    )
    card = model_card(reports(viewer_of(workspace))["Length of stay"])
    assert "A rule of thumb serves" in card and "model of leaving" not in card
