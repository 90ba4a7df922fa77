from dashboard import session, widgets
from dashboard.delays import placement, queues, ready, tasks
from hospflow_core.inpatient.huddle.board import Board
from hospflow_core.inpatient.huddle.published import TASK
from hospflow_core.workspace.roles import Role

viewer = session.viewer()
widgets.heading(viewer, "Delays", TASK)
if widgets.is_lit(viewer, TASK, "stays"):
    board = Board(viewer)
    plans = {"Ready and waiting": lambda: ready.show(board), "Start placement": lambda: placement.show(board)}
    work = {
        "Team queues": lambda: queues.show(board),
        "Weekend": lambda: queues.show_weekend(board),
        "Tasks": lambda: tasks.show(board),
    }
    widgets.views("delays-view", work | plans if viewer.roles == {Role.CARE_TEAM} else plans | work)
