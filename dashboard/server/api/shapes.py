"""What the API takes and gives. Only these fields ever leave, and the OpenAPI document is made from them."""

import datetime as dt
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo

from dashboard.server.calls import Word


def _with_offset(moment: dt.datetime, info: ValidationInfo) -> dt.datetime:
    """Stored times are the hospital's. The context is its time zone, or None for the machine's."""
    plain = dt.datetime.combine(moment.date(), moment.time())
    return plain.replace(tzinfo=info.context) if info.context else plain.astimezone()


Moment = Annotated[dt.datetime, AfterValidator(_with_offset)]
Chance = Annotated[float, Field(ge=0, le=1)]
Day = Annotated[dt.date, Field(ge=dt.date(1900, 1, 1), le=dt.date(2200, 1, 1))]
Hour = Annotated[float, Field(ge=0, le=24)]


class _Asked(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt filter must not return everyone


class Filter(_Asked):
    patient_id: Word | None = Field(None, description="Only in a POST body, never in the address.")
    unit: Word | None = None
    clinic: Word | None = None
    limit: int = Field(1000, ge=1, le=10_000)
    offset: int = Field(0, ge=0, le=10**9)


class SlotSearch(_Asked):
    """Whatever is left out does not narrow the search. An unknown patient is scored as a new one."""

    patient_id: Word | None = None
    clinic: Word | None = None
    visit_type: Word | None = None
    provider: Word | None = None
    not_before: Day | None = None
    due_by: Day | None = None
    weekdays: frozenset[Literal[0, 1, 2, 3, 4, 5, 6]] = Field(frozenset(), description="Monday is 0.")
    hours: tuple[Hour, Hour] = Field(
        (0, 24), description="A slot starts from the first, and before the second."
    )


class _Inpatient(BaseModel):
    stay_id: str
    patient_id: str
    unit: str | None


class Discharge(_Inpatient):
    """Each patient in a bed, with the chance of leaving alive on the day of `as_of`."""

    bed: str | None
    p_discharge: Chance
    p_three_days: Chance
    model_date: dt.date | None = Field(
        description="Today if likely to leave; else the first later day by which leaving is more likely than not."
    )
    comfort_care: bool
    barriers: list[str] = Field(description="Those still open, after the team's corrections.")
    barrier_keys: list[str] = Field(description="The catalogue's keys for them. One in free text has none.")
    is_charted: bool = Field(description="If false, there was no chart data in which to find barriers.")


class Stay(_Inpatient):
    """Each patient in a bed, with the length of stay expected at admission, in nights."""

    expected_nights: float
    median_nights: float
    p10: float
    p90: float


class Readmission(_Inpatient):
    """Each patient in a bed or lately discharged, with the chance of readmission."""

    in_bed: bool
    p_readmit: Chance
    band: Literal["high", "medium", "low"]
    reasons: list[str]


class _Visit(BaseModel):
    starts_at: Moment
    starts_at_has_clock: bool = Field(description="If false, the export gave only the date.")
    clinic: str | None
    provider: str | None
    visit_type: str | None
    p_no_show: Chance
    p_late_cancel: Chance | None


class NoShow(_Visit):
    """Each coming booked visit, with the chances of a no-show and of a late cancellation."""

    appointment_id: str
    patient_id: str | None
    reasons: list[str]


class Census(BaseModel):
    """Beds filled at 00:00 on each date, by unit (`all` is the hospital). Day 0 is the true count."""

    made_on: dt.date
    date: dt.date
    days_ahead: int
    unit: str
    mean: float
    p10: float
    p50: float
    p90: float


class CaseMix(BaseModel):
    """Observed against expected nights, by group. An empty `facility` is all of them together."""

    by: str
    facility: str
    group: str
    stays: int
    observed: float
    expected: float
    ratio: float | None
    low: float | None
    high: float | None


Row = TypeVar("Row", bound=BaseModel)
ROWS: dict[str, type[BaseModel]] = {
    "discharge": Discharge,
    "stay": Stay,
    "census": Census,
    "readmission": Readmission,
    "no-show": NoShow,
    "case-mix": CaseMix,
}


class _Stamped(BaseModel):
    as_of: Moment = Field(description="The predictions know nothing after this.")
    method: str
    fresh: bool
    made_up: bool = Field(description="True in the demo.")


class Predictions(_Stamped, Generic[Row]):
    total: int = Field(description="Rows that match, before `limit` and `offset`.")
    rows: list[Row]


class Slot(_Visit):
    slot_id: str | None = Field(description="Null with no slots table: a usual day and hour, not an opening.")
    label: str
    recommended: bool


class Offer(_Stamped):
    verdict: str
    past_due: bool = Field(description="Nothing is open by `due_by`, so these are the next ones.")
    choices: list[Slot]


class Failure(BaseModel):
    error: str
