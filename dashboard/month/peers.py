"""Stays against those of like patients under other services, or at other facilities."""

import streamlit as st

from dashboard import tables, takeaway
from dashboard.tables import Column
from hospflow_core.inpatient.case_mix import choices, published, reading
from hospflow_core.inpatient.case_mix.published import EVERYWHERE, FEATURES
from hospflow_core.inpatient.census.outlook import read
from hospflow_core.workspace.viewer import Viewer
from hospflow_core.workspace.wording import counted

OBSERVED = [
    Column("Against peers", "verdict", "chips", tones={reading.LONGER: "alert", reading.SHORTER: "good"}),
    Column("Ratio (95% interval)", "interval", "number", sort_by="ratio", spec=""),
    Column("Extra bed-days", "extra_bed_days", "number", spec="+z,.0f"),
    Column("Stays", "stays", "number"),
    Column("Observed days", "observed", "number", spec=".1f"),
    Column("Expected days", "expected", "number", spec=".1f"),
    Column("Like for like", "matched", "number", spec=".0%"),
]


def show(viewer: Viewer) -> None:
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
        rows, [Column(FEATURES[by], "group", "strong"), *OBSERVED], title="Observed against expected"
    )
    peers = "other facilities" if facility or by == "facility" else f"other {FEATURES[by].lower()}s"
    st.caption(
        f"Expected: how long patients like these stay under {peers}. "
        f"Like for like: the share of stays of a kind that those also treat. "
        f"From {counted(read(viewer, published.SUMMARY).at[0, 'stays'], 'coded abstract')}, for all units: "
        "the last year's, where they are dated."
    )


def _tally(verdicts: list[str]) -> str:
    longer, shorter, unmatched = map(verdicts.count, (reading.LONGER, reading.SHORTER, reading.FEW_PEERS))
    if unmatched == len(verdicts):
        return "**Each treats its own kind of case,** so a ratio shows what it treats as well as its pace."
    if not (longer or shorter or unmatched):
        return "**None is clearly longer or shorter than expected.**"
    few = f"; {unmatched} with too few peers to say" if unmatched else ""
    return f"**Of {len(verdicts)}, {longer} longer than expected and {shorter} shorter**{few}."
