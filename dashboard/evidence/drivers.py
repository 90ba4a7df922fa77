"""SHAP importance, beeswarm and dependence, and one prediction's waterfall beside LIME."""

from html import escape

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from dashboard import charts
from dashboard.readmission import learned
from hospflow_core.evidence.report import Report
from hospflow_core.inpatient.barriers.charting import BARRIER, MILESTONE
from hospflow_core.learning.estimator import BASE, expit

SHOWN = 12
SWARM_STEP = 4  # every fourth case; more points only draw slower


def show(report: Report) -> None:
    importance = report.importance()
    if importance.empty:
        st.info(
            "This model has no inputs of its own to explain. Lengths of stay and the bed forecast follow from "
            "the model of leaving: see **Leaving today**."
            if report.subject.contest is None
            else "There is nothing to explain yet."
        )
        return
    scale = "log odds" if report.subject.target == "chance" else report.subject.outcome
    shares = report.studied("shap")
    shares = shares.assign(label=shares["input"].map(report.named))
    parts = [
        "Overall",
        "One input",
        "One prediction",
        *(["Notes network"] * (report.subject.name == "readmission")),
    ]
    key = f"evidence-drivers-{report.subject.name}"
    match st.pills("Show", parts, default="Overall", required=True, key=key, label_visibility="collapsed"):
        case "Overall":
            _overall(report, importance[:SHOWN], shares, scale)
        case "One input":
            name = st.selectbox("Input", importance.index, format_func=report.named, width=400)
            _dependence(shares[shares["input"] == name], scale)
        case "One prediction":
            _one_prediction(report, shares, scale)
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


def _ranked(title: str) -> dict[str, object]:
    """Bars read from the top, so that is where their scale goes."""
    return {"xaxis": {"title": title, "side": "top"}, "yaxis_autorange": "reversed"}


def _overall(report: Report, importance: pd.Series, shares: pd.DataFrame, scale: str) -> None:
    """Importance on the left, and each input's beeswarm on the same row."""
    names, rows = list(importance.index), np.arange(len(importance))
    shares = shares[shares["input"].isin(names)]
    figure = go.Figure(
        [
            go.Bar(
                x=importance,
                y=rows,
                orientation="h",
                marker_color=charts.MAIN,
                showlegend=False,
                hoverinfo="x",
            )
        ]
    )
    figure.add_traces(_swarms(shares[shares["case"] % SWARM_STEP == 0], names))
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
    spread = shares.groupby("input")["share"].agg(Lowest="min", Median="median", Highest="max")
    numbers = importance.to_frame("Mean size").join(spread).rename(report.named).reset_index(names="Input")
    _show(figure, numbers, title="SHAP importance and beeswarm", height=400)


def _swarms(shares: pd.DataFrame, names: list[str]) -> list[go.Scatter]:
    level = shares.groupby("input")["number"].rank(pct=True)
    place = shares["input"].map(names.index) + np.random.default_rng(0).uniform(-0.3, 0.3, len(shares))
    kinds = {
        "Low value": (level <= 0.5, charts.MAIN, "triangle-down"),
        "High value": (level > 0.5, charts.WARM, "triangle-up"),
        "Category or missing": (level.isna(), charts.NEUTRAL, "circle"),
    }
    return [
        go.Scatter(
            x=shares["share"][chosen],
            y=place[chosen],
            xaxis="x2",
            name=kind,
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 6, "opacity": 0.6},
            hoverinfo="skip",
        )
        for kind, (chosen, colour, symbol) in kinds.items()
    ]


def _values(shares: pd.DataFrame) -> pd.Series:
    numbers = shares["number"].map(lambda number: f"{number:,.4g}", na_action="ignore")
    answers = (
        shares["number"].map({0: "no", 1: "yes"}).where(shares["input"].str.startswith((BARRIER, MILESTONE)))
    )
    return shares["text"].astype("str").fillna(answers.astype("str")).fillna(numbers.astype("str"))


def _dependence(shares: pd.DataFrame, scale: str) -> None:
    values = _values(shares).fillna("not given")
    is_number = shares["number"].notna().any()
    effect = shares["share"], f"SHAP value ({scale})"
    given = (shares["number"], _label(shares["label"].iloc[0])) if is_number else (values.map(_label), "")
    (x, x_title), (y, y_title) = (given, effect) if is_number else (effect, given)  # names need a row each
    points = go.Scatter(x=x, y=y, mode="markers", marker={"color": charts.MAIN, "opacity": 0.6})
    figure = go.Figure(points, {"xaxis_title": x_title, "yaxis_title": y_title})
    figure.update_yaxes(type="linear" if is_number else "category")
    rows = shares.groupby(values.rename("Value"))["share"].agg(Cases="size", **{"Mean SHAP value": "mean"})
    _show(
        figure,
        rows.reset_index(),
        title="SHAP dependence",
        height=320 if is_number else max(320, 90 + 18 * len(rows)),
    )


def _one_prediction(report: Report, shares: pd.DataFrame, scale: str) -> None:
    lime, scores = report.studied("lime"), shares.groupby("case")["share"].sum()
    is_chance = report.subject.target == "chance"
    said = {
        case: f"{expit(scores[case]):.1%}" if is_chance else f"{scores[case]:.1f} {scale}"
        for case in lime["case"].unique()
    }
    case = st.segmented_control(
        "A case predicted at", list(said), default=max(said), required=True, format_func=said.__getitem__
    )
    own = shares[shares["case"] == case].set_index("input")
    leading = own[~own.index.str.startswith("(")].sort_values("share", key=abs, ascending=False)[: SHOWN - 3]
    labels = leading["label"] + (": " + _values(leading.reset_index())).fillna("").to_numpy()
    base = own["share"][BASE]
    steps = pd.DataFrame(
        {
            "Input": [f"Usual case: {base:.2f}", *labels, "All other inputs", "This case"],
            "Share": [base, *leading["share"], scores[case] - base - leading["share"].sum(), scores[case]],
        }
    )
    opinion = lime[lime["case"] == case].set_index("input")["weight"].reindex(leading.index)
    left, right = st.columns([3, 2])
    with left:
        _waterfall(steps, scale)
    with right:
        colours = np.where(opinion > 0, charts.WARM, charts.MAIN)
        bars = go.Bar(x=opinion, y=leading["label"].map(_label), orientation="h", marker_color=colours)
        figure = go.Figure(bars, _ranked(f"LIME, a second opinion ({scale})"))
        _show(figure, pd.DataFrame({"Input": labels, "Weight": opinion}), title="LIME", height=340)


def _waterfall(steps: pd.DataFrame, scale: str) -> None:
    base, *moves, total = steps["Share"]
    waterfall = go.Waterfall(
        y=steps["Input"].map(_label),
        x=[0, *moves, 0],
        base=base,
        measure=["absolute", *["relative"] * len(moves), "total"],
        text=["", *(f"{move:+.2f}" for move in moves), f"{total:.2f}"],
        orientation="h",
        increasing={"marker_color": charts.WARM},
        decreasing={"marker_color": charts.MAIN},
        totals={"marker_color": charts.NEUTRAL},
        cliponaxis=False,
    )
    figure = go.Figure(waterfall, _ranked(f"SHAP, from the usual case to this one ({scale})"))
    _show(figure, steps, title="SHAP waterfall", height=340)
