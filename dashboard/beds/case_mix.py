"""The monthly look: observed against expected stay, and the model behind "expected"."""

import pandas as pd
import streamlit as st

from dashboard import charts, markup, tables, takeaway, widgets, words
from dashboard.beds import estimator
from dashboard.tables import Column
from hospflow_core.inpatient.case_mix import choices, published, reading
from hospflow_core.inpatient.case_mix.published import EVERYWHERE, FEATURES
from hospflow_core.inpatient.census.outlook import read
from hospflow_core.workspace.viewer import Viewer
from hospflow_core.workspace.wording import counted

MOST_DRAWN = 12
OBSERVED = [
    Column("Stays", "stays", "number"),
    Column("Observed days", "observed", "number", spec=".1f"),
    Column("Expected days", "expected", "number", spec=".1f"),
    Column("Ratio (95% interval)", "interval", "number", sort_by="ratio", spec=""),
    Column("Extra bed-days", "extra_bed_days", "number", spec="+z,.0f"),
    Column("Like for like", "matched", "number", spec=".0%"),
    Column("Against peers", "verdict", "chips", tones={reading.LONGER: "alert", reading.SHORTER: "good"}),
]
ACCURACY = [
    Column("Diagnosis group", "group", "strong"),
    Column("Stays", "stays", "number"),
    Column("Average days", "mean_nights", "number", spec=".1f"),
    Column("Average error, days", "error", "number", spec=".1f"),
    Column("Error of the DRG's mean", "baseline_error", "number", spec=".1f"),
    Column("Variation explained (R²)", "r2", "number", spec="z.2f"),
    Column("By the DRG's mean", "baseline_r2", "number", spec="z.2f"),
]


def show(viewer: Viewer) -> None:
    if not widgets.is_lit(viewer, "case-mix", "abstracts"):
        return
    views = {
        "Observed against expected": _observed,
        "Estimate one case": estimator.show,
        "What drives a stay": _drivers,
        "Accuracy": _accuracy,
    }
    bar = st.container(horizontal=True, vertical_alignment="center")
    title = bar.segmented_control(
        "Case mix",
        list(views),
        default=next(iter(views)),
        required=True,
        key="case-mix-view",
        label_visibility="collapsed",
        persist_state="session",
    )
    summary = read(viewer, published.SUMMARY).iloc[0]
    note = " Newborns have a model of their own." if summary["newborns_apart"] else ""
    if "baseline" in summary["method"]:
        note = f" {summary['method']}."
    bar.caption(
        f"From {counted(summary['stays'], 'coded abstract')}, for all units.{note}",
        width="stretch",
        text_alignment="right",
    )
    views[title](viewer)


def _observed(viewer: Viewer) -> None:
    rows = read(viewer, published.OBSERVED)
    if rows.empty:
        st.info(
            f"To compare, the abstracts need two services, diagnosis groups or facilities, "
            f"and {published.FEWEST_SHOWN} stays in one."
        )
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        compared = [name for name in published.COMPARED if name in set(rows["by"])]
        by = st.selectbox(
            "Compare",
            compared,
            format_func=lambda name: f"By {FEATURES[name].lower()}",
            key="case-mix-by",
            label_visibility="collapsed",
            width=200,
            persist_state="session",
        )
        rows = rows[rows["by"] == by]
        facilities, facility = choices.facilities(rows), EVERYWHERE
        if len(facilities) > 1:
            facility = st.selectbox(
                "Facility",
                facilities,
                format_func=lambda name: choices.label("facility", name) if name else "All facilities",
                key="case-mix-facility",
                label_visibility="collapsed",
                width=260,
                persist_state="session",
            )
        rows = reading.with_verdicts(rows[rows["facility"] == facility])
        st.markdown(_tally(rows["verdict"].tolist()), width="stretch")
        takeaway.export(viewer, "observed-against-expected", rows)
    rows["group"] = [choices.label(by, group) for group in rows["group"]]
    rows["interval"] = [f"{row.ratio:.2f} ({row.low:.2f} to {row.high:.2f})" for row in rows.itertuples()]
    tables.table(
        rows,
        [Column(FEATURES[by], "group", "strong"), *OBSERVED],
        title="Observed against expected",
        height=375,
    )
    peers = "other facilities" if facility or by == "facility" else f"other {FEATURES[by].lower()}s"
    st.caption(
        f"Expected: how long patients like these stay under {peers}. "
        f"Like for like: the share of stays of a kind that those also treat."
    )


def _tally(verdicts: list[str]) -> str:
    longer, shorter, unmatched = map(verdicts.count, (reading.LONGER, reading.SHORTER, reading.FEW_PEERS))
    if unmatched == len(verdicts):
        return "**Each treats its own kind of case,** so a ratio shows what it treats as well as its pace."
    few = f"; {unmatched} with too few peers to say" if unmatched else ""
    return f"**Of {len(verdicts)}, {longer} longer than expected and {shorter} shorter**{few}."


def _drivers(viewer: Viewer) -> None:
    drivers, tree = st.columns([1, 1.5], gap="medium")
    with drivers:
        rows = read(viewer, published.DRIVERS).head(MOST_DRAWN)
        st.markdown("**How far each moves the expected stay**", help="The average size of its SHAP value.")
        shown = pd.DataFrame({"Input": rows["input"].map(published.title), "Days": rows["nights"]})
        charts.show(
            [charts.bars("Days", shown["Days"].round(2), shown["Input"])],
            shown,
            title="Drivers of the expected stay",
            x=charts.scale("Days, on average"),
            y=charts.categories(shown["Input"], inverse=True),
            height=340,
        )
    with tree:
        st.markdown("**Three questions that sort stays best**, with their average length")
        markup.show("beds/tree.html", nodes=list(read(viewer, published.TREE).itertuples()))


def _accuracy(viewer: Viewer) -> None:
    rows = read(viewer, published.ACCURACY)
    if rows.empty:
        st.info("There are too few abstracts to set some aside and test on them.")
        return
    overall = rows.iloc[0]
    with st.container(horizontal=True, vertical_alignment="center"):
        said = (
            f"On {counted(overall['stays'], 'stay')} that it had not seen, "
            f"the expected stay was off by {overall['error']:.1f} days on average; "
            f"the DRG's mean, by {overall['baseline_error']:.1f}."
        )
        st.markdown(f"**{words.plain(said)}**", width="stretch")
        rows = rows.replace({"group": {EVERYWHERE: "All stays"}}).sort_values(
            "stays", ascending=False, kind="stable"
        )
        takeaway.export(viewer, "case-mix-accuracy", rows)
    tables.table(rows, ACCURACY, title="Accuracy by diagnosis group", height=340)
