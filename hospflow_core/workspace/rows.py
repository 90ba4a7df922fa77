"""Field types for the rows that tasks serve to other programs."""

import datetime as dt
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field


def with_offset(moment: dt.datetime, zone: dt.tzinfo | None) -> dt.datetime:
    """Stored times are the hospital's. With no zone, that is the machine's."""
    plain = dt.datetime.combine(moment.date(), moment.time())
    return plain.replace(tzinfo=zone) if zone else plain.astimezone()


# Validate with the hospital's time zone as the context.
Moment = Annotated[dt.datetime, AfterValidator(lambda moment, info: with_offset(moment, info.context))]
Chance = Annotated[float, Field(ge=0, le=1)]


class Inpatient(BaseModel):
    stay_id: str
    patient_id: str
    unit: str | None
