"""What the no-show task publishes, besides `COMING_VISITS`."""

from functools import partial

from pydantic import BaseModel, Field

from hospflow_core.workspace.results import COMING_VISITS, Result
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.rows import Chance, Moment

TASK = COMING_VISITS.task
DAYS_SHOWN = 14

_result = partial(Result, TASK, needs=Permission.SCHEDULE)

# Everyone who could ring, with their features for a new booking. `CLINIC_PATIENTS` says whose they are.
PATIENTS = _result(
    "patients", columns="patient_id name record_number phone not_to_call", limited_by_reader=True
)
# Where each patient has been booked or is waiting
CLINIC_PATIENTS = _result("clinic_patients", columns="patient_id clinic")
# Open slots with their features; with no slots table, the usual days and hours, which have no slot_id
SLOTS = _result("slots", columns="slot_id starts_at clinic provider visit_type")
GAPS = _result("gaps", columns="starts_at clinic provider visit_type freed")
# The coming visits that patients have cancelled
CANCELLATIONS = _result("cancellations", columns="patient_id appointment_id starts_at clinic provider")
WAITLIST = _result("waitlist", columns="patient_id name record_number phone clinic added_at due_by")
# With each day's weather
DAYS = _result("days", columns="day holiday storm")
SESSIONS = _result("sessions", columns="clinic provider day part booked places expected low high p_overflow")
ASSOCIATIONS = _result(
    "associations", columns="contrast factor level against visits odds_ratio low high as_of"
)


class Visit(BaseModel):
    starts_at: Moment
    starts_at_has_clock: bool = Field(description="If false, the export gave only the date.")
    clinic: str | None
    provider: str | None
    visit_type: str | None
    p_no_show: Chance
    p_late_cancel: Chance | None


class NoShowRow(Visit):
    """Each coming booked visit, with the chances of a no-show and of a late cancellation."""

    appointment_id: str
    patient_id: str | None
    reasons: list[str] = Field(description="Given once the visit can be on a call list.")
