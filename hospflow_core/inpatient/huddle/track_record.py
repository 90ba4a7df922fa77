"""Past mornings against what happened, worked out at refresh: the scorecard, and the weight of the team's calls."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd

from hospflow_core.inpatient.huddle import published, records, team
from hospflow_core.inpatient.huddle.call_weights import CallWeights
from hospflow_core.workspace import Workspace, results
from hospflow_core.workspace.facts import Facts
from hospflow_core.workspace.results import Result
from hospflow_core.workspace.roles import Permission

JUDGES = {"by_model": "Model", "by_team": "Team", "by_rule": "Median-stay rule"}

# For each of `JUDGES`, how many it named for that day, and how many of those left
SCORECARD = Result(
    published.TASK,
    "scorecard",
    Permission.EVIDENCE,
    "judge named right missed ppv sensitivity mornings patient_days",
)
# For each kind of word: its weight, the patient-days that had it, and how many the model expected to leave, and did
CALL_WEIGHTS = Result(
    published.TASK, "call_weights", Permission.EVIDENCE, "word weight usual_share patient_days expected left"
)


def publish(
    workspace: Workspace, facts: Facts, tables: Mapping[Result, pd.DataFrame]
) -> dict[Result, pd.DataFrame]:
    """`tables` are this morning's. On the first morning there is nothing to add."""
    rows = past_mornings(workspace, facts, tables[published.DEPARTURES], tables[published.CHARTED_DATES])
    return {} if rows is None else {SCORECARD: scorecard(rows), CALL_WEIGHTS: _learned(rows)}


def call_weights(workspace: Workspace) -> CallWeights:
    """As learned this morning. With no record, calls weigh nothing."""
    rows = results.latest(workspace, CALL_WEIGHTS)
    if rows is None:
        return CallWeights()
    return CallWeights(dict(zip(rows["word"], rows["weight"], strict=True)), rows["usual_share"].iloc[0])


def past_mornings(
    workspace: Workspace, facts: Facts, departures: pd.DataFrame, charted: pd.DataFrame
) -> pd.DataFrame | None:
    """Each patient on each earlier day's first list: what each of `JUDGES` said, and whether they `left`."""
    if not (lists := results.mornings_sql(workspace, published.PATIENTS, published.DAYS_SCORED)):
        return None
    rows = facts.query(
        f"""SELECT stay_id, unit, p_discharge, date_trunc('day', published_as_of) AS day,
                   p_discharge >= line AS by_model, coalesce(day_of_stay >= usual_nights, false) AS by_rule
            FROM {lists} WHERE $today::DATE - published_as_of::DATE BETWEEN 1 AND {published.DAYS_SCORED}
            ORDER BY day, stay_id""",
        today=facts.moment,
    )
    if rows.empty:
        return None
    calls = records.read(records.whole_hospital(workspace), records.CALLS, rows["stay_id"])
    rows = team.morning_word(rows.merge(departures, how="left"), charted, calls)
    called_for_the_day = rows["is_called"] & rows["by_team"]
    return rows.assign(unit_share=called_for_the_day.groupby([rows["day"], rows["unit"]]).transform("mean"))


def scorecard(rows: pd.DataFrame) -> pd.DataFrame:
    said, left = rows[list(JUDGES)], rows["left"]
    named, right = said.sum(), said[left].sum()
    card = pd.DataFrame({"named": named, "right": right, "missed": left.sum() - right}).assign(
        ppv=right / named,
        sensitivity=right / left.sum(),
        mornings=rows["day"].nunique(),
        patient_days=len(rows),
    )
    return card.rename(JUDGES).reset_index(names="judge")


def _learned(rows: pd.DataFrame) -> pd.DataFrame:
    fitted = CallWeights.fit(rows)
    had = fitted.words(rows).gt(0).astype(int)
    return pd.DataFrame(
        {
            "weight": pd.Series(fitted.weights),
            "usual_share": fitted.usual_share,
            "patient_days": had.sum(),
            "expected": rows["p_discharge"] @ had,
            "left": rows["left"].astype(int) @ had,
        }
    ).reset_index(names="word")
