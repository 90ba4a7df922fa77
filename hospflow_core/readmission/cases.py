"""The moments at which a stay is scored: in a bed, as the patient is `leaving`, and when a note comes after that."""

from datetime import date, datetime

import pandas as pd

from hospflow_core.learning.sampling import in_sample, stable_hash
from hospflow_core.learning.task import numbered
from hospflow_core.readmission.labels import index_stays
from hospflow_core.readmission.notes import characters, notes_begin
from hospflow_core.workspace.facts import Facts
from hospflow_core.workspace.stays import in_bed, patient_days

MOST_CASES, MOST_CHARACTERS = 60_000, 100_000_000
ENOUGH_SINCE_NOTES = 2000
LATE_DAYS = 14  # after discharge, in which a note updates the risk
FEWEST_LATE = 200  # stays with such a note, to learn from
AT_DISCHARGE, IN_BED, UPDATED = (
    "readmission",
    "readmission, scored in a bed",
    "readmission, after a late note",
)
_LATE = f"notes.known_at > discharged_at AND notes.known_at <= discharged_at + INTERVAL {LATE_DAYS} DAY"


def stages(cases: pd.DataFrame) -> pd.Series:
    """Which of the three each case is."""
    stage = cases["leaving"].map({True: AT_DISCHARGE, False: IN_BED})
    return stage.mask(cases["updated"], UPDATED) if "updated" in cases else stage


def discharges(facts: Facts, first: date, end: date | datetime) -> pd.DataFrame:
    """Every live discharge from `first` up to `end`. One with only a date is scored at 00:00 on it."""
    return facts.query(
        """SELECT stay_id, patient_id, discharged_at AS as_of, true AS leaving FROM stays
           WHERE discharged_at >= $first AND discharged_at < $end AND disposition IS DISTINCT FROM 'died'
           ORDER BY as_of, stay_id""",
        first=first,
        end=end,
    )


def with_late_notes(facts: Facts, discharged: pd.DataFrame) -> pd.DataFrame:
    """These discharges, each as of its latest note where one has come since: those are `updated`."""
    return facts.query(
        f"""SELECT discharged.* REPLACE (coalesce(latest, as_of) AS as_of), latest IS NOT NULL AS updated
            FROM discharged LEFT JOIN (
                SELECT stay_id, max(notes.known_at) AS latest FROM notes JOIN stays USING (stay_id)
                SEMI JOIN discharged USING (stay_id) WHERE {_LATE} GROUP BY stay_id) USING (stay_id)
            ORDER BY discharged.as_of, stay_id""",
        discharged=discharged.astype({"stay_id": "string"}),
    )


def still_in_bed(facts: Facts) -> pd.DataFrame:
    return in_bed(facts)[["stay_id", "patient_id"]].assign(as_of=facts.moment, leaving=False, updated=False)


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


def labelled_updates(facts: Facts, discharged: pd.DataFrame) -> pd.DataFrame:
    """Those stays as of their first late note, where the patient was then alive and not yet back.

    A summary is often written because the patient has returned, so a later one would give the outcome away.
    A stay with no late note is taken at a like delay, so that this model learns from as many as the others do.
    """
    late = facts.query(
        f"""SELECT stay_id, min(notes.known_at) AS noted_at FROM notes JOIN stays USING (stay_id)
            SEMI JOIN discharged USING (stay_id) WHERE {_LATE} GROUP BY stay_id""",
        discharged=discharged[["stay_id"]].astype("string"),
    )
    if len(late) < FEWEST_LATE:
        return discharged[:0]
    cases = discharged.merge(late, how="left")
    delays = (cases["noted_at"] - cases["dated"]).dropna().sort_values().to_numpy()
    drawn = delays[(stable_hash(cases["stay_id"], "delay") * len(delays)).astype(int)]
    cases["as_of"] = cases.pop("noted_at").fillna(cases["dated"] + drawn)
    at_large = facts.query(
        """SELECT case_id FROM cases LEFT JOIN patients USING (patient_id)
           WHERE NOT coalesce(deceased_at <= as_of, false) AND NOT EXISTS (
               FROM stays later WHERE later.patient_id = cases.patient_id AND later.stay_id <> cases.stay_id
               AND later.admitted_at BETWEEN cases.dated AND cases.as_of)""",
        cases=cases,
    )
    return _affordable(
        facts, numbered(cases[cases["case_id"].isin(at_large["case_id"])].assign(updated=True))
    )


def _affordable(facts: Facts, cases: pd.DataFrame) -> pd.DataFrame:
    return _sampled(cases, len(cases) * MOST_CHARACTERS / max(characters(facts, cases), 1))


def _sampled(cases: pd.DataFrame, size: float) -> pd.DataFrame:
    kept = in_sample(cases[["stay_id", "as_of"]], size)
    return numbered(cases[kept].sort_values(["as_of", "stay_id"]))
