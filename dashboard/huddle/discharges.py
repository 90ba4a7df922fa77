"""Today's discharges, for the bed meetings: confirmed, probable, possible and gone."""

import pandas as pd
import streamlit as st

from dashboard import live, markup, tables
from dashboard.huddle import cells, panel
from dashboard.tables import Column
from hospflow_core.inpatient.huddle import today
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.discharge_list import discharges
from hospflow_core.inpatient.huddle.lookups import among, dicts
from hospflow_core.workspace import wording

SHOWN = "huddle-group"
OVERDUE, PROMISED = "overdue", "promised"
_NOT_NOW = "Unlikely now"  # in no group
_BY_UNIT = [
    Column("Unit", "unit", "strong"),
    Column("Confirmed", "confirmed", "number", below="late"),
    Column("Probable", "probable", "number", minor=True),
    Column("Possible", "possible", "number", minor=True),
    Column("Gone", "gone", "number"),
    Column("Expect", "expected", "number", spec=".1f"),
]


def show(board: Board, totals: today.Totals) -> None:
    rows, chosen = discharges(board), st.session_state.get(SHOWN)
    promised = rows[rows["promised"]]
    markup.show(
        "huddle/groups.html",
        on_action=_choose,
        totals=totals,
        chosen=chosen,
        promised=len(promised),
        kept=(promised["group"] == today.Group.GONE).sum(),
    )
    title = ", ".join(filter(None, ["Today's discharges", board.unit, chosen]))
    rows = live.steady(title, _only(rows, chosen), "stay_id", rows)
    listing, side = st.columns([65, 35])
    with listing:
        if len(rows):
            rows = _described(board, rows, chosen)
            tables.worklist(rows, _columns(board, rows), title=title, ids="stay_id", key=panel.CHASED)
        else:
            st.info("Nobody is in this group now." if chosen else "Nobody here is expected to leave.")
    with side:
        if not panel.beside(board, rows, panel.CHASED):
            _by_unit(board)


def _choose(_: str, group: str) -> None:
    st.session_state[SHOWN] = None if group == st.session_state.get(SHOWN) else group


def _only(rows: pd.DataFrame, chosen: str | None) -> pd.DataFrame:
    if chosen == OVERDUE:
        return rows[rows["overdue"]]
    if chosen == PROMISED:
        return rows[rows["promised"]]
    return rows[rows["group"] == chosen] if chosen else rows[rows["group"].notna()]


def _described(board: Board, rows: pd.DataFrame, chosen: str | None) -> pd.DataFrame:
    here = cells.described(board)
    rows = rows.merge(here[["stay_id", "holding", "aside"]], how="left")
    is_here = among(rows["stay_id"], here["stay_id"])
    status = rows["group"].astype("str").str.capitalize().fillna(_NOT_NOW)
    return rows.assign(
        status=status.where(is_here | (rows["group"] == today.Group.GONE), "Not on this unit"),
        why=[_why(board, one, chosen) for one in dicts(rows)],
        waited_text=[wording.span(span) if pd.notna(span) else "" for span in rows["waited"]],
        free_text=rows["free_by"].dt.strftime("%H:%M").where(is_here & rows["group"].notna()),
    )


def _why(board: Board, patient: dict, chosen: str | None) -> str:
    if chosen == PROMISED and patient["promised"]:
        return "Promised by the team"
    if patient["discharged_at"]:
        return f"Left {wording.time(patient['discharged_at'], board.today)}"
    team = f"team says {wording.day(patient['team_date'], board.today)}" if patient["team_date"] else ""
    if patient["ordered_at"]:
        ordered = f"Ordered {wording.time(patient['ordered_at'], board.today)}"
        return f"{ordered}; {team}" if patient["put_off"] else ordered
    model = f"Model {wording.chance(patient['p_discharge'])}"
    return f"{model}; {team}" if team and patient["team_date"] >= board.day else model


def _columns(board: Board, rows: pd.DataFrame) -> list[Column]:
    late: dict[str, tables.Tone] = dict.fromkeys(rows["waited_text"][rows["overdue"]], "alert")
    columns = [
        Column("Bed", "bed", "tight", below=None if board.unit else "unit"),
        Column("Patient", "name", "strong", below="record_number"),
        Column("Now", "status", "chips", below="why", tones={"Confirmed": "good", _NOT_NOW: "watch"}),
        Column("Since order", "waited_text", "chips", sort_by="ordered_at", tones=late),
        Column("Free by", "free_text", "tight", minor=True),
        Column("Waiting on", "holding", "chips", below="aside", tones=cells.tones(rows), spare=True),
    ]
    return [one for one in columns if one.field != "free_text" or "p_by_hour" in board.everyone]


def _by_unit(board: Board) -> None:
    units = today.by_unit(board.viewer)
    assert units is not None
    late = (units["overdue"].astype("str") + " over 2 h").where(units["overdue"] > 0, "")
    tables.table(board.in_unit(units.assign(late=late)), _BY_UNIT, title="Discharges by unit", height=400)
    st.caption(
        f"Confirmed: the discharge is ordered. Probable: more likely than not. Possible: from "
        f"{today.POSSIBLE_FROM:.0%}, or the team says today. “Expect” adds up the chances of everyone "
        "still here, with the team’s calls weighed in."
    )
