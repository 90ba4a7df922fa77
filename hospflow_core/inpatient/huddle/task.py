"""The discharge task. A case is one patient in a bed, on one morning."""

from datetime import date

import pandas as pd

from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.publish import publish
from hospflow_core.inpatient.huddle.published import PATIENTS, DischargeRow
from hospflow_core.inpatient.leaving.cases import admissions_of, morning_cases
from hospflow_core.inpatient.leaving.features import on_day
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.learning.task import Run, Task, numbered
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.stays import patient_days
from hospflow_core.workspace.viewer import Viewer


class Discharge(Task):
    name = "discharge"
    served, row = PATIENTS, DischargeRow
    table = "stays"
    reads = ("stays", "patients", "moves", "events", "notes")

    def inputs(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        return on_day(run.model("discharge").inputs(run, cases), 0, run.facts.site)

    def train(self, run: Run) -> LeavingModel:
        return LeavingModel().fit(run)

    def past_cases(self, run: Run, first: date, last: date) -> pd.DataFrame:
        return numbered(patient_days(run.facts, first, last))

    def present_cases(self, run: Run) -> pd.DataFrame:
        return morning_cases(run)

    def given_cases(self, run: Run, keys: pd.DataFrame) -> pd.DataFrame:
        cases = admissions_of(run, keys)
        return cases.assign(as_of=cases["as_of"].clip(lower=keys["as_of"].dt.normalize().max()))

    def predict(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        model = run.model(self.name)
        chances = model.chance_today(model.inputs(run, cases), run.facts.site)
        return cases[["stay_id"]].assign(date=cases["as_of"].dt.normalize(), p_discharge=chances)

    def publish(self, run: Run) -> dict[Result, pd.DataFrame]:
        return publish(run, self.present_cases(run))

    def served_rows(self, viewer: Viewer) -> pd.DataFrame:
        """With the barriers as the team has corrected them."""
        board = Board(viewer)
        is_catalogued = board.barriers["barrier"].isin(board.catalogue["barrier"])
        keys = board.barriers[board.barriers["open"] & is_catalogued].groupby("stay_id")["barrier"].agg(list)
        return board.patients.assign(barrier_keys=[keys.get(stay, []) for stay in board.patients["stay_id"]])
