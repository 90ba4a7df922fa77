"""The moments at which a stay is scored."""

from collections.abc import Callable
from datetime import datetime

import pandas as pd

from hospflow_core.inpatient.settings import HuddleSettings
from hospflow_core.learning.task import Run, numbered
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.stays import in_bed


def morning_cases(run: Run) -> pd.DataFrame:
    """Everyone in a bed, as of this morning's cut-off, or of their admission if that came later."""
    now = run.facts.moment
    cut_off = min(datetime.combine(now, run.workspace.settings(HuddleSettings).cut_off), now)
    patients = in_bed(run.facts)
    return numbered(patients.assign(as_of=patients["known_at"].clip(lower=cut_off)))


def in_bed_now(run: Run) -> pd.DataFrame:
    return numbered(in_bed(run.facts).assign(as_of=pd.Timestamp(run.facts.moment).as_unit("us")))


def with_newcomers(
    run: Run, result: Result, score: Callable[[pd.DataFrame], pd.DataFrame]
) -> dict[Result, pd.DataFrame]:
    """The update of a list that is scored once a day: it follows who is where, and only new admissions are scored."""
    cases, kept = morning_cases(run), run.result(result)
    places = cases[["stay_id", "patient_id", "unit"]]
    if kept is None or len(kept) == len(places) == len(places.merge(kept)):
        return {}
    rows = places.merge(kept.drop(columns=["patient_id", "unit"]))
    if len(new := numbered(cases[~cases["stay_id"].isin(kept["stay_id"])])):
        rows = pd.concat([rows, score(new)]).sort_values("stay_id", ignore_index=True)
    return {result: rows}
