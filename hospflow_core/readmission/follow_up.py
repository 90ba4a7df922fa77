"""Whether a visit is booked soon after discharge, and whether the patient is likely to come to it."""

import numpy as np
import pandas as pd

from hospflow_core.learning.task import Run
from hospflow_core.readmission.published import BOOKED, IN_DOUBT, NOT_BOOKED, SEEN, UNKNOWN
from hospflow_core.readmission.settings import ReadmissionSettings
from hospflow_core.workspace import results

COLUMNS = ["follow_up", "appointment_id", "visit_at", "visit_clinic", "p_missed"]


def follow_ups(run: Run, stays: pd.DataFrame) -> pd.DataFrame:
    """Row for row, the visit since discharge or else the next one. `stays` has `discharged_at`, null in a bed.

    Once the follow-up is overdue, the window is twice as long.
    """
    settings = run.workspace.settings(ReadmissionSettings)
    visits = run.facts.query(
        """WITH due AS (SELECT case_id, patient_id, discharged_at AS gone_at,
                               coalesce(gone_at, $now)::DATE + $days::INT AS due_by FROM listed)
           SELECT appointment_id, starts_at AS visit_at, clinic AS visit_clinic, status
           FROM due LEFT JOIN (
               SELECT case_id, appointment_id, starts_at, clinic, status FROM due JOIN appointments USING (patient_id)
               WHERE starts_at::DATE <= due_by + if(due_by < $now::DATE, $days::INT, 0)
                 AND (status = 'attended' AND starts_at::DATE > gone_at::DATE
                      OR status = 'booked' AND starts_at::DATE >= $now::DATE + (gone_at IS NULL)::INT)
               QUALIFY row_number() OVER (PARTITION BY case_id ORDER BY starts_at, appointment_id) = 1
           ) USING (case_id) ORDER BY case_id""",
        listed=stays[["case_id", "patient_id", "discharged_at"]],
        now=run.facts.moment,
        days=settings.follow_up_days,
    ).astype({"appointment_id": "str", "visit_clinic": "str"})
    visits["p_missed"] = _chance_missed(run, visits["appointment_id"])
    none = NOT_BOOKED if run.facts.has("appointments", "patient_id") else UNKNOWN
    visits["follow_up"] = np.select(
        [
            visits["status"].isna(),
            visits["status"] == "attended",
            visits["p_missed"] >= settings.likely_missed,
        ],
        [none, SEEN, IN_DOUBT],
        BOOKED,
    )
    return visits[COLUMNS]


def _chance_missed(run: Run, appointments: pd.Series) -> np.ndarray:
    coming = run.result(results.COMING_VISITS)
    if coming is None:
        return np.full(len(appointments), np.nan)
    return results.miss(coming).set_axis(coming["appointment_id"]).reindex(appointments).to_numpy(float)
