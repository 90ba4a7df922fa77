"""Who is on what, and by when."""

import pandas as pd

from hospflow_core.inpatient.huddle import published, records
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import dicts, lists_by_stay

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


def tasks_of(board: Board, patients: pd.DataFrame) -> pd.DataFrame:
    """These patients' tasks, the soonest due first, with whether each is `overdue`."""
    tasks = records.standing_tasks(board.viewer, patients["stay_id"])
    tasks["overdue"] = ~tasks["done"] & (tasks["due_at"] < board.viewer.workspace.now())
    if board.discreet:
        actions = [*USUAL_ACTIONS, *(CHASE + board.catalogue["label"])]
        tasks["action"] = tasks["action"].where(tasks["action"].isin(actions), "A task")
        tasks["owner"] = tasks["owner"].where(tasks["owner"].isin(board.teams), "Named owner")
    return tasks.sort_values(["done", "due_at", "id"], ignore_index=True)


def open_tasks(board: Board, patients: pd.DataFrame) -> pd.Series:
    """Row for row, each patient's open tasks."""
    tasks = tasks_of(board, patients)
    return lists_by_stay(tasks.assign(task=dicts(tasks))[~tasks["done"]], "task", patients)


def by_owner(board: Board) -> pd.DataFrame:
    """Tasks across all the viewer's units. An open one stays for a week after its patient `has_left`."""
    who = ["stay_id", "name", "record_number", "unit", "bed"]
    gone, here = board.read(published.GONE)[who], board.everyone[who]
    patients = pd.concat([gone.assign(has_left=True), here.assign(has_left=False)])
    tasks = tasks_of(board, patients).drop(columns="unit").merge(patients)
    tasks = tasks[~tasks["done"] | (tasks["done_at"] >= board.today)]
    return tasks.sort_values(["done", "owner", "due_at"], ignore_index=True)
