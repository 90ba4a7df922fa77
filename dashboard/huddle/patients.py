"""The list of patients, beside either one patient's panel or what has changed."""

import pandas as pd
import streamlit as st

from dashboard import audit, markup, tables, takeaway, widgets
from dashboard.huddle import actions, panel
from dashboard.tables import Column
from hospflow_core.inpatient.huddle import looking_back
from hospflow_core.inpatient.huddle.board import FILTERS, Board
from hospflow_core.inpatient.huddle.lookups import dicts
from hospflow_core.inpatient.huddle.tasks import open_tasks
from hospflow_core.workspace import wording
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.viewer import Viewer

TOP = 2  # barriers shown in a row
MOST_CHANGES = 30
COMFORT, UNKNOWN = "Comfort care", "Barriers not charted"
_EXPORTED = [
    *("unit", "bed", "patient_id", "record_number", "name", "day_of_stay", "expected_nights"),
    *("p_discharge", "p_three_days", "model_date", "team_date", "barriers", "band"),
]


def show(board: Board) -> None:
    everyone = board.patients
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
    listing, side = st.columns([69, 31])
    with listing:
        title = ", ".join(filter(None, ["Patients", board.unit, FILTERS.get(chosen or ""), order]))
        stays = tuple(rows["stay_id"].tolist())
        if stays:
            audit.shown("Huddle list", rows)
            markup.mount(_table(board.viewer, board.unit, board.line, stays, title), panel.PICKED)
        else:
            st.info("Nobody here fits this filter." if chosen else "Nobody is in a bed here.")
    picked = st.session_state.get(panel.PICKED)
    is_listed = (everyone["stay_id"] == picked).any()
    with side, widgets.side_panel(actions.token(picked)):
        if is_listed:
            panel.show(board, str(picked))
        else:
            _changes(board)


@cached
def _table(viewer: Viewer, unit: str | None, line: float, stays: tuple[str, ...], title: str) -> str:
    board = Board(viewer, unit, line)
    rows = described(board, pd.DataFrame({"stay_id": stays}, dtype="str").merge(board.patients))
    return tables.html(rows, _columns(board), title=title, ids="stay_id", pickable=True)


def described(board: Board, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, with their cells in words."""
    days = {
        day: wording.day(day, board.today)
        for day in pd.concat([rows["model_date"], rows["team_date"]]).dropna().unique()
    }
    passed = rows["team_date"] < board.today
    unknown = [UNKNOWN] if board.everyone["is_charted"].any() else []  # else the column's title says it
    holds = dicts(rows[["barriers", "had_barriers", "comfort_care", "is_charted", "lowering"]])
    tasks = open_tasks(board, rows)
    return rows.assign(
        tasks=tasks,
        on_it=[_on_it(own) for own in tasks],
        bed=rows["bed"].astype("str").fillna("–"),
        day_text="Day " + rows["day_of_stay"].astype(int).astype("str"),
        expected_text="expected " + rows["expected_nights"].astype(int).astype("str"),
        three_days_text=[wording.chance(chance) for chance in rows["p_three_days"].tolist()],
        likely_text=rows["likely"].map({True: "Likely", False: ""}),
        model_text=rows["model_date"].map(days).fillna("over 2 weeks"),
        team_text=rows["team_date"].map(days).fillna("no date"),
        team_note=passed.map({True: "passed", False: ""}).mask(rows["disagree"], "disagrees"),
        holding=pd.Series([_holding(unknown, one) for one in holds], rows.index, object),
        band_text=rows["band"].astype("str").str.capitalize(),
    )


def _holding(unknown: list[str], patient: dict) -> list[str]:
    if patient["comfort_care"]:
        return [COMFORT]
    if barriers := patient["barriers"]:
        return barriers[:TOP] + ([f"+{len(barriers) - TOP}"] if barriers[TOP:] else [])
    if not patient["is_charted"]:
        return [*unknown, *patient["lowering"][:TOP]]
    return ["None left open" if patient["had_barriers"] else "None found in the chart"]


def _on_it(tasks: list[dict]) -> str:
    owners = ", ".join(dict.fromkeys(task["owner"] for task in tasks))
    return owners and f"On it: {owners}" + (" (overdue)" if any(task["overdue"] for task in tasks) else "")


def _columns(board: Board) -> list[Column]:
    is_charted = board.everyone["is_charted"].any()
    holding = "Top barriers" if is_charted else f"{UNKNOWN}; what lowers the chance"
    columns = [
        Column("Bed", "bed", "tight", below=None if board.unit else "unit", sort_by="bed_order"),
        Column("Patient", "name", "strong", below="record_number"),
        Column("Stay", "day_text", "tight", below="expected_text", sort_by="day_of_stay", minor=True),
        Column(
            "Today" if board.day == board.today else wording.day(board.day),
            "p_discharge",
            "chance",
            below="likely_text",
        ),
        Column("3 days", "three_days_text", "tight", sort_by="p_three_days", minor=True),
        Column("Model", "model_text", "tight", sort_by="model_date", minor=True),
        Column("Team", "team_text", "tight", below="team_note", sort_by="team_date"),
        Column(holding, "holding", "chips", below="on_it", tones={UNKNOWN: "watch", COMFORT: "watch"}),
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
        edited=board.catalogue["edited"].sum(),
    )
