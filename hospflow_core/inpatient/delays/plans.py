"""Each patient's discharge plan as it stands: the chart's statements, its barriers, and people's corrections."""

from typing import Any

import pandas as pd

from hospflow_core.inpatient.delays import corrections
from hospflow_core.inpatient.delays.corrections import CORRECTIONS, NOT_STARTED, PLACE, STEP_OF
from hospflow_core.inpatient.huddle import records
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.lookups import among, dicts, of_stay
from hospflow_core.inpatient.readiness.published import STATEMENTS, Source, Topic
from hospflow_core.inpatient.readiness.spells import spells
from hospflow_core.inpatient.readiness.statements import shaped
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.viewer import Viewer

HOME, HOME_CARE, FACILITY, HOSPICE = "Home", "Home with care", "Facility", "Hospice"
DESTINATIONS = {
    "home": HOME,
    "home_care": HOME_CARE,
    "facility": FACILITY,
    "hospice": HOSPICE,
    "transfer": "Another hospital",
}
NAMED_PLACE = "A named place"  # what stands for free text on a wall screen

# What a barrier says of the destination. A later one outranks an earlier.
_POINTS_TO = {
    **dict.fromkeys(("services", "visiting_nurse", "home_infusion"), HOME_CARE),
    "placement": FACILITY,
    "hospice": HOSPICE,
}
_CLEARED_BY = STEP_OF | dict.fromkeys(_POINTS_TO, "accepted")


def plan_of(board: Board, stay_id: str) -> dict[str, Any]:
    """One row of `plans`."""
    (plan,) = dicts(of_stay(plans(board.viewer), stay_id))
    if not board.discreet:
        return plan
    place = plan["destination"]
    shown = {name: plan[name] for name in ("step", "ready_since", "authorisation_ends")}
    return shown | {"destination": place if place in (None, *DESTINATIONS.values()) else NAMED_PLACE}


@cached
def plans(viewer: Viewer) -> pd.DataFrame:
    """For everyone in a bed: `ready_since`, `destination`, `step` and `authorisation_ends`, where known.

    Each topic has its `_evidence`, `_source`, `_at` and `_has_clock`.
    """
    board, said = Board(viewer), statements(viewer)
    stays = board.everyone["stay_id"]
    latest = pd.Series([board.today, *said["at"].nlargest(1)]).max()  # a sender's clock may run ahead
    ready = spells(said, pd.Series(latest, stays)).query("ended_at.isna()").set_index("stay_id")
    ready = ready.assign(value=ready["ready_at"], at=ready["ready_at"])
    topics = {
        Topic.READY: ready,
        Topic.DESTINATION: _destinations(said, _implied_destinations(viewer)),
        Topic.STEP: _steps(said, *_implied_steps(viewer)),
        Topic.AUTHORISATION: _newest(said, Topic.AUTHORISATION),
    }
    parts = ["value", "evidence", "source", "at", "has_clock"]
    rows = pd.concat(
        [found[parts].reindex(stays).add_prefix(f"{topic}_") for topic, found in topics.items()], axis=1
    )
    rows = rows.rename(columns={f"{topic}_value": topic.value for topic in Topic})
    ends = pd.to_datetime(rows["authorisation_ends"], format="%Y-%m-%d", errors="coerce")
    rows = rows.assign(
        confirmed_at=ready["confirmed_at"],
        doubt=ready["doubt"],
        step=rows["step"].mask(rows["step"] == NOT_STARTED),
        authorisation_ends=ends,
        authorisation_unread=rows["authorisation_ends"].notna() & ends.isna(),
    )
    return rows.rename(columns={"ready": "ready_since"}).reset_index()


@cached
def statements(viewer: Viewer) -> pd.DataFrame:
    """The chart's and people's, oldest first."""
    charted = viewer.read(STATEMENTS)
    board = Board(viewer)
    by_hand = corrections.as_statements(
        records.read(viewer, CORRECTIONS, board.listed["stay_id"]), board.marks
    )
    rows = pd.concat([shaped(pd.DataFrame() if charted is None else charted), by_hand])
    return rows.sort_values("at", kind="stable", ignore_index=True)


def in_words(destinations: pd.Series) -> pd.Series:
    """A disposition as the ward says it. A place's name stays as it is."""
    return destinations.str.lower().str.replace(" ", "_").map(DESTINATIONS).astype("str").fillna(destinations)


