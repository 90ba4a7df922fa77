"""The readmission task: the chance of an unplanned return within 30 days of discharge."""

from contextlib import AbstractContextManager
from datetime import date, timedelta
from functools import partial

import pandas as pd

from hospflow_core.learning.reasons import plain_name
from hospflow_core.learning.task import Outcome, Run, Task, numbered
from hospflow_core.readmission.cases import discharges, stages, still_in_bed, with_late_notes
from hospflow_core.readmission.features import readmission_features
from hospflow_core.readmission.labels import WINDOW_DAYS, index_stays
from hospflow_core.readmission.lace import CONDITION
from hospflow_core.readmission.model import ReadmissionModel
from hospflow_core.readmission.notes import NOTES
from hospflow_core.readmission.publish import publish
from hospflow_core.readmission.published import RISKS, ReadmissionRow
from hospflow_core.readmission.readers.vocabulary import reading_each_note_once
from hospflow_core.readmission.settings import ReadmissionSettings
from hospflow_core.readmission.update import update
from hospflow_core.workspace.results import COMING_VISITS, OVERDUE_DAYS, Result

LABELS = {"charlson": "Charlson index", "lace": "LACE score"}


def _observe(run: Run, rows: pd.DataFrame) -> pd.DataFrame:
    stays = rows[["stay_id"]].merge(index_stays(run.facts), how="left")
    dated, outcome = stays["discharged_at"].dt.normalize(), stays["readmitted"].astype(float)
    return pd.DataFrame({"dated": dated, "group": stays["patient_id"], "outcome": outcome})


READMITTED = Outcome(
    "readmission",
    "Readmission",
    "classification",
    column="p_readmit",
    cases="patients",
    wording="were back within 30 days",
    use="Chooses which patients get extra follow-up after discharge.",
    limits="A return to another hospital is not seen. A highlighted phrase is what moved the score, "
    "not a cause. It must not decide whether a patient is discharged.",
    observe=_observe,
    days_to_mature=WINDOW_DAYS + 1,
    followed="""SELECT stay_id, arg_min(p_readmit, published_as_of) AS p_readmit FROM mornings
                WHERE NOT in_bed GROUP BY stay_id""",
)


class Readmission(Task):
    model, outcomes = ReadmissionModel, (READMITTED,)
    table, tables = "stays", ("stays", "patients", "codes", "events", "notes", "code_groups", "planned_rules")
    shows, uses = ("moves", "appointments"), (COMING_VISITS,)
    served, row = RISKS, ReadmissionRow
    free_text = (NOTES,)

    def caching(self) -> AbstractContextManager[None]:
        return reading_each_note_once()

    def feature_label(self, run: Run, name: str) -> str:
        return LABELS.get(name) or plain_name(name)

    def past_cases(self, run: Run, first: date, last: date) -> pd.DataFrame:
        return numbered(discharges(run.facts, first, last + timedelta(days=1)))

    def present_cases(self, run: Run) -> pd.DataFrame:
        return self._cases_within(run, run.workspace.settings(ReadmissionSettings).recent_days)

    def _cases_within(self, run: Run, days: int) -> pd.DataFrame:
        since = run.facts.moment.date() - timedelta(days=days)
        discharged = with_late_notes(run.facts, discharges(run.facts, since, date.max))
        return numbered(pd.concat([still_in_bed(run.facts), discharged]))

    def given_cases(self, run: Run, keys: pd.DataFrame) -> pd.DataFrame:
        return run.facts.query(
            """SELECT stay_id, patient_id, coalesce(discharged_at, greatest(chosen.as_of, admitted_at)) AS as_of,
                      discharged_at IS NOT NULL AS leaving, case_id
               FROM chosen JOIN stays USING (stay_id) ORDER BY case_id""",
            chosen=numbered(keys[["stay_id", "as_of"]]),
        )

    def features(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        model = run.model(ReadmissionModel)
        features = readmission_features(run.facts, cases, model.labs)
        if features.columns.str.startswith(CONDITION).any():
            return features
        # None of these cases has a code, so none has a condition.
        return features.assign(**{name: 0 for name in model.feature_names if name.startswith(CONDITION)})

    def predict(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        features = self.features(run, cases)
        chances = run.model(ReadmissionModel).chances(features, stages(cases))
        return cases[["stay_id"]].assign(p_readmit=chances, lace=features["lace"])

    def publish(self, run: Run) -> dict[Result, pd.DataFrame]:
        return self._tables(run, self._followed_cases(run))

    def update(self, run: Run) -> dict[Result, pd.DataFrame]:
        return update(run, self._followed_cases(run), partial(self._tables, run))

    def _followed_cases(self, run: Run) -> pd.DataFrame:
        """The scheduler keeps a patient past the follow-up's due date, and so after they leave this list."""
        settings = run.workspace.settings(ReadmissionSettings)
        return self._cases_within(run, max(settings.recent_days, settings.follow_up_days + OVERDUE_DAYS))

    def _tables(self, run: Run, cases: pd.DataFrame) -> dict[Result, pd.DataFrame]:
        return publish(run, cases, self.features(run, cases))
