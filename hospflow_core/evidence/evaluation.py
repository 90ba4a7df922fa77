"""A holdout evaluation: the model's own holdout table, with what others predicted beside it."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from hospflow_core.learning.holdout import Holdout
from hospflow_core.learning.sampling import in_sample
from hospflow_core.learning.task import Outcome, Task, numbered
from hospflow_core.workspace.facts import Facts

IN_USE, BASELINE, TRIED, OUTSIDE = "In use", "Baseline", "Tried", "Outside"
MOST_CASES, FEWEST_SCORED = 40_000, 50


@dataclass(frozen=True)
class Evaluation:
    outcome: Outcome
    rows: pd.DataFrame  # as a holdout's, with a column for each outside method too
    roles: dict[str, str]  # by method, the baselines first

    @property
    def in_use(self) -> str:
        return next(method for method, role in self.roles.items() if role == IN_USE)

    @property
    def candidates(self) -> list[str]:
        return [method for method, role in self.roles.items() if role != OUTSIDE]

    @property
    def is_classification(self) -> bool:
        return self.outcome.objective == "classification"

    def scored_by(self, *methods: str) -> pd.DataFrame:
        return self.rows.dropna(subset=list(methods))


def evaluate(facts: Facts, task: Task, outcome: Outcome, holdout: Holdout) -> Evaluation | None:
    """None where the cases all turned out alike."""
    rows = numbered(holdout.rows[in_sample(holdout.rows["group"], MOST_CASES)])
    if rows.empty or (outcome.objective == "classification" and rows["outcome"].nunique() < 2):
        return None
    outside = outcome.benchmarks(facts, rows) if outcome.benchmarks else {}
    if _vendors_may_score(facts, task, outcome):
        outside |= _vendors(facts, task, rows)
    outside = {
        method: scores
        for method, scores in outside.items()
        if scores.count() >= FEWEST_SCORED and rows["outcome"][scores.notna()].nunique() > 1
    }
    roles = dict.fromkeys(holdout.methods, TRIED) | dict.fromkeys(holdout.baselines, BASELINE)
    return Evaluation(
        outcome, rows.assign(**outside), roles | {holdout.winner: IN_USE} | dict.fromkeys(outside, OUTSIDE)
    )


def vendors_stamp(facts: Facts, task: Task, outcome: Outcome) -> str:
    """It changes whenever the vendors' scores for this outcome do."""
    if not _vendors_may_score(facts, task, outcome):
        return ""
    sql = "SELECT sum(hash(vendor, subject_id, scored_at, score))::VARCHAR FROM scores WHERE task = $task"
    return str(facts.query(sql, task=task.name).iloc[0, 0])


def _vendors_may_score(facts: Facts, task: Task, outcome: Outcome) -> bool:
    return facts.has("scores") and outcome.name == task.name and outcome.objective == "classification"


def _vendors(facts: Facts, task: Task, rows: pd.DataFrame) -> dict[str, pd.Series]:
    """Each vendor's last score by a case's moment; for a visit, by the start of its day."""
    as_of = rows[["as_of", "dated"]].max(axis=1) if task.table == "appointments" else rows["as_of"]
    scores = facts.query(
        f"""SELECT vendor, case_id, arg_max(score, scored_at) AS score
            FROM {facts.seen("scores", "subject_id")} WHERE task = $task GROUP BY ALL""",
        cases=pd.DataFrame({"case_id": rows["case_id"], "subject_id": rows[task.key], "as_of": as_of}),
        task=task.name,
    )
    return {
        f"Vendor: {vendor}": own.set_index("case_id")["score"].reindex(rows.index)
        for vendor, own in scores.groupby("vendor")
    }
