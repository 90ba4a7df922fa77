"""All that the readmission page shows, and what the huddle and the scheduler are told."""

import numpy as np
import pandas as pd

from hospflow_core.learning.task import Run
from hospflow_core.readmission import published
from hospflow_core.readmission.cases import AT_DISCHARGE, stages
from hospflow_core.readmission.follow_up import follow_ups
from hospflow_core.readmission.model import ReadmissionModel
from hospflow_core.readmission.notes import notes_of
from hospflow_core.readmission.scores import scored
from hospflow_core.readmission.settings import ReadmissionSettings
from hospflow_core.workspace import results
from hospflow_core.workspace.comfort_care import COMFORT_CARE_STAYS
from hospflow_core.workspace.facts import Facts, age_on
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.stays import identities, whereabouts

_WHOSE = ["stay_id", "patient_id", "unit"]


def publish(run: Run, cases: pd.DataFrame, features: pd.DataFrame) -> dict[Result, pd.DataFrame]:
    model = run.model(ReadmissionModel)
    patients = patients_of(run.facts, cases)
    notes = notes_of(run.facts, cases)
    notes["note"] = notes.groupby("case_id").cumcount()
    risks = patients.join(follow_ups(run, patients))
    risks["notes_read"] = np.bincount(notes["case_id"], minlength=len(risks))
    risks["uses_notes"] = stages(cases).map(model.reads_notes).astype(bool)
    risks["updated"] = cases["updated"]
    stands = ~risks.pop("superseded")
    scores, marked = scored(run, cases.assign(listed=is_listed(run, risks))[stands], features[stands])
    scores = risks[_WHOSE].merge(scores)
    risks = risks.merge(scores.drop(columns=["patient_id", "unit", "digest"]))
    needed = _for_the_scheduler(risks, run.workspace.settings(ReadmissionSettings))
    risks = risks[is_listed(run, risks)]

    notes = risks[["case_id", *_WHOSE]].merge(notes)
    marked = notes[["note", *_WHOSE, "note_id"]].merge(marked)
    is_shown = notes["note_id"].isin(marked["note_id"]) | ~notes["case_id"].duplicated(keep="last")
    about = {
        "definition": model.definition,
        "usual_rate": model.usual_rate,
        "has_notes": run.facts.has("notes"),
        "reads_notes": model.reads_notes(AT_DISCHARGE),
    }
    return {
        published.RISKS: risks.drop(columns="case_id"),
        published.NOTE_TEXTS: notes[is_shown].drop(columns=["case_id", "note"]),
        published.HIGHLIGHTS: marked,
        published.SCORES: scores,
        published.ABOUT: pd.DataFrame([about]),
        published.FILTERS: model.filters.assign(in_use=model.network_in_use),
        results.READMISSION_BANDS: risks.loc[risks["in_bed"], [*_WHOSE, "band"]],
        results.FOLLOW_UP_NEEDED: needed,
    }


def is_listed(run: Run, patients: pd.DataFrame) -> pd.Series:
    days = run.workspace.settings(ReadmissionSettings).recent_days
    since = pd.Timestamp(run.facts.moment.date()) - pd.Timedelta(days=days)
    return patients["in_bed"] | (patients["discharged_at"] >= since)


def patients_of(facts: Facts, cases: pd.DataFrame) -> pd.DataFrame:
    """Who each case is. A discharge is `superseded` once the patient is back in a bed, or has died."""
    patients = facts.query(
        f"""WITH events AS (FROM temp.events SEMI JOIN cases USING (stay_id))
            SELECT case_id, stay_id, cases.patient_id, name, record_number, phone,
                   {age_on("admitted_at")} AS age, NOT leaving AS in_bed,
                   admitted_at, discharged_at, discharged_at_has_clock, disposition, as_of,
                   leaving AND (deceased_at IS NOT NULL OR EXISTS (
                       FROM stays later WHERE later.patient_id = own.patient_id
                       AND (later.admitted_at, later.stay_id) > (own.admitted_at, own.stay_id))) AS superseded,
                   coalesce(disposition = 'hospice', false) OR stay_id IN {COMFORT_CARE_STAYS} AS comfort_care
            FROM cases JOIN stays own USING (stay_id)
            JOIN ({identities("cases")}) who ON who.patient_id = cases.patient_id ORDER BY case_id""",
        cases=cases,
    )
    return patients.join(whereabouts(facts, cases.assign(as_of=facts.moment))[["unit", "bed"]])


def _for_the_scheduler(risks: pd.DataFrame, settings: ReadmissionSettings) -> pd.DataFrame:
    at_large = ~risks["in_bed"] & ~risks["comfort_care"] & (risks["disposition"] != "transfer")
    needed = risks[
        at_large
        & (risks["band"] == published.HIGH)
        & risks["follow_up"].isin([published.NOT_BOOKED, published.IN_DOUBT])
    ]
    needed = needed.rename(columns={"visit_clinic": "clinic"})
    due_by = needed["discharged_at"].dt.normalize() + pd.Timedelta(days=settings.follow_up_days)
    return needed[["patient_id", "clinic", "appointment_id", "discharged_at"]].assign(due_by=due_by)
