"""The row above every view: the unit, the answer in a line, the line for "Review first" and the print sheet."""

import streamlit as st

from dashboard import markup, takeaway
from dashboard.huddle.cells import described
from dashboard.units import chosen_unit, covered
from hospflow_core.inpatient.huddle import published, today
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import dicts
from hospflow_core.workspace.roles import Role
from hospflow_core.workspace.viewer import Viewer

LINE = "huddle-line"


def chosen_board(viewer: Viewer) -> tuple[Board, today.Totals]:
    listed = viewer.read(published.PATIENTS)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="huddle-bar"):
        unit = chosen_unit(viewer, [] if listed is None else listed["unit"].unique(), "collapsed")
        percent = st.session_state.get(LINE)
        board = Board(viewer, unit, percent / 100 if percent else None)
        totals = today.totals(viewer, [unit] if unit else None)
        assert totals is not None  # there is a board
        markup.show("huddle/summary.html", board=board, totals=totals)
        if Role.CASE_MANAGER in viewer.roles:
            _line(board)
        if not board.discreet:
            _print(board, totals)
    return board, totals


def _line(board: Board) -> None:
    percent, usual = round(board.line * 100), round(board.default_line * 100)
    menu = st.popover(f"Review first: from {percent}%", key="huddle-line-menu", on_change="rerun")
    if not menu.open:
        return
    with menu:
        slider = f"{LINE}-slider"
        st.session_state[slider] = percent
        st.slider(
            "Review a patient first from a chance of",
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
            named=board.patients[board.patients["likely"]],
            past=lines.iloc[percent - 1],
            usual=usual,
        )
        st.button(f"Back to {usual}%", on_click=st.session_state.pop, args=(LINE,), disabled=percent == usual)


def _print(board: Board, totals: today.Totals) -> None:
    def values() -> dict:
        rows = described(board).sort_values("bed_order")
        return {"board": board, "totals": totals, "patients": dicts(rows)}

    title = f"Huddle, {covered(board.viewer, board.unit)}"
    takeaway.print_button(
        board.viewer,
        "huddle/sheet.html",
        title,
        values,
        board.listed["patient_id"].tolist(),
        task="discharge",
    )
