"""The fan chart: recent nights, the coming ones with their range, and the staffed beds."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from dashboard import echarts as charts
from dashboard.echarts import Option
from hospflow_core.inpatient.census.outlook import Outlook
from hospflow_core.workspace import wording

CENSUS = "Patients at midnight"


def series(outlook: Outlook, unit: str, past_nights: int, name: str = "Forecast") -> list[Option]:
    """It marks the night that `headline.sentence` speaks of."""
    past = outlook.recent[outlook.recent["unit"] == unit].tail(past_nights)
    coming, pinch = outlook.coming[outlook.coming["unit"] == unit], wording.day(outlook.pinch(unit)["night"])
    known = past.tail(1)
    ahead = pd.concat([known.assign(**dict.fromkeys(["p10", "p50", "p90"], known["census"])), coming])
    drawn = [
        line(past, "census", "Counted", color=charts.NEUTRAL),
        line(ahead, "p50", name, markLine=charts.rule(pinch, xAxis=pinch)),
        *band(ahead),
    ]
    beds = pd.concat([past, coming])
    if beds["staffed"].isna().all():
        return drawn
    title = (
        "Staffed beds, and patients on units with no figure" if beds["uncounted"].any() else "Staffed beds"
    )
    return [
        *drawn,
        line(beds.assign(room=beds["staffed"] + beds["uncounted"]), "room", title, 1, step="middle"),
    ]


def show(
    drawn: Sequence[Option],
    rows: pd.DataFrame,
    *,
    title: str,
    height: int,
    counts: str = CENSUS,
) -> None:
    """Series by night, the earliest of them first."""
    nights = charts.categories((point[0] for one in drawn for point in one["data"]), boundaryGap=False)
    y = charts.scale(counts, scale=counts == CENSUS, minInterval=1, boundaryGap=[0, "4%"])
    charts.show(drawn, rows, title=title, x=nights, y=y, height=height)


def line(rows: pd.DataFrame, column: str, name: str, style: int = 0, **option: Any) -> Option:
    return charts.line(name, nights(rows), rows[column], style, **option)


def band(rows: pd.DataFrame) -> list[Option]:
    return charts.band("80% range", nights(rows), rows["p10"], rows["p90"])


def nights(rows: pd.DataFrame) -> list[str]:
    return [wording.day(night) for night in rows["night"]]
