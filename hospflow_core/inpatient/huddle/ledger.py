"""Avoidable bed-days: the midnights that patients stayed past the day expected, for no clinical reason."""

import pandas as pd

from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.huddle import published
from hospflow_core.inpatient.huddle.lookups import last_by
from hospflow_core.inpatient.huddle.records import DELAYS, Cause
from hospflow_core.workspace import results
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer


def avoidable_bed_days(viewer: Viewer, days: int) -> pd.DataFrame:
    """`unit`, `cause` and `bed_days` over the last `days` midnights, the most first. Totals only.

    A cause counts from the day that the patient was expected out until they leave or another is given.
    Each midnight goes to the unit that the patient was on then.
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
    delays["end"] = delays["end"].clip(upper=superseded)
    midnights = pd.DataFrame({"midnight": pd.date_range(end=today, periods=days)})
    lost = delays[(delays["cause"] != Cause.CLINICAL) & (delays["end"] >= midnights["midnight"].min())]
    lost = lost.merge(midnights, how="cross").query("expected_on < midnight <= end").reset_index(drop=True)
    if (units := results.latest(workspace, published.UNITS)) is not None:  # format 1 has none
        lost["unit"] = last_by(lost["stay_id"], lost["midnight"], units, "since")["unit"].fillna(lost["unit"])
    totals = viewer.limited(lost, "unit").groupby(["unit", "cause"]).size().reset_index(name="bed_days")
    return totals.sort_values("bed_days", ascending=False, kind="stable", ignore_index=True)
