"""Each team's work across the hospital, in the order in which it would free beds."""

from enum import StrEnum

import pandas as pd

from hospflow_core.inpatient.days import DAY
from hospflow_core.inpatient.delays import waiting
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import dicts, lists_by_stay
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.viewer import Viewer

NO_TEAM = "No team yet"  # for a barrier in someone's own words
SUNDAY = 6


class Effect(StrEnum):
    """What a team's work on a patient would do, the most first."""

    FREES = "frees a bed"  # the patient is ready or due out, and nothing else is open
    SHARED = "needs others too"  # ready or due out, but another team's work or a treatment remains
    LATER = "not due yet"


def queues(viewer: Viewer) -> pd.DataFrame:
    """A row for each `team` and patient, with that team's `work`, for those who could leave by tomorrow or later."""
    return _work(viewer, Board(viewer).today + DAY)


def by_team(rows: pd.DataFrame) -> pd.DataFrame:
    """Each team's patients by `Effect`. No patient is counted as freed by two teams."""
    counts = pd.crosstab(rows["team"], rows["effect"]).reindex(columns=list(Effect), fill_value=0)
    return counts.sort_values(list(Effect), ascending=False, kind="stable")


def weekend_ends(board: Board) -> pd.Timestamp:
    return board.today + (SUNDAY - board.today.weekday()) * DAY


def weekend(viewer: Viewer) -> pd.DataFrame:
    """The rows of the queues for those who could leave by Sunday night."""
    rows = _work(viewer, weekend_ends(Board(viewer)))
    return rows[rows["effect"] != Effect.LATER]


@cached
def _work(viewer: Viewer, last_day: pd.Timestamp) -> pd.DataFrame:
    """A patient is due if ready, ordered out, or expected out by `last_day`.

    With no date from the team, so is one who would be likely to leave today if one barrier were cleared.
    Treatment does not hold back a patient whom a clinician has called ready.
    """
    patients, barriers = waiting.everyone(viewer), waiting.open_barriers(viewer)
    patients = patients[~patients["comfort_care"]]
    work = barriers[barriers["actionable"]].fillna({"team": NO_TEAM})
    best = work.groupby("stay_id")["chance_if_cleared"].max()
    is_cleared = patients["is_ready"] | patients["ordered_at"].notna()
    is_close = ~patients["by_team"] & (patients["stay_id"].map(best) >= Board(viewer).line)
    treatments = lists_by_stay(barriers[~barriers["actionable"]], "label", patients)
    patients = patients.assign(
        is_due=is_cleared | is_close | (patients["leaves_on"] <= last_day),
        is_cleared=is_cleared,
        teams=lists_by_stay(work.drop_duplicates(["stay_id", "team"]), "team", patients),
        being_treated=[[] if cleared else own for cleared, own in zip(is_cleared, treatments, strict=True)],
    )

    items: dict[tuple[str, str], list[dict]] = {}
    for item in dicts(
        work[["stay_id", "team", "barrier", "label", "evidence", "evidence_at", "has_clock", "known_at"]]
    ):
        items.setdefault((item["stay_id"], item["team"]), []).append(item)
    rows = pd.DataFrame(list(items), columns=["stay_id", "team"], dtype="str")
    rows = rows.assign(work=pd.Series(list(items.values()), dtype=object)).merge(patients)
    others = [
        [one for one in teams if one != own] for own, teams in zip(rows["team"], rows["teams"], strict=True)
    ]
    rows = rows.assign(other_teams=pd.Series(others, dtype=object))
    is_alone = rows["other_teams"].map(len).eq(0) & rows["being_treated"].map(len).eq(0)
    rank = (~is_alone).astype(int).where(rows["is_due"], 2)
    rows = rows.assign(rank=rank, effect=rank.map(dict(enumerate(map(str, Effect)))).astype("str"))
    order = {"rank": True, "is_cleared": False, "ready_since": True, "leaves_on": True, "p_three_days": False}
    rows = rows.sort_values(
        [*order, "stay_id", "team"], ascending=[*order.values(), True, True], ignore_index=True
    )
    return rows.assign(place=rows.groupby("team").cumcount() + 1)
