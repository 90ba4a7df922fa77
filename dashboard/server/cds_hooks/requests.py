"""The parts of a CDS Hooks request, and of its FHIR resources, that HospFlow reads."""

import re
from calendar import monthrange
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field, field_validator
from pydantic.alias_generators import to_camel
from starlette.exceptions import HTTPException

from dashboard.server.api.shapes import FIRST_DAY, LAST_DAY
from dashboard.server.calls import Word

MOST_APPOINTMENTS = 20
_PARTIAL_DATE = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d)(?:T.*)?)?)?")
_NOT_STAFF = re.compile(r"(^|/)(Patient|RelatedPerson|Person)/", re.IGNORECASE)


def _span(text: object) -> tuple[date, date]:
    """The first and last day of a FHIR dateTime, which may be only a year, or a year and month."""
    if not (found := _PARTIAL_DATE.fullmatch(str(text))):
        raise ValueError("it must be a FHIR date, such as 2026, 2026-03 or 2026-03-20")
    year, month, day = found.groups()
    first, last_month = date(int(year), int(month or 1), int(day or 1)), int(month or 12)
    last = first if day else date(first.year, last_month, monthrange(first.year, last_month)[1])
    return min(max(first, FIRST_DAY), LAST_DAY), min(max(last, FIRST_DAY), LAST_DAY)  # 9999 stands for no end


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Named(_Part):
    """A reference, a coding or a codeable concept. Any of its words may be the export's name for it."""

    reference: str = ""
    display: str = ""
    code: str = ""
    text: str = ""
    coding: list["Named"] = []

    def words(self) -> list[str]:
        own = [self.reference.rpartition("/")[2], self.display, self.code, self.text]
        return [word for word in own if word] + [word for one in self.coding for word in one.words()]


class Participant(_Part):
    actor: Named = Named()


class Period(_Part):
    start: Annotated[date, BeforeValidator(lambda text: _span(text)[0])] | None = None
    end: Annotated[date, BeforeValidator(lambda text: _span(text)[1])] | None = None

    def holds(self, day: date) -> bool:
        return (self.start or day) <= day <= (self.end or day)


class Appointment(_Part):
    resource_type: Literal["Appointment"]
    start: AwareDatetime | None = None
    slot: list[Named] = []
    service_type: list[Named] = []
    specialty: list[Named] = []
    appointment_type: Named = Named()
    participant: list[Participant] = []
    requested_period: list[Period] = []

    @field_validator("start")
    @classmethod
    def _in_range(cls, start: Any) -> Any:
        if start and not 1900 <= start.year < 2200:
            raise ValueError("the year must be from 1900 to 2199")
        return start

    def actors(self, *kinds: str) -> list[Named]:
        return [
            one.actor for one in self.participant if any(f"{kind}/" in one.actor.reference for kind in kinds)
        ]


class Context(_Part):
    user_id: Word
    patient_id: Word

    @property
    def is_for_staff(self) -> bool:
        """A portal calls the same hooks for patients and their proxies, and cards are not written for them."""
        return not _NOT_STAFF.search(self.user_id.strip())


class BookingContext(Context):
    appointments: list[Appointment] = Field(max_length=MOST_APPOINTMENTS)

    @field_validator("appointments", mode="before")
    @classmethod
    def _out_of_bundle(cls, given: Any) -> Any:
        """The hook asks for a Bundle, but its own examples send a list."""
        match given:
            case {"resourceType": "Bundle", "entry": list(entries)}:
                resources = [entry.get("resource") for entry in entries if isinstance(entry, dict)]
                return [
                    one
                    for one in resources
                    if isinstance(one, dict) and one.get("resourceType") == "Appointment"
                ]
            case {"resourceType": "Bundle"}:
                return []
        return given


class Identifier(_Part):
    system: str = ""
    value: str = ""
    use: str = ""
    period: Period = Period()


class Patient(_Part):
    id: str = ""
    identifier: list[Identifier] = []


class Prefetch(_Part):
    patient: Patient | None = None


class Call(_Part):
    hook: str
    hook_instance: Word
    context: Context
    prefetch: Prefetch = Prefetch()

    def patient_id(self, system: str, today: date) -> str:
        """The export's id for the patient: the FHIR id, or their current identifier in the system that the site set."""
        if not system:
            return self.context.patient_id
        patient = self.prefetch.patient
        if patient and patient.id == self.context.patient_id:
            for one in patient.identifier:
                is_current = one.use != "old" and one.period.holds(today)
                if one.system == system and is_current and one.value.strip() and one.value.isprintable():
                    return one.value.strip()
        raise HTTPException(
            412, f"prefetch.patient must be this patient, with a current identifier in {system}."
        )


class PatientView(Call):
    hook: Literal["patient-view"]


class AppointmentBook(Call):
    hook: Literal["appointment-book"]
    context: BookingContext
