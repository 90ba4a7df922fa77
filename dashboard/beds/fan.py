"""The fan chart: recent nights, the coming ones with their range, and the open beds."""

from collections.abc import Sequence

import pandas as pd

from dashboard import charts
from dashboard.charts import Axis, Mark
from hospflow_core.inpatient.census.outlook import Outlook
from hospflow_core.workspace import wording


def marks(outlook: Outlook, unit: str, past_nights: int, name: str = "Forecast") -> list[Mark]:
    """It marks the night that `headline.sentence` speaks of."""
    past = outlook.recent[outlook.recent["unit"] == unit].tail(past_nights)
    coming, pinch = outlook.coming[outlook.coming["unit"] == unit], outlook.pinch(unit)["night"]
    known = past.tail(1)
    ahead = pd.concat([known.assign(**dict.fromkeys(["p10", "p50", "p90"], known["census"])), coming])
    drawn = [
        charts.line("Counted", past["night"], past["census"], colour=charts.NEUTRAL),
        line(ahead, "p50", name),
        band(ahead),
        charts.rule(wording.day(pinch), x=pinch),
    ]
    beds = pd.concat([past, coming])
    if beds["staffed"].isna().all():
        return drawn
    return [*drawn, charts.line("Open beds", beds["night"], beds["staffed"] - beds["blocked"], 1, steps=True)]


def show(drawn: Sequence[Mark], rows: pd.DataFrame, *, title: str, height: int) -> None:
    charts.show(
        drawn, rows, title=title, y=Axis("Patients at midnight", zero=False, whole=True), height=height
    )


def line(rows: pd.DataFrame, column: str, name: str, style: int = 0) -> Mark:
    return charts.line(name, rows["night"], rows[column], style)


def band(rows: pd.DataFrame) -> Mark:
    return charts.band("80% range", rows["night"], rows["p10"], rows["p90"])
