"""Whether calls work here: a random share of the list goes uncalled, and the two groups are compared."""

import math
from dataclasses import dataclass

import pandas as pd

from hospflow_core.learning.examples import stable_hash
from hospflow_core.scheduling.desk.records import call_trial, nulled
from hospflow_core.scheduling.settings import SchedulingSettings
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer

Z = 1.96


@dataclass(frozen=True)
class Arm:
    visits: int
    no_shows: int

    @property
    def rate(self) -> float:
        return self.no_shows / self.visits

    @property
    def reach(self) -> tuple[float, float]:
        """How far Wilson's interval goes below the rate, and above it."""
        centre = (self.no_shows + Z**2 / 2) / (self.visits + Z**2)
        half = Z * math.sqrt(self.no_shows * (1 - self.rate) + Z**2 / 4) / (self.visits + Z**2)
        return self.rate - centre + half, centre + half - self.rate


@dataclass(frozen=True)
class Trial:
    """Everyone who was listed counts as listed, reached or not; otherwise the groups would not be alike."""

    listed: Arm
    held_out: Arm

    @property
    def prevented(self) -> tuple[float, float, float]:
        """No-shows prevented for each visit listed, then Newcombe's 95% interval."""
        gain = self.held_out.rate - self.listed.rate
        (held_below, held_above), (listed_below, listed_above) = self.held_out.reach, self.listed.reach
        return gain, gain - math.hypot(held_below, listed_above), gain + math.hypot(held_above, listed_below)


def share(viewer: Viewer) -> float:
    return viewer.workspace.settings(SchedulingSettings).hold_out_share


def held_out(viewer: Viewer, rows: pd.DataFrame) -> pd.Series:
    """Drawn by patient and week of the visit: the same on every screen, and nobody is left out for good."""
    if not share(viewer):
        return pd.Series(False, rows.index)
    keys = rows["subject"] + rows["starts_at"].dt.strftime(" %G-%V")
    return pd.Series(stable_hash(keys, "hold-out") < share(viewer), index=rows.index)


def enrol(viewer: Viewer, rows: pd.DataFrame) -> None:
    """Put a list's visits in the trial, once somebody starts to work on it."""
    if rows.empty or not share(viewer):
        return
    column = call_trial.c.appointment_id
    enrolled = viewer.records(Permission.SCHEDULE, call_trial, column.in_(rows["appointment_id"].tolist()))
    new = rows[~rows["appointment_id"].isin(enrolled["appointment_id"])]
    signed = {"author": viewer.user, "recorded_at": viewer.workspace.now()}
    if values := new[["appointment_id", "patient_id", "clinic", "held_out"]].to_dict("records"):
        with viewer.work(Permission.SCHEDULE) as connection:
            connection.execute(call_trial.insert(), [nulled(row) | signed for row in values])


def trial(viewer: Viewer) -> Trial | None:
    """None until both groups have a visit whose day is over. A cancelled visit is not a no-show."""
    enrolled = viewer.limited(viewer.records(Permission.SCHEDULE, call_trial), "clinic").drop_duplicates(
        "appointment_id"
    )
    if enrolled.empty:
        return None
    facts = viewer.workspace.facts()
    arms = facts.query(
        """SELECT count(*), count_if(status = 'no_show') FROM enrolled JOIN appointments USING (appointment_id)
           WHERE status NOT IN ('booked', 'clinic_cancelled') AND starts_at < $now::DATE
           GROUP BY held_out ORDER BY held_out""",
        enrolled=enrolled[["appointment_id", "held_out"]],
        now=facts.moment,
    )
    return Trial(*(Arm(*arm) for arm in arms.to_numpy(int).tolist())) if len(arms) == 2 else None
