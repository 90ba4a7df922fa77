"""Keeping the list true through the day. Only a patient whose place, stay or follow-up has changed is scored again."""

from collections.abc import Callable

import pandas as pd

from hospflow_core.learning.task import Run, numbered
from hospflow_core.readmission import published
from hospflow_core.readmission.follow_up import follow_ups
from hospflow_core.readmission.publish import is_listed, patients_of
from hospflow_core.workspace.results import FOLLOW_UP_NEEDED, READMISSION_BANDS, Result

_BY_PATIENT = (
    published.RISKS,
    published.SCORES,
    published.NOTE_TEXTS,
    published.HIGHLIGHTS,
    READMISSION_BANDS,
    FOLLOW_UP_NEEDED,
)
_STANDING = [
    *("stay_id", "patient_id", "unit", "bed", "in_bed", "discharged_at", "disposition"),
    *("comfort_care", "follow_up", "appointment_id", "visit_at"),
]


def update(
    run: Run, cases: pd.DataFrame, publish: Callable[[pd.DataFrame], dict[Result, pd.DataFrame]]
) -> dict[Result, pd.DataFrame]:
    """`publish` gives the tables for some of the present `cases`."""
    kept = {result: rows for result in _BY_PATIENT if (rows := run.result(result)) is not None}
    if len(kept) < len(_BY_PATIENT):
        return publish(cases)
    now = patients_of(run.facts, cases)
    now = now.join(follow_ups(run, now))[~now["superseded"]]
    differing = _standing(now[is_listed(run, now)]) ^ _standing(kept[published.RISKS])
    unseen = now[~now["in_bed"] & now["follow_up"].isin([published.NOT_BOOKED, published.IN_DOUBT])]
    changed = {patient for _, patient, *_ in differing}
    changed |= set(kept[FOLLOW_UP_NEEDED]["patient_id"]) - set(unseen["patient_id"])
    if not changed:
        return {}
    again = numbered(cases[cases["patient_id"].isin(changed)])
    fresh = publish(again) if len(again) else {}
    return {
        result: _replaced(rows[~rows["patient_id"].isin(changed)], fresh.get(result))
        for result, rows in kept.items()
    }


def _standing(rows: pd.DataFrame) -> set[tuple]:
    return set(map(tuple, rows.reindex(columns=_STANDING).to_numpy(object, na_value=None)))


def _replaced(others: pd.DataFrame, fresh: pd.DataFrame | None) -> pd.DataFrame:
    return pd.concat([others, fresh], ignore_index=True) if fresh is not None and len(fresh) else others
