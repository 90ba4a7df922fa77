"""The weekly look: long stays, and the beds that delays keep filled."""

import streamlit as st

from dashboard import tables, takeaway
from dashboard.beds import brief, fan
from dashboard.beds.brief import TITLES
from dashboard.tables import Column
from hospflow_core.inpatient.census import looking_back
from hospflow_core.inpatient.census.looking_back import PAST
from hospflow_core.inpatient.census.outlook import Outlook, named
from hospflow_core.workspace.viewer import Viewer
from hospflow_core.workspace.wording import counted

STAYS = [
    Column("Unit", "name", "strong"),
    *(Column(TITLES[name], name, "number") for name in ("census", *PAST)),
    Column("7+ against last week", "change", "number", spec="+z.0f"),
]
CAUSES = [
    Column("Cause", "cause"),
    Column("Bed-days", "bed_days", "number"),
    Column("Beds", "beds", "number", spec=".1f"),
]


def show(viewer: Viewer, outlook: Outlook, unit: str) -> None:
    stays, delays = st.columns([1.15, 1], gap="medium")
    with stays:
        rows = looking_back.long_stays(outlook)
        st.markdown("**Long stays at midnight**")
        tables.table(rows.assign(name=rows["unit"].map(named)), STAYS, title="Long stays", height=400)
    with delays:
        _trend(outlook, unit)
        _avoidable(viewer, unit)


def _trend(outlook: Outlook, unit: str) -> None:
    rows = outlook.recent[outlook.recent["unit"] == unit]
    lines = [fan.line(rows, name, TITLES[name], style) for style, name in enumerate(PAST)]
    shown = brief.titled(rows[["night", *PAST]])
    fan.show(lines, shown, title="Long stays by night", height=200, counts="Patients")


def _avoidable(viewer: Viewer, unit: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**Avoidable bed-days**", width="stretch")
        days = st.segmented_control(
            "Over the last",
            [7, 28, 91],
            default=7,
            required=True,
            format_func="{} days".format,
            key="beds-days",
            label_visibility="collapsed",
            persist_state="session",
        )
        rows = looking_back.avoidable_beds(viewer, days, unit)
        if len(rows):
            takeaway.export(viewer, "avoidable-bed-days", rows)
    if rows.empty:
        st.caption(
            "The huddle has recorded no avoidable delay here in that time. Its reasons for delay fill this in."
        )
        return
    st.markdown(
        f"{counted(rows['bed_days'].sum(), 'bed-day')} lost: "
        f"as if **{rows['beds'].sum():.1f} beds** were closed throughout."
    )
    tables.table(rows, CAUSES, title="Avoidable bed-days by cause", height=200)
