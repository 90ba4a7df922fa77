"""The patients in a bed when a forecast is made, with their chances from the huddle's own model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.history import History
from hospflow_core.inpatient.census.hourly.position import Position
from hospflow_core.inpatient.census.hourly.timeline import Timeline
from hospflow_core.inpatient.census.published import HORIZON
from hospflow_core.inpatient.huddle.published import DAYS_AHEAD, PATIENTS
from hospflow_core.inpatient.leaving.cases import in_bed_now
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.learning.task import Run, numbered

NOBODY = np.empty((0, HORIZON))


@dataclass(frozen=True)
class Present:
    as_of: pd.Timestamp
    units: np.ndarray  # each patient's
    remains: np.ndarray  # by patient and coming midnight, the chance of still being in a bed
    queue: Mapping[str, float] = field(default_factory=dict)  # see `Position.beyond_usual`


def at_midnights(
    run: Run, history: History, midnights: pd.Series, *, as_validated: bool = False
) -> list[Present]:
    cases, remains = numbered(history.rows[history.rows["as_of"].isin(midnights)]), NOBODY
    if len(cases):
        hazard = run.model(LeavingModel)
        features = hazard.features(run, cases)
        remains = hazard.curves(features, run.facts.site, HORIZON, as_validated=as_validated).remains
    units, rows = cases["unit"].to_numpy(), cases.groupby("as_of").indices
    chosen = ((midnight, rows.get(midnight, [])) for midnight in midnights)
    return [Present(when, units[own], remains[own]) for when, own in chosen]


def now(run: Run) -> Present:
    """The huddle's list: it holds those admitted since midnight, and not those who have left since."""
    if (patients := run.fresh.get(PATIENTS)) is not None:  # this refresh has read their charts already
        remains = np.reshape(patients["p_remains"].tolist(), (-1, DAYS_AHEAD))[:, :HORIZON]
    elif len(patients := in_bed_now(run)):
        remains = run.model(LeavingModel).outlook(run, patients, HORIZON).curves.remains
    else:
        remains = NOBODY
    queue = Position.of(Timeline.read(run)).beyond_usual().to_dict() if run.facts.has("bed_requests") else {}
    return Present(pd.Timestamp(run.facts.moment), patients["unit"].to_numpy(), remains, queue)
