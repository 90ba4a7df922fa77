"""The huddle's board: this morning's published list, with the team's own work laid over it."""

from __future__ import annotations

from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd
import sqlalchemy as sa

from hospflow_core.access import accounts
from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.days import DAY
from hospflow_core.inpatient.huddle import published, records, today
from hospflow_core.inpatient.huddle.lookups import among, lists_by_stay
from hospflow_core.inpatient.huddle.marks import milestones, with_marks
from hospflow_core.inpatient.settings import HuddleSettings
from hospflow_core.inpatient.stay.published import EXPECTED_STAYS
from hospflow_core.workspace import results
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.results import READMISSION_BANDS, Result
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer

FILTERS = {
    "disagree": "Model and team disagree",
    "one_left": "One thing left",
    "placement_soon": "Placement needed soon",
    "long_stay": "Long stays",
}
ME = "Me"  # as a task's owner
OWN_WORDS = "Another barrier"  # what stands for free text on a wall screen
# Beside initials and a bed, these tell who it is.
OFF_THE_WALL = ("age", "sex", "service", "procedure", "attending", "payer")
NOT_READY = "not_ready"  # the barrier


class Board:
    """One viewer's list, for one `unit` or all of theirs. Make a new one after anything is recorded."""

    def __init__(
        self, viewer: Viewer, unit: str | None = None, line: float | None = None, *, on_wall: bool = False
    ) -> None:
        publication = results.current(viewer.workspace, published.TASK)
        if publication is None:
            raise HospFlowError("No discharge chances are published yet. Run `hospflow refresh`.")
        self.viewer, self.unit = viewer, unit
        self.day = pd.Timestamp(publication["as_of"]).normalize()  # that the chances are for
        self.discreet = on_wall or not viewer.may(Permission.NAMES)  # free text could name a patient
        self.everyone = _listed(viewer, None, self.discreet)
        self.default_line = float(self.everyone["line"].max()) if len(self.everyone) else 0.5
        self.line = line or self.default_line

    @cached_property
    def listed(self) -> pd.DataFrame:
        return _listed(self.viewer, self.unit, self.discreet)

    @cached_property
    def today(self) -> pd.Timestamp:
        """By the hospital's clock. It is later than `day` when the export is late."""
        return max(self.day, pd.Timestamp(self.viewer.workspace.today()))

    def read(self, result: Result) -> pd.DataFrame:
        return _published(self.viewer, result)

    def in_unit(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows if self.unit is None else rows[rows["unit"] == self.unit]

    @cached_property
    def catalogue(self) -> pd.DataFrame:
        """With whether each barrier is `actionable`: someone can act on it, and it is no treatment or advice."""
        return _catalogue(self.viewer)

    @property
    def teams(self) -> list[str]:
        return sorted(self.catalogue["team"].unique())

    @cached_property
    def owners(self) -> list[str]:
        """Whom a task can be given to: oneself, a team, or a colleague's account."""
        workspace = self.viewer.workspace
        people = [] if self.discreet else accounts.every(workspace, accounts.PEOPLE)
        workers = [one for one in people if one.viewer(workspace).may(Permission.HUDDLE_WORK)]
        return [ME, *self.teams, *(one.name for one in workers if not one.disabled)]

    def days_ahead(self, days: int) -> date:
        return (self.today + days * DAY).date()

    @cached_property
    def calls(self) -> pd.DataFrame:
        return _recorded(self.viewer, self.unit, records.CALLS)

    @cached_property
    def marks(self) -> pd.DataFrame:
        return _recorded(self.viewer, self.unit, records.MARKS)

    @cached_property
    def findings(self) -> pd.DataFrame:
        return self.in_unit(self.read(published.FINDINGS))

    @cached_property
    def barriers(self) -> pd.DataFrame:
        """Raised by the chart or by hand, each `open` or marked; what would help most comes first."""
        return _barriers(self.viewer, self.unit, self.discreet)

    @cached_property
    def milestones(self) -> pd.DataFrame:
        """Those reached, each with whether it is `struck` as wrong."""
        return _milestones(self.viewer, self.unit)

    @cached_property
    def patients(self) -> pd.DataFrame:
        """Everyone listed, the likeliest to leave first, with a flag for each of `FILTERS` that needs no plan."""
        return _patients(self.viewer, self.unit, self.line, self.discreet)


@cached
def _published(viewer: Viewer, result: Result) -> pd.DataFrame:
    rows = viewer.read(result)
    if rows is None:
        raise HospFlowError("Part of this morning's list is missing. Run `hospflow refresh`.")
    return rows


@cached
def _listed(viewer: Viewer, unit: str | None, discreet: bool) -> pd.DataFrame:
    rows = _published(viewer, published.PATIENTS)
    rows = rows if unit is None else rows[rows["unit"] == unit]
    return rows.assign(**dict.fromkeys(OFF_THE_WALL)) if discreet else rows


@cached
def _catalogue(viewer: Viewer) -> pd.DataFrame:
    rows = _published(viewer, published.CATALOGUE)
    if "actionable" not in rows:  # format 1
        rows["actionable"] = rows["category"].isin(["consults", "transition"]) & rows["barrier"].ne(NOT_READY)
    return rows.assign(actionable=rows["actionable"] & ~rows["advice"])


@cached
def _recorded(viewer: Viewer, unit: str | None, table: sa.Table) -> pd.DataFrame:
    return records.read(viewer, table, Board(viewer, unit).listed["stay_id"])


@cached
def _milestones(viewer: Viewer, unit: str | None) -> pd.DataFrame:
    board = Board(viewer, unit)
    return milestones(board.findings, board.marks)


@cached
def _barriers(viewer: Viewer, unit: str | None, discreet: bool) -> pd.DataFrame:
    board = Board(viewer, unit, on_wall=discreet)
    rows = with_marks(board.findings, board.marks).merge(board.catalogue, how="left")
    rows["label"] = rows["label"].fillna(OWN_WORDS if discreet else rows["barrier"])
    rows[["placement", "advice"]] = rows[["placement", "advice"]].eq(True)
    rows["actionable"] = rows["actionable"].ne(False)  # as is one in the user's own words
    if discreet:
        rows = rows.assign(evidence="", barrier=rows["barrier"].where(rows["team"].notna()))
    order = ["advice", "by_hand", "chance_if_cleared", "label"]
    return rows.sort_values(order, ascending=[True, False, False, True], ignore_index=True)


@cached
def _ranked(viewer: Viewer, unit: str | None, line: float, discreet: bool) -> pd.DataFrame:
    """All that does not change with the team's calls."""
    board = Board(viewer, unit, line, on_wall=discreet)
    rows = board.listed.sort_values(["p_discharge", "stay_id"], ascending=[False, True], ignore_index=True)
    standing = board.barriers[board.barriers["open"]]
    likely, next_day = rows["p_discharge"] >= board.line, board.day + DAY
    not_ready = standing[standing["barrier"] == NOT_READY].set_index("stay_id").reindex(rows["stay_id"])
    rows = rows.drop(columns="ordered_at", errors="ignore").assign(
        attending=rows.get("attending"),  # format 1 has none
        likely=likely,
        median_date=rows["model_date"],
        model_date=rows["model_date"].clip(lower=next_day).mask(likely, board.day),
        barriers=lists_by_stay(standing, "label", rows),
        needs_placement=among(rows["stay_id"], standing["stay_id"][standing["placement"]]),
        not_ready_at=not_ready["evidence_at"].fillna(not_ready["recorded_at"]).to_numpy(),
        band=_looked_up(viewer, READMISSION_BANDS, "band", rows),
        expected_nights=_looked_up(viewer, EXPECTED_STAYS, "median_nights", rows).fillna(
            rows["usual_nights"]
        ),
    )
    if discreet:
        rows = rows.assign(**{side: [[] for _ in rows.index] for side in ("raising", "lowering")})
    return rows


@cached
def _patients(viewer: Viewer, unit: str | None, line: float, discreet: bool) -> pd.DataFrame:
    weighed = today.chances(viewer.workspace, [unit] if unit else viewer.units)
    assert weighed is not None
    rows = _ranked(viewer, unit, line, discreet).merge(weighed.drop(columns=["unit", "p_discharge"]))
    return rows.assign(**_flags(Board(viewer), rows))


def _flags(board: Board, rows: pd.DataFrame) -> dict[str, pd.Series]:
    settings = board.viewer.workspace.settings(HuddleSettings)
    soon = board.today + settings.placement_notice_days * DAY
    is_settled = rows["ordered_at"].notna() & ~rows["put_off"]  # the order is the team's newer word
    is_going = rows["likely"] | rows["group"].isin([today.Group.CONFIRMED, today.Group.PROBABLE])
    flags = {
        "conflict": is_going & rows["not_ready_at"].notna(),
        "disagree": (rows["likely"] & (rows["team_date"] > board.today) & ~is_settled)
        | ((rows["team_date"] == board.today) & ~(rows["model_date"] <= board.today)),
        "placement_soon": rows["needs_placement"]
        & ((rows["team_date"] <= soon) | (rows["model_date"] <= soon)),
        "long_stay": rows["day_of_stay"] >= settings.long_stay_days,
    }
    return {name: flag & ~rows["comfort_care"] for name, flag in flags.items()}


def _looked_up(viewer: Viewer, result: Result, column: str, rows: pd.DataFrame) -> pd.Series:
    other = viewer.read(result)
    if other is None:
        return pd.Series(np.nan, rows.index)
    return rows["stay_id"].map(other[column].set_axis(other["stay_id"]))