def is_settled(barriers: pd.Series, raised_at: pd.Series, steps: pd.Series, steps_at: pd.Series) -> pd.Series:
    """Row for row, whether a step at or past the one that clears the barrier was reached since it was raised."""
    return (steps.map(PLACE) >= barriers.map(_CLEARED_BY).map(PLACE)) & (steps_at >= raised_at)


def _newest(said: pd.DataFrame, topic: Topic) -> pd.DataFrame:
    """By stay. A value that the chart merely repeats is no news, so it does not undo a correction."""
    rows = said[said["topic"] == topic]
    charted = rows[rows["source"] != Source.HAND]
    repeats = charted.index[charted["value"] == charted.groupby("stay_id")["value"].shift()]
    return rows.drop(repeats).drop_duplicates("stay_id", keep="last").set_index("stay_id")


def _from_barriers(found: pd.DataFrame, meanings: dict[str, str]) -> pd.DataFrame:
    """Barriers or milestones as statements. A copied sentence dates from its first writing."""
    rows = found[among(found["barrier"], pd.Index(meanings))]
    return shaped(
        rows.assign(
            value=rows["barrier"].map(meanings),
            at=rows.filter(["first_known_at", "evidence_at"]).min(axis=1).fillna(rows["recorded_at"]),
            has_clock=rows["has_clock"].ne(False),
            source=rows["evidence"]
            .astype("str")
            .str.startswith("“")
            .map({True: Source.NOTE, False: Source.ORDER})
            .mask(rows["known_at"].isna(), Source.HAND),
            evidence=rows["evidence"].fillna("Barrier added by " + rows["author"]),
        )
    )


def _reached_and_raised(viewer: Viewer) -> tuple[pd.DataFrame, pd.DataFrame]:
    board = Board(viewer)
    return board.milestones[~board.milestones["struck"]], board.barriers[board.barriers["open"]]


@cached
def _implied_destinations(viewer: Viewer) -> pd.DataFrame:
    rows = pd.concat([_from_barriers(found, _POINTS_TO) for found in _reached_and_raised(viewer)])
    return rows.sort_values("at", kind="stable").drop_duplicates("stay_id", keep="last").set_index("stay_id")


def _destinations(said: pd.DataFrame, implied: pd.DataFrame) -> pd.DataFrame:
    """As stated; failing that, as the barriers imply."""
    stated = _newest(said, Topic.DESTINATION)
    stated = stated.assign(value=in_words(stated["value"]))
    return pd.concat([stated, implied.drop(stated.index, errors="ignore")])


@cached
def _implied_steps(viewer: Viewer) -> tuple[pd.DataFrame, pd.Series]:
    """The steps that the barriers show, and by stay the place of the first step that an open one waits for."""
    reached, raised = _reached_and_raised(viewer)
    is_asked = raised["barrier"].isin(["placement", "hospice"]) | raised["evidence"].str.endswith(
        " ordered", na=False
    )
    implied = pd.concat(
        [
            _from_barriers(raised[is_asked], dict.fromkeys(("placement", "hospice", "services"), "referred")),
            _from_barriers(reached, dict.fromkeys(_POINTS_TO, "referred")),
            _from_barriers(reached, _CLEARED_BY),
        ]
    )
    return implied, raised["barrier"].map(_CLEARED_BY).map(PLACE).groupby(raised["stay_id"]).min()


def _steps(said: pd.DataFrame, implied: pd.DataFrame, first_open: pd.Series) -> pd.DataFrame:
    """As stated, unless newer barriers show more progress.

    A cleared barrier counts only while no earlier step's is open: a ride that is promised does not find a bed.
    """
    stated = _newest(said[said["barrier"].isna()], Topic.STEP)
    implied = pd.concat(
        [implied, said[said["barrier"].notna() & (said["topic"] == Topic.STEP)]], ignore_index=True
    )
    place, before = implied["value"].map(PLACE), stated.reindex(implied["stay_id"]).set_axis(implied.index)
    is_blocked = place >= implied["stay_id"].map(first_open)
    is_news = before["at"].isna() | ((implied["at"] > before["at"]) & (place > before["value"].map(PLACE)))
    implied = implied.assign(place=place)[is_news & ~is_blocked].sort_values("place")
    furthest = implied.drop_duplicates("stay_id", keep="last").set_index("stay_id")
    return pd.concat([stated.drop(furthest.index, errors="ignore"), furthest])
