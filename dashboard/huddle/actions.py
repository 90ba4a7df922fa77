"""Recording the huddle's work. Every button and form carries its own stay, whatever is picked by then."""

import hashlib
import json
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import Any

from dashboard import markup, session
from hospflow_core.inpatient.huddle import records, tasks
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import completed
from hospflow_core.inpatient.huddle.patient import Patient
from hospflow_core.inpatient.huddle.records import Cause, Mark
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer

USUALLY_DUE = time(14)


def allowed(board: Board) -> bool:
    return board.viewer.may(Permission.HUDDLE_WORK)


def token(stay_id: object) -> str:
    """Stands for a stay in a widget's key, which reaches the page's class names."""
    return hashlib.sha256(str(stay_id).encode()).hexdigest()[:12]


def on_click(action: str, on: str) -> None:
    """A button or form in a template, whose `data-on` is a JSON list. A form's ends with its fields."""
    viewer = session.viewer()
    match action, json.loads(on):
        case "call", [stay, str(day) | {"day": day}]:
            records.call(viewer, stay, date.fromisoformat(day))
        case "clear call", [stay]:
            records.call(viewer, stay, None)
        case "wrong" | "resolved" | "restored" | "not reached" | "reached", [stay, barrier, seen]:
            records.mark(viewer, stay, barrier, Mark(action), datetime.fromisoformat(seen) if seen else None)
        case "add barrier", [stay, {"barrier": typed}]:
            keys = Board(viewer).catalogue.set_index("label")["barrier"].to_dict()
            chosen = completed(typed, keys)
            records.mark(viewer, stay, keys.get(chosen, chosen), Mark.ADDED)
        case "add task", [stay, fields]:
            records.add_task(viewer, stay, **_task(viewer, fields))
        case "edit task", [task, shown, fields]:
            changed = {part: typed for part, typed in fields.items() if typed != shown[part]}
            records.edit_task(viewer, task, **_task(viewer, changed))
        case "remove task", [task]:
            records.remove_task(viewer, task)
        case "done" | "reopen", [task]:
            records.tick(viewer, task, done=action == "done")
        case "cause", [stay, day, {"cause": cause}]:
            records.give_cause(viewer, stay, date.fromisoformat(day), Cause(cause))
        case "causes", [*given]:
            for stay, day, cause in given:
                records.give_cause(viewer, stay, date.fromisoformat(day), Cause(cause))


def usually_due(board: Board) -> datetime:
    now = board.viewer.workspace.now()
    return datetime.combine(now + timedelta(days=now.time() >= USUALLY_DUE), USUALLY_DUE)


def menus(board: Board, stay_id: str, patient: Patient | None = None) -> None:
    """With no `patient`, they have just left the board."""
    if not allowed(board):
        return
    markup.show(
        "huddle/menus.html",
        on_action=on_click,
        board=board,
        stay=[stay_id],
        patient=patient,
        due=usually_due(board),
    )


def _task(viewer: Viewer, fields: dict[str, str]) -> dict[str, Any]:
    readers: dict[str, Callable[[str], object]] = {
        "action": str,
        "owner": lambda typed: tasks.owner_named(Board(viewer), typed),
        "due_at": datetime.fromisoformat,
    }
    return {part: readers[part](typed) for part, typed in fields.items()}
