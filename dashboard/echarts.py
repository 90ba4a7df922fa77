"""One chart style. The colours read on both themes, and never carry a meaning alone.

Charts are ECharts options, which a browser draws in a fifth of Plotly's time. Days are given as words,
so that no browser can move them into its own time zone.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd
import streamlit as st

from dashboard.tables import plain_columns, table

Option = dict[str, Any]

MAIN, WARM, NEUTRAL = "#1d8494", "#d0721c", "#84949a"
SERIES = (MAIN, WARM, "#7a6bc4", NEUTRAL, "#4c9a5b", "#c2557d", "#a58a22", "#4a7fd4")
DASHES = ("solid", "dashed", "dotted", [10, 3, 2, 3], [14, 4], [14, 3, 2, 3, 2, 3])


def show(
    series: Sequence[Option], rows: pd.DataFrame, *, title: str, x: Option, y: Option, height: int = 300
) -> None:
    """`title` is the chart's accessible name, unique on the page, and `rows` are its numbers."""
    keys = [_key(one) for one in series if one["name"]]
    legend = {"show": len(keys) > 1, "data": keys, "top": 0, "left": 0, "itemGap": 8, "selectedMode": False}
    in_percent = y["axisLabel"].get("formatter") == "percent"
    option = {
        "animation": False,
        "legend": legend,
        "grid": {
            "top": 10 + 20 * (len(keys) > 1) + 22 * (len(keys) > 2),
            "bottom": 0,
            "left": 0,
            "right": 30,  # half of a date that labels the last point
        },
        "tooltip": {"trigger": "axis", "confine": True}
        | ({"valueFormatter": "percent"} if in_percent else {}),
        "xAxis": x,
        "yAxis": y,
        "series": list(series),
    }
    with with_table(rows, title):
        st.echarts_chart(option, key=f"chart-{title}", alt=title, height=height, renderer="svg")


def _key(series: Option) -> Option:
    """A plain line's entry in the legend leaves out the dot, which would hide its dashes."""
    is_plain = series.get("symbol") == "none" and "areaStyle" not in series
    return {"name": series["name"], "itemStyle": {"opacity": 0 if is_plain else 1}}


@contextmanager
def with_table(rows: pd.DataFrame, title: str) -> Iterator[None]:
    """Put a chart's numbers a click away, under it."""
    with st.container(gap=None):
        yield
        numbers = st.expander("Show as a table", key=f"numbers-{title}", type="compact", on_change="rerun")
        if numbers.open:
            with numbers:
                table(rows, plain_columns(rows), title=title, height=300)


def scale(title: str = "", *, percent: bool = False, **option: Any) -> Option:
    """An axis of numbers. It starts at zero unless given `scale=True`."""
    labels = {"formatter": "percent"} if percent else {}
    return {
        "type": "value",
        "name": title,
        "nameLocation": "middle",
        "nameGap": 26,
        "axisLabel": labels,
    } | option


def categories(names: Iterable[object], title: str = "", **option: Any) -> Option:
    return scale(title, type="category", data=list(dict.fromkeys(map(str, names))), **option)


def line(name: str, x: Iterable[object], y: Iterable[float], style: int = 0, **option: Any) -> Option:
    """`style` numbers its colour and its dashes."""
    colour, dashes = SERIES[style % len(SERIES)], DASHES[style % len(DASHES)]
    drawn = {"color": colour, "lineStyle": {"type": dashes}, "symbol": "none"}
    return {"type": "line", "name": name, "data": _points(x, y)} | drawn | option


def dots(name: str, x: Iterable[object], y: Iterable[float], colour: str) -> Option:
    return {"type": "scatter", "name": name, "data": _points(x, y), "color": colour, "symbolSize": 7}


def bars(name: str, x: Iterable[object], y: Iterable[object], **option: Any) -> Option:
    return {"type": "bar", "name": name, "data": _points(x, y), "color": MAIN} | option


def band(name: str, x: Sequence[str], low: pd.Series, high: pd.Series) -> list[Option]:
    """A filled range: its width, stacked on an unseen line."""
    edge: Option = {"stack": name, "lineStyle": {"width": 0}}
    said = [f"{bottom:,.0f} to {top:,.0f}" for bottom, top in zip(low, high, strict=True)]
    width = {"data": _points(x, high - low, said), "encode": {"x": 0, "y": 1, "tooltip": 2}}
    shaded = {"color": f"{MAIN}40", "areaStyle": {"opacity": 1}}
    dimensions = {"dimensions": [None, None, {"type": "ordinal"}]}
    return [
        line("", x, low, tooltip={"show": False}, **edge),
        line(name, [], []) | edge | width | shaded | dimensions,
    ]


def rule(label: str, **at: object) -> Option:
    """A dashed line across the chart, at `xAxis` or `yAxis`. Give it to a series as its `markLine`."""
    return {"symbol": "none", "silent": True, "label": {"formatter": label}, "data": [at]}


def _points(*columns: Iterable[Any]) -> list[list[object]]:
    return [[None if pd.isna(value) else value for value in point] for point in zip(*columns, strict=True)]
