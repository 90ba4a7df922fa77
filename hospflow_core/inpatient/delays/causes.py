"""The reason for a delay that a patient's barriers and plan suggest."""

import numpy as np
import pandas as pd

from hospflow_core.inpatient.delays import plans, waiting
from hospflow_core.inpatient.huddle.board import NOT_READY, Board
from hospflow_core.inpatient.huddle.lookups import among
from hospflow_core.inpatient.huddle.records import Cause
from hospflow_core.workspace.viewer import Viewer

# In the order in which they hold a patient: a ride is no use without a bed to go to.
_WAITS = {
    Cause.PAYER: "payer_approval finances",
    Cause.FACILITY: "placement hospice dialysis_place housing",
    Cause.HOME_CARE: "services visiting_nurse home_infusion social_support",
    Cause.EQUIPMENT: "equipment",
    Cause.REQUEST: "family",
    Cause.IN_HOUSE: "take_home_medicines teaching",
    Cause.TRANSITION: "referral guardianship",
    Cause.TRANSPORT: "ride",
}
BY_BARRIER = {barrier: cause for cause, barriers in _WAITS.items() for barrier in barriers.split()}
_RANKS = {cause: rank for rank, cause in enumerate([Cause.CLINICAL, *_WAITS])}
_LAST = len(_RANKS)
_WITH_AN_END = ["medicines", "devices", "procedures"]  # a normal result does not say when it became normal
_HALF_A_DAY = pd.Timedelta(hours=12)


class Proposals:
    def __init__(self, board: Board) -> None:
        rows = board.findings[board.findings["reached"]]
        earlier = rows.get("earlier_evidence_at", pd.NaT)  # format 1 has none
        reached = rows[["stay_id", "barrier", "evidence_at"]].assign(earlier_evidence_at=earlier)
        reached = reached.merge(board.catalogue)
        ready, barriers = waiting.ready(board.viewer), waiting.open_barriers(board.viewer)
        is_set_aside = ~barriers["actionable"] & among(barriers["stay_id"], ready["stay_id"])
        self._open, self._ended = _first_open(barriers[~is_set_aside], reached), _ended_waits(reached)
        self._ready, self._planned = ready["stay_id"], _planned(board.viewer, ready)
        # Whatever is charted, treatment accounts for no night after a clinician called the patient ready.
        ready_on = ready.set_index("stay_id")["ready_since"].dt.normalize()
        ended = _treated_until(reached, board.day)
        until = pd.concat([ended, ready_on[among(ready["stay_id"], barriers["stay_id"][is_set_aside])]])
        until = pd.concat([until.groupby(level=0).max(), ready_on[ready_on.index.isin(until.index)]])
        self._treated = until.groupby(level=0).min().rename_axis("stay_id").reset_index(name="treated_until")

    def waits(self) -> pd.DataFrame:
        """The stays that a wait holds now, and the first day on which it was known and no treatment held them."""
        rows = self._open[self._open["proposed"] != Cause.CLINICAL].merge(self._treated, how="left")
        return rows[["stay_id"]].assign(since=rows[["known_since", "treated_until"]].max(axis=1))

    def added_to(self, delays: pd.DataFrame) -> pd.DataFrame:
        """With each delay's `proposed` cause, if any, the barrier that it is `because` of, and `treated_until`.

        With nothing open that would hold a patient, it looks to what has ended since the day expected.
        Failing that, a ready patient waits for the plan's next step, and is never proposed a clinical cause.
        """
        rows = delays.merge(self._treated, how="left").reset_index(names="delay")
        ended = rows.merge(self._ended)
        was_treated = (rows["treated_until"] > rows["expected_on"]) & ~among(rows["stay_id"], self._ready)
        candidates = [
            rows.merge(self._open),
            ended[ended["ended_at"] >= ended["expected_on"] + _HALF_A_DAY],
            rows.merge(self._planned),
            rows[was_treated].assign(proposed=Cause.CLINICAL, rank=_LAST + 1),
        ]
        best = pd.concat(candidates).sort_values("rank", kind="stable").drop_duplicates("delay")
        return rows.merge(best[["delay", "proposed", "because"]], how="left").drop(columns="delay")


