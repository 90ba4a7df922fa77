"""The four headline answers, each linking on to its page."""

import streamlit as st

from dashboard import markup, navigation, session, widgets
from dashboard.words import plain
from hospflow_core.inpatient.census import headline as beds
from hospflow_core.inpatient.delays import waiting
from hospflow_core.inpatient.huddle import headline as huddle
from hospflow_core.readmission import headline as readmission
from hospflow_core.scheduling import headline as scheduler
from hospflow_core.workspace import results
from hospflow_core.workspace.wording import counted

ANSWERS = (
    ("How many will leave?", navigation.HUDDLE, "discharge", "stays", huddle.headline),
    ("Will there be enough beds?", navigation.BEDS, "census", "stays", beds.headline),
    ("Who may miss a visit?", navigation.SCHEDULER, "no-show", "appointments", scheduler.headline),
    ("Who may be back?", navigation.READMISSION, "readmission", "stays", readmission.headline),
)

viewer = session.viewer()
answers = [answer for answer in ANSWERS if answer[1].is_offered(viewer)]
answers.sort(key=lambda answer: not results.current(viewer.workspace, answer[2]))  # the unlit go last
widgets.heading(viewer, "Today", *(task for _, _, task, _, _ in answers))
for place, (question, page, task, table, headline) in enumerate(answers):
    if place % 2 == 0:
        row = st.columns(2)
    with row[place % 2].container(border=True, height="stretch", vertical_alignment="distribute"):
        with st.container():
            st.header(question)
            if widgets.is_lit(viewer, task, table) and (answer := headline(viewer)):
                markup.show("headline.html", key=f"headline-{task}", answer=answer)
                if page is navigation.HUDDLE and navigation.DELAYS.is_offered(viewer):
                    ready = waiting.planned(viewer)["days_waiting"].dropna()
                    days = counted(ready.sum(), "bed-day")
                    words = f"{len(ready):,} ready and waiting, {days} so far"
                    st.page_link(navigation.DELAYS.file, label=words, icon=navigation.DELAYS.icon)
                if rule := results.rule_of_thumb(viewer.workspace, task):
                    st.caption(plain(rule))
        st.page_link(page.file, label=f"Open {page.title}", icon=page.icon)
