"""Who the patients are, for the desk."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hospflow_core.learning.task import Run
from hospflow_core.scheduling.features import patient_columns
from hospflow_core.scheduling.history import history
from hospflow_core.workspace.facts import Facts
from hospflow_core.workspace.stays import identities, in_bed

DIED, ADMITTED, DO_NOT_CONTACT = "Has died", "In hospital now", "Do not contact"
CONTACT = ["patient_id", "name", "record_number", "phone", "language", "not_to_call"]

_EVERYONE = """(SELECT patient_id FROM patients UNION SELECT patient_id FROM waitlist
                UNION SELECT patient_id FROM stays
                UNION SELECT patient_id FROM appointments WHERE patient_id IS NOT NULL)"""


def patients(run: Run) -> pd.DataFrame:
    """`CONTACT`, and what a booking made now would show the model. The last booking supplies the rest."""
    facts = run.facts
    people = facts.query(
        f"""WITH visit AS (
                SELECT * FROM appointments WHERE patient_id IS NOT NULL
                QUALIFY row_number() OVER (PARTITION BY patient_id ORDER BY known_at DESC, appointment_id) = 1)
            SELECT patient_id, name, record_number, phone, clinic AS last_clinic,
                   {patient_columns(facts, "$now")},
                   CASE WHEN deceased_at IS NOT NULL OR patient_id IN (
                            SELECT patient_id FROM stays WHERE disposition = 'died') THEN '{DIED}'
                        WHEN patient_id IN (SELECT patient_id FROM admitted) THEN '{ADMITTED}'
                        WHEN do_not_contact THEN '{DO_NOT_CONTACT}' ELSE '' END AS not_to_call
            FROM ({identities(_EVERYONE)}) patients LEFT JOIN visit USING (patient_id)
            ORDER BY name, patient_id""",
        admitted=in_bed(facts)[["patient_id"]].astype("str"),
        now=facts.moment,
    )
    people["language"] = people["language"].where(may_need_interpreter(people["language"]))
    return people.join(history(run, people[["patient_id"]].assign(appointment_id=None, as_of=facts.moment)))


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
