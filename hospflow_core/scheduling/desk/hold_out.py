"""Whether calls work here: a random share of the list goes uncalled, and the two groups are compared."""

from dataclasses import dataclass

import pandas as pd

from hospflow_core.learning.sampling import stable_hash
from hospflow_core.scheduling.desk.records import call_trial, current_records, exclusively
from hospflow_core.scheduling.desk.visits import VISIT, with_subject
from hospflow_core.scheduling.settings import SchedulingSettings
from hospflow_core.workspace.roles import Permission
from hospflow_core.workspace.viewer import Viewer


@dataclass(frozen=True)
class Arm:
    visits: int
    no_shows: int

    @property
    def rate(self) -> float:
        return self.no_shows / self.visits


@dataclass(frozen=True)
class Trial:
    """Everyone who was listed counts as listed, reached or not; otherwise the groups would not be alike."""

    listed: Arm
    held_out: Arm

    @property
    def prevented(self) -> tuple[float, float, float]:
        """No-shows prevented for each visit listed, then Newcombe's 95% interval."""
        from statsmodels.stats.proportion import confint_proportions_2indep  # slow to import

        held, listed = self.held_out, self.listed
        low, high = confint_proportions_2indep(
            held.no_shows, held.visits, listed.no_shows, listed.visits, method="newcomb"
        )
        return held.rate - listed.rate, low, high


def share(viewer: Viewer) -> float:
    return viewer.workspace.settings(SchedulingSettings).hold_out_share


def held_out(viewer: Viewer, rows: pd.DataFrame) -> pd.Series:
    """Drawn by patient and week of the visit: the same on every screen, and nobody is left out for good.

    A visit that has joined the trial stays in its group, even if the share is changed.
    """
    if not share(viewer):
        return pd.Series(False, rows.index)
    keys = rows["subject"] + rows["starts_at"].dt.strftime(" %G-%V")
    drawn = pd.Series(stable_hash(keys, "hold-out") < share(viewer), index=rows.index)
    return _groups(viewer, rows).fillna(drawn).astype(bool)


def enrol(viewer: Viewer, rows: pd.DataFrame) -> None:
    """Put a list's visits in the trial, once somebody starts to work on it."""
    if len(rows) and share(viewer):
        with exclusively(viewer) as write:
            write(call_trial, rows[_groups(viewer, rows).isna()].to_dict("records"))


def trial(viewer: Viewer) -> Trial | None:
    """None until both groups have a visit whose day is over. A cancelled or moved visit is not a no-show."""
    enrolled = with_subject(viewer.limited(viewer.records(Permission.SCHEDULE, call_trial), "clinic"))
    if enrolled.empty:
        return None
    facts = viewer.workspace.facts()
    arms = facts.query(
        """WITH outcomes AS (
               SELECT held_out, list(status) AS statuses FROM enrolled LEFT JOIN (
                   SELECT coalesce('patient ' || patient_id, 'visit ' || appointment_id) AS subject,
                          starts_at, clinic, status FROM appointments) visit
               ON visit.subject = enrolled.subject AND visit.starts_at = enrolled.starts_at
                  AND visit.clinic IS NOT DISTINCT FROM enrolled.clinic
               WHERE enrolled.starts_at < $now::DATE GROUP BY enrolled.id, held_out)
           SELECT count(*), count_if(list_contains(statuses, 'no_show')) FROM outcomes
           WHERE NOT list_has_any(statuses, ['booked', 'clinic_cancelled'])
           GROUP BY held_out ORDER BY held_out""",
        enrolled=enrolled.drop_duplicates(VISIT)[["id", *VISIT, "held_out"]],
        now=facts.moment,
    )
    return Trial(*(Arm(*arm) for arm in arms.to_numpy(int).tolist())) if len(arms) == 2 else None


def _groups(viewer: Viewer, rows: pd.DataFrame) -> pd.Series:
    """Row for row, whether the visit joined the trial as held out; null if it has not joined."""
    enrolled = with_subject(current_records(viewer, call_trial)).drop_duplicates(VISIT)
    groups = rows[VISIT].merge(enrolled[[*VISIT, "held_out"]], how="left")["held_out"]
    return groups.astype("boolean").set_axis(rows.index)
