"""Who is calling whom, and how each call went. An outcome belongs to the patient's visits, on every list."""

import secrets
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

import pandas as pd

from hospflow_core.errors import HospFlowError
from hospflow_core.scheduling.desk import gaps, visits
from hospflow_core.scheduling.desk.records import exclusively
from hospflow_core.scheduling.settings import SchedulingSettings
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.calls import (
    BOOKED,
    CLAIM,
    CONFIRMED,
    DECLINED,
    FINAL,
    FOLLOW_UP,
    FREES_THE_SLOT,
    REACHED,
    RELEASE,
    REMINDED,
    STORM,
    UNDO,
    UNREACHED,
    VIDEO,
    WRONG_NUMBER,
    reminder_calls,
)
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer

_PROGRESS = {"action": "outcome", "author": "outcome_by", "recorded_at": "outcome_at", "call_id": "call_id"}


def with_outcomes(viewer: Viewer, rows: pd.DataFrame) -> pd.DataFrame:
    """Each row's `outcome`, with `outcome_by` and `outcome_at`, and whether it is `settled`.

    A settled row needs no further call. The outcome is the one that settled it, or else the last.
    """
    outcomes = visits.outcomes(viewer)
    outcomes = outcomes[outcomes["subject"].isin(rows["subject"])]
    found = outcomes.assign(row=0, settled=False)
    if len(outcomes):  # most patients have not been called, and matching costs as much with no rows
        found = pd.concat([_about_visits(rows, outcomes), _about_patients(rows, outcomes)], ignore_index=True)
    found = found[["row", "id", "settled", *_PROGRESS]].sort_values(["settled", "id"])
    last = found.drop_duplicates("row", keep="last").set_index("row").reindex(rows.index)
    return rows.assign(
        **{name: last[column] for column, name in _PROGRESS.items()}, settled=last["settled"].eq(True)
    )


def with_claims(viewer: Viewer, rows: pd.DataFrame) -> pd.DataFrame:
    """Who has each row `claimed_by` now. A claim lapses, so that one forgotten over lunch blocks nothing."""
    holders = _holders(viewer)
    claimed_by = pd.Series([holders.get(one) for one in rows["subject"].tolist()], rows.index, "str")
    return rows.assign(claimed_by=claimed_by)


@cached
def _holders(viewer: Viewer) -> dict[str, str]:
    lasts = timedelta(minutes=viewer.workspace.settings(SchedulingSettings).claim_minutes)
    recent = reminder_calls.c.recorded_at > viewer.workspace.now() - lasts
    calls = visits.with_subject(viewer.records(Permission.SCHEDULE, reminder_calls, recent))
    steps = zip(*(calls[name].tolist() for name in ("subject", "action", "author")), strict=True)
    last = {subject: (action, author) for subject, action, author in steps}
    return {subject: author for subject, (action, author) in last.items() if action == CLAIM}


def has_wrong_number(viewer: Viewer, rows: pd.DataFrame) -> pd.Series:
    """Whether a call found each row's `phone` to be wrong for that patient."""
    outcomes = visits.outcomes(viewer)
    wrong = outcomes[outcomes["action"] == WRONG_NUMBER]
    listed, tried = (frame["patient_id"] + "|" + _digits(frame["phone"]) for frame in (rows, wrong))
    return listed.isin(tried)


def actions(viewer: Viewer, row: pd.Series | Mapping[str, Any]) -> list[str]:
    """What this viewer can do next with a row that has its outcome and claim."""
    if pd.notna(row["claimed_by"]) and row["claimed_by"] != viewer.user:
        return []
    if row["settled"]:
        return [UNDO]
    return [*_answers(row), *UNREACHED, RELEASE] if pd.notna(row["claimed_by"]) else [CLAIM]


