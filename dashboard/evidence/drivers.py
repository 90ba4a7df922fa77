"""SHAP importance, beeswarm and dependence, and one prediction's waterfall beside LIME."""

import numpy as np
import pandas as pd
import streamlit as st

from dashboard import charts
from dashboard.evidence import notes_network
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
            notes_network.show(report.viewer)


def _overall(report: Report, scale: str) -> None:
    """Importance on the left, and each input's beeswarm on the same row."""
    spread, attributions = report.spread()[:SHOWN], report.evaluated("shap")
    names, labels = list(spread.index), [report.named(name) for name in spread.index]
    shown = attributions[attributions["feature"].isin(names) & (attributions["case"] % SWARM_STEP == 0)]
    charts.show(
        [
            charts.bars("Mean size", spread["Mean size"], labels) | {"showlegend": False},
            *_swarms(shown, names),
        ],
        spread.rename(report.named).reset_index(names="Input"),
        title="SHAP importance and beeswarm",
        x=charts.Axis(f"Mean size of SHAP value ({scale})"),
        height=400,
        layout={
            "xaxis_domain": [0, 0.3],
            "yaxis_autorange": False,
            "yaxis_range": [len(names) - 0.5, -0.5],
            "xaxis2": {
                "domain": [0.35, 1],
                "zeroline": True,
                "title": charts.axis_title(f"SHAP value ({scale})"),
            },
            "yaxis2": {"anchor": "x2", "range": [len(names) - 0.5, -0.5], "visible": False},
            "legend_x": 0.35,
            "legend_itemsizing": "constant",
            "showlegend": True,
        },
    )


def _swarms(attributions: pd.DataFrame, names: list[str]) -> list[charts.Mark]:
    level = attributions.groupby("feature")["number"].rank(pct=True)
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(attributions))
    effect, place = attributions["attribution"].round(3), attributions["feature"].map(names.index) + jitter
    kinds = {
        "Low value": (level <= 0.5, charts.MAIN, "triangle-down"),
        "High value": (level > 0.5, charts.WARM, "triangle-up"),
        "Category or missing": (level.isna(), charts.NEUTRAL, "circle"),
    }
    return [
        charts.dots(kind, effect[chosen], place[chosen].round(2), color=colour, symbol=symbol, opacity=0.6)
        | {"xaxis": "x2", "yaxis": "y2", "hoverinfo": "skip"}
        for kind, (chosen, colour, symbol) in kinds.items()
    ]


def _dependence(report: Report, name: str, scale: str) -> None:
    attributions, rows = report.attributions(name), report.dependence(name)
    is_number = attributions["number"].notna().any()
    effect = attributions["attribution"], charts.Axis(f"SHAP value ({scale})")
    given = (
        (attributions["number"], charts.Axis(report.named(name), zero=False))
        if is_number
        else (attributions["value"].map(str), charts.PLAIN)
    )
    (across, x), (up, y) = (given, effect) if is_number else (effect, given)  # names need a row each
    charts.show(
        [charts.dots("SHAP value", across, up, size=6, opacity=0.6)],
        rows,
        title="SHAP dependence",
        x=x,
        y=y,
        height=320 if is_number else max(320, 90 + 18 * len(rows)),
        layout={"hovermode": "closest"},
    )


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
    colours = np.where(steps["LIME"] > 0, charts.WARM, charts.MAIN)
    opinion = charts.bars("LIME", steps["LIME"], steps["Input"]) | {
        "xaxis": "x2",
        "marker": {"color": colours},
    }
    charts.show(
        [_waterfall(steps["Input"], steps["SHAP"]), opinion],
        steps,
        title="SHAP waterfall and LIME",
        x=charts.Axis(f"SHAP ({scale})", zero=False),
        height=340,
        layout={
            "xaxis_domain": [0, 0.6],
            "xaxis2": {
                "domain": [0.7, 1],
                "title": charts.axis_title("LIME, a second opinion"),
                "hoverformat": ".3f",
            },
        },
    )


def _waterfall(labels: pd.Series, attributions: pd.Series) -> charts.Mark:
    base, *moves, total = attributions
    said = ["", *(f"{move:+.2f}" for move in moves), f"{total:.2f}"]
    steps = charts.bars("", [0, *moves, 0], labels, labels=said)
    del steps["marker"]
    return steps | {
        "type": "waterfall",
        "base": base,
        "measure": ["absolute", *["relative"] * len(moves), "total"],
        "increasing_marker_color": charts.WARM,
        "decreasing_marker_color": charts.MAIN,
        "totals_marker_color": charts.NEUTRAL,
    }
