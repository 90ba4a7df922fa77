"""The moments at which a stay is scored: as the patient is `leaving`, or while they are still in a bed."""

from datetime import date, datetime

import pandas as pd

from hospflow_core.learning.sampling import in_sample
from hospflow_core.learning.task import numbered
from hospflow_core.readmission.labels import index_stays
from hospflow_core.readmission.notes import characters, notes_begin
from hospflow_core.workspace.facts import Facts
from hospflow_core.workspace.stays import in_bed, patient_days

MOST_CASES, MOST_CHARACTERS = 60_000, 100_000_000
ENOUGH_SINCE_NOTES = 2000


def discharges(facts: Facts, first: date, end: date | datetime) -> pd.DataFrame:
    """Every live discharge from `first` up to `end`. One with only a date is scored at 00:00 on it."""
    return facts.query(
        """SELECT stay_id, patient_id, discharged_at AS as_of, true AS leaving FROM stays
           WHERE discharged_at >= $first AND discharged_at < $end AND disposition IS DISTINCT FROM 'died'
           ORDER BY as_of, stay_id""",
        first=first,
        end=end,
    )


def still_in_bed(facts: Facts) -> pd.DataFrame:
    return in_bed(facts)[["stay_id", "patient_id"]].assign(as_of=facts.moment, leaving=False)


def labelled_discharges(facts: Facts, most: int = MOST_CASES) -> pd.DataFrame:
    """Discharges to learn from, each with whether it was `readmitted`."""
    stays = index_stays(facts).rename(columns={"discharged_at": "dated"})
    # Notes are often exported for a shorter time than stays. The years without them would teach the wrong thing.
    since_notes = stays[stays["dated"] >= notes_begin(facts)]
    stays = since_notes if len(since_notes) >= ENOUGH_SINCE_NOTES else stays
    return _affordable(facts, _sampled(stays.assign(as_of=stays["dated"], leaving=True), most))


def labelled_midnights(facts: Facts, discharged: pd.DataFrame) -> pd.DataFrame:
    """As many midnights of those stays. They are drawn evenly, so long stays weigh as on any morning's list."""
    if discharged.empty:
        return discharged
    days = patient_days(facts, discharged["admitted_at"].min(), discharged["dated"].max())
    cases = discharged.drop(columns="as_of").merge(days[["stay_id", "as_of"]]).assign(leaving=False)
    return _affordable(facts, _sampled(cases, len(discharged)))


def _affordable(facts: Facts, cases: pd.DataFrame) -> pd.DataFrame:
    return _sampled(cases, len(cases) * MOST_CHARACTERS / max(characters(facts, cases), 1))


def _sampled(cases: pd.DataFrame, size: float) -> pd.DataFrame:
    kept = in_sample(cases[["stay_id", "as_of"]], size)
    return numbered(cases[kept].sort_values(["as_of", "stay_id"]))
