"""The no-show task."""

from datetime import date

import pandas as pd

from hospflow_core.learning.encoding import categorised
from hospflow_core.learning.examples import Examples, recency
from hospflow_core.learning.task import Run, Task
from hospflow_core.learning.threads import side_by_side
from hospflow_core.scheduling import cases as visits
from hospflow_core.scheduling.features import describe, visit_features
from hospflow_core.scheduling.model import NoShowModel
from hospflow_core.scheduling.outcomes import NO_SHOW
from hospflow_core.scheduling.published import NoShowRow
from hospflow_core.scheduling.weather import known
from hospflow_core.workspace.results import COMING_VISITS, Result

HALF_LIFE_DAYS = 365


class NoShow(Task):
    name = "no-show"
    served, row = COMING_VISITS, NoShowRow
    table = "appointments"
    reads = ("appointments", "patients", "weather")

    def train(self, run: Run) -> NoShowModel:
        return NoShowModel().fit(run, self.examples(run))

    def examples(self, run: Run) -> Examples:
        cases = visits.to_learn_from(run)
        if run.facts.has("weather"):
            cases = cases.join(known.observed(run.facts, cases["dated"]))
        missed = (cases["outcome"] == NO_SHOW).to_numpy(float)
        weight = recency(cases["dated"], HALF_LIFE_DAYS) if len(cases) else None
        return Examples(cases, self.inputs(run, cases), missed, weight)

    def past_cases(self, run: Run, first: date, last: date) -> pd.DataFrame:
        return visits.at_booking(run, first, last)

    def present_cases(self, run: Run) -> pd.DataFrame:
        return visits.coming(run)

    def given_cases(self, run: Run, keys: pd.DataFrame) -> pd.DataFrame:
        return visits.given(run, keys)

    def inputs(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        return categorised(visit_features(describe(run, cases)))

    def predict(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        model, inputs = side_by_side(lambda: run.model(self.name), lambda: self.inputs(run, cases))
        chances = model.chances(inputs, model.drift.shifts(run, cases))
        return cases[["appointment_id"]].join(chances)

    def publish(self, run: Run) -> dict[Result, pd.DataFrame]:
        from hospflow_core.scheduling.publish import publish

        return publish(run, self.present_cases(run))
