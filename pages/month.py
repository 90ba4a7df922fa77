"""For the administrator and the chief operating officer: where bed-days went, and whether that has changed."""

from functools import partial

from dashboard import session, widgets
from dashboard.month import peers, week

viewer = session.viewer()
widgets.heading(viewer, "Month", "month")
widgets.views(
    "month-view", {"This week": partial(week.show, viewer), "Against peers": partial(peers.show, viewer)}
)
