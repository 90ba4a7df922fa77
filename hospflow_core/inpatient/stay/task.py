"""The length-of-stay task. A case is one admission."""

from datetime import date, timedelta

import pandas as pd

from hospflow_core.inpatient.leaving.cases import admissions_of
from hospflow_core.inpatient.leaving.features import on_day
from hospflow_core.inpatient.stay.model import StayModel
from hospflow_core.inpatient.stay.published import EXPECTED_STAYS, StayRow
from hospflow_core.learning.task import Run, Task, numbered
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.stays import in_bed


class Stay(Task):
    name = "stay"
    served, row = EXPECTED_STAYS, StayRow
    table = "stays"
    reads = ("stays", "patients", "moves", "events", "notes")

    def inputs(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        return on_day(run.model("discharge").inputs(run, cases), 0, run.facts.site)

    def train(self, run: Run) -> StayModel:
        return StayModel().fit(run)

    def past_cases(self, run: Run, first: date, last: date) -> pd.DataFrame:
        stays = run.facts.query(
            """SELECT stay_id, admitted_at AS as_of FROM stays
               WHERE admitted_at >= $first AND admitted_at < $end ORDER BY as_of, stay_id""",
            first=first,
            end=last + timedelta(days=1),
        )
        return numbered(stays)

    def present_cases(self, run: Run) -> pd.DataFrame:
        return admissions_of(run, in_bed(run.facts))

    def given_cases(self, run: Run, keys: pd.DataFrame) -> pd.DataFrame:
        return admissions_of(run, keys)

    def predict(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        return cases[["stay_id"]].join(run.model(self.name).predict(run, cases))

    def publish(self, run: Run) -> dict[Result, pd.DataFrame]:
        places = in_bed(run.facts)[["stay_id", "patient_id", "unit"]]
        return {EXPECTED_STAYS: places.merge(self.predict(run, admissions_of(run, places)))}
