"""Every task. The pipeline, the evidence and the API work from this list."""

from collections.abc import Iterable
from graphlib import TopologicalSorter

from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.case_mix.task import CaseMix
from hospflow_core.inpatient.census.task import Census
from hospflow_core.inpatient.huddle.task import Discharge
from hospflow_core.inpatient.placement.task import Placement
from hospflow_core.inpatient.stay.task import Stay
from hospflow_core.learning.task import Task
from hospflow_core.readmission.task import Readmission
from hospflow_core.scheduling.task import NoShow

TASKS: dict[str, Task] = {
    task.name: task
    for task in (Discharge(), Stay(), Placement(), Census(), NoShow(), Readmission(), CaseMix())
}


def task_named(name: str) -> Task:
    if name not in TASKS:
        raise HospFlowError(f"There is no task named {name!r}. The tasks are {', '.join(TASKS)}.")
    return TASKS[name]


def needs_of(task: Task) -> list[Task]:
    """The tasks whose models it is built on, directly or not."""
    direct = [TASKS[model.task] for model in task.needs]
    return list(dict.fromkeys([*(deeper for need in direct for deeper in needs_of(need)), *direct]))


def family_of(task: Task) -> list[Task]:
    """The tasks that share a model with it, whose pages must agree."""
    own = {task, *needs_of(task)}
    return [other for other in TASKS.values() if own & {other, *needs_of(other)}]


def tables_of(task: Task) -> list[str]:
    """Every table behind its model, through the models that it needs too."""
    return sorted({table for one in (task, *needs_of(task)) for table in one.tables})


def predecessors(task: Task) -> list[str]:
    """The tasks whose models or results it reads."""
    return sorted([model.task for model in task.needs] + [result.task for result in task.uses])


def in_order(tasks: Iterable[Task]) -> list[Task]:
    """These and the tasks that they need, each after its predecessors."""
    wanted = {one.name for task in tasks for one in (task, *needs_of(task))}
    after = {name: predecessors(task) for name, task in sorted(TASKS.items())}
    return [TASKS[name] for name in TopologicalSorter(after).static_order() if name in wanted]