def _first_open(barriers: pd.DataFrame, reached: pd.DataFrame) -> pd.DataFrame:
    """Of each stay's open barriers, the one that holds it first. One in the user's own words suggests nothing.

    Treatment outranks every wait, unless a note has the patient ready or due out. Poor mobility does not,
    since it is often why a facility is needed.
    """
    rows = barriers[barriers["next_step"].isna() & barriers["team"].notna()]
    is_ready = among(rows["stay_id"], reached["stay_id"][reached["barrier"] == NOT_READY])
    is_treatment = ~rows["actionable"] & (rows["barrier"] != NOT_READY)
    gives_way = is_treatment & (is_ready | (rows["category"] == "mobility"))
    proposed = _cause(rows).mask(rows["label"] == waiting.TO_RENEW, Cause.PAYER)
    rows = rows[["stay_id"]].assign(
        proposed=proposed,
        rank=proposed.map(_RANKS).mask(gives_way, _LAST + 1),
        because=rows["label"],
        known_since=rows.get("first_known_at", rows["known_at"]).fillna(rows["recorded_at"]).dt.normalize(),
    )
    return rows.sort_values("rank", kind="stable").drop_duplicates("stay_id")


def _planned(viewer: Viewer, ready: pd.DataFrame) -> pd.DataFrame:
    said = plans.statements(viewer)
    needed_approval = among(ready["stay_id"], said["stay_id"][said["value"] == "authorised"])
    step, place = ready["step"].astype("str"), ready["destination"].astype("str")
    rows = ready[["stay_id"]].assign(
        proposed=by_plan(step, place, needed_approval),
        rank=_LAST + 1,
        because="Ready, " + ("last step “" + step + "”").fillna("with no referral charted"),
    )
    return rows[rows["proposed"] != Cause.NONE_FOUND]


def by_plan(steps: pd.Series, places: pd.Series, needed_approval: np.ndarray) -> pd.Series:
    """Where no barrier is charted, the patient is waiting for the step after the one reached."""
    places = plans.in_words(places)
    return pd.Series(Cause.NONE_FOUND, steps.index, "str").case_when(
        [
            (steps.isin(["authorised", "transport"]), Cause.TRANSPORT),
            ((steps == "accepted") & needed_approval, Cause.PAYER),
            (places == plans.HOME_CARE, Cause.HOME_CARE),
            (steps == "accepted", Cause.TRANSITION),
            ((places != plans.HOME) & (places.notna() | (steps == "referred")), Cause.FACILITY),
        ]
    )


def _ended_waits(reached: pd.DataFrame) -> pd.DataFrame:
    """Those that would still stand but for a milestone, the last to end first."""
    rows = reached[reached["actionable"] & reached["earlier_evidence_at"].notna()]
    rows = rows.sort_values("evidence_at", ascending=False)
    return rows[["stay_id"]].assign(
        proposed=_cause(rows),
        rank=_LAST,
        because=rows["label"] + ", now cleared",
        ended_at=rows["evidence_at"],
    )


def _treated_until(reached: pd.DataFrame, today: pd.Timestamp) -> pd.Series:
    """The first day whose night was not for treatment. One that went on past noon accounts for that night."""
    rows = reached[~reached["actionable"] & ~reached["advice"]]
    ended = rows["evidence_at"].where(rows["category"].isin(_WITH_AN_END), rows["earlier_evidence_at"])
    days = (ended + _HALF_A_DAY).dt.normalize().clip(upper=today)
    return days.groupby(rows["stay_id"]).max()


def _cause(barriers: pd.DataFrame) -> pd.Series:
    unnamed = (barriers["category"] == "transition").map({True: Cause.TRANSITION, False: Cause.IN_HOUSE})
    named = barriers["barrier"].astype(object).map(BY_BARRIER).astype(object)
    return named.fillna(unnamed).where(barriers["actionable"], Cause.CLINICAL)
