"""The placement task. A case is one patient in a bed, at admission or on one morning."""

from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from hospflow_core.inpatient.barriers.charting import BARRIER, MILESTONE
from hospflow_core.inpatient.leaving.admissions import (
    DAYS_TO_MATURE,
    admissions_between,
    admissions_of,
    observed,
    on_first_morning,
)
from hospflow_core.inpatient.leaving.cases import morning_cases, with_newcomers
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.inpatient.leaving.reasons import SMALLEST_ATTRIBUTION, say
from hospflow_core.inpatient.placement.model import (
    AGE_BAND,
    FACILITY,
    HOME_CARE,
    LEFT_ALIVE,
    PLACED,
    PlacementModel,
)
from hospflow_core.inpatient.placement.published import PLACEMENT_NEEDS, PlacementRow
from hospflow_core.learning.reasons import top_reasons
from hospflow_core.learning.task import Outcome, Run, Task, numbered
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.stays import patient_days

_LAST_TIME = {FACILITY: "Went to a facility last time", HOME_CARE: "Had home care last time"}


NEEDS_PLACEMENT = Outcome(
    "placement",
    "Placement",
    "classification",
    column="p_placement",
    cases="patients",
    wording="went to a facility or home with care",
    use="Prompts case management to look early at who may need a facility or home care.",
    limits="It learns where patients were sent, which reflects cover and free places as well as need. It must not "
    "decide where a patient goes, or rule out an assessment. It is judged on each stay's first morning.",
    observe=partial(observed, f"if({LEFT_ALIVE}, {PLACED}, NULL)"),
    days_to_mature=DAYS_TO_MATURE,
    followed=on_first_morning("p_placement"),
)


class Placement(Task):
    model, outcomes, needs = PlacementModel, (NEEDS_PLACEMENT,), (LeavingModel,)
    table, tables = "stays", ("stays", "patients", "moves", "events", "notes")
    served, row = PLACEMENT_NEEDS, PlacementRow

    def features(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        return run.model(PlacementModel).features(run, cases)

    def feature_label(self, run: Run, name: str) -> str:
        return run.model(LeavingModel).charting.label(name) or super().feature_label(run, name)

    def past_cases(self, run: Run, first: date, last: date) -> pd.DataFrame:
        admissions = admissions_between(run, first, last)
        cases = pd.concat([admissions, patient_days(run.facts, first, last)]).drop_duplicates()
        return numbered(cases.sort_values(["as_of", "stay_id"]))

    def present_cases(self, run: Run) -> pd.DataFrame:
        return morning_cases(run)

    def given_cases(self, run: Run, keys: pd.DataFrame) -> pd.DataFrame:
        return admissions_of(run, keys)

    def predict(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        return cases[["stay_id", "as_of"]].join(run.model(PlacementModel).chances(self.features(run, cases)))

    def publish(self, run: Run) -> dict[Result, pd.DataFrame]:
        return {PLACEMENT_NEEDS: self._needs(run, self.present_cases(run))}

    def update(self, run: Run) -> dict[Result, pd.DataFrame]:
        return with_newcomers(run, PLACEMENT_NEEDS, partial(self._needs, run))

    def _needs(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        model, features = run.model(PlacementModel), self.features(run, cases)
        chances = model.chances(features)
        likelier = pd.Series(np.where(chances["p_facility"] >= chances["p_home_care"], FACILITY, HOME_CARE))
        attributions = model.selections[self.name].explain(features)
        attributions["age"] = attributions.filter(["age", AGE_BAND]).sum(axis=1)
        reasons = top_reasons(attributions, features, partial(_say, run), smallest=SMALLEST_ATTRIBUTION)
        return cases[["stay_id", "patient_id", "unit"]].assign(
            **chances,
            need=likelier.astype("str").where(chances["p_placement"] >= model.threshold),
            reasons=pd.Series(reasons, dtype=object),
        )


def _say(run: Run, name: str, value: Any) -> str | None:
    if name.startswith((BARRIER, MILESTONE)):
        return run.model(LeavingModel).charting.in_words(name) if value == 1 else None
    if name == "nights_so_far":
        return say("day_of_stay", value) if value else None
    return _LAST_TIME.get(value) if name == "last_stay_ended" else say(name, value)
