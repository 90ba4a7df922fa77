"""What the page's views share."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dashboard import takeaway
from dashboard.tables import Column
from dashboard.units import chosen_unit, covered
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import dicts
from hospflow_core.inpatient.huddle.published import TASK
from hospflow_core.workspace import wording

WHO = ["unit", "bed", "patient_id", "record_number", "name"]  # the first columns of an export
PATIENT = Column("Patient", "name", "strong", below="place")


def toolbar() -> DeltaGenerator:
    return st.container(horizontal=True, vertical_alignment="center")


def unit_of(board: Board) -> str | None:
    return chosen_unit(board.viewer, board.everyone["unit"].unique(), "collapsed")


def on_unit(rows: pd.DataFrame, unit: str | None) -> pd.DataFrame:
    return rows if unit is None else rows[rows["unit"] == unit]


def placed(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(place=(rows["bed"].astype("str") + " · ").fillna("") + rows["unit"])


def days(board: Board, dates: pd.Series) -> pd.Series:
    return pd.Series([wording.day(day, board.today) for day in dates.tolist()], dates.index, "str")


def leaving(board: Board, rows: pd.DataFrame) -> pd.DataFrame:
    """Adds `leaving`, and whose word that is."""
    whose = rows["by_team"].map({True: "team’s date", False: "model’s date"}).astype("str")
    waited = rows["days_waiting"].map(lambda count: wording.counted(count, "day"), na_action="ignore")
    is_ordered = rows["ordered_at"].notna()
    return rows.assign(
        leaving=days(board, rows["leaves_on"])
        .replace("", "over 2 weeks")
        .mask(is_ordered, "Ordered")
        .mask(rows["is_ready"], "Ready"),
        whose=whose.mask(is_ordered, "").mask(
            rows["is_ready"], waited.astype("str").replace("0 days", "since today")
        ),
    )


def take_away(
    board: Board,
    name: str,
    title: str,
    unit: str | None,
    rows: pd.DataFrame,
    exported: Sequence[str],
    **values: object,
) -> None:
    """Export the rows, or print them with the template of that `name`."""
    if rows.empty:
        return
    takeaway.export(board.viewer, name, rows[list(exported)])
    takeaway.print_button(
        board.viewer,
        f"delays/{name}_sheet.html",
        f"{title}, {covered(board.viewer, unit)}",
        lambda: {"board": board, "rows": dicts(rows), **values},
        rows["patient_id"].tolist(),
        task=TASK,
    )
