"""The demo's first models and results. Workers train the other models while the huddle's past week is published."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from multiprocessing.pool import AsyncResult, Pool

from hospflow_core import pipeline
from hospflow_core.inpatient.barriers import catalogue, teaching
from hospflow_core.learning import versions
from hospflow_core.learning.task import Model, Task
from hospflow_core.tasks import TASKS, needs_of
from hospflow_core.training import FIRST, Models
from hospflow_core.workspace import Workspace
from hospflow_core.workspace.manifest import Scope

log = logging.getLogger(__name__)

PAST_MORNINGS = 7  # so that the huddle has a yesterday, and its scorecard a week


def past_mornings(workspace: Workspace) -> list[datetime]:
    return [workspace.now() - timedelta(days=ago) for ago in range(PAST_MORNINGS, 0, -1)]


def train_and_publish(wait_for_workspace: Callable[[], Workspace], workers: Pool) -> None:
    teaching.untaught(catalogue.shipped())  # it is kept, and needs none of the hospital's data
    workspace = wait_for_workspace()
    first, *later = past_mornings(workspace)

    def begin(tasks: Iterable[Task]) -> list[AsyncResult[Model]]:
        return [workers.apply_async(_fit, (workspace, task.name)) for task in tasks]

    others = [task for task in TASKS.values() if task.name != "discharge"]
    fitting = begin(task for task in others if not task.needs)
    pipeline.refresh(workspace, ["discharge"], first, quick=True)
    fitting += begin(task for task in others if task.needs)
    for morning in later:
        pipeline.refresh(workspace, ["discharge"], morning, quick=True)

    log.info("Training the other models")
    with workspace.change(Scope.MODELS) as change:
        models = Models(workspace, change=change)
        for model in (one.get() for one in fitting):
            task = TASKS[model.task]
            models.store(task, model, models.run(task).facts.moment, FIRST)
    pipeline.refresh(workspace, quick=True)


def _fit(workspace: Workspace, name: str) -> Model:
    models, task = Models(workspace, quick=True), TASKS[name]
    models.ready |= {need.name: versions.in_use(workspace, need.model) for need in needs_of(task)}
    with task.caching():
        return models.fit(task, models.run(task).facts.moment)
