from dashboard import session, widgets
from dashboard.huddle import controls, delays, patients, tasks, wall
from hospflow_core.inpatient.huddle.published import TASK

viewer = session.viewer()
widgets.heading(viewer, "Huddle", TASK)
if widgets.is_lit(viewer, TASK, "stays"):
    board = controls.chosen_board(viewer)
    views = {
        "Patients": lambda: patients.show(board),
        "Huddle mode": lambda: wall.show(board),
        "Still here": lambda: delays.show(board),
        "Tasks": lambda: tasks.show(board),
    }
    widgets.views("huddle-view", {"Huddle mode": views["Huddle mode"]} | views if board.discreet else views)
