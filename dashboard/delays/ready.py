"""The patients who no longer need acute care, beside one patient's plan or the authorisations to renew."""

import pandas as pd
import streamlit as st

from dashboard import audit, live, markup, tables, widgets
from dashboard.delays import panel, parts
from dashboard.huddle import actions
from dashboard.tables import Column, Tone
from hospflow_core.inpatient.delays import waiting
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import dicts
from hospflow_core.workspace.wording import counted

PICKED, ADDING = "delays-ready", "delays-adding"
EXPIRED, EXPIRING, CHECK, COMFORT = (
    "Authorisation ended",
    "Authorisation ending",
    "Still ready?",
    "Comfort care",
)
_TONES: dict[str, Tone] = {EXPIRED: "alert", EXPIRING: "alert", CHECK: "watch", COMFORT: "watch"}
_SOURCES = {
    "flag": "charted",
    "delay code": "delay code",
    "order": "by order",
    "note": "in a note",
    "hand": "set here",
}
_COLUMNS = [
    parts.PATIENT,
    Column("Waiting", "waited", "tight", sort_by="days_waiting"),
    Column("Ready since", "since", "tight", below="source", sort_by="ready_since", minor=True),
    Column("Destination, payer", "going_to", below="payer"),
    Column("Step", "standing", "chips", sort_by="reached", tones=_TONES),
    Column("Waiting for", "holding", spare=True),
]
_EXPORTED = [
    *parts.WHO,
    *("ready_since", "days_waiting", "destination", "payer", "step", "authorisation_ends", "waiting_for"),
]


def show(board: Board) -> None:
    viewer = board.viewer
    with parts.toolbar():
        unit = parts.unit_of(board)
        rows = _described(board, parts.on_unit(waiting.ready(viewer), unit))
        expiring = parts.on_unit(waiting.expiring(viewer), unit)
        st.markdown(_headline(rows, expiring), width="stretch")
        _add(board, unit)
        parts.take_away(board, "ready", "Ready and waiting", unit, rows, _EXPORTED)
    listing, side = st.columns([68, 32])
    with listing:
        rows = live.steady(f"ready {unit}", rows, "stay_id")
        if rows.empty:
            st.info(
                "Nobody is recorded as ready and waiting. The list fills from the health record’s “medically ready” "
                "field, delay codes and notes, where the export has them. You can add a patient above."
            )
        else:
            title = ", ".join(filter(None, ["Ready and waiting", unit]))
            tables.worklist(rows, _COLUMNS, title=title, ids="stay_id", key=PICKED)
    picked = panel.picked(board, PICKED)
    with side, widgets.side_panel(actions.token(picked)):
        if picked:
            panel.show(board, picked, PICKED)
        else:
            taken_off = parts.on_unit(waiting.taken_off(viewer), unit)
            audit.shown("Authorisations and corrections", [*expiring["patient_id"], *taken_off["patient_id"]])
            markup.show(
                "delays/watch.html",
                on_action=lambda _, stay: st.session_state.update({PICKED: stay}),
                board=board,
                expiring=dicts(expiring),
                taken_off=dicts(taken_off),
            )


def _headline(rows: pd.DataFrame, expiring: pd.DataFrame) -> str:
    words = f"**{len(rows):,} ready and waiting**, {counted(rows['days_waiting'].sum(), 'bed-day')} so far."
    return words + f" :red[**{counted(len(expiring), 'authorisation')} to renew.**]" * bool(len(expiring))


def _add(board: Board, unit: str | None) -> None:
    """The choice opens the patient's plan, where one click says that they are ready."""
    menu = st.popover("Add a patient", icon=":material/add:", key=f"{ADDING}-menu", on_change="rerun")
    if not menu.open:
        return
    rows = parts.placed(parts.on_unit(waiting.everyone(board.viewer), unit)).sort_values("bed_order")
    rows = rows[~rows["is_ready"]]
    audit.shown("Patients to add", rows)
    names = dict(
        zip(
            rows["stay_id"], rows["name"] + " · " + rows["place"] + " · " + rows["record_number"], strict=True
        )
    )

    def open_plan() -> None:
        st.session_state.update({PICKED: st.session_state[ADDING], ADDING: None, f"{ADDING}-menu": False})

    menu.selectbox(
        "Patient",
        list(names),
        index=None,
        format_func=names.__getitem__,
        placeholder="Name, bed or record number",
        key=ADDING,
        on_change=open_plan,
        width=340,
    )


def _described(board: Board, rows: pd.DataFrame) -> pd.DataFrame:
    return parts.placed(rows).assign(
        waited=[counted(days, "day") if days else "New today" for days in rows["days_waiting"].tolist()],
        since=parts.days(board, rows["ready_since"]),
        source=rows["ready_source"].map(_SOURCES),
        going_to=rows["destination"].fillna("Not charted"),
        reached=rows["step"].str.capitalize().fillna("None yet"),
        standing=pd.Series([_standing(board, who) for who in dicts(rows)], rows.index, object),
        holding=rows["waiting_for"].map(lambda labels: labels or ["Nothing charted"]),
    )


def _standing(board: Board, who: dict) -> list[str]:
    """The step reached, and any warning."""
    has_ended = who["authorisation_due"] and who["authorisation_ends"] < board.today
    warnings = {
        EXPIRED if has_ended else EXPIRING: who["authorisation_due"],
        CHECK: who["in_doubt"],
        COMFORT: who["comfort_care"],
        "Discharge ordered": who["ordered_at"],
    }
    return [(who["step"] or "").capitalize(), *(words for words, holds in warnings.items() if holds)]
