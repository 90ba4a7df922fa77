"""The LACE index (van Walraven et al., 2010): length of stay, acuity, comorbidity and emergency visits."""

from __future__ import annotations

from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.learning.calibration import Calibration
from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.ensemble import Subset
from hospflow_core.learning.estimator import BASE, Estimator
from hospflow_core.learning.linear import Linear

CONDITION = "condition:"
_NIGHTS_FROM, _NIGHTS_POINTS = [1, 2, 3, 4, 7, 14], np.array([0, 1, 2, 3, 4, 5, 7])
# LACE weighs Charlson's conditions in its own way. Ulcers and paralysis count for nothing. Diabetes with complications
# and kidney disease are not in the paper's list, and count as on the usual bedside form.
_WEIGHTS = {
    "Myocardial infarction": 1,
    "Peripheral vascular disease": 1,
    "Cerebrovascular disease": 1,
    "Diabetes without chronic complication": 1,
    "Diabetes with chronic complication": 2,
    "Congestive heart failure": 2,
    "Chronic pulmonary disease": 2,
    "Mild liver disease": 2,
    "Renal disease": 2,
    "Any malignancy": 2,
    "Dementia": 3,
    "Rheumatic disease": 3,
    "Moderate or severe liver disease": 4,
    "AIDS/HIV": 4,
    "Metastatic solid tumor": 6,
}
_PUBLISHED_LINE = -3.9, 0.19  # in log odds, from 2% at no points to 44% at 19


def lace_points(inputs: pd.DataFrame) -> np.ndarray:
    """Emergency admissions stand in for emergency department visits, which no table holds."""
    length = _NIGHTS_POINTS[np.digitize(inputs["nights"], _NIGHTS_FROM)]
    acuity = 3 * inputs["admission_type"].isin(["emergency", "urgent"]).to_numpy()
    conditions = inputs.reindex(columns=[CONDITION + name for name in _WEIGHTS], fill_value=0)
    burden = conditions.to_numpy(int) @ list(_WEIGHTS.values())
    comorbidity = np.where(burden >= 4, 5, burden)
    return length + acuity + comorbidity + np.minimum(inputs["emergency_stays_6_months"].to_numpy(), 4)


def charlson(diagnoses: pd.DataFrame, cases: int) -> pd.DataFrame:
    """For each `case_id`, the Charlson index of its `system` and `code` rows, and a flag for each condition."""
    if diagnoses.empty:
        return pd.DataFrame({"charlson": np.zeros(cases, int)})
    from pycomorb import comorbidity

    coded = diagnoses.assign(system=diagnoses["system"].map({"icd9": "ICD-9", "icd10": "ICD-10"}), age=0)
    scored = comorbidity(
        "charlson", coded, "case_id", icd_version="icd9_10", icd_version_col="system", return_categories=True
    )
    scored = scored.set_index("case_id").reindex(range(cases), fill_value=0).astype(int)
    conditions = scored.loc[:, ~scored.columns.str.contains("Age|Charlson")]
    conditions = conditions.rename(columns=lambda name: CONDITION + name.partition(",")[0])
    return conditions.assign(charlson=scored["Charlson Comorbidity Index"]).reset_index(drop=True)


class Lace(Estimator):
    """The published line from points to risk, moved as far as the site's own outcomes warrant."""

    method = "LACE"

    def learn(self, train: Dataset, validation: Dataset | None = None) -> Self:
        points = train.features["lace"].to_numpy(float)
        self.mean_points_ = float(points.mean())
        self.calibration_ = Calibration.fit(_published(points), train.outcome)
        return self

    def _score(self, X: pd.DataFrame) -> np.ndarray:
        return self.calibration_(_published(X["lace"].to_numpy(float)))

    def _explain(self, X: pd.DataFrame) -> pd.DataFrame:
        base = self.calibration_(_published(np.full(len(X), self.mean_points_)))
        return pd.DataFrame({"lace": self._score(X) - base, BASE: base})


def lace_parts() -> Estimator:
    parts = "^(nights|admission_type|charlson|emergency_.*_6_months|lace)$"
    return Subset("Logistic regression on LACE's parts", Linear(alpha=1), parts)


def _published(points: np.ndarray) -> np.ndarray:
    return _PUBLISHED_LINE[0] + _PUBLISHED_LINE[1] * points
