from functools import partial

from dashboard import session, widgets
from dashboard.huddle import controls, delays, discharges, patients, wall
from hospflow_core.inpatient.huddle.published import TASK
from hospflow_core.workspace.roles import Role

viewer = session.viewer()
widgets.heading(viewer, "Huddle", TASK)
if widgets.is_lit(viewer, TASK, "stays"):
    board, totals = controls.chosen_board(viewer)
    views = {
        "Patients": partial(patients.show, board),
        "Huddle mode": partial(wall.show, board),
        "Still here": partial(delays.show, board),
        "Today's discharges": partial(discharges.show, board, totals),
    }
    if Role.CASE_MANAGER not in viewer.roles:
        first = "Huddle mode" if board.discreet else "Today's discharges"
        views = {title: views[title] for title in (first, "Today's discharges", "Patients")}
    widgets.views("huddle-view", views)
