"""Results by patient group."""

import pandas as pd
import streamlit as st

from dashboard import takeaway
from dashboard.tables import Column, filled, table
from dashboard.words import plain
from hospflow_core.evidence.report import Report

NO_GAP = "No group has a large gap in accuracy that is beyond noise."
NO_LATER = "No group is offered slots that are clearly later."
_WHO = (Column("By", "attribute", "tight"), Column("Group", "group", "strong"))
_GAP = Column("Gap beyond noise", "gap", "strong")
COLUMNS = {
    "classification": (
        *_WHO,
        Column("Cases", "cases", "number"),
        Column("Observed", "observed", "number", spec=".1%"),
        Column("Predicted", "predicted", "number", spec=".1%"),
        Column("AUROC", "auroc", "number", spec=".2f"),
        Column("Flagged", "flagged", "number", spec=".0%"),
        Column("Sensitivity", "sensitivity", "number", spec=".0%"),
        Column("False positive rate", "false_alarms", "number", spec=".0%"),
        _GAP,
    ),
    "regression": (
        *_WHO,
        Column("Cases", "cases", "number"),
        Column("Observed", "observed", "number", spec=".1f"),
        Column("Predicted", "predicted", "number", spec=".1f"),
        Column("Mean error", "error", "number", spec=".1f"),
        _GAP,
    ),
}
OFFERS = (
    *_WHO,
    Column("Offers", "offers", "number"),
    Column("Days to the earliest slot", "earliest", "number", spec=".1f"),
    Column("Days added by the recommendation", "added", "number", spec=".1f"),
    _GAP,
)


def show(report: Report) -> None:
    groups = report.evaluated("groups")
    if groups.empty:
        st.info("No patient group is large enough to show.")
    else:
        _gaps(groups, NO_GAP)
        columns = filled(groups, COLUMNS[report.outcome.objective])
        table(groups, columns, title="Results by patient group", height=370)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(
                "Small groups are hidden, and a gap in a small group can go unseen. "
                "Race, ethnicity and language are never inputs.",
                width="stretch",
            )
            takeaway.export(report.viewer, f"groups-{report.outcome.name}", groups)
    if "gap" in (offers := report.monitored("offers")):
        st.subheader("Who is offered later slots")
        if len(offers):
            _gaps(offers, NO_LATER)
            table(offers, OFFERS, title="Slots offered by patient group")
        else:
            st.caption("Too few slots have been offered at the scheduler's desk to show any group yet.")


def _gaps(groups: pd.DataFrame, all_clear: str) -> None:
    gaps = groups[groups["gap"] != ""]
    if gaps.empty:
        st.markdown(all_clear)
    else:
        lines = (f"**{plain(gap.group)}** ({gap.attribute}): {plain(gap.gap)}" for gap in gaps.itertuples())
        st.warning("  \n".join(lines), icon=":material/balance:")
