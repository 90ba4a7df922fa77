"""The discharge task. A case is one patient in a bed, at one moment."""

from datetime import date

import pandas as pd

from hospflow_core.inpatient.barriers import catalogue
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.publish import publish, update
from hospflow_core.inpatient.huddle.published import FINDINGS, PATIENTS, DischargeRow
from hospflow_core.inpatient.leaving.admissions import (
    admissions_of,
)
from hospflow_core.inpatient.leaving.cases import in_bed_now
from hospflow_core.inpatient.leaving.features import on_day
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.inpatient.settings import HuddleSettings
from hospflow_core.learning.reasons import plain_name
from hospflow_core.learning.task import Outcome, Run, Task, numbered
from hospflow_core.tables import EXPECTED_DISCHARGE
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.facts import Facts
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.stays import patient_days
from hospflow_core.workspace.viewer import Viewer


def _observe(run: Run, rows: pd.DataFrame) -> pd.DataFrame:
    return run.facts.query(
        """SELECT date AS dated, patient_id AS "group", if(date < $now::DATE AND patient_id IS NOT NULL,
                      discharged_at::DATE IS NOT DISTINCT FROM date AND disposition IS DISTINCT FROM 'died',
                      NULL)::DOUBLE AS outcome
           FROM asked LEFT JOIN stays USING (stay_id) ORDER BY case_id""",
        asked=numbered(rows[["stay_id", "date"]]),
        now=run.facts.moment,
    )


def _teams_date(facts: Facts, rows: pd.DataFrame) -> dict[str, pd.Series]:
    """1 where the team's latest date was that day or had passed, 0 where it was later."""
    found = facts.query(
        f"""SELECT (expected <= cases.as_of::DATE)::DOUBLE AS score FROM cases LEFT JOIN (
                SELECT case_id, arg_max(try_cast(value AS DATE), (occurred_at, value)) AS expected
                FROM {facts.seen("events", "stay_id")} WHERE kind = 'plan' AND lower(name) = $name GROUP BY case_id
            ) USING (case_id) ORDER BY case_id""",
        cases=rows[["case_id", "stay_id", "as_of"]],
        name=EXPECTED_DISCHARGE,
    )
    return {"The team's date": found["score"]}


LEAVING_TODAY = Outcome(
    "discharge",
    "Leaving today",
    "classification",
    column="p_discharge",
    cases="patients",
    wording="left that day",
    use="Ranks a unit's patients for the huddle by the chance of leaving alive in the rest of that day.",
    limits="It does not say that a patient is ready: a clinician decides that. It sees only what has been "
    "charted, and is judged here at each morning's cut-off. What clearing a barrier would do is an estimate, "
    "not a tested cause.",
    observe=_observe,
    followed="SELECT stay_id, date_trunc('day', published_as_of) AS date, p_discharge FROM mornings",
    benchmarks=_teams_date,
)


class Discharge(Task):
    model, outcomes = LeavingModel, (LEAVING_TODAY,)
    table, tables = "stays", ("stays", "patients", "moves", "events", "notes")
    served, row, looks_back_on = PATIENTS, DischargeRow, (FINDINGS,)

    def settings(self, workspace: Workspace) -> tuple[object, ...]:
        cut_off = workspace.settings(HuddleSettings).cut_off
        catalogue.parsed(rules := catalogue.source(workspace))  # a mistake is no reason to retrain
        return *super().settings(workspace), cut_off, rules

    def features(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        model = run.model(LeavingModel)
        return on_day(model.features(run, cases, model.day_so_far(run, cases)), 0, run.facts.site)

    def feature_label(self, run: Run, name: str) -> str:
        if name == "days_past_median":
            return "Days past the median stay"
        return run.model(LeavingModel).charting.label(name) or plain_name(name)

    def past_cases(self, run: Run, first: date, last: date) -> pd.DataFrame:
        return numbered(patient_days(run.facts, first, last))

    def present_cases(self, run: Run) -> pd.DataFrame:
        return in_bed_now(run)

    def given_cases(self, run: Run, keys: pd.DataFrame) -> pd.DataFrame:
        cases = admissions_of(run, keys)
        return cases.assign(as_of=cases["as_of"].clip(lower=keys["as_of"].max()))

    def predict(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        chances = run.model(LeavingModel).outlook(run, cases).curves.alive[:, 0]
        return cases[["stay_id"]].assign(date=cases["as_of"].dt.normalize(), p_discharge=chances)

    def publish(self, run: Run) -> dict[Result, pd.DataFrame]:
        catalogue.current(run.workspace)  # the model has its own copy, so a mistake would pass unnoticed
        return publish(run, self.present_cases(run))

    def update(self, run: Run) -> dict[Result, pd.DataFrame]:
        return update(run, self.present_cases(run))

    def served_rows(self, viewer: Viewer) -> pd.DataFrame:
        """With the barriers as the team has corrected them."""
        board = Board(viewer)
        is_catalogued = board.barriers["barrier"].isin(board.catalogue["barrier"])
        keys = board.barriers[board.barriers["open"] & is_catalogued].groupby("stay_id")["barrier"].agg(list)
        return board.patients.assign(barrier_keys=[keys.get(stay, []) for stay in board.patients["stay_id"]])
