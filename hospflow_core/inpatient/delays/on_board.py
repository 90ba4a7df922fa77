"""The huddle's patients with their plans laid over them, so that Huddle and Delays show the same work."""

from functools import cached_property

import pandas as pd

from hospflow_core.inpatient.delays import waiting
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import among, dicts, lists_by_stay
from hospflow_core.inpatient.huddle.patient import Patient, Rows
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.viewer import Viewer


def patients(board: Board) -> pd.DataFrame:
    """The board's, with the work `to_act_on`. One who `is_ready` is not `being_treated`, but may be `in_doubt`."""
    return _patients(board.viewer, board.unit, board.line, board.discreet)


@cached
def _patients(viewer: Viewer, unit: str | None, line: float, discreet: bool) -> pd.DataFrame:
    rows = Board(viewer, unit, line, on_wall=discreet).patients.merge(_planned(viewer, discreet), how="left")
    return rows.assign(one_left=rows["one_left"] & ~rows["comfort_care"])


@cached
def _planned(viewer: Viewer, discreet: bool) -> pd.DataFrame:
    rows = waiting.planned(viewer)[["stay_id", "is_ready", "days_waiting", "in_doubt"]]
    barriers = waiting.open_barriers(viewer, on_wall=discreet)
    holding = barriers[barriers["actionable"] | barriers["ready_since"].isna()]
    things_left = holding["stay_id"].value_counts()
    return rows.assign(
        to_act_on=lists_by_stay(holding[holding["actionable"]], "label", rows),
        being_treated=lists_by_stay(holding[~holding["actionable"]], "label", rows),
        one_left=among(rows["stay_id"], things_left.index[things_left == 1]),
    )


class PlannedPatient(Patient):
    @cached_property
    def row(self) -> dict:
        return dicts(self._own(patients(self.board)))[0]

    @cached_property
    def all_barriers(self) -> Rows:
        """Less the waits that the plan has overtaken, and with those that it implies."""
        standing = dicts(self._own(waiting.open_barriers(self.board.viewer, on_wall=self.board.discreet)))
        labels = {one["label"] for one in standing}
        charted = [
            one
            for one in super().all_barriers
            if one["label"] in labels or not (one["open"] and one["actionable"])
        ]
        return [*charted, *(one for one in standing if one["from_plan"])]
