"""The week's and the month's questions: how the forecast has done, and where bed-days go."""

import pandas as pd

from hospflow_core.inpatient.census.outlook import Outlook
from hospflow_core.inpatient.census.published import (
    LONG_STAYS,
    PUBLISHED,
    REPLAYED,
    RULES,
    SAME_AS_LAST_WEEK,
    SAME_AS_TODAY,
)
from hospflow_core.workspace.wording import counted, day

ENOUGH_PUBLISHED = 28  # mornings
PAST = [f"past_{days}" for days in LONG_STAYS]


def best_source(track_record: pd.DataFrame) -> str:
    """What was really published, once there is enough of it to judge by."""
    mornings = track_record.groupby("source")["forecasts"].max()
    return (
        PUBLISHED if mornings.get(PUBLISHED, 0) >= ENOUGH_PUBLISHED or REPLAYED not in mornings else REPLAYED
    )


def verdict(rows: pd.DataFrame) -> str:
    """One unit's track record from one source, over all days ahead, in a sentence."""
    if rows.empty:
        return ""
    mean = rows[["error", "held", *RULES]].mul(rows["forecasts"], axis=0).sum() / rows["forecasts"].sum()
    mornings = counted(rows["forecasts"].max(), "morning")
    source = (
        f"As published on {mornings}" if (rows["source"] == PUBLISHED).all() else f"In a replay of {mornings}"
    )
    return (
        f"{source} from {day(rows['first'].min())} to {day(rows['last'].max())}, "
        f"the forecast was off by {mean['error']:.1f} beds on average; "
        f"“same as today” by {mean[SAME_AS_TODAY]:.1f} and “same as last week” by {mean[SAME_AS_LAST_WEEK]:.1f}. "
        f"Its 80% range held {mean['held']:.0%} of the time."
    )


def long_stays(outlook: Outlook) -> pd.DataFrame:
    """By unit at the last midnight, with the `change` over a week in stays past the first mark."""
    by_unit = outlook.recent.groupby("unit", sort=False)
    rows = outlook.recent.assign(change=by_unit[PAST[0]].diff(7)).loc[by_unit.tail(1).index]
    return rows[["unit", "census", *PAST, "change"]]
