"""The patients in a bed when a forecast is made, with their curves from the huddle's own model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.history import History
from hospflow_core.inpatient.census.hourly.position import Position
from hospflow_core.inpatient.census.hourly.timeline import Timeline
from hospflow_core.inpatient.census.published import HORIZON
from hospflow_core.inpatient.leaving.cases import in_bed_now
from hospflow_core.inpatient.leaving.curves import Curves
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.learning.task import Run, numbered


@dataclass(frozen=True)
class Present:
    as_of: pd.Timestamp
    units: np.ndarray  # each patient's
    curves: Curves
    queue: Mapping[str, float] = field(default_factory=dict)  # see `Position.beyond_usual`


def at_midnights(
    run: Run, history: History, midnights: pd.Series, *, as_validated: bool = False
) -> list[Present]:
    cases = numbered(history.rows[history.rows["as_of"].isin(midnights)])
    curves = _curves(run, cases, as_validated)
    units, rows = cases["unit"].to_numpy(), cases.groupby("as_of").indices
    chosen = ((midnight, rows.get(midnight, [])) for midnight in midnights)
    return [Present(when, units[own], Curves(curves.alive[own], curves.dying[own])) for when, own in chosen]


def now(run: Run) -> Present:
    """The huddle's list: it holds those admitted since midnight, and not those who have left since."""
    cases = in_bed_now(run)
    curves = (
        run.model(LeavingModel).outlook(run, cases, HORIZON).curves if len(cases) else _curves(run, cases)
    )
    queue = Position.of(Timeline.read(run)).beyond_usual().to_dict() if run.facts.has("bed_requests") else {}
    return Present(pd.Timestamp(run.facts.moment), cases["unit"].to_numpy(), curves, queue)


def _curves(run: Run, cases: pd.DataFrame, as_validated: bool = False) -> Curves:
    if cases.empty:
        return Curves(*np.empty((2, 0, HORIZON)))
    hazard = run.model(LeavingModel)
    return hazard.curves(hazard.features(run, cases), run.facts.site, HORIZON, as_validated=as_validated)
