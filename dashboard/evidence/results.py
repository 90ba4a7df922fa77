"""The verdict, the table of methods, and their curves."""

import pandas as pd
import streamlit as st

from dashboard import charts, markup, takeaway
from dashboard.tables import Column, plain_columns, table
from dashboard.words import plain
from hospflow_core.evidence.report import Report
from hospflow_core.learning.versions import HELD
from hospflow_core.workspace import wording

MEASURES = {"AUROC": ".3f", "AUPRC": ".3f", "Brier": ".4f", "F1 (yes)": ".3f", "F1 (no)": ".3f"}
MEASURES |= {"R²": ".3f", "Mean error": ".2f"}
TOO_LITTLE = "There is too little history to hold later months back, so the plain baseline serves, unjudged."


def verdict(report: Report) -> None:
    markup.show("evidence/verdict.html", about=report.about, outcome=report.outcome, too_little=TOO_LITTLE)
    what_next = HELD if report.version["held"] else "The refresh retrains it by itself: see **Training**."
    for reason in report.alarms:
        st.warning(f"{plain(reason)} {what_next}", icon=":material/trending_up:")
    for held in report.evaluated("held_back").itertuples():
        st.warning(
            f"**Possible leak: {plain(held.feature)} is held out of the model.** {plain(held.why)} "
            "If it really is known beforehand, confirm it under **Training**.",
            icon=":material/block:",
        )


def show(report: Report) -> None:
    if report.about is None:
        return
    league = report.league()
    columns = [
        Column("Method", "method", "strong"),
        Column("Role", "role", "chips", tones={"In use": "good"}),
        Column("Cases", "cases", "number"),
        *(
            Column(name, name, "number", f"{name} range", spec=spec)
            for name, spec in MEASURES.items()
            if name in league
        ),
        Column("Against the one in use", "against", below="p"),
    ]
    table(league, columns, title="Methods compared", height=620)
    drawn = "patients" if report.outcome.of_patients else "weeks"
    test = "DeLong's test of AUROC" if report.is_classification else "a paired test of mean error"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            f"Each method learned from the earlier cases alone. Ranges are 95% intervals over {drawn}. "
            f"The last column is {test}, on the cases that both scored.",
            width="stretch",
        )
        takeaway.export(report.viewer, f"methods-{report.outcome.name}", league)
    _periods(report)
    for title, rows in report.extras().items():
        st.subheader(title)
        table(rows, plain_columns(rows), title=title)


def _periods(report: Report) -> None:
    periods = report.evaluated("periods")
    methods = periods.columns.drop(["cases", "first", "last"])
    names = [
        f"{wording.day(one.first)} {one.first.year} to {wording.day(one.last)} {one.last.year}"
        if pd.notna(one.first)
        else f"Fold {number}"
        for number, one in enumerate(periods[["first", "last"]].itertuples(), 1)
    ]
    columns = [Column(name, f"loss{place}", "number", spec="#.4g") for place, name in enumerate(names)]
    losses = periods[methods].T.add_prefix("loss").reset_index(names="method")
    st.subheader("How the method was chosen")
    table(losses, [Column("Method", "method", "strong"), *columns], title="Loss in each period")
    st.caption(
        "Each method's mean loss in each period; lower is better. A rule of thumb or a challenger replaces the "
        "default only if it errs less in most periods, and over them all by more than noise."
    )


def curves(report: Report) -> None:
    if report.about is None:
        return
    calibration, thresholds = report.evaluated("calibration"), report.evaluated("thresholds")
    methods = list(report.evaluated("measures")["method"].unique())
    in_use = report.about["in_use"]
    usual = list(dict.fromkeys([in_use, *methods]))[:3]
    key = f"evidence-methods-{report.outcome.name}"
    chosen = st.pills(
        "Methods",
        methods,
        selection_mode="multi",
        default=usual,
        format_func=plain,
        key=key,
        persist_state="session",
    )
    plots = [(calibration, "Calibration", {"predicted": "Predicted", "observed": "Observed"})]
    if len(thresholds):
        plots[:0] = [
            (thresholds, "ROC", {"false_alarms": "False positive rate", "sensitivity": "Sensitivity"}),
            (thresholds, "Precision and recall", {"sensitivity": "Recall", "precision": "Precision"}),
        ]
    for place, (rows, title, axes) in zip(st.columns(3 if len(thresholds) else 2), plots, strict=False):
        with place:
            st.markdown(f"**{title}**")
            _plot(
                rows,
                [method for method in dict.fromkeys([in_use, *methods]) if method in chosen],
                title,
                axes,
            )
    if len(thresholds):
        _explorer(report, thresholds[thresholds["method"] == in_use])


def _plot(rows: pd.DataFrame, methods: list[str], title: str, axes: dict[str, str]) -> None:
    (across, up), rows = axes, rows[rows["method"].isin(methods)]
    lines = [
        charts.line(method, own[across].round(3), own[up].round(3), style, dots=title == "Calibration")
        for style, method in enumerate(methods)
        if len(own := rows[rows["method"] == method])
    ]
    if up != "precision" and len(rows):
        ends = [round(rows[[across, up]].min().min(), 3), round(rows[[across, up]].max().max(), 3)]
        lines.append(charts.line("", ends, ends) | {"line": {"color": charts.NEUTRAL, "width": 1}})
    charts.show(
        lines,
        rows[["method", *axes]].rename(columns={"method": "Method", **axes}),
        title=title,
        x=charts.Axis(axes[across]),
        y=charts.Axis(axes[up]),
        height=320,
    )


def _explorer(report: Report, thresholds: pd.DataFrame) -> None:
    st.subheader("Try a threshold")
    usual = max(1, round(100 * report.evaluated("about")["usual"].iloc[0]))
    key = f"evidence-flagged-{report.outcome.name}"
    flagged = st.slider(
        f"Of every 100 {report.outcome.cases}, flag the top", 1, 100, usual, key=key, persist_state="session"
    )
    point = thresholds.iloc[flagged - 1]
    with st.container(horizontal=True):
        st.metric("Chance at the line", f"{point['threshold']:.0%}", border=True)
        st.metric(f"Flagged who {report.outcome.wording}", f"{point['precision']:.0%}", border=True)
        st.metric("Sensitivity", f"{point['sensitivity']:.0%}", border=True)
        st.metric("Specificity", f"{1 - point['false_alarms']:.0%}", border=True)
