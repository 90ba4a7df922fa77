"""Keeping one task's failure from stopping the others, and reporting them all at the end."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from hospflow_core.errors import (
    FailedTasksError,
    HospFlowError,
    NoHistoryError,
    is_disk_full,
    is_interrupt,
    safe_to_show,
)
from hospflow_core.learning.task import Task
from hospflow_core.month.published import TASK as MONTH
from hospflow_core.tasks import TASKS, needs_of
from hospflow_core.training import Models
from hospflow_core.workspace import Change
from hospflow_core.workspace.manifest import Failure

EVIDENCE = "evidence"  # under this name goes a failure that holds no prediction back
Outcomes = dict[str, str]  # for each task, the method now in use or why there is none


@dataclass
class Attempts:
    """How each task of one command went. Lack of history is a failure only of a task that was asked for `by_name`."""

    tasks: list[Task]
    by_name: bool
    errors: dict[str, HospFlowError] = field(default_factory=dict)

    @contextmanager
    def of(self, name: str, context: str = "") -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if is_disk_full(error) or is_interrupt(error):
                raise
            self.errors[name] = safe_to_show(error)
            if context:
                self.errors[name] = HospFlowError(f"{context} {self.errors[name]}")
                self.errors[name].__cause__ = error

    def require_needs(self, task: Task, models: Models) -> None:
        for need in needs_of(task):
            if need.name not in models.ready:
                error = self.errors[need.name]
                raise (
                    error
                    if isinstance(error, NoHistoryError)
                    else HospFlowError(f"It needs {need.name}. {error}")
                )

    def record(self, change: Change, others: Iterable[str]) -> None:
        """Replace the stored failures of the tasks, and of the `others` that were tried."""
        failures, now = change.manifest["failures"], change.workspace.now().isoformat()
        undone = [task for task in TASKS.values() if task.table not in change.manifest["facts"]]
        for name in (*(task.name for task in (*self.tasks, *undone)), *others, EVIDENCE):
            failures.pop(name, None)
        failures |= {
            name: Failure(failed_at=now, message=str(error)) for name, error in self._failed().items()
        }

    def outcomes(self, models: Models) -> Outcomes:
        """Raises if any task failed, or none had any history."""
        names, failed = [task.name for task in self.tasks], self._failed()
        outcomes = {
            name: str(self.errors[name]) if name in self.errors else models.ready[name].method
            for name in names
            if name not in failed
        }
        if failed:
            message = " ".join(f"{name} failed. {error}" for name, error in failed.items())
            raise FailedTasksError(message, outcomes) from next(iter(failed.values()))
        without = [self.errors[name] for name in names if name in self.errors]
        if without and (self.by_name or len(without) == len(names)):
            raise without[-1]
        return outcomes

    def _failed(self) -> dict[str, HospFlowError]:
        asked = {EVIDENCE, MONTH, *(task.name for task in self.tasks)}
        return {
            name: error
            for name, error in self.errors.items()
            if name in asked and not isinstance(error, NoHistoryError)
        }
