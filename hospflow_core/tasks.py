"""Every task. The pipeline, the evidence and the API work from this list."""

from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.case_mix.task import CaseMix
from hospflow_core.inpatient.census.task import Census
from hospflow_core.inpatient.huddle.task import Discharge
from hospflow_core.inpatient.stay.task import Stay
from hospflow_core.learning.task import Task
from hospflow_core.readmission.task import Readmission
from hospflow_core.scheduling.task import NoShow

TASKS: dict[str, Task] = {
    task.name: task for task in (NoShow(), Discharge(), Stay(), Census(), Readmission(), CaseMix())
}


def task_named(name: str) -> Task:
    if name not in TASKS:
        raise HospFlowError(f"There is no task named {name!r}. The tasks are {', '.join(TASKS)}.")
    return TASKS[name]
