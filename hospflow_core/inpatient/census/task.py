"""The census task. A case is one morning's forecast, for every unit and each of the next 14 midnights."""

from datetime import date

import pandas as pd

from hospflow_core.inpatient.census import exported_beds, publish
from hospflow_core.inpatient.census.bookings import listed
from hospflow_core.inpatient.census.history import History
from hospflow_core.inpatient.census.hourly import publish as hours
from hospflow_core.inpatient.census.hourly.timeline import Timeline
from hospflow_core.inpatient.census.model import CensusModel
from hospflow_core.inpatient.census.published import CAUGHT_UP, FORECAST, CensusRow
from hospflow_core.inpatient.census.settings import BedSettings
from hospflow_core.inpatient.days import DAY
from hospflow_core.inpatient.huddle.published import PATIENTS
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.learning.task import Outcome, Run, Task, numbered
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.results import ALL_UNITS, Result
from hospflow_core.workspace.stays import patient_days

COLUMNS = ["made_on", "date", "unit", "mean", "p10", "p50", "p90"]


def _observe(run: Run, rows: pd.DataFrame) -> pd.DataFrame:
    """The hospital's total."""
    due = rows["date"].where((rows["date"] <= run.facts.moment) & (rows["unit"] == ALL_UNITS))
    census = pd.Series(dtype=float)
    if due.notna().any():
        counted = patient_days(run.facts, due.min(), due.max(), beds=True)["as_of"].value_counts()
        census = counted.reindex(due.dropna().unique(), fill_value=0)
    return pd.DataFrame(
        {"dated": rows["date"], "group": rows["date"], "outcome": census.reindex(due).to_numpy(float)}
    )


BEDS = Outcome(
    "census",
    "Beds",
    "regression",
    column="mean",
    cases="forecasts",
    wording="beds",
    use="Forecasts the hospital's census at each of the next 14 midnights, for planning beds and staff.",
    limits="It cannot foresee an outbreak, a strike or a closure. Demand that was turned away is not in the data.",
    observe=_observe,
    followed="SELECT date, unit, mean FROM mornings WHERE days_ahead = 1",
    of_patients=False,
    made_from="It adds past arrivals, planned admissions and moves between units to the model of leaving today, "
    "and blends the result with the census's own usual level.",
)


class Census(Task):
    model, outcomes, needs = CensusModel, (BEDS,), (LeavingModel,)
    table, tables, shows = "stays", ("stays", "moves", "planned_admissions"), ("beds", "bed_requests")
    uses = (PATIENTS,)
    served, row = FORECAST, CensusRow

    def past_cases(self, run: Run, first: date, last: date) -> pd.DataFrame:
        return _cases(pd.date_range(first, last))

    def present_cases(self, run: Run) -> pd.DataFrame:
        return _cases(pd.DatetimeIndex([run.facts.moment]))

    def features(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        """In brief: the flow also reads each present patient's own features, through the hazard."""
        if cases.empty:
            return pd.DataFrame(columns=["census", "arrivals_last_week", "listed"])
        history = History.read(run.facts, cases["made_on"].min() - 7 * DAY, cases["made_on"].max())
        arrived = history.arrivals["as_of"].value_counts().reindex(history.census.index, fill_value=0)
        on_list = listed(run.facts, cases["as_of"])["as_of"].value_counts()
        return pd.DataFrame(
            {
                "census": cases["made_on"].map(history.census.sum(axis=1)),
                "arrivals_last_week": cases["made_on"].map(arrived.rolling(7).sum()),
                "listed": cases["as_of"].map(on_list).fillna(0),
            }
        )

    def predict(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        if cases.empty:
            return pd.DataFrame(columns=COLUMNS)
        return run.model(CensusModel).forecast(run, cases["as_of"]).rows[COLUMNS]

    def publish(self, run: Run) -> dict[Result, pd.DataFrame]:
        model = run.model(CensusModel)
        made = model.forecast(run, self.present_cases(run)["as_of"], run.result(CAUGHT_UP))
        nights = publish.tables(run, model, made)
        timeline = Timeline.read(run)
        day = hours.refreshed(run, timeline, may_replay=model.record is not None)
        return nights | day | exported_beds.to_publish(run, timeline.layout)

    def update(self, run: Run) -> dict[Result, pd.DataFrame]:
        """The position and the coming hours. The 14 nights stand as the refresh made them."""
        timeline = Timeline.read(run)
        return hours.updated(run, timeline) | exported_beds.to_publish(
            run, timeline.layout, only_if_changed=True
        )

    def settings(self, workspace: Workspace) -> tuple[object, ...]:
        return *super().settings(workspace), workspace.settings(BedSettings).waiting_areas


def _cases(moments: pd.DatetimeIndex) -> pd.DataFrame:
    return numbered(pd.DataFrame({"made_on": moments.normalize(), "as_of": moments}))
