"""All that the board knows of one patient."""

from functools import cached_property

import pandas as pd

from hospflow_core.inpatient.huddle import tasks
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import dicts, of_stay
from hospflow_core.inpatient.placement.published import PLACEMENT_NEEDS
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.viewer import Viewer

Rows = list[dict]


class Patient:
    def __init__(self, board: Board, stay_id: str) -> None:
        self.board, self.stay_id = board, stay_id

    @cached_property
    def row(self) -> dict:
        return dicts(self._own(self.board.patients))[0]

    @cached_property
    def barriers(self) -> Rows:
        return [one for one in self.all_barriers if one["open"]]

    @cached_property
    def all_barriers(self) -> Rows:
        """With those that somebody has marked wrong or resolved, which keep their place."""
        return dicts(self._own(self.board.barriers))

    @cached_property
    def milestones(self) -> Rows:
        """The newest first. One that is `struck` as wrong keeps its place."""
        reached = dicts(self._own(_milestones(self.board.viewer, self.board.unit)))
        hidden = {"evidence": ""} if self.board.discreet else {}
        return [one | hidden for one in reached if one["struck"] or one["barrier"] not in self._raised]

    @cached_property
    def unknown(self) -> Rows:
        """The barriers that every chart should speak of, on which this one says nothing recent."""
        known = {*self._own(self.board.findings[["stay_id", "barrier"]])["barrier"], *self._raised}
        return [one for one in dicts(self.board.catalogue) if one["expected"] and one["barrier"] not in known]

    @cached_property
    def placement(self) -> dict | None:
        """The chances of needing a facility or care at home."""
        needs = self.board.viewer.read(PLACEMENT_NEEDS)
        return None if needs is None else next(iter(dicts(self._own(needs))), None)

    @cached_property
    def tasks(self) -> Rows:
        return dicts(self._own(tasks.on_board(self.board)))

    @cached_property
    def calls(self) -> Rows:
        """The newest first."""
        return dicts(self._own(self.board.calls))[::-1]

    @property
    def is_called(self) -> bool:
        """Whether the team's date is a call made here, which can be cleared."""
        return self.row["is_called"]

    @cached_property
    def coming_days(self) -> list[tuple[pd.Timestamp, float]]:
        """The chance of leaving on each day from that of the list."""
        chances = self.row["p_by_day"]
        return list(zip(pd.date_range(self.board.day, periods=len(chances)), chances, strict=True))

    @property
    def suggested_actions(self) -> list[str]:
        to_chase = [
            one["label"] for one in self.barriers if one["team"] and one["barrier"] and not one["advice"]
        ]
        return [*(tasks.CHASE + label for label in to_chase), *tasks.USUAL_ACTIONS]

    @property
    def _raised(self) -> list[str]:
        return [one["barrier"] for one in self.barriers]

    def _own(self, rows: pd.DataFrame) -> pd.DataFrame:
        return of_stay(rows, self.stay_id)


@cached
def _milestones(viewer: Viewer, unit: str | None) -> pd.DataFrame:
    board = Board(viewer, unit)
    return board.milestones.merge(board.catalogue).sort_values(["evidence_at", "barrier"], ascending=False)
