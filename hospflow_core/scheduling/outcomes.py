"""How a visit turned out, as far as it says anything about the patient."""

from hospflow_core.learning.task import Run
from hospflow_core.scheduling.settings import SchedulingSettings

ATTENDED, NO_SHOW, LATE_CANCEL, EARLY_CANCEL = "attended", "no_show", "late_cancel", "early_cancel"
# SQL for the day at whose end a visit and its outcome were both known, and the visit was past.
SETTLED_ON = "greatest(starts_at::DATE, (greatest(known_at, status_known_at) - INTERVAL 1 SECOND)::DATE)"


def outcome(run: Run) -> str:
    """SQL over `appointments`. NULL for an early, undated or clinic cancellation, and until it is known.

    Where a time has no clock part, the patient is given the longest notice that the dates allow.
    """
    hours = run.workspace.settings(SchedulingSettings).late_cancel_hours
    latest_start = "if(starts_at_has_clock, starts_at, starts_at + INTERVAL 1 DAY - INTERVAL 1 SECOND)"
    return f"""CASE WHEN status IN ('{ATTENDED}', '{NO_SHOW}') THEN status
                    WHEN status = 'cancelled' AND epoch({latest_start}) - epoch(cancelled_at) < {hours * 3600}
                    THEN '{LATE_CANCEL}' END"""
