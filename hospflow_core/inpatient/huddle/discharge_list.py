"""The patients behind today's discharges: who is in each group, and what became of the morning's promises."""

import numpy as np
import pandas as pd

from hospflow_core.inpatient.days import HOUR
from hospflow_core.inpatient.huddle import looking_back, today
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import among
from hospflow_core.inpatient.huddle.today import Group
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.viewer import Viewer

_WHO = ["stay_id", "patient_id", "name", "record_number", "unit", "bed"]
_HERE = ["group", "ordered_at", "put_off", "p_discharge", "p_today", "team_date"]


def discharges(board: Board) -> pd.DataFrame:
    """Everyone here or gone today, and whether the team `promised` them this morning. The oldest orders come first."""
    return _discharges(board.viewer, board.unit)


@cached
def _discharges(viewer: Viewer, unit: str | None) -> pd.DataFrame:
    board, workspace = Board(viewer, unit), viewer.workspace
    here = board.patients[[*_WHO, *_HERE]].assign(free_by=_free_by(board.patients))
    gone = board.in_unit(today.gone(board.viewer))[[*_WHO, "discharged_at"]].assign(group=Group.GONE.value)
    rows = pd.concat([here, gone], ignore_index=True)
    rows = rows.assign(
        promised=among(rows["stay_id"], looking_back.promises(board)["stay_id"]),
        waited=workspace.now() - rows["ordered_at"],
        overdue=today.is_overdue(rows["ordered_at"], workspace),
        rank=rows["group"].map({"confirmed": 0, "probable": 1, "possible": 2, "gone": 4}).fillna(3),
    )
    order = {"rank": True, "ordered_at": True, "p_today": False, "discharged_at": False, "stay_id": True}
    return rows.sort_values(list(order), ascending=list(order.values()), ignore_index=True).drop(
        columns="rank"
    )


def _free_by(patients: pd.DataFrame) -> pd.Series:
    """The hour by which the bed is more likely free than not, if it is freed today. None where hours are unknown."""
    if "p_by_hour" not in patients or patients.empty:  # format 1 has none
        return pd.Series(pd.NaT, patients.index, "datetime64[us]")
    this_hour = patients["as_of"].max().floor("h")
    so_far = np.stack(patients["p_by_hour"].tolist())[:, : 24 - this_hour.hour].cumsum(axis=1)
    hours = pd.Series((so_far < so_far[:, -1:] / 2).sum(axis=1) + 1, patients.index)
    return (this_hour + hours * HOUR).where(patients["has_hours"] & (so_far[:, -1] > 0))
