"""Every chart, drawn by Plotly in one style. The colours read on both themes, and never carry a meaning alone.

A chart is a list of marks. What they hold decides each axis: numbers, times or names. Times carry no zone,
so no browser moves them into its own.
"""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from html import escape
from typing import Any

import pandas as pd
import streamlit as st

from dashboard import markup, paths
from dashboard.tables import plain_columns, table

Mark = dict[str, Any]  # a Plotly trace, or the shape of a rule

MAIN, WARM, NEUTRAL = "#1d8494", "#d0721c", "#84949a"
SERIES = (MAIN, WARM, "#7a6bc4", NEUTRAL, "#4c9a5b", "#c2557d", "#a58a22", "#4a7fd4")
DASHES = ("solid", "6px,4px", "2px,3px", "10px,3px,2px,3px", "14px,4px", "14px,3px,2px,3px,2px,3px")
SYMBOLS = ("circle", "diamond", "square", "triangle-up", "x", "cross")
HATCHES = ("", "/", ".", "\\", "x", "-")
SHADE = "rgba(29,132,148,0.22)"
CLEAR = "rgba(0,0,0,0)"
DAY = pd.Timedelta(days=1)
MOST_TICKS = 10  # Plotly draws no more, so over a shorter span it would put ticks between whole values
LETTER = 6  # pixels
LONGEST_LABEL = 42  # letters on a line


@dataclass(frozen=True)
class Axis:
    title: str = ""
    percent: bool = False
    zero: bool = True  # whether an axis of numbers reaches zero
    whole: bool = False  # counts: no tick at 2.5
    limits: tuple[float, float] | None = None


PLAIN = Axis()


def line(
    name: str,
    x: Iterable[Any],
    y: Iterable[float],
    style: int = 0,
    *,
    colour: str = "",
    dots: bool = False,
    steps: bool = False,
) -> Mark:
    """`style` numbers its colour, dashes and symbol. A mark with no name stays out of the legend and the hover."""
    mark = _trace("scatter", name, x, y)
    colour = colour or _nth(SERIES, style)
    return mark | {
        "mode": "lines+markers" if dots or len(mark["x"]) == 1 else "lines",
        "line": {"color": colour, "dash": _nth(DASHES, style), "shape": "hvh" if steps else "linear"},
        "marker": {"symbol": _nth(SYMBOLS, style), "size": 7},
    }


def band(
    name: str, x: Iterable[Any], low: Iterable[float], high: Iterable[float], spec: str = ",.0f"
) -> Mark:
    """A shaded range, whose ends are said in the format `spec`."""
    known = [point for point in zip(x, low, high, strict=True) if pd.notna(point[1]) and pd.notna(point[2])]
    outline = [*((at, top) for at, _, top in known), *((at, bottom) for at, bottom, _ in reversed(known))]
    said = [f"{bottom:{spec}} to {top:{spec}}" for _, bottom, top in known]
    return _trace("scatter", name, (at for at, _ in outline), (edge for _, edge in outline)) | {
        "mode": "lines",
        "line": {"width": 0, "color": SHADE},
        "fill": "toself",
        "fillcolor": SHADE,
        "hoveron": "points",
        "hovertext": said + said[::-1],
        "hovertemplate": "%{hovertext}",
    }


def dots(name: str, x: Iterable[Any], y: Iterable[Any], style: int = 0, **marker: Any) -> Mark:
    drawn = {"color": _nth(SERIES, style), "symbol": _nth(SYMBOLS, style), "size": 7} | marker
    return _trace("scatter", name, x, y) | {"mode": "markers", "marker": drawn, "cliponaxis": False}


def bars(
    name: str, x: Iterable[Any], y: Iterable[Any], style: int = 0, *, labels: Iterable[str] = ()
) -> Mark:
    """With names for `y` they lie on their side, the first on top. Several sets stack, each with its own hatching."""
    mark = _trace("bar", name, x, y)
    hatching = {"shape": _nth(HATCHES, style), "fillmode": "overlay", "solidity": 0.2, "size": 6}
    return mark | {
        "orientation": "h" if _are_names(mark["y"]) else "v",
        "marker": {"color": _nth(SERIES, style), "pattern": hatching},
        "text": _values(labels) or None,
        "textposition": "outside",
        "cliponaxis": False,
    }


def intervals(
    name: str,
    names: Iterable[str],
    estimates: Iterable[float],
    low: Iterable[float],
    high: Iterable[float],
    style: int = 0,
    spec: str = ".2f",
) -> Mark:
    """A row for each of `names`, the first on top: its estimate as a dot, and its interval as a line through it."""
    rows = list(zip(estimates, low, high, strict=True))
    return dots(name, (row[0] for row in rows), map(str, names), style, size=9) | {
        "error_x": {
            "array": _values(top - middle for middle, _, top in rows),
            "arrayminus": _values(middle - bottom for middle, bottom, _ in rows),
            "color": _nth(SERIES, style),
            "width": 0,
        },
        "hovertext": [
            f"{middle:{spec}}" + ("" if pd.isna(top - bottom) else f" ({bottom:{spec}} to {top:{spec}})")
            for middle, bottom, top in rows
        ],
        "hovertemplate": "%{hovertext}",
    }


