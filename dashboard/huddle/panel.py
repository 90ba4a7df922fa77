"""One patient: the chances, each barrier with its evidence, the milestones, and the team's work."""

from functools import partial

import pandas as pd
import streamlit as st

from dashboard import markup, widgets
from dashboard.huddle import actions, cells
from hospflow_core.inpatient.delays.on_board import PlannedPatient
from hospflow_core.inpatient.delays.plans import plan_of
from hospflow_core.inpatient.huddle import looking_back
from hospflow_core.inpatient.huddle.board import Board

PICKED, CHASED = "huddle-picked", "huddle-chased"  # in the list of patients, and in today's discharges
OPENED = "huddle-opened"


def beside(board: Board, rows: pd.DataFrame, key: str) -> bool:
    """The picked patient's panel, if they are on the board or among these rows. Returns whether there is one."""
    picked = str(st.session_state.get(key))
    is_here, names = (board.patients["stay_id"] == picked).any(), rows["name"][rows["stay_id"] == picked]
    if not is_here and names.empty:
        return False
    with widgets.side_panel(actions.token(picked)):
        if is_here:
            _show(board, picked)
        else:
            departed(board, picked, names.iloc[0])
    return True


def _show(board: Board, stay_id: str) -> None:
    patient = opened(board, stay_id)
    show_part = partial(
        markup.show,
        on_action=on_action,
        board=board,
        patient=patient,
        who=patient.row,
        readiness=cells.readiness,
        can_work=actions.allowed(board),
    )
    show_part("huddle/panel_top.html", key="panel-top", plan=plan_of(board, stay_id))
    actions.menus(board, stay_id, patient)
    show_part("huddle/panel.html")


def departed(board: Board, stay_id: str, name: str) -> None:
    """If the patient left while their panel was open, its forms stay, with whatever is being typed in them."""
    whereabouts = looking_back.whereabouts(board, [stay_id])[0]
    markup.show(
        "huddle/departed.html", key="panel-top", on_action=on_action, name=name, whereabouts=whereabouts
    )
    if st.session_state.get(OPENED) == stay_id:
        actions.menus(board, stay_id)


def opened(board: Board, stay_id: str) -> PlannedPatient:
    patient = PlannedPatient(board, stay_id)
    if st.session_state.get(OPENED) != stay_id:
        board.viewer.audit("view", "huddle patient", [patient.row["patient_id"]])
        st.session_state[OPENED] = stay_id
    return patient


def on_action(action: str, on: str) -> None:
    if action == "close":
        st.session_state.update(dict.fromkeys((PICKED, CHASED, OPENED)))
    else:
        actions.on_click(action, on)
