"""The API's answers."""

from dataclasses import replace
from typing import Any, TypeVar

import pandas as pd
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from dashboard.server.api import shapes
from dashboard.server.status import Status, task_status
from hospflow_core.errors import HospFlowError
from hospflow_core.learning.task import Task
from hospflow_core.scheduling.desk.slots import SlotRequest, rank_slots, record_offer
from hospflow_core.workspace import Workspace, merges, results
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.settings import Site
from hospflow_core.workspace.viewer import Viewer

Shape = TypeVar("Shape", bound=BaseModel)


def stored(task: Task, viewer: Viewer, asked: shapes.Filter) -> BaseModel:
    viewer.require(task.served.needs)
    status, rows = published_status(viewer.workspace, task.name), task.served_rows(viewer)
    if rows is None:
        raise HospFlowError(f"Part of what was published for {task.name} is missing. Run `hospflow refresh`.")
    for name, wanted in asked.model_dump(exclude={"limit", "offset"}, exclude_none=True).items():
        if name not in task.row.model_fields:
            raise HTTPException(400, f"{name}: the rows of {task.name} have none.")
        rows = rows[
            rows[name].isin(merges.ids_of(viewer.workspace, wanted) if name == "patient_id" else [wanted])
        ]
    page = rows[asked.offset : asked.offset + asked.limit]
    answer = stamped(viewer, shapes.predictions(task), status, total=len(rows), rows=records(page, task.row))
    viewer.audit("api", task.name, [asked.patient_id, *page.get("patient_id", ())])
    return answer


def totals(viewer: Viewer, task: str, row: type[BaseModel], rows: pd.DataFrame, asked: shapes.Paging) -> Any:
    """A page of rows that name no patient."""
    page, shape = rows[asked.offset : asked.offset + asked.limit], shapes.Predictions[row]  # type: ignore[valid-type]
    viewer.audit("api", task)
    return stamped(
        viewer, shape, published_status(viewer.workspace, task), total=len(rows), rows=records(page, row)
    )


def ranked_slots(viewer: Viewer, asked: shapes.SlotSearch) -> shapes.Offer:
    viewer.require(Permission.SCHEDULE)
    status, request = published_status(viewer.workspace, "no-show"), SlotRequest(**dict(asked))
    if survivor := merges.survivors(viewer.workspace).get(asked.patient_id or ""):
        request = replace(request, patient_id=survivor)
    viewer.audit("api", "slots", [asked.patient_id])
    offer = rank_slots(viewer, request)
    record_offer(viewer, request, offer)
    choices = records(offer.choices, shapes.Slot)
    return stamped(
        viewer, shapes.Offer, status, verdict=offer.verdict, past_due=offer.past_due, choices=choices
    )


def published_status(workspace: Workspace, task: str) -> Status:
    if status := task_status(workspace, task):
        return status
    failure = results.failures(workspace).get(task)
    why = f"Its refresh failed: {failure['message']}" if failure else "Run `hospflow refresh`."
    raise HospFlowError(f"Nothing is published for {task} yet. {why}")


def records(rows: pd.DataFrame, shape: type[BaseModel]) -> list[dict[str, Any]]:
    kept = rows[list(shape.model_fields)]
    return kept.astype(object).where(kept.notna(), None).to_dict("records")


def stamped(viewer: Viewer, shape: type[Shape], status: Status, **values: Any) -> Shape:
    workspace = viewer.workspace
    values |= vars(status) | {"made_up": workspace.manifest()["demo"]}
    return shape.model_validate(values, context=workspace.settings(Site).time_zone)
