"""The case manager's list: the highest risks first, as far as today's capacity goes."""

from datetime import datetime, timedelta

import pandas as pd

from hospflow_core.errors import HospFlowError
from hospflow_core.intake.names import squeezed
from hospflow_core.readmission import bookings, published, work
from hospflow_core.readmission.highlights import SMALLEST_SHOWN
from hospflow_core.readmission.reasons import DISPOSITIONS
from hospflow_core.workspace import wording
from hospflow_core.workspace.cache import cached
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.viewer import Viewer

MOST_REASONS = 3
CALL_WITHIN = timedelta(hours=48)


def read(viewer: Viewer, result: Result) -> pd.DataFrame:
    rows = viewer.read(result)
    if rows is None:
        raise HospFlowError("No readmission risks are published yet. Run `hospflow refresh`.")
    return rows


def today(viewer: Viewer) -> pd.Timestamp:
    """By the hospital's clock, however late the export."""
    return pd.Timestamp(viewer.workspace.today())


@cached
def ranked(viewer: Viewer) -> pd.DataFrame:
    """Everyone whom the viewer may see, with the actions `done`, and whether they `need_work`.

    One who is `waiting` has had all that can be done before they leave. Both go by the work of earlier days,
    so that the list does not shift under the user.
    """
    risks = read(viewer, published.RISKS).sort_values(["p_readmit", "stay_id"], ascending=[False, True])
    stays, day = risks["stay_id"], today(viewer)
    done = work.actions_done(viewer, stays.tolist())
    by_stay = done.groupby("stay_id")["action"].agg(list).to_dict()
    earlier = done[done["recorded_at"] < day]
    finished = stays.map(earlier["stay_id"].value_counts()) == len(work.ACTIONS)
    prepared = (
        stays.map(earlier["stay_id"][earlier["action"] != work.CALL].value_counts()) == len(work.ACTIONS) - 1
    )
    elsewhere = risks["comfort_care"] | (risks["disposition"] == "transfer")
    return bookings.with_calls(viewer, risks, day).assign(
        done=pd.Series([by_stay.get(stay, []) for stay in stays], risks.index, object),
        need_work=~finished & ~elsewhere,
        waiting=prepared & risks["in_bed"],
    )


def within(rows: pd.DataFrame, capacity: int) -> pd.Series:
    """Who is above the cut. A patient whose work has begun never slips off, and one who is waiting takes no place."""
    return ((~rows["waiting"]).cumsum() <= capacity) | (rows["done"].map(len) > 0)


def matching(
    viewer: Viewer, sought: str = "", unit: str | None = None, in_bed: bool | None = None
) -> pd.DataFrame:
    """Those who need work, narrowed by unit and place. A search by name or number finds anyone."""
    rows = ranked(viewer)
    if sought:
        words = [squeezed(word) for word in sought.replace(",", " ").split()]
        known = (rows["name"] + rows["record_number"]).map(squeezed, na_action="ignore").fillna("")
        return rows.loc[[all(word in text for word in words) for text in known]]
    wanted = rows["need_work"] & (unit is None or rows["unit"] == unit)
    return rows[wanted & (in_bed is None or rows["in_bed"] == in_bed)]


def described(viewer: Viewer, risks: pd.DataFrame) -> pd.DataFrame:
    """These rows with `where` the patient is, `why` they are at risk, and what is `to_do`."""
    highlights = read(viewer, published.HIGHLIGHTS)
    raising = highlights[
        (highlights["share"] >= SMALLEST_SHOWN) & highlights["stay_id"].isin(risks["stay_id"])
    ]
    # Out of its sentence, a denied or a relative's finding would pass for the patient's own.
    own = work.with_marks(viewer, raising).query("stated == '' and mark == ''")
    quotes = own.sort_values("share", ascending=False).groupby("stay_id")["clause"].agg(list).to_dict()
    day, rows = today(viewer), list(risks.itertuples())
    return risks.assign(
        where=[_where(row, day) for row in rows],
        why=["; ".join(_why(quotes.get(row.stay_id, []), list(row.reasons))) for row in rows],
        to_do=[_to_do(row, day) for row in rows],
    )


def _where(row: pd.Series, day: datetime) -> str:
    if row.in_bed:
        return row.unit if pd.isna(row.bed) else f"{row.unit}, {row.bed}"
    return f"{DISPOSITIONS.get(row.disposition, 'Discharged')}, {wording.day(row.discharged_at, day)}"


def _why(quotes: list[str], reasons: list[str]) -> list[str]:
    quoted = [
        f"“{quote}”"
        for place, quote in enumerate(quotes)
        if not any(work.same_words(quote, stronger) for stronger in quotes[:place])
    ]
    return [*quoted[: MOST_REASONS - bool(reasons)], *reasons][:MOST_REASONS]


def _to_do(row: pd.Series, day: pd.Timestamp) -> str:
    steps = [f"{len(row.done)} of {len(work.ACTIONS)} done"] if row.done else []
    if not row.in_bed and work.CALL not in row.done:
        due = (row.discharged_at + CALL_WITHIN).normalize()
        when = "overdue" if due < day else "today" if due == day else f"by {wording.day(due, day)}"
        steps.append(f"call {when}")
    elif set(work.ACTIONS) - set(row.done) == {work.CALL}:
        steps.append("call after discharge")
    said = "; ".join(steps)
    return said[:1].upper() + said[1:]
