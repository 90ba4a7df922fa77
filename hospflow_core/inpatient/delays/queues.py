"""Each team's work across the hospital, in the order in which it would free beds."""

from enum import StrEnum

import pandas as pd

from hospflow_core.inpatient.days import DAY
from hospflow_core.inpatient.delays import waiting
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import among, dicts, lists_by_stay
from hospflow_core.inpatient.huddle.records import Mark
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.viewer import Viewer

NO_TEAM = "No team yet"  # for a barrier in someone's own words
WEEKEND_COVER = "Weekend cover"
SUNDAY = 6
_ONCE_ACCEPTED = ["authorised", "transport"]  # steps that many patients do not need
_OF_AN_ITEM = [
    "stay_id",
    "team",
    "barrier",
    "next_step",
    "label",
    "evidence",
    "evidence_at",
    "has_clock",
    "known_at",
]


class Effect(StrEnum):
    """What a team's work on a patient would do, the most first."""

    FREES = "frees a bed"  # the patient is ready or due out, and nothing else is open
    SHARED = "needs others too"  # ready or due out, but another team's work or a treatment remains
    UNCHARTED = "not known"  # ready, and the next step is only inferred
    CLEAR = "nothing to chase"  # due out on a Saturday or Sunday; only on the weekend list
    LATER = "not due yet"


def queues(viewer: Viewer) -> pd.DataFrame:
    """A row for each `team` and patient, with that team's `work`, for those due out by tomorrow, then the rest."""
    return _work(viewer, Board(viewer).today + DAY, for_weekend=False)


def by_team(rows: pd.DataFrame) -> pd.DataFrame:
    """Each team's patients by `Effect`. No patient is counted as freed by two teams."""
    counts = pd.crosstab(rows["team"], rows["effect"]).reindex(columns=list(Effect), fill_value=0)
    return counts.sort_values(list(Effect), ascending=False, kind="stable")


def done_today(board: Board) -> pd.DataFrame:
    """The barriers that somebody has resolved today."""
    rows = board.barriers.fillna({"team": NO_TEAM})
    return rows[~rows["open"] & (rows["mark"] == Mark.RESOLVED) & (rows["recorded_at"] >= board.today)]


def weekend_ends(board: Board) -> pd.Timestamp:
    return board.today + (SUNDAY - board.today.weekday()) * DAY


def weekend(viewer: Viewer) -> pd.DataFrame:
    """The rows of the queues for those who could leave by Sunday night, and those for its cover to review."""
    rows = _work(viewer, weekend_ends(Board(viewer)), for_weekend=True)
    return rows[rows["effect"] != Effect.LATER]


@cached
def _work(viewer: Viewer, last_day: pd.Timestamp, for_weekend: bool) -> pd.DataFrame:
    """A patient is due if ready, ordered out, or expected out by `last_day`.

    With no date from the team, so is one who would be likely to leave today if one barrier were cleared.
    Treatment does not hold back a patient whom a clinician has called ready, and poor mobility does not count
    against the team that is to assess it. A step that is only inferred frees no bed, and holds up another team's
    only while no place has accepted the patient.
    """
    patients, barriers = waiting.everyone(viewer), waiting.open_barriers(viewer)
    patients = patients[~patients["comfort_care"]]
    work = barriers[barriers["actionable"]].fillna({"team": NO_TEAM})
    if for_weekend:
        is_due = patients["leaves_on"].between(last_day - DAY, last_day) & patients["ordered_at"].isna()
        reviews = patients.loc[is_due & ~among(patients["stay_id"], work["stay_id"]), ["stay_id"]]
        work = pd.concat([work, reviews.assign(team=WEEKEND_COVER, label="Review for discharge")])
    best = work.groupby("stay_id")["chance_if_cleared"].max()
    is_cleared = patients["is_ready"] | patients["ordered_at"].notna()
    is_close = ~patients["by_team"] & (patients["stay_id"].map(best) >= Board(viewer).line)
    holding = work[~work["next_step"].isin(_ONCE_ACCEPTED)]
    patients = patients.assign(
        is_due=is_cleared | is_close | (patients["leaves_on"] <= last_day),
        is_cleared=is_cleared,
        teams=lists_by_stay(holding.drop_duplicates(["stay_id", "team"]), "team", patients),
    )

    items: dict[tuple[str, str], list[dict]] = {}
    for item in dicts(work[_OF_AN_ITEM]):
        items.setdefault((item["stay_id"], item["team"]), []).append(item)
    rows = pd.DataFrame(list(items), columns=["stay_id", "team"], dtype="str")
    rows = rows.assign(work=pd.Series(list(items.values()), dtype=object)).merge(patients)
    others = [
        [one for one in teams if one != own] for own, teams in zip(rows["team"], rows["teams"], strict=True)
    ]
    rows = rows.assign(other_teams=pd.Series(others, dtype=object), being_treated=_treatments(rows, barriers))
    is_inferred = rows["work"].map(lambda work: all(one["next_step"] for one in work)).astype(bool)
    is_alone = rows["other_teams"].map(len).eq(0) & rows["being_treated"].map(len).eq(0)
    effect = pd.Series(Effect.SHARED, rows.index, "str").case_when(
        [
            (rows["team"] == WEEKEND_COVER, Effect.CLEAR),
            (~rows["is_due"], Effect.LATER),
            (is_inferred, Effect.UNCHARTED),
            (is_alone, Effect.FREES),
        ]
    )
    rows = rows.assign(effect=effect, rank=pd.Index(list(Effect)).get_indexer(effect))
    order = {"rank": True, "is_cleared": False, "ready_since": True, "leaves_on": True, "p_three_days": False}
    rows = rows.sort_values(
        [*order, "stay_id", "team"], ascending=[*order.values(), True, True], ignore_index=True
    )
    return rows.assign(
        position=rows.groupby("team").cumcount() + 1,
        to_do=rows["work"].map(lambda work: [one["label"] for one in work]),
    )


def _treatments(rows: pd.DataFrame, barriers: pd.DataFrame) -> pd.Series:
    """Row for row, those that would still hold the patient once the team's work is done."""
    found = rows.loc[~rows["is_cleared"], ["stay_id", "team"]].reset_index(names="row")
    found = found.merge(barriers[~barriers["actionable"]], on="stay_id", suffixes=("", "_treating"))
    found = found[(found["category"] != "mobility") | (found["team"] != found["team_treating"])]
    return lists_by_stay(found.assign(stay_id=found["row"]), "label", rows.assign(stay_id=rows.index))
