"""What the charts are given to draw."""

from dashboard.beds import fan
from hospflow_core.inpatient.census import staffing
from hospflow_core.inpatient.census.outlook import Outlook


def test_a_closed_unit_still_has_its_line_of_staffed_beds(published, viewer_of):
    viewer = viewer_of(published("discharge", "census"))
    outlook = Outlook.of(viewer)
    unit = outlook.units[0]
    staffing.correct(
        viewer, unit, 0, outlook.recent["night"].min().date(), outlook.coming["night"].max().date()
    )
    lines = {one["name"]: one["data"] for one in fan.series(Outlook.of(viewer), unit, 3)}
    assert {beds for _, beds in lines["Staffed beds"]} == {0}
