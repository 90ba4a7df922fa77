"""Who is on what, and by when."""

import re

import pandas as pd
import sqlalchemy as sa

from hospflow_core.inpatient.huddle import published, records
from hospflow_core.inpatient.huddle.board import ME, Board
from hospflow_core.inpatient.huddle.lookups import completed, dicts, lists_by_stay
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer
from hospflow_core.workspace.work import record_table

USUAL_ACTIONS = (
    "Write the discharge order",
    "Write the discharge summary",
    "Review for discharge this afternoon",
    "Send the medicines to take home",
    "Book the ride",
    "Call the family",
    "Book the follow-up visit",
)
CHASE = "Chase: "

TEAM_CHOICES = record_table("team_choices", sa.Column("team", sa.Text))


def tasks_of(board: Board, patients: pd.DataFrame) -> pd.DataFrame:
    """These patients' tasks, the soonest due first, with whether each is `overdue`."""
    tasks = _standing(board.viewer, tuple(patients["stay_id"].tolist()))
    tasks["overdue"] = ~tasks["done"] & (tasks["due_at"] < board.viewer.workspace.now())
    if board.discreet:
        actions = [*USUAL_ACTIONS, *(CHASE + board.catalogue["label"])]
        tasks["action"] = tasks["action"].where(tasks["action"].isin(actions), "A task")
        tasks["owner"] = tasks["owner"].where(tasks["owner"].isin(board.teams), "Named owner")
    return tasks.sort_values(["done", "due_at", "id"], ignore_index=True)


@cached
def _standing(viewer: Viewer, stays: tuple[str, ...]) -> pd.DataFrame:
    return records.standing_tasks(viewer, pd.Series(stays, dtype="str"))


def on_board(board: Board) -> pd.DataFrame:
    """Those of everyone listed."""
    return _on_board(board.viewer, board.unit, board.discreet)


@cached
def _on_board(viewer: Viewer, unit: str | None, discreet: bool) -> pd.DataFrame:
    board = Board(viewer, unit, on_wall=discreet)
    return tasks_of(board, board.listed)


def open_tasks(board: Board, patients: pd.DataFrame) -> pd.Series:
    """Row for row, each patient's open tasks."""
    tasks = on_board(board)
    return lists_by_stay(tasks.assign(task=dicts(tasks))[~tasks["done"]], "task", patients)


def by_owner(board: Board) -> pd.DataFrame:
    """Tasks across all the viewer's units. An open one stays for a week after its patient `has_left`."""
    who = ["stay_id", "name", "record_number", "unit", "bed"]
    gone, here = board.read(published.GONE)[who], board.everyone[who]
    patients = pd.concat([gone.assign(has_left=True), here.assign(has_left=False)])
    tasks = tasks_of(board, patients).drop(columns="unit").merge(patients)
    tasks = tasks[~tasks["done"] | (tasks["done_at"] >= board.today)]
    return tasks.sort_values(["done", "owner", "due_at"], ignore_index=True)


def owner_named(board: Board, typed: str) -> str:
    """The team or account that is meant, where only one can be; else as typed."""
    options = board.owners
    if (owner := completed(typed, options)) == ME:
        return board.viewer.user
    alike = [one for one in options if _name_parts(one) == _name_parts(typed)]
    return alike[0] if len(alike) == 1 else owner


def are_mine(viewer: Viewer, tasks: pd.DataFrame) -> pd.Series:
    """Row for row, whether a task is this person's or their team's. "Pat Lee" is pat.lee@example.org."""
    own, team = _name_parts(viewer.user), team_of(viewer)
    mine = [
        owner
        for owner in tasks["owner"].unique()
        if owner in (viewer.user, team) or ("@" not in owner and _name_parts(owner) == own)
    ]
    return tasks["owner"].isin(mine)


def team_of(viewer: Viewer) -> str | None:
    teams = viewer.records(Permission.HUDDLE, TEAM_CHOICES, TEAM_CHOICES.c.author == viewer.user)["team"]
    return teams.iloc[-1] if teams[-1:].notna().any() else None


def choose_team(viewer: Viewer, team: str | None) -> None:
    viewer.record(Permission.HUDDLE_WORK, TEAM_CHOICES, team=team)


def _name_parts(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.partition("@")[0].casefold()))
