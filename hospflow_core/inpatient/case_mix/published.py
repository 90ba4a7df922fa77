"""What case mix publishes, and the features that it speaks of. No row is about one patient."""

from functools import partial

from pydantic import BaseModel

from hospflow_core.learning.reasons import plain_name
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.roles import Permission

BIRTH_WEIGHT = "birth_weight_g"
# The features besides a site's `extra_…` columns, with their names on the page. No charge or disposition is one.
FEATURES = {
    "drg": "DRG",
    "diagnosis_group": "Diagnosis group",
    "procedure_group": "Procedure group",
    "severity": "Severity",
    "mortality_risk": "Mortality risk",
    "age_group": "Age group",
    "sex": "Sex",
    "admission_type": "Admission type",
    "mdc": "Major diagnostic category",
    "payer": "Payer",
    "service": "Service",
    "facility": "Facility",
    BIRTH_WEIGHT: "Birth weight (g)",
}
COMPARED = ("service", "diagnosis_group", "facility")
FEWEST_SHOWN = 20  # stays; smaller groups are pooled
EVERYWHERE, OTHERS = "", "(small or unnamed groups)"

_result = partial(Result, "case-mix", needs=Permission.TOTALS)

# The lead is the feature by which `CHOICES` is grouped, and the fingerprint is the model's
SUMMARY = _result("summary", columns="stays mean_nights fingerprint lead method newborns_apart")
# `matched` is the share of a group's stays whose DRG, or other lead, its peers also treat
OBSERVED = _result(
    "observed", columns="by facility group stays observed expected ratio low high extra_bed_days matched"
)
# On the holdout, by diagnosis group; `EVERYWHERE` is all of them
ACCURACY = _result("accuracy", columns="group stays mean_nights error baseline_error r2 baseline_r2")
# Each feature's mean absolute SHAP value
DRIVERS = _result("drivers", columns="input nights")
# In reading order
TREE = _result("tree", columns="depth rule stays mean_nights")
# What the estimator offers
CHOICES = _result("choices", columns="input group value stays")
# By which a refresh tells how far the abstracts have changed
SKETCH = _result("sketch", columns="hash")


def title(name: str) -> str:
    """A feature's name on the page."""
    return FEATURES.get(name) or plain_name(name)


class CaseMixRow(BaseModel):
    """Observed against expected nights, by group. An empty `facility` is all of them together."""

    by: str
    facility: str
    group: str
    stays: int
    observed: float
    expected: float
    ratio: float | None
    low: float | None
    high: float | None
