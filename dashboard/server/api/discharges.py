"""Today's discharges in numbers, as the pages give them."""

from typing import Annotated

import pandas as pd
from fastapi import FastAPI, Query
from pydantic import BaseModel, Field

from dashboard.server.api import answers, shapes
from dashboard.server.calls import Caller
from hospflow_core.inpatient.huddle import today
from hospflow_core.inpatient.huddle.published import TASK
from hospflow_core.workspace.results import ALL_UNITS


class Discharges(BaseModel):
    unit: str = Field(description=f"`{ALL_UNITS}` is the token's units together.")
    confirmed: int = Field(description="The discharge is ordered.")
    overdue: int = Field(description="Of the confirmed, those ordered over two hours ago.")
    probable: int
    possible: int
    gone: int
    expected: float = Field(description="Still to leave today, with the team's calls weighed in.")
    low: int = Field(description="With `high`, its 80% range.")
    high: int


def add_routes(app: FastAPI) -> None:
    @app.get("/api/v1/discharge/today", operation_id="list_discharge_today")
    def listed(viewer: Caller, asked: Annotated[shapes.Paging, Query()]) -> shapes.Predictions[Discharges]:
        """Today's discharges in all, and by unit."""
        totals = today.totals(viewer)
        together = pd.DataFrame([vars(totals) | {"unit": ALL_UNITS}] if totals else [])
        return answers.totals(viewer, TASK, Discharges, pd.concat([together, today.by_unit(viewer)]), asked)
