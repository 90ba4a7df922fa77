"""Every task by its owner, across the viewer's units."""

import streamlit as st

from dashboard import markup, tables, takeaway
from dashboard.huddle import actions
from dashboard.tables import Column
from hospflow_core.inpatient.huddle import tasks
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import dicts
from hospflow_core.workspace import wording

_EXPORTED = [
    "owner",
    "due_at",
    "action",
    "unit",
    "bed",
    "patient_id",
    "record_number",
    "name",
    "done",
    "author",
]
_COLUMNS = [
    Column("Owner", "owner", "strong"),
    Column("Due", "due", "tight", sort_by="due_at"),
    Column("Task", "action", below="set_by"),
    Column("Patient", "name", below="record_number"),
    Column("Bed", "place", "tight", below="unit"),
    Column("State", "state", "chips", below="ticked", tones={"Overdue": "alert", "Done": "good"}),
]


def show(board: Board) -> None:
    rows = tasks.by_owner(board)
    if rows.empty:
        st.info("No open tasks in any of your units. Add one from a patient's panel, or in huddle mode.")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        owner = st.selectbox(
            "Owner",
            sorted(rows["owner"].unique()),
            index=None,
            placeholder="Every owner",
            key="huddle-owner",
            label_visibility="collapsed",
            width=220,
            persist_state="session",
        )
        rows = rows[rows["owner"] == owner] if owner else rows
        st.markdown(
            f"**{(~rows['done']).sum():,} open**, {rows['overdue'].sum():,} overdue, across all your units"
        )
        if not board.discreet:
            takeaway.export(board.viewer, "huddle-tasks", rows[_EXPORTED])

    def when(column: str) -> list[str]:
        return [wording.time(moment, board.today) for moment in rows[column]]

    rows = rows.assign(
        due=when("due_at"),
        set_by="Set by "
        + rows["author"]
        + ", "
        + when("recorded_at")
        + ("; edited by " + rows["edited_by"] + ", " + when("edited_at")).fillna(""),
        ticked=rows["done_by"] + ", " + when("done_at"),
        place=rows["bed"].astype("str").mask(rows["has_left"], "Has left"),
        state=rows["done"].map({True: "Done", False: "Open"}).mask(rows["overdue"], "Overdue"),
        buttons=[markup.render("huddle/task_buttons.html", board=board, task=task) for task in dicts(rows)],
    )
    tables.worklist(
        rows,
        [*_COLUMNS, Column("Action", "buttons", "rendered")] if actions.allowed(board) else _COLUMNS,
        title="Tasks by owner",
        ids="id",
        key="huddle-tasks",
        on_action=actions.on_click,
        pickable=False,
    )
