"""The ready list and the queues as the API gives them."""

import datetime as dt
from typing import Literal

from pydantic import Field

from hospflow_core.inpatient.delays.queues import Effect
from hospflow_core.inpatient.readiness.published import Source
from hospflow_core.workspace.rows import Inpatient, Moment


class ReadyRow(Inpatient):
    """Each patient whom a clinician has called ready, the longest wait first."""

    bed: str | None
    ready_since: Moment
    ready_source: Source
    days_waiting: int = Field(description="Midnights since then.")
    destination: str | None
    payer: str | None
    step: Literal["referred", "accepted", "authorised", "transport"] | None
    authorisation_ends: dt.date | None
    authorisation_due: bool = Field(description="It has ended, or soon will.")
    waiting_for: list[str]
    comfort_care: bool


class QueueRow(Inpatient):
    """Each team's work on each patient, in the order in which it would free beds."""

    team: str
    position: int = Field(description="In this team's queue, from 1.")
    bed: str | None
    to_do: list[str]
    effect: Effect
    other_teams: list[str] = Field(description="Those that also have work open on this patient.")
    being_treated: list[str]
    leaves_on: dt.date | None = Field(description="The team's date, or else the model's.")
    ready_since: Moment | None