def rule(label: str = "", *, x: Any = None, y: Any = None) -> Mark:
    """A dashed reference line across the chart, at `x` or at `y`."""
    along, across = ("y", "x") if x is None else ("x", "y")
    (at,) = _values([y if x is None else x])
    place = (
        {"textposition": "end", "xanchor": "right"}
        if x is None
        else {"textposition": "start", "xanchor": "left"}
    )
    return {
        "type": "line",
        f"{along}ref": along,
        f"{along}0": at,
        f"{along}1": at,
        f"{across}ref": f"{across} domain",
        f"{across}0": 0,
        f"{across}1": 1,
        "line": {"color": NEUTRAL, "dash": DASHES[1], "width": 1.5},
        "label": {"text": text(label), "textangle": 0, "yanchor": "bottom", "padding": 3} | place,
    }


def text(words: object) -> str:
    """Plotly reads tags and links in its labels."""
    return escape(str(words), quote=False)


def show(
    marks: Sequence[Mark],
    rows: pd.DataFrame,
    *,
    title: str,
    x: Axis = PLAIN,
    y: Axis = PLAIN,
    height: int = 300,
    layout: Mapping[str, Any] | None = None,
) -> None:
    """`title` is the chart's accessible name, unique on the page, and `rows` are its numbers.

    `layout` adds Plotly's own settings, in its underscore notation, such as `xaxis_side`.
    """
    _draw(figure(marks, x, y), rows, title, {"height": height, **(layout or {})})


def trends(
    panels: Mapping[str, Sequence[Mark]],
    rows: pd.DataFrame,
    *,
    title: str,
    y: Mapping[str, Axis] | None = None,
    across: int = 3,
    height: int = 140,
) -> None:
    """Small charts in a grid, each under its name. As one figure they draw several times faster than apart.

    `y` gives axes by the panel's name, and `height` is that of one row.
    """
    down = max(1, math.ceil(len(panels) / across))
    data, shapes, headings, axes = [], [], [], {}
    for place, (name, marks) in enumerate(panels.items()):
        panel, n = figure(marks, PLAIN, (y or {}).get(name, Axis(zero=False))), str(place + 1) * bool(place)
        data += [trace | {"xaxis": f"x{n}", "yaxis": f"y{n}"} for trace in panel["data"]]
        shapes += [
            shape | {ref: shape[ref][0] + n + shape[ref][1:] for ref in ("xref", "yref")}
            for shape in panel["layout"]["shapes"]
        ]
        for axis in ("xaxis", "yaxis"):
            axes[f"{axis}{n}"] = panel["layout"][axis] | {"nticks": 4, "automargin": False, "tickangle": 0}
        axes[f"xaxis{n}"] |= _only_ends(panel)
        corner = {"xref": f"x{n} domain", "yref": f"y{n} domain", "x": 0, "y": 1, "xshift": -30, "yshift": 4}
        anchors = {"xanchor": "left", "yanchor": "bottom", "showarrow": False, "font": {"size": 13}}
        headings.append({"text": f"<b>{text(name)}</b>"} | corner | anchors)
    grid = {"rows": down, "columns": across, "pattern": "independent", "xgap": 0.22, "ygap": 62 / height}
    layout = _STYLE | axes | {"grid": grid, "shapes": shapes, "annotations": headings, "showlegend": False}
    margin = {"l": 44, "r": 26, "t": 30, "b": 26, "pad": 3}
    _draw({"data": data, "layout": layout | {"margin": margin}}, rows, title, {"height": down * height})


def preload() -> None:
    """Once for each tab, so that its first chart need not wait for Plotly."""
    if not st.session_state.get("charts-preloaded"):
        st.session_state["charts-preloaded"] = True
        component = st.components.v2.component("preload", js=markup.asset("preload.js"))
        for script in paths.STATIC.glob("static/js/PlotlyChart.*.js"):  # another Streamlit may have none
            component(data={"script": f"/static/js/{script.name}"}, height=0)


def _only_ends(panel: dict[str, Any]) -> dict[str, Any]:
    """A small chart has room to name only its first and last moments, on one line."""
    values = _along("x", panel["data"])
    ordered = values if _are_names(values) else sorted(values)
    words = panel["layout"]["xaxis"].get("tickformat", "").replace("<br>", " ")
    return {"tickvals": ordered[:1] + ordered[-1:], "tickformat": words}


_STYLE: dict[str, Any] = {
    "template": {"layout": {}},  # the browser adds the theme; Plotly's own template is slow to copy
    "paper_bgcolor": CLEAR,
    "plot_bgcolor": CLEAR,
    "barmode": "relative",
    "bargap": 0.3,
    "dragmode": False,
    "hovermode": "x unified",
    "hoverlabel": {"namelength": -1},
    "legend": {"orientation": "h", "traceorder": "normal", "x": 0, "y": 1.02, "yanchor": "bottom"}
    | {"itemclick": False, "itemdoubleclick": False},
}


