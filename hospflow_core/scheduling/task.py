"""The no-show task."""

from dataclasses import replace
from datetime import date
from functools import partial

import pandas as pd

from hospflow_core.learning.reasons import plain_name
from hospflow_core.learning.task import Outcome, Run, Task, numbered
from hospflow_core.scheduling import cases as visits
from hospflow_core.scheduling.features import LABELS
from hospflow_core.scheduling.model import LATE, MAIN, NoShowModel
from hospflow_core.scheduling.outcomes import LATE_CANCEL, NO_SHOW, outcome
from hospflow_core.scheduling.publish import publish, update
from hospflow_core.scheduling.published import NoShowRow
from hospflow_core.scheduling.settings import SchedulingSettings
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.results import COMING_VISITS, Result


def _observe(ended: str, run: Run, rows: pd.DataFrame) -> pd.DataFrame:
    return run.facts.query(
        f"""SELECT date_trunc('day', starts_at) AS dated, coalesce(patient_id, appointment_id) AS "group",
                   if(dated < $now::DATE, {outcome(run)} = '{ended}', NULL)::DOUBLE AS outcome
            FROM asked LEFT JOIN appointments USING (appointment_id) ORDER BY case_id""",
        asked=numbered(rows[["appointment_id"]]),
        now=run.facts.moment,
    )


NO_SHOWS = Outcome(
    MAIN,
    "No-shows",
    "classification",
    column="p_no_show",
    cases="visits",
    wording="were missed",
    use="Chooses which patients to call before a visit, and which slots to offer.",
    limits="Risk is for offering help. Do not overbook, refuse or delay a visit by a patient's own risk: "
    "that makes disadvantaged patients wait longer.",
    observe=partial(_observe, NO_SHOW),
    followed="""SELECT appointment_id, arg_max(p_no_show, published_as_of) AS p_no_show,
                       arg_max(p_late_cancel, published_as_of) AS p_late_cancel
                FROM mornings WHERE published_as_of::DATE < starts_at::DATE GROUP BY appointment_id""",
)
LATE_CANCELLATIONS = replace(
    NO_SHOWS,
    name=LATE,
    title="Late cancellations",
    column="p_late_cancel",
    wording="were cancelled late",
    use="Tells late cancellations from attended visits, so that gaps can be foreseen and filled.",
    observe=partial(_observe, LATE_CANCEL),
)


class NoShow(Task):
    model, outcomes = NoShowModel, (NO_SHOWS, LATE_CANCELLATIONS)
    table, tables = "appointments", ("appointments", "patients", "weather", "stays", "codes")
    shows = ("slots", "waitlist", "moves")
    served, row = COMING_VISITS, NoShowRow

    def settings(self, workspace: Workspace) -> tuple[object, ...]:
        return *super().settings(workspace), float(workspace.settings(SchedulingSettings).late_cancel_hours)

    def feature_label(self, run: Run, name: str) -> str:
        return LABELS.get(name) or plain_name(name)

    def past_cases(self, run: Run, first: date, last: date) -> pd.DataFrame:
        return visits.at_booking(run, first, last)

    def present_cases(self, run: Run) -> pd.DataFrame:
        return visits.coming(run)

    def given_cases(self, run: Run, keys: pd.DataFrame) -> pd.DataFrame:
        return visits.given(run, keys)

    def features(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        return run.model(NoShowModel).features(run, cases)

    def predict(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        return cases[["appointment_id"]].join(run.model(NoShowModel).chances(self.features(run, cases)))

    def publish(self, run: Run) -> dict[Result, pd.DataFrame]:
        return publish(run, self.present_cases(run))

    def update(self, run: Run) -> dict[Result, pd.DataFrame]:
        return update(run, self.present_cases(run))
