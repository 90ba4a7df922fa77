"""What the huddle's lists say about a patient, in words."""

from datetime import datetime

import pandas as pd

from hospflow_core.inpatient.delays import on_board
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import dicts
from hospflow_core.inpatient.huddle.tasks import open_tasks
from hospflow_core.workspace import wording
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.viewer import Viewer

TOP = 2  # barriers shown in a row
BLANK = "\N{NO-BREAK SPACE}"  # keeps a row its height when a word comes or goes
COMFORT, UNKNOWN, NOT_READY = "Comfort care", "Barriers not charted", "Not medically ready"


def described(board: Board) -> pd.DataFrame:
    """The board's patients, with their cells."""
    return _described(board.viewer, board.unit, board.line)


@cached
def _described(viewer: Viewer, unit: str | None, line: float) -> pd.DataFrame:
    board = Board(viewer, unit, line)
    rows = on_board.patients(board)
    days = {day: wording.day(day, board.today) for day in rows["team_date"].dropna().unique()}
    passed = rows["team_date"] < board.today
    is_ordered = rows["ordered_at"].notna()
    unknown = [UNKNOWN] if board.everyone["is_charted"].any() else []  # else the column's title says it
    facts = [
        "to_act_on",
        "being_treated",
        "is_ready",
        "days_waiting",
        "in_doubt",
        "conflict",
        "not_ready_at",
        "comfort_care",
        "is_charted",
        "lowering",
    ]
    # The conflict's own chip says it.
    treatments = [
        [label for label in labels if not (conflict and label == NOT_READY)]
        for labels, conflict in zip(rows["being_treated"], rows["conflict"], strict=True)
    ]
    rows = rows.assign(being_treated=pd.Series(treatments, rows.index, object))
    patients, tasks, now = dicts(rows[facts]), open_tasks(board, rows), board.viewer.workspace.now()
    return rows.assign(
        tasks=tasks,
        band_text=rows["band"].astype("str").str.capitalize(),
        bed=rows["bed"].astype("str").fillna("–"),
        day_text="Day " + rows["day_of_stay"].astype(int).astype("str"),
        expected_text="expected " + rows["expected_nights"].astype(int).astype("str"),
        three_days_text=[wording.chance(chance) for chance in rows["p_three_days"].tolist()],
        standing=rows["likely"].map({True: "Review first", False: BLANK}).mask(is_ordered, "Ordered"),
        team_text=rows["team_date"].map(days).astype("str").fillna("no date"),
        team_note=passed.map({True: "passed", False: ""}).mask(rows["disagree"], "disagrees"),
        holding=pd.Series([_holding(unknown, one, now) for one in patients], rows.index, object),
        aside=[_aside(one, own) for one, own in zip(patients, tasks, strict=True)],
    )


def tones(rows: pd.DataFrame) -> dict:
    """For the chips of `holding`."""
    conflicts = {chips[0] for chips in rows["holding"].dropna() if chips and chips[0].startswith(NOT_READY)}
    return {UNKNOWN: "watch", COMFORT: "watch"} | dict.fromkeys(conflicts, "alert")


def readiness(patient: dict) -> str:
    """Of one whom a clinician has called ready."""
    waited = f"for {wording.counted(days, 'day')}" if (days := patient["days_waiting"]) else "since today"
    return f"Ready {waited}" + ". Still ready?" * patient["in_doubt"]


def _holding(unknown: list[str], patient: dict, now: datetime) -> list[str]:
    if patient["comfort_care"]:
        return [COMFORT]
    conflict = (
        [f"{NOT_READY}, {wording.span(now - patient['not_ready_at'])} ago"] if patient["conflict"] else []
    )
    barriers = [*conflict, *patient["to_act_on"]]
    if not barriers and not patient["is_charted"]:
        return [*unknown, *patient["lowering"][:TOP]]
    return barriers[:TOP] + ([f"+{len(barriers) - TOP}"] if barriers[TOP:] else [])


def _aside(patient: dict, tasks: list[dict]) -> str:
    """Who is on it, and the readiness or treatment, folded down to a line."""
    parts = [readiness(patient)] if patient["is_ready"] else []
    if tasks:
        owners = ", ".join(dict.fromkeys(task["owner"] for task in tasks))
        parts.append(f"On it: {owners}" + " (overdue)" * any(task["overdue"] for task in tasks))
    if (treatments := patient["being_treated"]) and not patient["comfort_care"]:
        parts.append(
            "Still being treated" + (f" ({len(treatments)})" if treatments[1:] else f": {treatments[0]}")
        )
    is_clear = patient["is_charted"] and not (
        patient["to_act_on"] or patient["comfort_care"] or patient["conflict"]
    )
    return " · ".join(parts) or "No open barrier" * is_clear
