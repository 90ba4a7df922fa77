"""What a month's figures still lack, or leave out."""

from datetime import timedelta

import pandas as pd

from hospflow_core.inpatient.case_mix.published import FEWEST_SHOWN
from hospflow_core.month import figures, measures
from hospflow_core.month.figures import MONTH, Scope
from hospflow_core.workspace import wording
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.settings import Site
from hospflow_core.workspace.viewer import Viewer

# The share of stays uncoded beyond the usual, or of visits with no outcome, that goes unremarked.
SLACK = 0.02
WHOLE_MONTH = "all"


@cached
def caveats(viewer: Viewer, scope: Scope = figures.EVERYWHERE) -> pd.DataFrame:
    """`month`, `measure` and `caveat`, which is `provisional` where the figure has yet to settle.

    The measure is `WHOLE_MONTH` for one that holds for them all.
    """
    about, sums = figures.about(viewer), figures.sums(viewer, "all", scope)
    sums = sums[sums["cases"] >= FEWEST_SHOWN]
    shares = sums.assign(share=sums["total"] / sums["cases"]).pivot(
        index="month", columns="measure", values="share"
    )
    checked = [measures.CODED, measures.TIMED_DISCHARGES, measures.TIMED_REQUESTS, measures.SETTLED]
    shares = shares.reindex(columns=[*checked, measures.STAY.key])
    usually_coded = shares[measures.CODED].tail(12).quantile(0.75)
    coding_delay = timedelta(days=viewer.workspace.settings(Site).coding_delay_days)
    found, followed = [], about["last_followed"]
    for month, (coded, timed, timed_requests, settled, stay) in shares.iterrows():
        end, of_stays = month + MONTH, pd.notna(stay) and about["source"] == "stays"
        said = [
            (
                end > about["through"],
                WHOLE_MONTH,
                True,
                f"The month is not over: these figures run to {wording.day(about['through'])}.",
            ),
            (
                month <= about["first_month"] and of_stays,
                measures.STAY.key,
                False,
                "The history starts here, so stays that began earlier may be missing.",
            ),
            (
                coded < usually_coded - SLACK,
                measures.STAY.key,
                True,
                f"Coding is incomplete: {wording.chance(1 - coded)} of discharges have no abstract, "
                "so their expected stay rests on what was known at admission.",
            ),
            (
                pd.notna(stay) and not of_stays and end + coding_delay > about["through"],
                measures.STAY.key,
                True,
                "Coding may be incomplete, and stays with no abstract yet are missing.",
            ),
            (
                of_stays and month > followed,
                measures.READMITTED.key,
                True,
                f"The 30-day follow-up is incomplete, so readmissions are those of {followed:%B}.",
            ),
            (
                timed < 1,
                measures.BEFORE_NOON.key,
                False,
                f"{_share(1 - timed)} discharges have a date but no time, and are left out of the times of day.",
            ),
            (
                timed_requests < 1,
                measures.BED_WAIT.key,
                False,
                f"{_share(1 - timed_requests)} bed requests have a date but no time, and are left out of the waits.",
            ),
            (
                settled < 1 - SLACK,
                measures.MISSED.key,
                True,
                f"{_share(1 - settled)} visits have no outcome recorded, and are left out.",
            ),
        ]
        found += [(month, *rest) for holds, *rest in said if holds]
    rows = pd.DataFrame(found, columns=["month", "measure", "provisional", "caveat"])
    return rows.astype({"month": "datetime64[us]", "provisional": bool})


def with_provisional(viewer: Viewer, rows: pd.DataFrame, scope: Scope) -> pd.DataFrame:
    """Figures, each with whether it is `provisional`."""
    unsettled = caveats(viewer, scope).query("provisional")
    pairs = set(zip(unsettled["month"], unsettled["measure"], strict=True))
    return rows.assign(
        provisional=[
            (month, measure) in pairs or (month, WHOLE_MONTH) in pairs
            for month, measure in zip(rows["month"], rows["measure"], strict=True)
        ]
    ).astype({"provisional": bool})


def _share(share: float) -> str:
    return "All" if share == 1 else f"{wording.chance(share)} of"
