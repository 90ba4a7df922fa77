"""Patients who were expected out and stayed, until somebody says why."""

from datetime import date

import numpy as np
import pandas as pd

from hospflow_core.inpatient.days import DAY
from hospflow_core.inpatient.delays.causes import Proposals
from hospflow_core.inpatient.huddle import looking_back, published, records, team
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import among
from hospflow_core.workspace import results
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.viewer import Viewer

DAYS_ASKED = 14  # after which nobody remembers the reason
_WHO = ["stay_id", "patient_id", "name", "record_number", "unit", "bed"]
_REASON = ["stay_id", "expected_on", "cause", "author", "recorded_at"]


def delays(board: Board) -> pd.DataFrame:
    """A row for each delay, from `expected_on`, that `needs_cause`, is still counting or was explained today.

    Days in a row with no reason are one delay. A patient who `has_left` is asked about for a week.
    One that needs a cause has the columns of `Proposals.added_to`.
    """
    return _delays(board.viewer, board.unit)


@cached
def _delays(viewer: Viewer, unit: str | None) -> pd.DataFrame:
    board = Board(viewer, unit)
    patients, proposals = _patients(board), Proposals(board)
    given = records.read(board.viewer, records.DELAYS, patients["stay_id"])
    reasons = given.drop_duplicates(["stay_id", "expected_on"], keep="last")[_REASON].sort_values(
        "expected_on"
    )
    is_avoidable = ~reasons["stay_id"].duplicated(keep="last") & (reasons["cause"] != records.Cause.CLINICAL)
    waits = proposals.waits()
    waits = waits[~among(waits["stay_id"], reasons["stay_id"][is_avoidable])]
    missed = _missed_days(board, patients[~patients["comfort_care"]], waits)
    waiting = _unexplained(missed, given)
    asked_again = waiting["stay_id"][waiting["expected_on"] == board.day - DAY]
    is_counting = (
        is_avoidable
        & among(reasons["stay_id"], board.listed["stay_id"])
        & ~among(reasons["stay_id"], asked_again)
    )
    shown = reasons[is_counting | (reasons["recorded_at"] >= board.today)]
    waiting = proposals.added_to(waiting)
    rows = pd.concat([waiting, shown.drop_duplicates("stay_id", keep="last")])
    rows = rows.merge(missed, how="left").merge(patients)
    rows = rows.assign(needs_cause=rows["cause"].isna(), expected_by=rows["expected_by"].fillna(""))
    # A new reason for an older delay starts last night, and leaves the nights before to the old one.
    is_older = (rows["recorded_at"] < board.today) & ~rows["has_left"]
    rows["reason_from"] = rows["expected_on"].mask(is_older, rows["expected_on"].clip(lower=board.day - DAY))
    return rows.sort_values(["has_left", "bed_order", "stay_id", "expected_on"], ignore_index=True)


def proposed(delay: dict) -> list[tuple[str, date, records.Cause]]:
    """The causes to give on accepting a row's proposal. Nights that were still for treatment are not avoidable."""
    if delay["proposed"] is None:
        return []
    stay, first, cause = delay["stay_id"], delay["expected_on"], records.Cause(delay["proposed"])
    if cause is records.Cause.CLINICAL or (delay["treated_until"] or first) <= first:
        return [(stay, first.date(), cause)]
    return [(stay, first.date(), records.Cause.CLINICAL), (stay, delay["treated_until"].date(), cause)]


@cached
def _lists(viewer: Viewer) -> pd.DataFrame:
    """What each `day`'s first list said, on any unit: a patient may have come from one that is not the viewer's."""
    rows = results.mornings(viewer.workspace, published.PATIENTS, DAYS_ASKED)
    assert rows is not None  # today's is there
    return rows[["stay_id", "comfort_care"]].assign(
        day=rows["published_as_of"].dt.normalize(), by_model=rows["p_discharge"] >= rows["line"]
    )


def _patients(board: Board) -> pd.DataFrame:
    """Those in a bed and those who left this week, each with the `last_day` that they are known to have reached."""
    here = board.patients[[*_WHO, "bed_order", "barriers", "comfort_care", "ordered_at"]]
    gone = board.in_unit(board.read(published.GONE))
    lists = _lists(board.viewer)
    gone = gone[_WHO].assign(
        last_day=gone["discharged_at"].dt.normalize(),
        comfort_care=gone["died"] | among(gone["stay_id"], lists["stay_id"][lists["comfort_care"]]),
    )
    return pd.concat([here.assign(has_left=False, last_day=board.day), gone.assign(has_left=True)])


def _missed_days(board: Board, patients: pd.DataFrame, waits: pd.DataFrame) -> pd.DataFrame:
    """Each day, list or no list, on which a patient was expected out and stayed the night.

    The team expected them if that day was its date at noon or at the end of the day, or that of the order.
    The model's guess counts only where the chart bears it out: that day, a wait held the patient and no treatment.
    """
    days = pd.DataFrame({"day": pd.date_range(end=board.day - DAY, periods=DAYS_ASKED, unit="us")})
    rows = patients[["stay_id", "last_day", "ordered_at"]].merge(days, how="cross").query("day < last_day")
    lists = _lists(board.viewer)
    rows = rows[rows["day"] >= lists["day"].min()].merge(lists[["stay_id", "day", "by_model"]], how="left")
    given = looking_back.dates_given(board, rows)
    at_noon, at_night = (
        rows["day"] == team.dates_at(rows["stay_id"], rows["day"] + time, *given)["team_date"]
        for time in (team.MORNING_ENDS, DAY - team.INSTANT)
    )
    is_borne_out = waits.set_index("stay_id")["since"].reindex(rows["stay_id"]).to_numpy() <= rows["day"]
    by_team = at_noon | at_night | (rows["ordered_at"].dt.normalize() == rows["day"])
    rows = rows.assign(by_model=rows["by_model"].eq(True) & (by_team | is_borne_out), by_team=by_team)
    rows = rows.assign(expected_on=rows["day"], expected_by=_expected_by(rows))
    return rows.loc[rows["expected_by"] != "", ["stay_id", "expected_on", "expected_by"]]


def _expected_by(rows: pd.DataFrame) -> np.ndarray:
    by_model, by_team = rows["by_model"], rows["by_team"]
    return np.select([by_model & by_team, by_model, by_team], ["Model and team", "Model", "Team"], "")


def _unexplained(missed: pd.DataFrame, reasons: pd.DataFrame) -> pd.DataFrame:
    """The first day of each delay that has no reason.

    A reason covers its own day, and the missed days that follow in a row up to when it was first given.
    """
    follows = missed.groupby("stay_id")["expected_on"].diff() == DAY
    missed = missed[["stay_id", "expected_on"]].assign(run=(~follows).cumsum())
    given = reasons.groupby(["stay_id", "expected_on"], as_index=False)["recorded_at"].min()
    missed = missed.merge(given, how="left")
    given_on = missed.groupby("run")["recorded_at"].ffill().dt.normalize()
    waiting = missed[missed["recorded_at"].isna() & ~(missed["expected_on"] < given_on)]
    starts = waiting.groupby("stay_id")["expected_on"].diff() != DAY
    return waiting.loc[starts, ["stay_id", "expected_on"]]
