"""The patients in a bed when a forecast is made, with their curves from the huddle's own model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hospflow_core.inpatient.census.history import History
from hospflow_core.inpatient.census.published import HORIZON
from hospflow_core.inpatient.leaving.cases import morning_cases
from hospflow_core.inpatient.leaving.curves import Curves
from hospflow_core.inpatient.leaving.model import LeavingModel
from hospflow_core.learning.task import Run, numbered
from hospflow_core.workspace.facts import Facts

STILL_MORNING = 0.9  # while this share of a day's discharges is to come, the huddle's chances stand


@dataclass(frozen=True)
class Present:
    as_of: pd.Timestamp
    units: np.ndarray  # each patient's
    curves: Curves
    late_in_day: bool = False


def at_midnights(
    run: Run, history: History, midnights: pd.Series, *, as_validated: bool = False
) -> list[Present]:
    cases = numbered(history.rows[history.rows["as_of"].isin(midnights)])
    curves, units, rows = (
        _curves(run, cases, as_validated),
        cases["unit"].to_numpy(),
        cases.groupby("as_of").indices,
    )
    chosen = ((midnight, rows.get(midnight, [])) for midnight in midnights)
    return [Present(when, units[own], Curves(curves.alive[own], curves.dying[own])) for when, own in chosen]


def now(run: Run) -> Present:
    """The huddle's list: it holds those admitted since midnight, and not those who have left since."""
    cases = morning_cases(run)
    curves, to_come = _curves(run, cases), _discharges_to_come(run.facts)
    late = to_come < STILL_MORNING
    if late:  # being still here at this hour is news that the morning's chances did not have
        curves = Curves(_given_still_here(curves.alive, to_come), _given_still_here(curves.dying, to_come))
    return Present(pd.Timestamp(run.facts.moment), cases["unit"].to_numpy(), curves, late)


def _curves(run: Run, cases: pd.DataFrame, as_validated: bool = False) -> Curves:
    if cases.empty:
        return Curves(*np.empty((2, 0, HORIZON)))
    hazard = run.model(LeavingModel)
    return hazard.curves(hazard.features(run, cases), run.facts.site, HORIZON, as_validated=as_validated)


def _discharges_to_come(facts: Facts) -> float:
    """The share of a day's discharges that usually come later than this time of day."""
    share = facts.query(
        """SELECT coalesce(avg((discharged_at::TIME > $now::TIME)::INT), 1) FROM stays
           WHERE discharged_at_has_clock AND discharged_at::TIME > '00:00'
             AND discharged_at > $now - INTERVAL 1 YEAR""",
        now=facts.moment,
    )
    return float(share.iloc[0, 0])


def _given_still_here(hazard: np.ndarray, to_come: float) -> np.ndarray:
    today = hazard[:, 0]
    return np.column_stack([today * to_come / (1 - today * (1 - to_come)), hazard[:, 1:]])
