"""The bed meeting: the position now, who is waiting, and free beds through the day."""

import pandas as pd
import streamlit as st

from dashboard import charts, tables
from dashboard.beds import corrections, meeting
from dashboard.charts import Axis
from dashboard.tables import Column
from dashboard.words import plain
from hospflow_core.inpatient.census import headline
from hospflow_core.inpatient.census.board import BedBoard
from hospflow_core.inpatient.census.hourly.published import LEVEL
from hospflow_core.inpatient.census.outlook import Outlook
from hospflow_core.inpatient.census.trouble import clock
from hospflow_core.inpatient.census.wards import KIND
from hospflow_core.workspace.viewer import Viewer
from hospflow_core.workspace.wording import counted

PICKED = "beds-kind"
HOURS = {
    "time": "Time",
    "free": "Free",
    "fewest_free": "Fewest",
    "most_free": "Most",
} | meeting.FLOWS


def show(viewer: Viewer, outlook: Outlook) -> None:
    board = BedBoard.of(viewer)
    if board is None:  # a forecast published by an earlier release
        st.info("The position appears after the next refresh.")
        corrections.show(viewer, outlook)
        return
    has_levels = board.has_levels
    rows, columns = meeting.kinds(board, outlook) if has_levels else meeting.wards(board, outlook)
    title = "Beds by level of care" if has_levels else "Beds by unit"
    picked = tables.worklist(rows, columns, title=title, ids="id", key=PICKED, height=330)
    st.caption(f"{headline.position(board)} {headline.last_night(outlook)}  \n{_legend(board)}")
    kind = board.places.loc[rows.index[rows["id"] == picked][0] if picked else _tightest(board)]
    side_by_side = len(board.waiting) and len(board.times)
    queue, chart = st.columns([1.5, 1], gap="medium") if side_by_side else (st.container(), st.container())
    with queue:
        _waiting(board)
    if len(board.times):
        with chart:
            _hours(board, kind)
    if has_levels:
        _wards(board, outlook, kind if picked else None)
    corrections.show(viewer, outlook)


def _legend(board: BedBoard) -> str:
    if board.places["open"].isna().all():
        return "Import `beds.csv`, or use **Correct beds**, to see free beds."
    later = (
        "Later hours, with 80% ranges, count everyone waiting. A step-down stays put until a bed is free."
        if len(board.times)
        else "The export has no times of day, so there is no forecast by hour."
    )
    return f"Free is staffed, less blocked and occupied. {later}"


def _tightest(board: BedBoard) -> int:
    free = board.hours.groupby("place")["free"].min().reindex(board.kinds.index).dropna()
    return free.idxmin() if len(free) else board.places.index[-1]


def _waiting(board: BedBoard) -> None:
    if len(board.waiting):
        tables.table(*meeting.waiting(board), title="Waiting for a bed", height=300)
    if lapsed := board.hospital["lapsed_requests"]:
        st.caption(f"Left out: {counted(lapsed, 'old bed request')} that nobody closed.")


def _hours(board: BedBoard, kind: pd.Series) -> None:
    rows = board.hours[(board.hours["place"] == kind.name) & (board.hours["at"] <= board.times.max())]
    has_beds = bool(rows["open"].notna().any())
    middle, low, high = meeting.free_or_patients(rows, has_beds)
    marks = [
        charts.line("Free beds" if has_beds else "Patients", rows["at"], middle),
        charts.band("80% range", rows["at"], low, high),
    ]
    if has_beds:
        emergencies = rows["emergency"].round(1)
        marks += [charts.line("Emergencies to come, in all", rows["at"], emergencies, 1), charts.rule(y=0)]
    numbers = rows.assign(
        time=[clock(at, board.now) for at in rows["at"]], free=middle, fewest_free=low, most_free=high
    )
    titles = HOURS if has_beds else HOURS | {"free": "Patients"}
    st.markdown(f"**{plain(kind['name'])}, hour by hour**")
    charts.show(
        marks,
        numbers[list(titles)].round(1).rename(columns=titles),
        title="Hour by hour",
        y=Axis("Beds", zero=has_beds, whole=True),
        height=260,
    )


def _wards(board: BedBoard, outlook: Outlook, kind: pd.Series | None) -> None:
    rows, columns = meeting.wards(board, outlook)
    if kind is not None and kind["scope"] == LEVEL:
        rows = rows[(rows[KIND] == kind[KIND]).all(axis=1)]
        st.button("Show every unit", on_click=st.session_state.pop, args=[PICKED], type="tertiary")
    tables.table(rows, [Column("Unit", "name", "strong", below="kind"), *columns[1:]], title="Beds by unit")
