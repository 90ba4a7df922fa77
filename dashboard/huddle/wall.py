"""Huddle mode: one patient at a time, in bed order and large type, with nothing that gives a name away."""

import streamlit as st

from dashboard import live, markup
from dashboard.huddle import actions, cells, panel
from hospflow_core.inpatient.huddle import looking_back
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import dicts
from hospflow_core.workspace.viewer import initials

AT, PLACE = "huddle-wall-at", "huddle-wall-place"


def show(usual: Board) -> None:
    board = Board(usual.viewer, usual.unit, usual.line, on_wall=True)
    beds = live.steady(f"Huddle mode, {board.unit}", board.patients.sort_values("bed_order"), "stay_id")
    if beds.empty:
        st.info("Nobody is in a bed here.")
        return
    stays = beds["stay_id"].tolist()
    # When the patient on show has left the list, the walk goes on from the same place.
    at, place = st.session_state.get(AT), st.session_state.get(PLACE, 0) % len(stays)
    place = stays.index(at) if at in stays else place
    st.session_state.update({AT: stays[place], PLACE: place})
    patient = None if beds["dropped"][place] else panel.opened(board, stays[place])
    with st.container(horizontal=True, vertical_alignment="center"):
        # Not the arrow keys: the tabs above have the focus, and would take them.
        for label, shortcut, step in (("Previous", "PageUp", -1), ("Next", "PageDown", 1)):
            to = {AT: stays[(place + step) % len(stays)]}
            st.button(label, on_click=st.session_state.update, args=(to,), shortcut=shortcut)
        st.markdown(f"Patient {place + 1} of {len(stays)}")
        st.space("stretch")
        with st.container(width="content"):
            actions.menus(board, stays[place], patient)
    markup.show(
        "huddle/wall.html",
        on_action=_on_action,
        board=board,
        patient=patient,
        readiness=cells.readiness,
        who=patient.row if patient else dicts(beds[place : place + 1])[0],
        whereabouts=None if patient else looking_back.whereabouts(board, [stays[place]])[0],
        initials=initials(beds["name"][place : place + 1]).iloc[0],
        beds=dicts(beds.loc[beds["unit"] == beds["unit"][place], ["stay_id", "bed", "likely"]]),
        can_work=actions.allowed(board),
    )


def _on_action(action: str, on: str) -> None:
    if action == "go":
        st.session_state[AT] = on
    else:
        actions.on_click(action, on)
