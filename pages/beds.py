from functools import partial

from dashboard import session, widgets
from dashboard.beds import forecast, track_record, units, what_if
from hospflow_core.inpatient.census.outlook import Outlook

viewer = session.viewer()
outlook = Outlook.of(viewer)
widgets.heading(viewer, "Beds", "census")

if outlook:
    unit = forecast.summary(viewer, outlook)
    widgets.views(
        "beds-view",
        {
            "Forecast": partial(forecast.show, outlook, unit),
            "Units today": partial(units.show, viewer, outlook, unit),
            "What if": partial(what_if.show, viewer, outlook, unit),
            "Track record": partial(track_record.show, viewer, outlook, unit),
        },
    )
else:
    widgets.is_lit(viewer, "census", "stays")
