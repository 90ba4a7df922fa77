"""The month's figures, for a hospital's own reports."""

from typing import Annotated, Literal

import pandas as pd
from fastapi import FastAPI, Query
from pydantic import BaseModel, Field

from dashboard.server.api import answers, shapes
from dashboard.server.calls import Caller, Word
from hospflow_core.month import figures
from hospflow_core.month.caveats import with_provisional
from hospflow_core.month.measures import MEASURES
from hospflow_core.month.published import TASK


class Part(shapes.Paging):
    month: str | None = Field(None, pattern=r"^\d{4}-(0[1-9]|1[0-2])$", description="Such as 2026-01.")
    campus: Word | None = None
    unit: Word | None = None
    service: Word | None = None

    @property
    def scope(self) -> figures.Scope:
        return figures.Scope(self.campus, self.unit, self.service)

    def of(self, rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows.assign(month=rows["month"].dt.strftime("%Y-%m"))
        return rows[rows["month"] == self.month] if self.month else rows


class Grouping(Part):
    by: figures.By = "all"


class Figure(BaseModel):
    month: str
    group: str = Field(description="Empty unless `by` is given.")
    measure: Literal[tuple(MEASURES)]  # type: ignore[valid-type]
    cases: int
    total: float
    value: float = Field(description="`total` over `cases`; for `avoidable`, the total itself.")
    expected: float | None = Field(description="To set beside `value`.")
    ratio: float | None
    low: float | None = Field(description="With `high`, the 95% interval of `ratio`.")
    high: float | None
    excess: float | None = Field(description="Bed-days, readmissions or missed visits beyond those expected.")
    cost: float | None = Field(
        description="Of the excess or avoidable days. Null until the site gives a cost."
    )
    provisional: bool = Field(description="The month, its coding or its follow-up is incomplete.")


class LostDays(BaseModel):
    month: str
    cause: str
    bed_days: int
    cost: float | None


class Comparison(BaseModel):
    measure: str
    verdict: str
    pilot_units: int | None
    other_units: int | None
    pilot_before: float | None
    pilot_after: float | None
    others_before: float | None
    others_after: float | None
    change: float | None = Field(description="The pilot units' change, less the others'.")
    low: float | None
    high: float | None


def add_routes(app: FastAPI) -> None:
    @app.get("/api/v1/month", operation_id="list_month")
    def listed(viewer: Caller, asked: Annotated[Grouping, Query()]) -> shapes.Predictions[Figure]:
        """Each month's figures. One that rests on fewer than 20 cases is left out."""
        rows = figures.shown(viewer, asked.by, asked.scope)
        return answers.totals(
            viewer, TASK, Figure, asked.of(with_provisional(viewer, rows, asked.scope)), asked
        )

    @app.get("/api/v1/month/causes", operation_id="list_month_causes")
    def causes(viewer: Caller, asked: Annotated[Part, Query()]) -> shapes.Predictions[LostDays]:
        """Each month's avoidable bed-days, by cause."""
        return answers.totals(viewer, TASK, LostDays, asked.of(figures.causes(viewer, asked.scope)), asked)

    @app.get("/api/v1/month/pilot", operation_id="list_month_pilot")
    def pilot(viewer: Caller, asked: Annotated[shapes.Paging, Query()]) -> shapes.Predictions[Comparison]:
        """The pilot units against the others, before and after going live."""
        return answers.totals(viewer, TASK, Comparison, figures.pilot_comparison(viewer), asked)
