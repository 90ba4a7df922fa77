"""What the length-of-stay task publishes."""

from hospflow_core.workspace.results import Result
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.rows import Inpatient

EXPECTED_STAYS = Result(
    "stay", "stays", Permission.HUDDLE, "stay_id patient_id unit expected_nights median_nights p10 p90"
)


class StayRow(Inpatient):
    """Each patient in a bed, with the length of stay expected at admission, in nights."""

    expected_nights: float
    median_nights: float
    p10: float
    p90: float
