"""Who the patients are, for the desk."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hospflow_core.learning.task import Run
from hospflow_core.scheduling.features import patient_columns
from hospflow_core.scheduling.history import history
from hospflow_core.workspace.facts import Facts
from hospflow_core.workspace.stays import identities

DIED, ADMITTED, DO_NOT_CONTACT = "Has died", "In hospital now", "Do not contact"
CONTACT = ["patient_id", "name", "record_number", "phone", "language", "not_to_call"]

_EVERYONE = """(SELECT patient_id FROM patients UNION SELECT patient_id FROM waitlist
                UNION SELECT patient_id FROM stays
                UNION SELECT patient_id FROM appointments WHERE patient_id IS NOT NULL)"""


def patients(run: Run) -> pd.DataFrame:
    """`CONTACT`, and what a booking made now would show the model. The last booking supplies the rest."""
    facts = run.facts
    people = facts.query(
        f"""WITH latest AS (SELECT patient_id, max(known_at) AS known_at FROM appointments GROUP BY patient_id),
            visit AS (
                FROM appointments SEMI JOIN latest USING (patient_id, known_at)
                QUALIFY row_number() OVER (PARTITION BY patient_id ORDER BY appointment_id) = 1)
            SELECT patient_id, name, record_number, phone, clinic AS last_clinic,
                   {patient_columns(facts, "$now")}
            FROM ({identities(_EVERYONE)}) patients LEFT JOIN visit USING (patient_id)
            ORDER BY name, patient_id""",
        now=facts.moment,
    )
    people["not_to_call"] = looked_up(people, not_to_call(facts))
    people["language"] = people["language"].where(may_need_interpreter(people["language"]))
    return people.join(history(run, people[["patient_id"]].assign(appointment_id=None, as_of=facts.moment)))


def not_to_call(facts: Facts) -> pd.Series:
    """By patient, the reason, for those who have one."""
    reasons = facts.query(
        f"""SELECT patient_id, arg_min(reason, rank) AS reason FROM (
                SELECT patient_id, '{DIED}' AS reason, 1 AS rank FROM patients WHERE deceased_at IS NOT NULL
                UNION ALL SELECT patient_id, '{DIED}', 1 FROM stays WHERE disposition = 'died'
                UNION ALL SELECT patient_id, '{ADMITTED}', 2 FROM stays WHERE discharged_at IS NULL
                UNION ALL SELECT patient_id, '{DO_NOT_CONTACT}', 3 FROM patients WHERE do_not_contact)
            GROUP BY patient_id"""
    )
    return reasons["reason"].set_axis(reasons["patient_id"])


def looked_up(rows: pd.DataFrame, reasons: pd.Series) -> pd.Series:
    return rows["patient_id"].map(reasons).astype("str").fillna("")


def contacts(facts: Facts, visits: pd.DataFrame) -> pd.DataFrame:
    """`CONTACT` for the patients of these visits alone, without `not_to_call`."""
    people = facts.query(
        f"""SELECT patient_id, name, record_number, phone, '' AS not_to_call, if(lower(language) = (
                       SELECT mode(lower(language)) FROM patients), NULL, language) AS language
            FROM ({identities("visits")}) WHERE patient_id IS NOT NULL""",
        visits=visits[["patient_id"]].astype("string"),
    )
    return people.astype("str")


def may_need_interpreter(languages: pd.Series) -> pd.Series:
    """Whether each language is one other than the site's commonest."""
    spoken = languages.astype("str").str.casefold()
    return spoken.notna() & ~spoken.isin(spoken.mode()[:1])


def clinic_patients(facts: Facts) -> pd.DataFrame:
    return facts.query(
        """SELECT patient_id, clinic FROM appointments WHERE patient_id IS NOT NULL AND clinic IS NOT NULL
           UNION SELECT patient_id, clinic FROM waitlist ORDER BY ALL"""
    )


def waiting(facts: Facts, people: pd.DataFrame) -> pd.DataFrame:
    rows = facts.query(
        "SELECT patient_id, clinic, added_at, visit_type, due_by, urgency FROM waitlist ORDER BY ALL"
    )
    return with_contact(rows, people)


def with_contact(rows: pd.DataFrame, people: pd.DataFrame) -> pd.DataFrame:
    as_text = {"patient_id": "str"}
    rows, people = rows.astype(as_text), people[CONTACT].astype(as_text)
    # A merge would index every patient first.
    is_wanted = pc.is_in(pa.array(people["patient_id"]), pa.array(rows["patient_id"]))
    rows = rows.merge(people[np.asarray(is_wanted)], how="left", on="patient_id")
    return rows.fillna({"not_to_call": ""})
