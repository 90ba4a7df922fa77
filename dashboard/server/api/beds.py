"""The bed meeting's figures, under /api/v1/beds. All are totals, as the Beds page shows them."""

import datetime as dt
from typing import Annotated, Any, Literal

import pandas as pd
from fastapi import FastAPI, Query
from pydantic import BaseModel, ConfigDict, Field

from dashboard.server.api import answers, shapes
from dashboard.server.calls import Caller, Word
from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.census.board import BedBoard
from hospflow_core.inpatient.census.headline import headline
from hospflow_core.inpatient.census.hourly.published import SCORES, UNIT
from hospflow_core.inpatient.census.hourly.scoring import track_record
from hospflow_core.inpatient.census.outlook import read
from hospflow_core.workspace.rows import Moment
from hospflow_core.workspace.viewer import Viewer

Scope = Literal["unit", "level", "hospital"]


class Places(BaseModel):
    model_config = ConfigDict(extra="forbid")

    scope: Scope | None = None
    campus: Word | None = None
    level_of_care: Word | None = None
    unit: Word | None = None


class Place(BaseModel):
    scope: Scope = Field(description="A level is one level of care on one campus. The hospital has no beds.")
    campus: str | None
    level_of_care: str | None
    unit: str | None
    escalation: str | None = Field(description="The highest of the site's levels that is reached.")


class PlaceNow(Place):
    staffed: int | None
    blocked: int | None
    occupied: int
    free: int | None = Field(description="Staffed, less blocked and occupied.")
    waiting: int = Field(description="Those who can go only here.")
    waiting_since: Moment | None
    moving_out: int = Field(description="Of the occupied, those who wait for a bed on another ward.")
    expected_out: float | None = Field(description="Discharges still to come today, with the team's calls.")


class PlaceAhead(Place):
    at: Moment
    p10: int
    p50: int = Field(description="In a bed or waiting. A step-down counts where it is until a bed is free.")
    p90: int
    free: int | None = Field(description="Open beds less `p50`. Below zero, a shortage.")
    fewest_free: int | None
    most_free: int | None
    emergency: float = Field(description="Unplanned admissions from now on who need a bed then.")
    planned: float
    out: float = Field(description="Of those here or waiting now, how many have left by then.")


class Asked(BaseModel):
    unit: str
    patients: int


class Free(BaseModel):
    unit: str
    beds: int


class Queue(BaseModel):
    source: str | None
    campus: str | None
    level_of_care: str | None
    patients: int
    since: Moment
    asked_for: list[Asked]
    free: list[Free] = Field(description="Suitable wards that have a bed now.")
    likely_by: Moment | None = Field(
        description="When the last of them is likely to have a bed; `as_of` if now."
    )
    safely_by: Moment | None = Field(description="Likewise, nine times in ten.")


class Score(BaseModel):
    source: Literal["published", "replayed"]
    scope: Scope
    hour: int
    first: dt.date
    last: dt.date
    forecasts: int
    error: float = Field(
        description="The mean, in beds. `as_now` and `last_week` are those of the two rules."
    )
    as_now: float
    last_week: float
    held: float = Field(description="How often the 80% range held.")


class Position(shapes.Predictions[PlaceNow]):
    headline: str = Field(description="The soonest trouble.")
    lapsed_requests: int = Field(description="Left out, because they have been open too long.")


def add_routes(app: FastAPI) -> None:
    @app.get("/api/v1/beds/now", operation_id="beds_now")
    def now(viewer: Caller, asked: Annotated[Places, Query()]) -> Position:
        """Beds and waiting patients now, by unit and level of care."""
        board, said = _board(viewer), headline(viewer)
        more = {"headline": said and said.sentence, "lapsed_requests": board.hospital["lapsed_requests"]}
        return _answer(viewer, Position, PlaceNow, _chosen(board.places, asked), **more)

    @app.get("/api/v1/beds/hours", operation_id="beds_by_hour")
    def hours(viewer: Caller, asked: Annotated[Places, Query()]) -> shapes.Predictions[PlaceAhead]:
        """Free beds at each of the next 36 hours, counting all who wait, with 80% ranges."""
        return _answer(
            viewer, shapes.Predictions[PlaceAhead], PlaceAhead, _chosen(_board(viewer).hours, asked)
        )

    @app.get("/api/v1/beds/waiting", operation_id="beds_waiting")
    def waiting(viewer: Caller) -> shapes.Predictions[Queue]:
        """Each kind of waiting patient: where they can go, and by when."""
        return _answer(viewer, shapes.Predictions[Queue], Queue, _board(viewer).waiting)

    @app.get("/api/v1/beds/track-record", operation_id="beds_track_record")
    def record(viewer: Caller) -> shapes.Predictions[Score]:
        """How the forecast by hour has done, beside two rules."""
        _board(viewer)
        rows = track_record(read(viewer, SCORES), ["source", "scope", "hour"])
        return _answer(viewer, shapes.Predictions[Score], Score, rows)


def _board(viewer: Viewer) -> BedBoard:
    if (board := BedBoard.of(viewer)) is None:
        raise HospFlowError("No bed position is published yet. Run `hospflow refresh`.")
    return board


def _chosen(rows: pd.DataFrame, asked: Places) -> pd.DataFrame:
    rows = rows.assign(unit=rows["unit"].where(rows["scope"] == UNIT))
    for name, wanted in asked.model_dump(exclude_none=True).items():
        rows = rows[rows[name] == wanted]
    return rows


def _answer(
    viewer: Viewer, shape: type[answers.Shape], row: type[BaseModel], rows: pd.DataFrame, **more: Any
) -> answers.Shape:
    texts = rows.filter(["source", "campus", "level_of_care", "escalation"])
    records = answers.records(rows.assign(**texts.mask(texts == "")), row)
    status = answers.published_status(viewer.workspace, "census")
    viewer.audit("api", "beds")
    return answers.stamped(viewer, shape, status, total=len(records), rows=records, **more)
