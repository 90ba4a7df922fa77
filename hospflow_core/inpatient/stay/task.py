"""The length-of-stay task. A case is one admission."""

from datetime import date, timedelta
from functools import partial

import pandas as pd

from hospflow_core.inpatient.leaving.cases import admissions_of, with_newcomers
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.inpatient.leaving.pairs import LAST_DAY
from hospflow_core.inpatient.stay.model import StayModel
from hospflow_core.inpatient.stay.published import EXPECTED_STAYS, StayRow
from hospflow_core.learning.task import Outcome, Run, Task, numbered
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.stays import in_bed


def _observe(run: Run, rows: pd.DataFrame) -> pd.DataFrame:
    """Known only once the long stays of its day have ended too."""
    return run.facts.query(
        f"""SELECT date_trunc('day', admitted_at) AS dated, patient_id AS "group",
                   if(dated < $now::DATE - {LAST_DAY}, date_diff('day', admitted_at, coalesce(discharged_at, $now)),
                      NULL)::DOUBLE AS outcome
            FROM asked LEFT JOIN stays USING (stay_id) ORDER BY case_id""",
        asked=numbered(rows[["stay_id"]]),
        now=run.facts.moment,
    )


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
    observe=_observe,
    days_to_mature=LAST_DAY + 1,
    followed="""SELECT stay_id, arg_min(expected_nights, published_as_of) AS expected_nights
                FROM mornings JOIN stays USING (stay_id) GROUP BY stay_id
                HAVING min(published_as_of)::DATE <= min(admitted_at)::DATE + 1""",
    made_from="It is read off the model of leaving today, and has that model's inputs.",
)


class Stay(Task):
    model, outcomes, needs = StayModel, (NIGHTS,), (LeavingModel,)
    table, tables = "stays", ("stays",)
    served, row = EXPECTED_STAYS, StayRow

    def features(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        return run.model(LeavingModel).features(run, cases)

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
        return cases[["stay_id"]].join(run.model(StayModel).predict(run, cases))

    def publish(self, run: Run) -> dict[Result, pd.DataFrame]:
        return {EXPECTED_STAYS: self._expected(run, in_bed(run.facts))}

    def update(self, run: Run) -> dict[Result, pd.DataFrame]:
        return with_newcomers(run, EXPECTED_STAYS, partial(self._expected, run))

    def _expected(self, run: Run, patients: pd.DataFrame) -> pd.DataFrame:
        places = patients[["stay_id", "patient_id", "unit"]]
        return places.merge(self.predict(run, admissions_of(run, places)))
