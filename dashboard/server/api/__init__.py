"""JSON for other programs, under /api/v1: each task's stored predictions, and slot ranking."""

from typing import Annotated, Any

from fastapi import FastAPI, Query
from starlette.routing import Route

from dashboard.server.api import answers, beds, discharges, month, shapes, work
from dashboard.server.calls import Caller, for_programs
from hospflow_core.access import programs
from hospflow_core.learning.task import Task
from hospflow_core.tasks import TASKS
from hospflow_core.workspace import Workspace


def route(workspace: Workspace) -> Route:
    app = for_programs(workspace, lambda token, _: programs.holder_of(workspace, token))
    for task in TASKS.values():
        _add_task(app, task)
    beds.add_routes(app)
    discharges.add_routes(app)
    month.add_routes(app)

    @app.post("/api/v1/slots", operation_id="rank_slots")
    def rank_slots(viewer: Caller, asked: shapes.SlotSearch) -> shapes.Offer:
        """Up to three open slots to offer a patient."""
        return answers.ranked_slots(viewer, asked)

    work.add_routes(app)
    app.get("/api/v1/openapi.json", include_in_schema=False)(app.openapi)
    return Route("/api/{rest:path}", app)


def _add_task(app: FastAPI, task: Task) -> None:
    path, name = f"/api/v1/{task.name}", task.name.replace("-", "_")
    about: dict[str, Any] = {"summary": task.row.__doc__, "response_model": shapes.predictions(task)}

    @app.get(path, operation_id=f"list_{name}", **about)
    def listed(viewer: Caller, asked: Annotated[shapes.Listing, Query()]) -> Any:
        return answers.stored(task, viewer, shapes.Filter(**dict(asked)))

    @app.post(path, operation_id=f"find_{name}", **about)
    def found(viewer: Caller, asked: shapes.Filter) -> Any:
        return answers.stored(task, viewer, asked)
