"""SHAP importance, beeswarm and dependence, and one prediction's waterfall beside LIME."""

from html import escape

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from dashboard import charts
from dashboard.readmission import learned
from hospflow_core.evidence.report import Report

SHOWN = 12
SWARM_STEP = 4  # every fourth case; more points only draw slower


def show(report: Report) -> None:
    importance = report.importance()
    if importance.empty:
        made_from = "" if report.is_baseline else report.outcome.made_from
        st.info(f"{made_from} See **Leaving today**." if made_from else "There is nothing to explain.")
        return
    scale = "log odds" if report.is_classification else report.outcome.wording
    parts = [
        "Overall",
        "One input",
        "One prediction",
        *(["Notes network"] * (report.outcome.name == "readmission")),
    ]
    part = st.pills(
        "Show",
        parts,
        default="Overall",
        required=True,
        key=f"evidence-drivers-{report.outcome.name}",
        label_visibility="collapsed",
        persist_state="session",
    )
    match part:
        case "Overall":
            _overall(report, scale)
        case "One input":
            name = st.selectbox("Input", importance.index, format_func=report.named, width=400)
            _dependence(report, name, scale)
        case "One prediction":
            _one_prediction(report, scale)
        case _:
            learned.show(report.viewer)


def _label(text: object) -> str:
    """Plotly reads tags and links in labels, so a hospital's own names go through here."""
    return escape(str(text), quote=False)


def _show(figure: go.Figure, rows: pd.DataFrame, *, title: str, height: int) -> None:
    # Fixed margins, since Plotly would draw everything a second time to measure the labels.
    labels = figure.layout.yaxis.ticktext or figure.data[0].y
    left = 30 + 6 * max((len(label) for label in labels if isinstance(label, str)), default=5)
    figure.update_layout(
        height=height,
        margin={"l": left, "r": 30, "t": 45, "b": 45, "autoexpand": False},
        legend={"orientation": "h", "yanchor": "bottom", "y": 1},
        dragmode=False,
    )
    with charts.with_table(rows, title):
        st.plotly_chart(figure, key=f"chart-{title}", alt=title, config={"displayModeBar": False})


def _overall(report: Report, scale: str) -> None:
    """Importance on the left, and each input's beeswarm on the same row."""
    spread, attributions = report.spread()[:SHOWN], report.evaluated("shap")
    names, rows = list(spread.index), np.arange(len(spread))
    attributions = attributions[attributions["feature"].isin(names)]
    figure = go.Figure(
        [
            go.Bar(
                x=spread["Mean size"],
                y=rows,
                orientation="h",
                marker_color=charts.MAIN,
                showlegend=False,
                hoverinfo="x",
            )
        ]
    )
    figure.add_traces(_swarms(attributions[attributions["case"] % SWARM_STEP == 0], names))
    figure.update_layout(
        xaxis={"domain": [0, 0.3], "title": f"Mean size of SHAP value ({scale})"},
        xaxis2={"domain": [0.35, 1], "title": f"SHAP value ({scale})", "zeroline": True},
        yaxis={
            "tickvals": rows,
            "ticktext": [_label(report.named(name)) for name in names],
            "zeroline": False,
        },
        yaxis_autorange="reversed",
        legend={"itemsizing": "constant", "x": 0.35},
    )
    numbers = spread.rename(report.named).reset_index(names="Input")
    _show(figure, numbers, title="SHAP importance and beeswarm", height=400)


def _swarms(attributions: pd.DataFrame, names: list[str]) -> list[go.Scatter]:
    level = attributions.groupby("feature")["number"].rank(pct=True)
    place = attributions["feature"].map(names.index) + np.random.default_rng(0).uniform(
        -0.3, 0.3, len(attributions)
    )
    kinds = {
        "Low value": (level <= 0.5, charts.MAIN, "triangle-down"),
        "High value": (level > 0.5, charts.WARM, "triangle-up"),
        "Category or missing": (level.isna(), charts.NEUTRAL, "circle"),
    }
    return [
        go.Scatter(
            x=attributions["attribution"][chosen],
            y=place[chosen],
            xaxis="x2",
            name=kind,
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 6, "opacity": 0.6},
            hoverinfo="skip",
        )
        for kind, (chosen, colour, symbol) in kinds.items()
    ]


def _dependence(report: Report, name: str, scale: str) -> None:
    attributions, rows = report.attributions(name), report.dependence(name)
    is_number = attributions["number"].notna().any()
    effect = attributions["attribution"], f"SHAP value ({scale})"
    given = (
        (attributions["number"], _label(report.named(name)))
        if is_number
        else (attributions["value"].map(_label), "")
    )
    (x, x_title), (y, y_title) = (given, effect) if is_number else (effect, given)  # names need a row each
    points = go.Scatter(x=x, y=y, mode="markers", marker={"color": charts.MAIN, "opacity": 0.6})
    figure = go.Figure(points, {"xaxis_title": x_title, "yaxis_title": y_title})
    figure.update_yaxes(type="linear" if is_number else "category")
    _show(figure, rows, title="SHAP dependence", height=320 if is_number else max(320, 90 + 18 * len(rows)))


def _one_prediction(report: Report, scale: str) -> None:
    is_classification = report.is_classification
    said = {
        case: f"{predicted:.1%}" if is_classification else f"{predicted:.1f} {scale}"
        for case, predicted in report.examples().to_dict().items()
    }
    case = st.segmented_control(
        "A case predicted at", list(said), default=max(said), required=True, format_func=said.__getitem__
    )
    steps = report.steps(case, SHOWN - 3)
    labels, colours = steps["Input"].map(_label), np.where(steps["LIME"] > 0, charts.WARM, charts.MAIN)
    opinion = go.Bar(
        x=steps["LIME"], y=labels, xaxis="x2", orientation="h", marker_color=colours, hoverinfo="x"
    )
    figure = go.Figure([_waterfall(labels, steps["SHAP"]), opinion])
    figure.update_layout(
        xaxis={"domain": [0, 0.6], "title": f"SHAP ({scale})", "side": "top"},
        xaxis2={"domain": [0.7, 1], "title": "LIME, a second opinion", "side": "top"},
        yaxis_autorange="reversed",
        showlegend=False,
    )
    _show(figure, steps, title="SHAP waterfall and LIME", height=340)


def _waterfall(labels: pd.Series, attributions: pd.Series) -> go.Waterfall:
    base, *moves, total = attributions
    return go.Waterfall(
        y=labels,
        x=[0, *moves, 0],
        base=base,
        measure=["absolute", *["relative"] * len(moves), "total"],
        text=["", *(f"{move:+.2f}" for move in moves), f"{total:.2f}"],
        textposition="outside",
        hoverinfo="skip",
        orientation="h",
        increasing={"marker_color": charts.WARM},
        decreasing={"marker_color": charts.MAIN},
        totals={"marker_color": charts.NEUTRAL},
        cliponaxis=False,
    )
