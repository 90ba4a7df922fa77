"""A model's later months: each case, how it turned out, and what every method had predicted."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from hospflow_core.evidence.subjects import Subject
from hospflow_core.inpatient.census.published import RULES
from hospflow_core.learning.contest import Contest
from hospflow_core.learning.examples import stable_hash, subjects_of
from hospflow_core.learning.task import numbered
from hospflow_core.tables import EXPECTED_DISCHARGE
from hospflow_core.workspace.facts import Facts
from hospflow_core.workspace.results import ALL_UNITS

IN_USE, BASELINE, TRIED, OUTSIDE = "In use", "Baseline", "Tried", "Outside"
TEAMS_DATE = "The team's date"
MOST_CASES, FEWEST_SCORED = 40_000, 50


@dataclass(frozen=True)
class Trial:
    """`rows` has the task's key first, `subject` (the unit of resampling), `outcome` and a column for each method."""

    subject: Subject
    rows: pd.DataFrame
    roles: dict[str, str]  # by method, the baseline first

    @property
    def in_use(self) -> str:
        return next(method for method, role in self.roles.items() if role == IN_USE)

    @property
    def entrants(self) -> list[str]:
        return [method for method, role in self.roles.items() if role != OUTSIDE]

    def scored_by(self, *methods: str) -> pd.DataFrame:
        return self.rows.dropna(subset=list(methods))

    def beside(self, method: str, scores: pd.Series) -> Trial:
        """With an outside method's scores, if it gave enough of them."""
        if scores.count() < FEWEST_SCORED or self.rows["outcome"][scores.notna()].nunique() < 2:
            return self
        return replace(self, rows=self.rows.assign(**{method: scores}), roles=self.roles | {method: OUTSIDE})


def contest_of(subject: Subject, model: Any) -> Contest | None:
    """None if the subject has no contest of its own, or the data allowed none."""
    contests: dict[int | None, Contest] = dict(enumerate(model.contests.values()))
    return contests.get(subject.contest)


def judged_cases(held_out: pd.DataFrame) -> pd.DataFrame:
    """The hazard learns about many days ahead, but is judged as the huddle uses it: each morning, on that day."""
    rows = held_out[held_out["is_morning"]] if "is_morning" in held_out else held_out
    return rows.assign(subject=subjects_of(rows))


def trial_of(subject: Subject, model: Any, facts: Facts) -> Trial | None:
    """None while there is too little history to hold any months back."""
    if subject.contest is None:
        return _WITHOUT_A_CONTEST[subject.name](subject, model)
    contest = contest_of(subject, model)
    if contest is None or contest.held_out is None:
        return None
    trial = _trial(subject, judged_cases(contest.held_out), contest.methods, contest.winner.method)
    if subject.target == "chance" and trial.rows["outcome"].nunique() < 2:
        return None
    if subject.has_teams_date:
        trial = trial.beside(TEAMS_DATE, _team_expected_out(facts, trial.rows))
    for vendor, scores in _vendors(facts, trial).items():
        trial = trial.beside(f"Vendor: {vendor}", scores)
    return trial


def _trial(subject: Subject, rows: pd.DataFrame, methods: list[str], in_use: str) -> Trial:
    rows = rows.assign(subject=subjects_of(rows), outcome=rows["outcome"].astype(float))
    rows = rows[stable_hash(rows["subject"], "evidence") * len(rows) < MOST_CASES]
    roles = dict.fromkeys(methods, TRIED) | {methods[0]: BASELINE} | {in_use: IN_USE}
    return Trial(subject, numbered(rows), roles)


def _stay(subject: Subject, model: Any) -> Trial | None:
    rows = model.later_stays
    return None if rows is None else _trial(subject, rows, model.methods, model.winner)


def _census(subject: Subject, model: Any) -> Trial | None:
    if model.record is None:
        return None
    rows = model.record[model.record["unit"] == ALL_UNITS].rename(columns={"actual": "outcome"})
    methods = [*reversed(RULES), *(name for name in rows.loc[:, "p90":].columns[1:] if name not in RULES)]
    # Neighbouring days' errors go together, so whole weeks are resampled.
    rows.insert(0, "week", rows["made_on"].dt.to_period("W").astype(str))
    trial = _trial(subject, rows.assign(dated=rows["made_on"]), methods, model.winner)
    return replace(trial, roles=trial.roles | {rule: BASELINE for rule in RULES if rule != model.winner})


_WITHOUT_A_CONTEST = {"stay": _stay, "census": _census}


def _team_expected_out(facts: Facts, rows: pd.DataFrame) -> pd.Series:
    """1 where the team's latest date was that day or had passed, 0 where it was later."""
    return facts.query(
        f"""SELECT (expected <= cases.as_of::DATE)::DOUBLE AS score FROM cases LEFT JOIN (
                SELECT case_id, arg_max(try_cast(value AS DATE), (occurred_at, value)) AS expected
                FROM {facts.seen("events", "stay_id")} WHERE kind = 'plan' AND lower(name) = $name GROUP BY case_id
            ) USING (case_id) ORDER BY case_id""",
        cases=rows[["case_id", "stay_id", "as_of"]],
        name=EXPECTED_DISCHARGE,
    )["score"]


def _vendors(facts: Facts, trial: Trial) -> dict[str, pd.Series]:
    """Each vendor's last score by a case's moment; for a visit, by the start of its day."""
    rows, task = trial.rows, trial.subject.task
    if not facts.has("scores") or not trial.subject.is_main_chance:
        return {}
    as_of = rows[["as_of", "dated"]].max(axis=1) if "appointment_id" in rows else rows["as_of"]
    scores = facts.query(
        f"""SELECT vendor, case_id, arg_max(score, scored_at) AS score
            FROM {facts.seen("scores", "subject_id")} WHERE task = $task GROUP BY ALL""",
        cases=pd.DataFrame({"case_id": rows["case_id"], "subject_id": rows.iloc[:, 0], "as_of": as_of}),
        task=task,
    )
    return {
        vendor: own.set_index("case_id")["score"].reindex(rows.index)
        for vendor, own in scores.groupby("vendor")
    }
