import pandas as pd
import pytest

from hospflow_core.evidence.report import Report
from hospflow_core.evidence.subjects import SUBJECTS
from hospflow_core.learning.estimator import BASE
from hospflow_core.workspace import Workspace


def test_a_cleared_barrier_is_named_as_cleared(viewer_of, tmp_path):
    report = Report(viewer_of(Workspace.create(tmp_path / "workspace")), SUBJECTS["discharge"], {})
    assert report.named("barrier:needs_help_walking") == "Barrier: Needs help to walk"
    assert report.named("milestone:needs_help_walking") == "Milestone: Walks without help"
    assert report.named("extra_heart_failure") == "Heart failure"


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
                    ("(other inputs)", 2.125, None, None),
                    (BASE, -2.0, None, None),
                )
            ],
            columns=["case", "input", "share", "number", "text"],
        ),
        "lime": pd.DataFrame({"case": 2, "input": ["age", "clinic"], "weight": [0.5, -0.9]}),
    }

    class Explained(Report):
        def studied(self, table):
            return tables[table]

    return Explained(viewer_of(Workspace.create(tmp_path / "workspace")), SUBJECTS["no-show"], {})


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
