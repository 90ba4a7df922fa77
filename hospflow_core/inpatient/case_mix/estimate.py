"""The estimator for one planned case, scored as it is typed."""

from dataclasses import dataclass

import pandas as pd

from hospflow_core.inpatient.case_mix.model import CaseMixModel
from hospflow_core.inpatient.case_mix.published import BIRTH_WEIGHT
from hospflow_core.learning import versions
from hospflow_core.learning.challengers.classes import CLASSES
from hospflow_core.learning.estimator import BASE
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer


@dataclass(frozen=True)
class Estimate:
    expected: float
    median: float
    low: float
    high: float
    chances: pd.Series  # by class
    base: float
    attributions: pd.Series  # by feature, the largest first: the nights that it adds to `base`


def estimate(viewer: Viewer, case: dict[str, str | None]) -> Estimate:
    viewer.require(Permission.TOTALS)
    model = versions.in_use(viewer.workspace, CaseMixModel)
    features = pd.DataFrame([case], columns=model.feature_names, dtype="str").astype({BIRTH_WEIGHT: float})
    found, attributions = model.predict(features).iloc[0], model.estimator.explain(features).iloc[0]
    return Estimate(
        expected=found["expected_nights"],
        median=found["median_nights"],
        low=found["p10"],
        high=found["p90"],
        chances=found[list(CLASSES)],
        base=attributions[BASE],
        attributions=attributions.drop(BASE).sort_values(key=abs, ascending=False),
    )
