"""Past bed meetings, forecast again from what was known at each. It starts the track record and the ranges."""

from datetime import time

import pandas as pd

from hospflow_core.inpatient.census.hourly import scoring
from hospflow_core.inpatient.census.hourly.forecast import forecast
from hospflow_core.inpatient.census.hourly.position import Position
from hospflow_core.inpatient.census.hourly.published import SCORES, empty, times_shown
from hospflow_core.inpatient.census.hourly.timeline import Timeline
from hospflow_core.inpatient.census.hourly.usual import Usual
from hospflow_core.inpatient.census.published import REPLAYED
from hospflow_core.inpatient.days import DAY
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.learning.task import Run, numbered
from hospflow_core.workspace.stays import in_bed, patient_days

DAYS, MOST_CASES = 14, 20_000


def days_to_replay(run: Run) -> pd.Series:
    """The latest whose forecasts have all come due; for a large hospital, fewer of them."""
    affordable = MOST_CASES // (len(scoring.MEETINGS) * max(len(in_bed(run.facts)), 1))
    last = pd.Timestamp(run.facts.moment).normalize() - 2 * DAY
    return pd.Series(pd.date_range(end=last, periods=1 if run.quick else min(max(affordable, 2), DAYS)))


def replay(run: Run, days: pd.Series, *, as_validated: bool = True) -> pd.DataFrame:
    """Rows of `SCORES` for the meetings of these days. Each day's ranges know only the errors of earlier ones."""
    scores = empty(SCORES)
    timeline = Timeline.read(run, run.facts.moment - days.min())
    leaving = _leaving(run, days, as_validated)
    moments = [day + pd.Timedelta(hours=hour) for day in days for hour in scoring.MEETINGS]
    times = {at for moment in moments for at in times_shown(moment) if at <= timeline.moment}
    happened = scoring.outcomes(timeline, times)
    for moment in moments:
        position = Position.of(timeline.at(moment))
        own = leaving[leaving.index.get_level_values("as_of") == moment].droplevel("as_of")
        usual = Usual.learn(position.timeline, run.facts.site)
        made = scoring.to_score(
            forecast(position, own, usual), position, scores[scores["day"] < moment.normalize()]
        )
        scores = pd.concat([scores, scoring.score(made, happened, REPLAYED)])
    return scoring.by_day(scores)


def _leaving(run: Run, days: pd.Series, as_validated: bool) -> pd.DataFrame:
    cases = pd.concat(
        patient_days(run.facts, days.min(), days.max(), time(hour)) for hour in scoring.MEETINGS
    )
    cases = numbered(cases[cases["as_of"].dt.normalize().isin(days)])
    by_hour = run.model(LeavingModel).outlook(run, cases, 3, as_validated=as_validated).by_hour
    return pd.DataFrame(by_hour, pd.MultiIndex.from_frame(cases[["as_of", "stay_id"]]))
