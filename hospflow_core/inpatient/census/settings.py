"""The `[beds]` section of a site's settings."""

from dataclasses import dataclass
from typing import ClassVar

from hospflow_core.workspace.settings import Section


@dataclass(frozen=True)
class Escalation:
    """A kind of bed is at this level once it reaches any threshold that is given."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    name: str
    occupancy_pct: float | None = None  # patients in a bed or waiting for one, per hundred open beds
    waiting: int | None = None
    hours_waited: float | None = None
    level_of_care: str = ""  # empty: every level

    def __post_init__(self) -> None:
        given = [one for one in (self.occupancy_pct, self.waiting, self.hours_waited) if one is not None]
        if not self.name.strip() or not given or min(given) <= 0:
            raise ValueError("give a name, and occupancy_pct, waiting or hours_waited above 0")
        if self.occupancy_pct is not None and self.occupancy_pct <= 2:
            raise ValueError("occupancy_pct is in per cent, such as 95")


@dataclass(frozen=True)
class BedSettings(Section):
    section = "beds"

    waiting_areas: tuple[str, ...] = ()  # beyond those that are known by name
    request_lapses_hours: float = 48
    escalation: tuple[Escalation, ...] = ()  # the mildest first

    def __post_init__(self) -> None:
        if not 1 <= self.request_lapses_hours <= 720:
            raise ValueError("request_lapses_hours must be from 1 to 720")
