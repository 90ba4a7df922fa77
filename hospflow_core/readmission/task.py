"""The readmission task: the chance of an unplanned return within 30 days of discharge."""

from datetime import date, timedelta

import pandas as pd

from hospflow_core.learning.task import Run, Task, numbered
from hospflow_core.readmission.cases import discharges, still_in_bed
from hospflow_core.readmission.features import readmission_features
from hospflow_core.readmission.model import ReadmissionModel
from hospflow_core.readmission.published import RISKS, ReadmissionRow
from hospflow_core.readmission.readers.vocabulary import reading_each_note_once
from hospflow_core.readmission.settings import ReadmissionSettings
from hospflow_core.workspace.results import Result


class Readmission(Task):
    name = "readmission"
    served, row = RISKS, ReadmissionRow
    table = "stays"
    reads = ("stays", "patients", "codes", "events", "notes", "code_groups", "planned_rules")

    def train(self, run: Run) -> ReadmissionModel:
        with reading_each_note_once():
            return ReadmissionModel().fit(run)

    def past_cases(self, run: Run, first: date, last: date) -> pd.DataFrame:
        return numbered(discharges(run.facts, first, last + timedelta(days=1)))

    def present_cases(self, run: Run) -> pd.DataFrame:
        return self._cases_within(run, run.workspace.settings(ReadmissionSettings).recent_days)

    def _cases_within(self, run: Run, days: int) -> pd.DataFrame:
        since = run.facts.moment.date() - timedelta(days=days)
        return numbered(pd.concat([still_in_bed(run.facts), discharges(run.facts, since, date.max)]))

    def given_cases(self, run: Run, keys: pd.DataFrame) -> pd.DataFrame:
        return run.facts.query(
            """SELECT stay_id, patient_id, coalesce(discharged_at, greatest(chosen.as_of, admitted_at)) AS as_of,
                      discharged_at IS NOT NULL AS leaving, case_id
               FROM chosen JOIN stays USING (stay_id) ORDER BY case_id""",
            chosen=numbered(keys[["stay_id", "as_of"]]),
        )

    def inputs(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        return readmission_features(run.facts, cases, run.model(self.name).labs)

    def predict(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        inputs = self.inputs(run, cases)
        with reading_each_note_once():
            chances = run.model(self.name).chances(inputs, cases["leaving"])
        return cases[["stay_id"]].assign(p_readmit=chances, lace=inputs["lace"])

    def publish(self, run: Run) -> dict[Result, pd.DataFrame]:
        from hospflow_core.readmission.publish import publish

        # The scheduler keeps a patient until the follow-up is due, which may be after they leave this list.
        settings = run.workspace.settings(ReadmissionSettings)
        cases = self._cases_within(run, max(settings.recent_days, settings.follow_up_days))
        with reading_each_note_once():
            return publish(run, cases, self.inputs(run, cases))
