"""The schedulers' calls about follow-up, laid over what the last export showed."""

import pandas as pd

from hospflow_core.readmission import published
from hospflow_core.readmission.published import BOOKED, IN_DOUBT, NOT_BOOKED, SEEN, UNKNOWN
from hospflow_core.workspace import calls, freshness, results, wording
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer

UNCONFIRMED = "Booked, not in export"


def with_calls(viewer: Viewer, risks: pd.DataFrame, today: pd.Timestamp) -> pd.DataFrame:
    """`follow_up` as the last call left it, and that `call` in words. A later export has the last word."""
    last = calls.follow_up_outcomes(viewer, Permission.READMISSION, risks)
    action, exported = last["action"].where(risks["follow_up"] != SEEN), risks["follow_up"]
    is_news = last["recorded_at"] >= _visits_as_of(viewer)
    booked = action.isin([calls.BOOKED, calls.REBOOKED])
    outcomes = [
        (is_news & (action == calls.CANCELLED), NOT_BOOKED),
        (booked & (is_news | (exported == UNKNOWN)), BOOKED),
        (booked & (exported == NOT_BOOKED), UNCONFIRMED),
        ((action == calls.CONFIRMED) & (exported == IN_DOUBT), BOOKED),
    ]
    said = [
        "" if pd.isna(outcome) else f"{outcome}: {author}, {wording.time(at, today)}"
        for outcome, author, at in zip(action, last["author"], last["recorded_at"], strict=True)
    ]
    return risks.assign(
        follow_up=exported.case_when(outcomes),
        visit_at=risks["visit_at"].mask(is_news & action.isin(calls.FREES_THE_SLOT)),
        call=pd.Series(said, risks.index, "str"),
    )


def _visits_as_of(viewer: Viewer) -> pd.Timestamp:
    publication = results.current(viewer.workspace, published.TASK)
    assert publication is not None
    as_of = pd.Timestamp(publication["as_of"])
    return min(as_of, pd.Timestamp(freshness.as_of(viewer.workspace.manifest(), "appointments") or as_of))
