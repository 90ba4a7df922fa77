"""The API's answers."""

from datetime import datetime, timedelta
from typing import Any

import pandas as pd
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from dashboard.server.api import shapes
from hospflow_core.errors import HospFlowError
from hospflow_core.tasks import TASKS
from hospflow_core.workspace import Workspace, results
from hospflow_core.workspace.manifest import Publication
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.settings import Site
from hospflow_core.workspace.viewer import Viewer


def is_fresh(workspace: Workspace, publication: Publication) -> bool:
    age = workspace.now() - datetime.fromisoformat(publication["as_of"])
    return age <= timedelta(hours=workspace.settings(Site).stale_after_hours)


def all_fresh(workspace: Workspace) -> bool:
    published = [found for task in shapes.ROWS if (found := results.current(workspace, task))]
    return bool(published) and all(is_fresh(workspace, publication) for publication in published)


def stored(task: str, viewer: Viewer, asked: shapes.Filter) -> Any:
    shape = TASKS[task].row
    viewer.require(TASKS[task].served.needs)
    stamp, rows = _stamp(viewer.workspace, task), TASKS[task].served_rows(viewer)
    for name, wanted in asked.model_dump(exclude={"limit", "offset"}, exclude_none=True).items():
        if name not in shape.model_fields:
            raise HTTPException(400, f"{name}: the rows of {task} have none.")
        rows = rows[rows[name] == wanted]
    page = rows[asked.offset : asked.offset + asked.limit]
    answer = stamp | {"total": len(rows), "rows": _records(page, shape)}
    plain = _plain(viewer, shapes.Predictions[shape], answer)  # type: ignore[valid-type]
    viewer.audit("api", task, [asked.patient_id, *page.get("patient_id", ())])
    return plain


def ranked_slots(viewer: Viewer, asked: shapes.SlotSearch) -> Any:
    from hospflow_core.scheduling.desk.slots import SlotRequest, rank_slots, record_offer

    viewer.require(Permission.SCHEDULE)
    stamp, request = _stamp(viewer.workspace, "no-show"), SlotRequest(**dict(asked))
    viewer.audit("api", "slots", [asked.patient_id])
    offer = rank_slots(viewer, request)
    record_offer(viewer, request, offer)
    choices = _records(offer.choices, shapes.Slot)
    return _plain(
        viewer,
        shapes.Offer,
        stamp | {"verdict": offer.verdict, "past_due": offer.past_due, "choices": choices},
    )


def _stamp(workspace: Workspace, task: str) -> dict[str, Any]:
    publication = results.current(workspace, task)
    if publication is None:
        raise HospFlowError(f"Nothing is published for {task} yet. Run `hospflow refresh`.")
    return {**publication, "fresh": is_fresh(workspace, publication), "made_up": workspace.manifest()["demo"]}


def _records(rows: pd.DataFrame, shape: type[BaseModel]) -> list[dict[str, Any]]:
    kept = rows[list(shape.model_fields)]
    return kept.astype(object).where(kept.notna(), None).to_dict("records")


def _plain(viewer: Viewer, shape: type[BaseModel], values: dict[str, Any]) -> Any:
    return shape.model_validate(values, context=viewer.workspace.settings(Site).time_zone).model_dump(
        mode="json"
    )
