"""Avoidable bed-days: the midnights that patients stayed past the day expected, for no clinical reason."""

import pandas as pd

from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.huddle import published
from hospflow_core.inpatient.huddle.records import DELAYS, Cause
from hospflow_core.workspace import results
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer


def avoidable_bed_days(viewer: Viewer, days: int) -> pd.DataFrame:
    """`unit`, `cause` and `bed_days` over the last `days` midnights, the most first. Totals only.

    A cause counts from the day that the patient was expected out until they leave or another is given.
    """
    viewer.require(Permission.TOTALS)
    if days > published.DAYS_KEPT:
        raise HospFlowError(f"The ledger looks back at most {published.DAYS_KEPT} days.")
    workspace = viewer.workspace
    here, gone = (results.latest(workspace, one) for one in (published.PATIENTS, published.DEPARTURES))
    publication = results.current(workspace, published.TASK)
    if publication is None or here is None or gone is None:
        return pd.DataFrame({"unit": [], "cause": [], "bed_days": []}).astype(
            {"unit": "str", "cause": "str", "bed_days": int}
        )
    today = pd.Timestamp(publication["as_of"]).normalize()
    ends = [
        here[["stay_id"]].assign(end=today),
        gone[["stay_id"]].assign(end=gone["discharged_at"].dt.normalize()),
    ]
    delays = viewer.records(Permission.TOTALS, DELAYS).drop_duplicates(
        ["stay_id", "expected_on"], keep="last"
    )
    delays = delays.merge(pd.concat(ends)).sort_values("expected_on")
    superseded = delays.groupby("stay_id")["expected_on"].shift(-1).fillna(today)
    first = delays["expected_on"].clip(lower=today - pd.Timedelta(days=days))
    delays["bed_days"] = (delays["end"].where(delays["end"] < superseded, superseded) - first).dt.days
    avoidable = viewer.limited(delays[(delays["cause"] != Cause.CLINICAL) & (delays["bed_days"] > 0)], "unit")
    totals = avoidable.groupby(["unit", "cause"], as_index=False)["bed_days"].sum()
    return totals.sort_values("bed_days", ascending=False, kind="stable", ignore_index=True)
