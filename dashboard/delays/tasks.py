"""The signed-in person's tasks, or anyone's, across the viewer's units."""

import pandas as pd
import streamlit as st

from dashboard import live, markup, session, tables
from dashboard.delays import parts
from dashboard.failures import refusals
from dashboard.huddle import actions
from dashboard.tables import Column
from hospflow_core.inpatient.huddle import tasks
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import dicts
from hospflow_core.workspace import wording

MINE, EVERYONES, MY_TEAM = "My tasks", "Everyone’s tasks", "delays-my-team"
_EXPORTED = ["owner", "due_at", "action", *parts.WHO, "done", "author"]
_COLUMNS = [
    Column("Owner", "owner", "strong", spare=True),
    Column("Due", "due", "tight", sort_by="due_at"),
    Column("Task", "action", below="set_by"),
    Column("Patient", "name", below="place"),
    Column("State", "state", "chips", below="ticked", tones={"Overdue": "alert", "Done": "good"}),
    Column("Action", "buttons", "rendered"),
]


def show(board: Board) -> None:
    every = tasks.by_owner(board)
    with parts.toolbar():
        whose = st.selectbox(
            "Whose",
            [MINE, EVERYONES, *sorted(every["owner"].unique())],
            key="delays-owner",
            label_visibility="collapsed",
            width=200,
            persist_state="session",
        )
        if whose == MINE:
            _my_team(board)
            rows = every[tasks.are_mine(board.viewer, every)].sort_values(["done", "due_at"], kind="stable")
        else:
            rows = every if whose == EVERYONES else every[every["owner"] == whose]
        rows, others = _described(board, rows), (~every["done"]).sum() - (~rows["done"]).sum()
        counts = f"**{(~rows['done']).sum():,} open**, {rows['overdue'].sum():,} overdue."
        st.markdown(counts + f" Others have {others:,}." * bool(others), width="stretch")
        title = (
            f"Tasks of {board.viewer.user}"
            if whose == MINE
            else "Tasks" + f" of {whose}" * (whose != EVERYONES)
        )
        parts.take_away(board, "tasks", title, None, rows, _EXPORTED)
    rows = live.steady(f"tasks {whose} {tasks.team_of(board.viewer)}", rows, "id")
    if rows.empty:
        st.info("No open tasks here. Add one from a patient’s panel, or in huddle mode.")
        return
    buttons = [
        "" if task["dropped"] else markup.render("delays/task_buttons.html", board=board, task=task)
        for task in dicts(rows)
    ]
    tables.worklist(
        rows.assign(buttons=buttons),
        _COLUMNS,
        title="Tasks",
        ids="id",
        key="delays-tasks",
        on_action=actions.on_click,
        pickable=False,
    )


def _my_team(board: Board) -> None:
    def keep() -> None:
        with refusals():
            tasks.choose_team(session.viewer(), st.session_state[MY_TEAM])

    team = tasks.team_of(board.viewer)
    st.session_state[MY_TEAM] = team if team in board.teams else None
    st.selectbox(
        "My team",
        board.teams,
        index=None,
        placeholder="Add my team’s",
        key=MY_TEAM,
        on_change=keep,
        label_visibility="collapsed",
        width=220,
    )


def _described(board: Board, rows: pd.DataFrame) -> pd.DataFrame:
    def when(column: str) -> pd.Series:
        return pd.Series([wording.time(moment, board.today) for moment in rows[column]], rows.index, "str")

    edited = ("; edited by " + rows["edited_by"] + ", " + when("edited_at")).fillna("")
    return rows.assign(
        due=when("due_at"),
        set_by="Set by " + rows["author"] + ", " + when("recorded_at") + edited,
        ticked=rows["done_by"] + ", " + when("done_at"),
        place=parts.placed(rows)["place"].mask(rows["has_left"], "Has left"),
        state=rows["done"].map({True: "Done", False: "Open"}).mask(rows["overdue"], "Overdue"),
    )
