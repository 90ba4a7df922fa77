import pandas as pd
import pytest

from hospflow_core.inpatient.barriers import catalogue, teaching
from hospflow_core.inpatient.barriers.chart import Chart
from hospflow_core.inpatient.barriers.findings import findings
from hospflow_core.workspace.facts import END_OF_TIME


@pytest.fixture(scope="session")
def classifier(hospital):
    """The one that ships."""
    workspace = hospital()
    return teaching.trained(workspace, workspace.facts())


@pytest.fixture(scope="session")
def read(classifier):
    """`read(workspace, [(stay, moment), …])` is the findings, with lasting entries learned from those stays."""

    def found(workspace, moments, known_by=END_OF_TIME, lasting=None):
        cases = pd.DataFrame(moments, columns=["stay_id", "as_of"]).astype({"as_of": "datetime64[us]"})
        facts = workspace.facts(known_by)
        chart = Chart(facts, catalogue.current(workspace), cases, lasting or {}, classifier)
        if lasting is None:
            chart.lasting = chart.learn_lasting()
        return findings(chart)

    return found
