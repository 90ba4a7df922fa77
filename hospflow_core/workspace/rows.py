"""Field types for the rows that tasks serve to other programs."""

import datetime as dt
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, ValidationInfo


def _with_offset(moment: dt.datetime, info: ValidationInfo) -> dt.datetime:
    """Stored times are the hospital's. The context is its time zone, or None for the machine's."""
    plain = dt.datetime.combine(moment.date(), moment.time())
    return plain.replace(tzinfo=info.context) if info.context else plain.astimezone()


Moment = Annotated[dt.datetime, AfterValidator(_with_offset)]
Chance = Annotated[float, Field(ge=0, le=1)]


class Inpatient(BaseModel):
    stay_id: str
    patient_id: str
    unit: str | None
