"""`patient-view`: the chance of discharge with its barriers, and the risk of readmission."""

import pandas as pd

from dashboard.server.cds_hooks.card import Card, card
from dashboard.server.cds_hooks.requests import Context
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.published import PATIENTS
from hospflow_core.readmission.published import RISKS
from hospflow_core.workspace import merges
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.viewer import Viewer
from hospflow_core.workspace.wording import chance, counted, day


def cards(viewer: Viewer, patient_id: str, _: Context) -> list[Card]:
    ids = merges.ids_of(viewer.workspace, patient_id)  # a merge may have come in since the refresh

    def own(result: Result) -> list[pd.Series]:
        rows = viewer.read(result)
        if rows is None:
            return []
        return [row for _, row in rows[rows["patient_id"].isin(ids) & ~rows["comfort_care"]].iterrows()]

    return [
        *(_discharge(viewer, row) for row in own(PATIENTS)),
        *(_readmission(viewer, row) for row in own(RISKS)),
    ]


def _discharge(viewer: Viewer, stay: pd.Series) -> Card:
    board = Board(viewer, stay["unit"] if pd.notna(stay["unit"]) else None)
    found = board.barriers
    standing = found[(found["stay_id"] == stay["stay_id"]) & found["open"]]
    points = [
        f"{one.label}: {one.evidence}" if one.evidence else one.label
        for one in standing.fillna({"evidence": ""}).itertuples()
    ]
    if not points and viewer.workspace.late_feeds(["events"]):
        barriers = "barriers unknown"
    elif points or (board.findings["stay_id"] == stay["stay_id"]).any():
        barriers = f"{counted(len(points), 'barrier')} found"
    else:
        barriers = "no chart data on barriers"
    summary = f"{chance(stay['p_discharge'])} chance of leaving on {day(board.day)}; {barriers}"
    return card(viewer.workspace, PATIENTS.task, stay, summary, points)


def _readmission(viewer: Viewer, stay: pd.Series) -> Card:
    summary = f"Readmission risk is {stay['band']}: {chance(stay['p_readmit'])}"
    return card(viewer.workspace, RISKS.task, stay, summary, stay["reasons"])
