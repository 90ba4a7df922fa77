"""The list of patients, beside either one patient's panel or what has changed."""

import pandas as pd
import streamlit as st

from dashboard import audit, live, markup, tables, takeaway, widgets
from dashboard.huddle import cells, panel
from dashboard.tables import Column
from hospflow_core.inpatient.huddle import looking_back
from hospflow_core.inpatient.huddle.board import FILTERS, Board
from hospflow_core.inpatient.huddle.lookups import among, dicts
from hospflow_core.workspace import wording

MOST_CHANGES = 30
_EXPORTED = [
    *("unit", "bed", "patient_id", "record_number", "name", "day_of_stay", "expected_nights"),
    *("p_discharge", "p_three_days", "model_date", "team_date", "barriers", "band"),
]


def show(board: Board) -> None:
    everyone = cells.described(board)
    with st.container(horizontal=True, vertical_alignment="center"):
        chosen = st.pills(
            "Show only",
            FILTERS,
            format_func=lambda name: FILTERS[name],
            key="huddle-filter",
            label_visibility="collapsed",
            persist_state="session",
        )
        rows = everyone[everyone[chosen]] if chosen else everyone
        if chosen:
            st.markdown(f"**{len(rows):,} of {len(everyone):,}** shown", width="content")
        st.space("stretch")
        order = st.segmented_control(
            "Order",
            ["Likeliest first", "Bed order"],
            default="Likeliest first",
            required=True,
            key="huddle-order",
            label_visibility="collapsed",
            persist_state="session",
        )
        rows = rows.sort_values("bed_order") if order == "Bed order" else rows
        if not board.discreet:
            exported = rows[_EXPORTED].assign(barriers=rows["barriers"].map("; ".join))
            takeaway.export(board.viewer, "huddle", exported)
    title = ", ".join(filter(None, ["Patients", board.unit, FILTERS.get(chosen or ""), order]))
    rows = _with_departures(board, live.steady(title, rows, "stay_id", everyone))
    listing, side = st.columns([67, 33])
    with listing:
        if len(rows):
            tables.worklist(rows, _columns(board, rows), title=title, ids="stay_id", key=panel.PICKED)
        else:
            st.info("Nobody here fits this filter." if chosen else "Nobody is in a bed here.")
    with side:
        if not panel.beside(board, rows, panel.PICKED):
            with widgets.side_panel("changes"):
                _changes(board)


def _with_departures(board: Board, rows: pd.DataFrame) -> pd.DataFrame:
    """A patient who has gone keeps their row for now, and it says so."""
    has_gone = ~among(rows["stay_id"], board.patients["stay_id"])
    if has_gone.any():
        rows = rows.copy()
        rows.loc[has_gone, ["p_discharge", "standing", "three_days_text", "team_note", "aside"]] = None
        rows.loc[has_gone, "holding"] = looking_back.whereabouts(board, rows["stay_id"][has_gone].tolist())
    return rows


def _columns(board: Board, rows: pd.DataFrame) -> list[Column]:
    is_charted = board.everyone["is_charted"].any()
    holding = "Waiting on" if is_charted else f"{cells.UNKNOWN}; what lowers the chance"
    day = "Today" if board.day == board.today else wording.day(board.day)
    columns = [
        Column("Bed", "bed", "tight", below=None if board.unit else "unit", sort_by="bed_order"),
        Column("Patient", "name", "strong", below="record_number"),
        Column("Stay", "day_text", "tight", below="expected_text", sort_by="day_of_stay", minor=True),
        Column(day, "p_discharge", "chance", below="standing"),
        Column("3 days", "three_days_text", "tight", sort_by="p_three_days", minor=True),
        Column("Team", "team_text", "tight", below="team_note", sort_by="team_date"),
        Column(holding, "holding", "chips", below="aside", tones=cells.tones(rows)),
    ]
    bands = Column("Readmit", "band_text", "chips", tones={"High": "alert", "Medium": "watch"}, spare=True)
    return [*columns, bands] if board.patients["band"].notna().any() else columns


def _changes(board: Board) -> None:
    changes = looking_back.changes(board)
    audit.shown("Huddle changes", pd.concat(rows[["patient_id"]][:MOST_CHANGES] for rows in changes.values()))
    markup.show(
        "huddle/changes.html",
        on_action=lambda _, stay: st.session_state.update({panel.PICKED: stay}),
        board=board,
        since=looking_back.last_morning(board),
        changes={kind: (len(rows), dicts(rows[:MOST_CHANGES])) for kind, rows in changes.items()},
    )
