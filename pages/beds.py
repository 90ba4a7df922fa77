from functools import partial

import streamlit as st

from dashboard import markup, session, widgets
from dashboard.beds import brief, corrections, nights, now, track_record, what_if
from hospflow_core.inpatient.census.headline import headline
from hospflow_core.inpatient.census.outlook import Outlook
from hospflow_core.workspace.roles import Permission, Role

viewer = session.viewer()
outlook, said = Outlook.of(viewer), headline(viewer)
widgets.heading(viewer, "Beds", "census")

if outlook and said:
    words, controls = st.columns([2.1, 1], vertical_alignment="center")
    with words:
        markup.show("sentence.html", sentence=said.sentence, details=said.details)
    with controls, st.container(horizontal=True, horizontal_alignment="right", gap="xsmall"):
        corrections.button(viewer)
        brief.buttons(viewer, outlook)
    views = {"Now": now, "Next 14 nights": nights}
    if viewer.roles & {Role.ADMINISTRATOR, Role.ANALYST}:
        views["What if"] = what_if
    if viewer.may(Permission.EVIDENCE):
        views["Track record"] = track_record
    widgets.views("beds-view", {title: partial(view.show, viewer, outlook) for title, view in views.items()})
else:
    widgets.is_lit(viewer, "census", "stays")
