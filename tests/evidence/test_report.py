import pandas as pd
import pytest

from hospflow_core.evidence.report import Report
from hospflow_core.learning.estimator import BASE
from hospflow_core.scheduling.task import NO_SHOWS, NoShow
from hospflow_core.workspace import Workspace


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
