"""What the placement task publishes."""

from typing import Literal

from pydantic import Field

from hospflow_core.workspace.results import Result
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.rows import Chance, Inpatient

# Everyone in a bed. A site with no dispositions to learn from has no such publication.
PLACEMENT_NEEDS = Result(
    "placement",
    "needs",
    Permission.HUDDLE,
    "stay_id patient_id unit p_placement p_facility p_home_care need reasons",
)


class PlacementRow(Inpatient):
    """Each patient in a bed, with the chance of needing care after the stay, given that they leave alive."""

    p_placement: Chance = Field(description="Of a facility or home care: the sum of the next two.")
    p_facility: Chance
    p_home_care: Chance
    need: Literal["facility", "home_care"] | None = Field(
        description="The likelier of the two, for those worth an early look; otherwise null."
    )
    reasons: list[str]
