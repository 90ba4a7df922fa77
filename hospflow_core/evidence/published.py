"""Where the evidence on each outcome is published. No table of it holds a patient's id."""

from hospflow_core.learning.task import Outcome
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.roles import Permission


def evaluation(outcome: Outcome, table: str = "about") -> Result:
    """Of its holdout, once for each version of the model."""
    return Result(f"evidence/{outcome.name}", table, Permission.EVIDENCE)


def monitoring(outcome: Outcome, table: str = "alarms") -> Result:
    """Of its record in use, published at every refresh."""
    return Result(f"monitoring/{outcome.name}", table, Permission.EVIDENCE)
