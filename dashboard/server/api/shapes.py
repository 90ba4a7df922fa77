"""What the API takes and gives. Only these fields ever leave, and the OpenAPI document is made from them."""

import datetime as dt
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from dashboard.server.calls import Word
from hospflow_core.learning.task import Task
from hospflow_core.scheduling.published import Visit
from hospflow_core.workspace.rows import Moment

FIRST_DAY, LAST_DAY = dt.date(1900, 1, 1), dt.date(2200, 1, 1)
Day = Annotated[dt.date, Field(ge=FIRST_DAY, le=LAST_DAY)]
Hour = Annotated[float, Field(ge=0, le=24)]


class _Asked(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt filter must not return everyone


class Paging(_Asked):
    limit: int = Field(1000, ge=1, le=10_000)
    offset: int = Field(0, ge=0, le=10**9)


class Listing(Paging):
    unit: Word | None = Field(None, description="For tasks whose rows have a unit.")
    clinic: Word | None = Field(None, description="For tasks whose rows have a clinic.")


class Filter(Listing):
    patient_id: Word | None = Field(None, description="Only in a POST body, never in the address.")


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


Row = TypeVar("Row", bound=BaseModel)


class FailedRefresh(BaseModel):
    failed_at: Moment
    message: str


class _Stamped(BaseModel):
    as_of: Moment = Field(description="The predictions know nothing after this.")
    method: str
    fresh: bool = Field(description="False if `as_of` is old, a feed is late or the last refresh failed.")
    late_feeds: dict[str, Moment] = Field(
        description="Each table whose files have stopped, and how far it got."
    )
    failure: FailedRefresh | None = Field(description="If set, these are the predictions from before it.")
    made_up: bool = Field(description="True in the demo.")


class Predictions(_Stamped, Generic[Row]):
    total: int = Field(description="Rows that match, before `limit` and `offset`.")
    rows: list[Row]


def predictions(task: Task) -> type[BaseModel]:
    return Predictions[task.row]  # type: ignore[name-defined]


class Slot(Visit):
    slot_id: str | None = Field(description="Null with no slots table: a usual day and hour, not an opening.")
    label: str
    recommended: bool


class Offer(_Stamped):
    verdict: str
    past_due: bool = Field(description="Nothing is open by `due_by`, so these are the next ones.")
    choices: list[Slot]
