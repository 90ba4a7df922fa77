"""The two tasks that read the hazard directly: leaving today, and the length of a stay."""

from datetime import date, datetime, timedelta

import pandas as pd

from hospflow_core.inpatient.huddle.settings import HuddleSettings
from hospflow_core.inpatient.leaving.inputs import on_day
from hospflow_core.inpatient.leaving.length import StayModel
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.learning.task import Run, Task, numbered
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.stays import in_bed, patient_days

EXPECTED_STAYS = Result("stay", "stays", Permission.HUDDLE)


def morning_cases(run: Run) -> pd.DataFrame:
    """Everyone in a bed, as of this morning's cut-off, or of their admission if that came later."""
    now = run.facts.moment
    cut_off = min(datetime.combine(now, run.workspace.settings(HuddleSettings).cut_off), now)
    patients = in_bed(run.facts)
    return numbered(patients.assign(as_of=patients["known_at"].clip(lower=cut_off)))


class _HazardTask(Task):
    table = "stays"
    reads = ("stays", "patients", "moves", "events", "notes")

    def inputs(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        return on_day(run.model("discharge").inputs(run, cases), 0, run.facts.site)


class Discharge(_HazardTask):
    name = "discharge"

    def train(self, run: Run) -> LeavingModel:
        return LeavingModel().fit(run)

    def past_cases(self, run: Run, first: date, last: date) -> pd.DataFrame:
        return numbered(patient_days(run.facts, first, last))

    def present_cases(self, run: Run) -> pd.DataFrame:
        return morning_cases(run)

    def given_cases(self, run: Run, keys: pd.DataFrame) -> pd.DataFrame:
        cases = _admissions_of(run, keys)
        return cases.assign(as_of=cases["as_of"].clip(lower=keys["as_of"].dt.normalize().max()))

    def predict(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        model = run.model(self.name)
        chances = model.chance_today(model.inputs(run, cases), run.facts.site)
        return cases[["stay_id"]].assign(date=cases["as_of"].dt.normalize(), p_discharge=chances)

    def publish(self, run: Run) -> dict[Result, pd.DataFrame]:
        from hospflow_core.inpatient.huddle.publish import publish

        return publish(run, self.present_cases(run))


class Stay(_HazardTask):
    name = "stay"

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
        return _admissions_of(run, in_bed(run.facts))

    def given_cases(self, run: Run, keys: pd.DataFrame) -> pd.DataFrame:
        return _admissions_of(run, keys)

    def predict(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        return cases[["stay_id"]].join(run.model(self.name).predict(run, cases))

    def publish(self, run: Run) -> dict[Result, pd.DataFrame]:
        places = in_bed(run.facts)[["stay_id", "patient_id", "unit"]]
        return {EXPECTED_STAYS: places.merge(self.predict(run, _admissions_of(run, places)))}


def _admissions_of(run: Run, stays: pd.DataFrame) -> pd.DataFrame:
    return run.facts.query(
        "SELECT case_id, stay_id, admitted_at AS as_of FROM chosen JOIN stays USING (stay_id) ORDER BY case_id",
        chosen=numbered(stays[["stay_id"]]),
    )
