"""The row above every view: the unit, the answer in a line, the "likely" line and the print sheet."""

import streamlit as st

from dashboard import markup, takeaway
from dashboard.huddle.patients import described
from dashboard.units import chosen_unit, covered
from hospflow_core.inpatient.huddle import published
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import dicts
from hospflow_core.workspace.viewer import Viewer

LINE = "huddle-line"


def chosen_board(viewer: Viewer) -> Board:
    listed = viewer.read(published.PATIENTS)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        unit = chosen_unit(viewer, [] if listed is None else listed["unit"].unique(), "collapsed")
        percent = st.session_state.get(LINE)
        board = Board(viewer, unit, percent / 100 if percent else None)
        markup.show("huddle/summary.html", board=board, chances=board.listed["p_discharge"])
        _line(board)
        if not board.discreet:
            _print(board)
    return board


def _line(board: Board) -> None:
    percent, usual = round(board.line * 100), round(board.default_line * 100)
    menu = st.popover(f"Likely: {percent}% or more", key="huddle-line-menu", on_change="rerun")
    if not menu.open:
        return
    with menu:
        slider = f"{LINE}-slider"
        st.session_state[slider] = percent
        st.slider(
            "Call a patient likely to leave from",
            min_value=1,
            max_value=99,
            format="%d%%",
            key=slider,
            on_change=lambda: st.session_state.update({LINE: st.session_state[slider]}),
            width=340,
        )
        lines = board.read(published.LINES)
        markup.show(
            "huddle/line.html",
            chances=board.listed["p_discharge"],
            line=board.line,
            past=lines.iloc[percent - 1],
            usual=usual,
        )
        st.button(f"Back to {usual}%", on_click=st.session_state.pop, args=(LINE,), disabled=percent == usual)


def _print(board: Board) -> None:
    def values() -> dict:
        return {"board": board, "patients": dicts(described(board, board.patients.sort_values("bed_order")))}

    title = f"Huddle, {covered(board.viewer, board.unit)}"
    takeaway.print_button(
        board.viewer,
        "huddle/sheet.html",
        title,
        values,
        board.listed["patient_id"].tolist(),
        task="discharge",
    )
