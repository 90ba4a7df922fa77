"""The length-of-stay task. A case is one admission."""

from datetime import date
from functools import partial

import pandas as pd

from hospflow_core.inpatient.leaving.admissions import (
    DAYS_TO_MATURE,
    admissions_between,
    admissions_of,
    observed,
    on_first_morning,
)
from hospflow_core.inpatient.leaving.cases import with_newcomers
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.inpatient.stay.model import StayModel
from hospflow_core.inpatient.stay.published import EXPECTED_STAYS, StayRow
from hospflow_core.learning.task import Outcome, Run, Task, numbered
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.stays import in_bed

NIGHTS = Outcome(
    "stay",
    "Length of stay",
    "regression",
    column="expected_nights",
    cases="stays",
    wording="nights",
    use="Gives the nights to expect of a stay at admission.",
    limits="Little about a stay is known at admission, so single stays often differ by days. "
    "It is no target for a patient's stay.",
    observe=partial(observed, "date_diff('day', admitted_at, coalesce(discharged_at, $now))"),
    days_to_mature=DAYS_TO_MATURE,
    followed=on_first_morning("expected_nights"),
    made_from="It is read off the model of leaving today, and has that model's inputs.",
)


class Stay(Task):
    model, outcomes, needs = StayModel, (NIGHTS,), (LeavingModel,)
    table, tables = "stays", ("stays",)
    served, row = EXPECTED_STAYS, StayRow

    def features(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        return run.model(LeavingModel).features(run, cases)

    def past_cases(self, run: Run, first: date, last: date) -> pd.DataFrame:
        return numbered(admissions_between(run, first, last))

    def present_cases(self, run: Run) -> pd.DataFrame:
        return admissions_of(run, in_bed(run.facts))

    def given_cases(self, run: Run, keys: pd.DataFrame) -> pd.DataFrame:
        return admissions_of(run, keys)

    def predict(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        return cases[["stay_id"]].join(run.model(StayModel).predict(run, cases))

    def publish(self, run: Run) -> dict[Result, pd.DataFrame]:
        return {EXPECTED_STAYS: self._expected(run, in_bed(run.facts))}

    def update(self, run: Run) -> dict[Result, pd.DataFrame]:
        return with_newcomers(run, EXPECTED_STAYS, partial(self._expected, run))

    def _expected(self, run: Run, patients: pd.DataFrame) -> pd.DataFrame:
        places = patients[["stay_id", "patient_id", "unit"]]
        return places.merge(self.predict(run, admissions_of(run, places)))