def figure(marks: Sequence[Mark], x: Axis = PLAIN, y: Axis = PLAIN) -> dict[str, Any]:
    data, shapes = ([mark for mark in marks if (mark["type"] == "line") == rules] for rules in (False, True))
    across, up = _along("x", data), _along("y", data)
    xaxis, yaxis = _axis(x, across), _axis(y, up)
    has_legend = sum(mark["showlegend"] for mark in data) > 1
    names = {
        name: textwrap.wrap(name, LONGEST_LABEL, break_long_words=False)
        for name in up
        if isinstance(name, str)
    }
    widest = max((len(part) for parts in names.values() for part in parts), default=5)
    # Margins that already fit save Plotly from drawing everything a second time.
    margin = {
        "l": LETTER * widest + 14 + 20 * bool(y.title),
        "r": 26,
        "t": 40 if has_legend else 20,
        "b": 28 + 14 * ("<br>" in xaxis.get("tickformat", "")) + 20 * bool(x.title),
        "pad": 4,
    }
    layout = _STYLE | {"xaxis": xaxis, "yaxis": yaxis, "shapes": shapes}
    if names:
        labels = {"tickvals": list(names), "ticktext": ["<br>".join(parts) for parts in names.values()]}
        yaxis |= {"autorange": "reversed", "showgrid": False} | labels
        xaxis |= {"showgrid": True}
        layout |= {"hovermode": "y unified"}
    return {"data": data, "layout": layout | {"margin": margin, "showlegend": has_legend}}


def _axis(axis: Axis, values: list[Any]) -> dict[str, Any]:
    drawn = {"title": axis_title(axis.title), "fixedrange": True, "showspikes": False}
    if _are_names(values):
        return drawn | {"type": "category"}
    if values and isinstance(values[0], date):
        return drawn | {"type": "date"} | _calendar(pd.DatetimeIndex(values))
    reach = [*values, 0] if axis.zero or not values else values
    drawn |= {"type": "linear", "rangemode": "tozero" if axis.zero else "normal", "range": axis.limits}
    if axis.percent:
        return drawn | {"tickformat": ".1~%"}
    if axis.whole and max(reach) - min(reach) < MOST_TICKS:
        drawn |= {"dtick": 1}
    return drawn | {"tickformat": ",~f", "hoverformat": ",.0f" if axis.whole else ",.3~f"}


def axis_title(words: str) -> dict[str, Any]:
    return {"text": text(words), "standoff": 8, "font": {"size": 12}}


def _calendar(times: pd.DatetimeIndex) -> dict[str, Any]:
    """Ticks for hours, months or days, whichever the times are."""
    span = times.max() - times.min()
    if (times != times.normalize()).any():
        return {"tickformat": "%H:%M<br>%a", "hoverformat": "%a %-d %b %H:%M"}
    if span and (times.day == 1).all():
        every = {"dtick": "M1"} if span < MOST_TICKS * 30 * DAY else {}
        return {"tickformat": "%b<br>%Y", "hoverformat": "%B %Y"} | every
    every_day = {"dtick": DAY.total_seconds() * 1000} if span < MOST_TICKS * DAY else {}
    ticks = "%a<br>%-d %b" if span < 60 * DAY else "%-d %b<br>%Y"
    return {"tickformat": ticks, "hoverformat": "%a %-d %b"} | every_day


def _draw(drawn: dict[str, Any], rows: pd.DataFrame, title: str, more: Mapping[str, Any]) -> None:
    """With the chart's numbers a click away, under it. The browser redraws it only when it has changed."""
    with st.container(gap=None):
        st.plotly_chart(
            drawn | {"layout": drawn["layout"] | dict(more)},
            key=f"chart-{title}",
            alt=title,
            config={"displayModeBar": False},
        )
        numbers = st.expander("Show as a table", key=f"numbers-{title}", type="compact", on_change="rerun")
        if numbers.open:
            with numbers:
                table(rows, plain_columns(rows), title=title, height=300)


def _trace(kind: str, name: str, x: Iterable[Any], y: Iterable[Any]) -> Mark:
    named = {"name": text(name), "showlegend": bool(name)} | ({} if name else {"hoverinfo": "skip"})
    return {"type": kind, "x": _values(x), "y": _values(y)} | named


def _values(values: Iterable[Any]) -> list[Any]:
    return [None if pd.isna(value) else text(value) if isinstance(value, str) else value for value in values]


def _along(axis: str, traces: Sequence[Mark]) -> list[Any]:
    return [value for trace in traces for value in trace[axis] if value is not None]


def _are_names(values: list[Any]) -> bool:
    return any(isinstance(value, str) for value in values)


def _nth(choices: Sequence[str], style: int) -> str:
    return choices[style % len(choices)]
