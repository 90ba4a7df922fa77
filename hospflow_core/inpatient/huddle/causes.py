"""The reason for a delay that a patient's open barriers suggest."""

import pandas as pd

from hospflow_core.inpatient.huddle.board import NOT_READY, Board
from hospflow_core.inpatient.huddle.lookups import among
from hospflow_core.inpatient.huddle.records import Cause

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
_WITH_AN_END = ["medicines", "devices", "procedures"]  # a normal result does not say when it became normal
_HALF_A_DAY = pd.Timedelta(hours=12)


def proposals(board: Board) -> pd.DataFrame:
    """By stay, the `proposed` cause, if any, and the open barrier that it is `because` of.

    Treatment outranks every wait, unless the chart says that the patient is ready. Poor mobility does not,
    since it is often why a facility is needed. `known_since` is the day on which the barrier was first known,
    and `treated_until` the first day whose night was not for treatment.
    """
    rows = board.barriers
    rows = rows[rows["open"] & ~rows["advice"] & rows["team"].notna()]
    unnamed = (rows["category"] == "transition").map({True: Cause.TRANSITION, False: Cause.IN_HOUSE})
    proposed = rows["barrier"].map(BY_BARRIER).fillna(unnamed).where(rows["actionable"], Cause.CLINICAL)
    reached = board.findings[board.findings["reached"]].merge(board.catalogue)
    is_ready = among(rows["stay_id"], reached["stay_id"][reached["barrier"] == NOT_READY])
    gives_way = (
        ~rows["actionable"] & (rows["barrier"] != NOT_READY) & (is_ready | (rows["category"] == "mobility"))
    )
    rows = rows.assign(
        proposed=proposed,
        rank=proposed.map(_RANKS).mask(gives_way, len(_RANKS)),
        because=rows["label"],
        known_since=rows.get("first_known_at", rows["known_at"]).fillna(rows["recorded_at"]).dt.normalize(),
    )
    first = rows.sort_values("rank", kind="stable").drop_duplicates("stay_id")
    return first[["stay_id", "proposed", "because", "known_since"]].merge(
        _treated_until(reached, board.day), how="outer"
    )


def _treated_until(reached: pd.DataFrame, today: pd.Timestamp) -> pd.DataFrame:
    """A treatment that went on past noon accounts for that night."""
    ended = reached["evidence_at"].where(reached["category"].isin(_WITH_AN_END))
    ended = ended.fillna(reached.get("earlier_evidence_at", ended))[~reached["actionable"]]
    days = (ended + _HALF_A_DAY).dt.normalize().clip(upper=today)
    return days.groupby(reached["stay_id"]).max().reset_index(name="treated_until")
