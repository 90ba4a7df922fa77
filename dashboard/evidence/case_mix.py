"""What sorts stays, and how near the expected stay comes for each diagnosis."""

import streamlit as st

from dashboard import markup, tables, takeaway, words
from dashboard.tables import Column
from hospflow_core.inpatient.case_mix import published
from hospflow_core.inpatient.case_mix.published import EVERYWHERE
from hospflow_core.inpatient.census.outlook import read
from hospflow_core.workspace.viewer import Viewer
from hospflow_core.workspace.wording import counted

ACCURACY = [
    Column("Diagnosis group", "group", "strong"),
    Column("Stays", "stays", "number"),
    Column("Average days", "mean_nights", "number", spec=".1f"),
    Column("Average error, days", "error", "number", spec=".1f"),
    Column("Error of the DRG's mean", "baseline_error", "number", spec=".1f"),
    Column("Variation explained (R²)", "r2", "number", spec="z.2f"),
    Column("By the DRG's mean", "baseline_r2", "number", spec="z.2f"),
]


def tree(viewer: Viewer) -> None:
    st.markdown("**Three questions that sort stays best**, with their average length")
    markup.show("evidence/tree.html", nodes=list(read(viewer, published.TREE).itertuples()))


def accuracy(viewer: Viewer) -> None:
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
