"""One patient's plan: the evidence for each part of it, and a click to correct each."""

import json
from datetime import date

import streamlit as st

from dashboard import markup, session
from dashboard.huddle import actions
from hospflow_core.inpatient.delays import corrections, plans, waiting
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import dicts, of_stay
from hospflow_core.inpatient.huddle.patient import Patient
from hospflow_core.inpatient.readiness.published import Topic

OPENED = "delays-opened"


def picked(board: Board, key: str) -> str | None:
    """It may be a patient who is not on the list, but not one who has left."""
    stay = st.session_state.get(key)
    return stay if (board.everyone["stay_id"] == stay).any() else None


def show(board: Board, stay_id: str, key: str) -> None:
    """`key` is where its list keeps the pick."""

    def on_click(action: str, on: str) -> None:
        if action == "close":
            st.session_state.update({key: None, OPENED: None})
        else:
            on_action(action, on)

    viewer = board.viewer
    (who,), barriers, said = (
        dicts(of_stay(rows, stay_id))
        for rows in (waiting.everyone(viewer), waiting.open_barriers(viewer), plans.statements(viewer))
    )
    if st.session_state.get(OPENED) != stay_id:
        viewer.audit("view", "discharge plan", [who["patient_id"]])
        st.session_state[OPENED] = stay_id
    markup.show(
        "delays/panel.html",
        on_action=on_click,
        board=board,
        who=who,
        barriers=[one for one in barriers if one["actionable"]],
        on_readiness=[one for one in said if one["topic"] == Topic.READY],
        corrections=[one for one in said if one["correction"] is not None],
        places=[plans.HOME, plans.HOME_CARE, plans.FACILITY, plans.HOSPICE],
        steps=corrections.STEPS,
        patient=Patient(board, stay_id),
        due=actions.usually_due(board),
    )


def on_action(action: str, on: str) -> None:
    viewer = session.viewer()
    match action, json.loads(on):
        case "ready", [stay]:
            corrections.mark_ready(viewer, stay)
        case "ready", [stay, {"day": day}]:
            corrections.mark_ready(viewer, stay, date.fromisoformat(day))
        case "not ready" | "never ready", [stay]:
            corrections.mark_not_ready(viewer, stay, never_was=action == "never ready")
        case "destination", [stay, str(place) | {"place": place}]:
            corrections.set_destination(viewer, stay, place)
        case "step", [stay, step]:
            corrections.set_step(viewer, stay, step)
        case "authorisation", [stay, {"day": day}]:
            corrections.set_authorisation(viewer, stay, date.fromisoformat(day))
        case "no authorisation", [stay]:
            corrections.set_authorisation(viewer, stay, None)
        case "undo", [stay, correction]:
            corrections.undo(viewer, stay, correction)
        case _:
            actions.on_click(action, on)
