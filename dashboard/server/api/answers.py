"""The API's answers. The task packages are imported at the first call, so that the server starts quickly."""

from datetime import datetime, timedelta
from typing import Any

import pandas as pd
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from dashboard.server.api import shapes
from hospflow_core.errors import HospFlowError
from hospflow_core.workspace import Workspace, results
from hospflow_core.workspace.manifest import Publication
from hospflow_core.workspace.results import Result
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
    result, shape = _result(task), shapes.ROWS[task]
    viewer.require(result.needs)
    stamp, rows = _stamp(viewer.workspace, task), _rows(viewer, result)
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


def _result(task: str) -> Result:
    from hospflow_core.inpatient.case_mix.results import OBSERVED
    from hospflow_core.inpatient.census.results import FORECAST
    from hospflow_core.inpatient.huddle.published import PATIENTS
    from hospflow_core.inpatient.leaving.tasks import EXPECTED_STAYS
    from hospflow_core.readmission.published import RISKS

    served = (PATIENTS, EXPECTED_STAYS, FORECAST, RISKS, results.COMING_VISITS, OBSERVED)
    return next(result for result in served if result.task == task)


def _rows(viewer: Viewer, result: Result) -> pd.DataFrame:
    from hospflow_core.inpatient.huddle.board import Board

    if result.task != "discharge":
        return viewer.read(result)
    board = Board(viewer)
    is_catalogued = board.barriers["barrier"].isin(board.catalogue["barrier"])
    keys = board.barriers[board.barriers["open"] & is_catalogued].groupby("stay_id")["barrier"].agg(list)
    return board.patients.assign(barrier_keys=[keys.get(stay, []) for stay in board.patients["stay_id"]])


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
