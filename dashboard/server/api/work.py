"""The routes for the ready list and the queues, and for people's calls and tasks."""

import codecs
import datetime as dt
from collections.abc import Callable
from typing import Annotated, Any, Generic, Literal

import pandas as pd
from fastapi import FastAPI, Query, Response
from pydantic import BaseModel, ConfigDict, Field, field_validator

from dashboard.server.api import answers, shapes
from dashboard.server.calls import Caller, Word
from hospflow_core import exports
from hospflow_core.inpatient.delays import queues, waiting
from hospflow_core.inpatient.delays.rows import QueueRow, ReadyRow
from hospflow_core.inpatient.huddle.published import TASK
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.settings import Site
from hospflow_core.workspace.spreadsheets import csv_bytes
from hospflow_core.workspace.viewer import Viewer

_AS_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}}}}


class _Asked(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal["json", "csv"] = "json"


class OfUnit(_Asked):
    unit: Word | None = None


class OfTeam(OfUnit):
    team: Word | None = None


class Since(_Asked):
    since: dt.datetime | None = Field(
        None, description="The last answer's `next_since`. With no UTC offset, it is the hospital's time."
    )

    @field_validator("since")
    @classmethod
    def _is_in_range(cls, since: dt.datetime | None) -> dt.datetime | None:
        if since and not shapes.FIRST_DAY <= since.date() <= shapes.LAST_DAY:
            raise ValueError("give a year from 1900 to 2199")
        return since


class Changes(BaseModel, Generic[shapes.Row]):
    next_since: str = Field(
        description="In UTC. It overlaps this answer by a minute, so that nothing is missed."
    )
    made_up: bool = Field(description="True in the demo.")
    rows: list[shapes.Row]


def add_routes(app: FastAPI) -> None:
    _add_list(app, "ready", ReadyRow, OfUnit, waiting.ready)
    _add_list(app, "queues", QueueRow, OfTeam, queues.queues)
    _add_list(app, "weekend", QueueRow, OfTeam, queues.weekend)
    for name, export in exports.EXPORTS.items():
        _add_export(app, name, export)


def _add_list(
    app: FastAPI, name: str, row: Any, filters: Any, read: Callable[[Viewer], pd.DataFrame]
) -> None:
    shape = shapes.Predictions[row]

    @app.get(f"/api/v1/{name}", **_about(name, row, shape))
    def listed(viewer: Caller, asked: Annotated[filters, Query()]) -> Any:
        viewer.require(Permission.HUDDLE)
        status, rows = answers.published_status(viewer.workspace, TASK), read(viewer)[list(row.model_fields)]
        for column, wanted in asked.model_dump(exclude={"format"}, exclude_none=True).items():
            rows = rows[rows[column] == wanted]
        viewer.audit("api", name, rows["patient_id"])
        if asked.format == "csv":
            return _csv(rows)
        return answers.stamped(viewer, shape, status, total=len(rows), rows=answers.records(rows, row))


def _add_export(app: FastAPI, name: str, export: exports.Export) -> None:
    shape = Changes[export.row]  # type: ignore[name-defined]

    @app.get(f"/api/v1/{name}", **_about(name, export.row, shape))
    def changed(viewer: Caller, asked: Annotated[Since, Query()]) -> Any:
        workspace = viewer.workspace
        resume = f"{exports.next_since(workspace).astimezone(dt.UTC):%Y-%m-%dT%H:%M:%SZ}"  # no + to escape
        rows = export.changes(viewer, asked.since)
        viewer.audit("api", name, rows["patient_id"])
        if asked.format == "csv":
            return _csv(rows, {"Next-Since": resume})
        values = {
            "next_since": resume,
            "made_up": workspace.manifest()["demo"],
            "rows": answers.records(rows, export.row),
        }
        return shape.model_validate(values, context=workspace.settings(Site).time_zone)


def _about(name: str, row: type[BaseModel], shape: type[BaseModel]) -> dict[str, Any]:
    operation = f"list_{name.replace('-', '_')}"
    return {"operation_id": operation, "summary": row.__doc__, "response_model": shape, "responses": _AS_CSV}


def _csv(rows: pd.DataFrame, headers: dict[str, str] | None = None) -> Response:
    return Response(codecs.BOM_UTF8 + csv_bytes(rows), media_type="text/csv", headers=headers)
