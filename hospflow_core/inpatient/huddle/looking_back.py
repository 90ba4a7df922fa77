"""The board against earlier mornings: what changed, and what this one promised."""

import pandas as pd

from hospflow_core.inpatient.huddle import published, records, team
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import among, dicts
from hospflow_core.workspace import results, wording
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.viewer import Viewer

_LISTED = [
    *("patient_id", "name", "record_number", "unit", "bed"),
    *("comfort_care", "p_discharge", *team.CHARTED),
]


def last_morning(board: Board) -> pd.Timestamp | None:
    """The day of the list before this one, if there was one in the past week."""
    day = board.everyone["last_morning"].max()
    return None if pd.isna(day) else day


def changes(board: Board) -> dict[str, pd.DataFrame]:
    """The patients to whom each kind of change has happened since the last morning."""
    return _changes(board.viewer, board.unit, board.line)


@cached
def _changes(viewer: Viewer, unit: str | None, line: float) -> dict[str, pd.DataFrame]:
    board = Board(viewer, unit, line)
    shown = ["stay_id", "name", "unit", "bed", "admitted_at", "p_discharge", "newly_raised", "newly_reached"]
    here = board.listed[[*shown, "patient_id", "before_unit", "before_p_discharge"]]
    gone = board.in_unit(board.read(published.GONE))
    return {
        "now_likely": here[(here["p_discharge"] >= board.line) & ~(here["before_p_discharge"] >= board.line)],
        "raised": here[here["newly_raised"].map(len) > 0],
        "reached": here[here["newly_reached"].map(len) > 0],
        "arrived": here[here["unit"] != here["before_unit"]],
        "moved_on": _moved_on(board),
        "gone": gone[gone["day"] >= (last_morning(board) or board.day)],
    }


def _moved_on(board: Board) -> pd.DataFrame:
    """Those on the last morning's list who are now on a unit, `to_unit`, that the board does not show."""
    since = last_morning(board) or board.day
    rows = board.in_unit(first_lists(board.viewer, (board.day - since).days))
    rows = rows[(rows["day"] == since) & ~among(rows["stay_id"], board.listed["stay_id"])]
    anywhere = results.latest(board.viewer.workspace, published.PATIENTS)
    assert anywhere is not None
    return rows.merge(anywhere[["stay_id"]].assign(to_unit=anywhere["unit"]))


def whereabouts(board: Board, stays: list[str]) -> list[str]:
    """In words, what became of patients who are no longer on the board."""
    gone = board.read(published.GONE)
    ends = {
        one[
            "stay_id"
        ]: f"{'Died' if one['died'] else 'Left'} {wording.time(one['discharged_at'], board.today)}"
        for one in dicts(gone[among(gone["stay_id"], pd.Index(stays))])
    }
    return [ends.get(stay, "No longer on this unit") for stay in stays]


def promises(board: Board) -> pd.DataFrame:
    """Those on this morning's list whom the team had for today by noon, and whether they `left`."""
    rows = board.in_unit(first_lists(board.viewer, 0)).query("not comfort_care")
    rows = rows.merge(board.read(published.DEPARTURES).drop(columns="patient_id"), how="left")
    rows = team.morning_word(rows, *dates_given(board, rows))
    return rows[rows["by_team"]]


@cached
def first_lists(viewer: Viewer, days: int) -> pd.DataFrame:
    """Each `day`'s first list."""
    rows = viewer.mornings(published.PATIENTS, days)
    assert rows is not None  # today's is there
    return rows[_LISTED].assign(day=rows["published_as_of"].dt.normalize())


def dates_given(board: Board, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every date charted, and every call made here for these stays."""
    charted = board.viewer.read(published.CHARTED_DATES)
    if charted is None:  # format 1 kept only the date that each list showed
        charted = first_lists(board.viewer, published.DAYS_SCORED)
    return charted, records.read(board.viewer, records.CALLS, rows["stay_id"])
