"""What to make up, and what is true of it."""

import json
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path
from typing import Self

import pandas as pd

from hospflow_core.errors import HospFlowError

LIMITS = {"beds": (10, 10_000), "days": (60, 3_660), "abstracts": (1, 20_000_000)}
MOST_BED_DAYS = 6_000_000
PLAN_FILE = ".made-up"  # beside the exports that were made from it


@dataclass(frozen=True)
class Pilot:
    """A planted gain, for patients who leave from these units."""

    units: tuple[str, ...]
    go_live: date
    days_saved: float = 0.5  # of a stay, on average
    hours_earlier: float = 1.0  # at most, for the discharge order and the discharge

    def __post_init__(self) -> None:
        if not (0 <= self.days_saved <= 1 and 0 <= self.hours_earlier <= 4):
            raise HospFlowError("A pilot saves between 0 and 1 day a stay, and between 0 and 4 hours.")


@dataclass(frozen=True)
class Plan:
    beds: int = 120
    days: int = 540
    seed: int = 0
    today: date | None = None  # the last day
    abstracts: int | None = None  # None: one for each discharge; more come from sister hospitals
    notes: int | None = None  # None: all of them; else only the latest so many
    storm_effect: float = 1.0  # scales what a storm does to attendance
    drift: bool = False  # no-shows climb with time, most of all in the first clinic
    bias: bool = False  # one race misses more visits, for a reason that no input shows
    leak: bool = False  # `extra_…` columns give the outcomes away
    pilot: Pilot | None = None
    busy: bool = False  # the last days bring more emergencies than there are beds for

    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise HospFlowError(f"{name} must be between {low:,} and {high:,}, not {value:,}.")
        if self.beds * self.days > MOST_BED_DAYS:
            raise HospFlowError(f"beds times days must be at most {MOST_BED_DAYS:,}. Lower one of them.")
        if min(self.seed, self.notes or 0) < 0:
            raise HospFlowError("seed and notes must not be negative.")

    def save(self, file: Path) -> None:
        file.write_text(json.dumps(asdict(self), default=str), encoding="utf-8")

    @classmethod
    def load(cls, file: Path) -> Self:
        """One that was saved with its `today`."""
        saved = json.loads(file.read_text(encoding="utf-8"))
        if pilot := saved["pilot"]:
            pilot |= {"units": tuple(pilot["units"]), "go_live": date.fromisoformat(pilot["go_live"])}
        return cls(**saved | {"today": date.fromisoformat(saved["today"]), "pilot": pilot and Pilot(**pilot)})


@dataclass(frozen=True)
class Truth:
    """What the exports hide. It is for tests, and is never written out."""

    # appointment_id, storm, and p_no_show and p_late_cancel for a visit that is not called off earlier
    appointments: pd.DataFrame
    # stay_id, p_readmit, readmitted, nights (even of an open stay), and a flag for each finding
    stays: pd.DataFrame
    # planned_id and patient_id, of each planned admission
    planned: pd.DataFrame
    # name, kind, share (of stays), days_added (to a stay that has it, on average)
    barriers: pd.DataFrame
    # name, effect (on the log odds of readmission), phrases
    findings: pd.DataFrame