def act(
    viewer: Viewer, row: pd.DataFrame, action: str, others: pd.DataFrame, refused_after: Sequence[str] = FINAL
) -> None:
    """Claim one row, release it, record its outcome or undo that. It may come from a stale screen.

    `others` are the patient's other visits that the row showed. The outcome covers them too.
    It is refused if a colleague has the patient, or the row has been settled by one of `refused_after`.
    """
    seen = row.iloc[0]
    if action not in (CLAIM, RELEASE, UNDO, *_answers(seen), *UNREACHED):
        raise HospFlowError("That is not an outcome of this call.")
    with exclusively(viewer) as write:
        now = with_claims(viewer, with_outcomes(viewer, row)).iloc[0]
        if pd.notna(now["claimed_by"]) and now["claimed_by"] != viewer.user:
            raise HospFlowError(f"{now['claimed_by']} is calling this patient.")
        if action == UNDO:
            write(reminder_calls, _undoing(viewer, seen["call_id"]))
        elif now["settled"] and now["outcome"] in refused_after and action != RELEASE:
            raise HospFlowError(f"{now['outcome_by']} has made this call: {now['outcome']}.")
        else:
            write(reminder_calls, _recording(seen, action, others))


def _answers(row: pd.Series | Mapping[str, Any]) -> list[str]:
    if pd.isna(row["starts_at"]):
        return [BOOKED, DECLINED]
    return [CONFIRMED, *([VIDEO] if row["purpose"] == STORM else []), *FREES_THE_SLOT]


def _recording(row: pd.Series, action: str, others: pd.DataFrame) -> list[dict[Any, Any]]:
    call = {"call_id": secrets.token_hex(8), "phone": row["phone"] if action == WRONG_NUMBER else None}
    also = {"action": action if action in (CONFIRMED, *UNREACHED) else REMINDED}
    covered = [] if action in (CLAIM, RELEASE) else others.to_dict("records")
    return [{**row, **call, "action": action}, *(visit | call | also for visit in covered)]


def _undoing(viewer: Viewer, call_id: str) -> list[dict[Any, Any]]:
    outcomes = visits.outcomes(viewer)
    call = outcomes[outcomes["call_id"] == call_id]
    if call.empty:
        raise HospFlowError("That call has been undone already.")
    places = gaps.gaps(viewer)
    places = places[places["time"].isin(gaps.with_time(call[call["action"].isin(FREES_THE_SLOT)])["time"])]
    if len(places) and places["patient_id"].notna().all():
        raise HospFlowError(f"{places['name'].iloc[-1]} has taken this slot. Undo that under Gaps first.")
    # It is undone whole, even where it covered a colleague's clinic, so the row names none.
    return [
        {**call.iloc[0], "action": UNDO, "clinic": None, "phone": None, "starts_at": call["starts_at"].max()}
    ]


def _about_visits(rows: pd.DataFrame, outcomes: pd.DataFrame) -> pd.DataFrame:
    """A storm is news: a patient who confirmed on another list is still to be asked about it."""
    found = visits.about(rows.dropna(subset="starts_at"), outcomes)
    is_news = found["row"].isin(rows.index[rows["purpose"] == STORM]) & (found["purpose"] != STORM)
    settled = found["action"].isin(FREES_THE_SLOT) | (found["action"].isin(REACHED) & ~is_news)
    return found.assign(settled=settled)


def _about_patients(rows: pd.DataFrame, outcomes: pd.DataFrame) -> pd.DataFrame:
    """A number is wrong until the export has another. A follow-up with no visit belongs to the discharge."""
    rows = rows.reindex(columns=["subject", "phone", "starts_at", "discharged_at"]).reset_index(names="row")
    found = outcomes.merge(rows, on="subject", suffixes=("", "_now"))
    wrong = (found["action"] == WRONG_NUMBER) & (_digits(found["phone"]) == _digits(found["phone_now"]))
    follow_up = (found["purpose"] == FOLLOW_UP) & found["starts_at_now"].isna()
    follow_up &= found["recorded_at"] >= pd.to_datetime(found["discharged_at"])
    return found.assign(settled=wrong | found["action"].isin([BOOKED, DECLINED]))[wrong | follow_up]


def _digits(phones: pd.Series) -> pd.Series:
    return phones.astype("str").fillna("").str.replace(r"\D", "", regex=True)
