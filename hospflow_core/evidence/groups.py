"""Results by patient group. Small groups are hidden, and only gaps beyond noise are pointed out."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from hospflow_core.evidence.evaluation import Evaluation
from hospflow_core.learning import metrics
from hospflow_core.workspace.facts import Facts, age_on

ATTRIBUTES = ("sex", "age", "race", "ethnicity", "language", "payer")
NEVER_FEATURES = ("race", "ethnicity", "language")
FEWEST_PATIENTS, FEWEST_OUTCOMES = 50, 11
FALSE_ALARM_RATE = 0.01  # for the whole table
# A gap must also be large enough to matter.
AUROC_GAP, RELATIVE_GAP = 0.07, 0.2
COLUMNS = [
    *("attribute", "group", "cases", "observed", "predicted"),
    *("auroc", "flagged", "sensitivity", "false_alarms", "error", "gap"),
]
Gap = tuple[float, str]  # its p-value, and its words

_AGE_BANDS = pd.IntervalIndex.from_breaks([0, 18, 45, 65, 80, 200], closed="left")
_AGE_NAMES = ["Under 18", "18 to 44", "45 to 64", "65 to 79", "80 and over"]


def attributes(facts: Facts, cases: pd.DataFrame, key: str) -> pd.DataFrame:
    """Row for row, the groups of cases keyed by stay, appointment, abstract or patient."""
    asked = cases[[key]].assign(case_id=range(len(cases)))
    if key == "abstract_id":
        sql = "SELECT sex, age_group AS age, payer FROM asked JOIN abstracts USING (abstract_id) ORDER BY case_id"
        return facts.query(sql, asked=asked)
    own = {
        "stay_id": "SELECT stay_id, patient_id, sex, age, payer, admitted_at AS dated FROM stays",
        "appointment_id": "SELECT appointment_id, patient_id, sex, age, payer, starts_at AS dated FROM appointments",
        "patient_id": """SELECT patient_id, max(sex) AS sex, max(age) AS age, arg_max(payer, starts_at) AS payer,
                                max(starts_at) AS dated FROM appointments GROUP BY patient_id""",
    }[key]
    found = facts.query(
        f"""SELECT coalesce(own.sex, patients.sex) AS sex, race, ethnicity, language, payer,
                   {age_on("dated")}::DOUBLE AS age
            FROM asked LEFT JOIN ({own}) own USING ({key}) LEFT JOIN patients USING (patient_id) ORDER BY case_id""",
        asked=asked,
    )
    return found.assign(age=pd.cut(found["age"], _AGE_BANDS).cat.rename_categories(_AGE_NAMES))


def is_large(patients: pd.Series) -> bool:
    return patients.nunique() >= FEWEST_PATIENTS


def large_groups(groups: pd.DataFrame, patients: pd.Series) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each attribute and group with enough patients, and which rows are in it."""
    for attribute in (name for name in ATTRIBUTES if name in groups):
        sizes = patients.groupby(groups[attribute], observed=True).nunique()
        for group in sizes.index[sizes >= FEWEST_PATIENTS]:
            yield attribute, str(group), (groups[attribute] == group).to_numpy()


def by_group(evaluation: Evaluation, groups: pd.DataFrame) -> pd.DataFrame:
    rows = evaluation.rows[["group", "outcome"]].assign(predicted=evaluation.rows[evaluation.in_use])
    is_classification = evaluation.is_classification
    if is_classification:
        threshold = metrics.balanced_threshold(rows["outcome"].to_numpy(), rows["predicted"].to_numpy())
        rows["flagged"] = rows["predicted"] >= threshold
    lines, gaps = [], []
    for attribute, group, inside in large_groups(groups, rows["group"]):
        own, rest = rows[inside], rows[~inside]
        if is_classification and not _has_both_outcomes(own):
            continue
        lines.append({"attribute": attribute, "group": group} | _figures(own, is_classification))
        comparable = is_large(rest["group"]) and (not is_classification or _has_both_outcomes(rest))
        gaps.append(list(_gaps(own, rest, attribute, is_classification)) if comparable else [])
    return pd.DataFrame(lines, columns=COLUMNS).assign(gap=pointed_out(gaps))


def pointed_out(gaps: list[list[Gap]]) -> list[str]:
    """For each group, the words of its gaps that stand after allowing for the number of tests."""
    tests = sum(map(len, gaps))
    return [" ".join(words for p, words in own if words and p < FALSE_ALARM_RATE / tests) for own in gaps]


def mean_gap(own: pd.DataFrame, rest: pd.DataFrame, column: str) -> tuple[float, float]:
    """A group's mean less everyone else's, and its p-value, counting each patient once."""
    gap = own[column].mean() - rest[column].mean()
    errors = (
        metrics.clustered_error(side[column].to_numpy(float), side["group"]) / len(side)
        for side in (own, rest)
    )
    return gap, metrics.p_value(gap, math.hypot(*errors))


def _has_both_outcomes(rows: pd.DataFrame) -> bool:
    return min(rows["outcome"].sum(), len(rows) - rows["outcome"].sum()) >= FEWEST_OUTCOMES


def _figures(rows: pd.DataFrame, is_classification: bool) -> dict[str, Any]:
    figures = {"cases": len(rows), "observed": rows["outcome"].mean(), "predicted": rows["predicted"].mean()}
    if not is_classification:
        return figures | {"error": (rows["outcome"] - rows["predicted"]).abs().mean()}
    flagged = rows.groupby("outcome")["flagged"].mean()
    return figures | {
        "auroc": _auroc(rows)[0],
        "flagged": rows["flagged"].mean(),
        "sensitivity": flagged[1],
        "false_alarms": flagged[0],
    }


def _auroc(rows: pd.DataFrame) -> tuple[float, float]:
    outcome = rows["outcome"].to_numpy(bool)
    placed = metrics.placements(outcome, rows["predicted"].to_numpy())
    return placed[outcome].mean(), metrics.auroc_error(outcome, placed, rows["group"])


def _gaps(own: pd.DataFrame, rest: pd.DataFrame, attribute: str, is_classification: bool) -> Iterator[Gap]:
    own, rest = (side.assign(missed=side["outcome"] - side["predicted"]) for side in (own, rest))
    gap, _ = mean_gap(own, rest, "missed")
    matters = abs(own["missed"].mean()) > RELATIVE_GAP * own["predicted"].mean()
    yield (
        _calibration_p(own, rest, is_classification),
        f"Predicted too {'low' if gap > 0 else 'high'}." * int(matters),
    )
    if not is_classification:
        return
    (ours, own_error), (theirs, rest_error) = _auroc(own), _auroc(rest)
    p = metrics.p_value(ours - theirs, math.hypot(own_error, rest_error))
    yield p, "Ranked less well than others." * int(theirs - ours > AUROC_GAP)
    if attribute in NEVER_FEATURES:  # groups that are features are flagged at different rates by design
        own, rest = (side[side["outcome"] == 0] for side in (own, rest))
        gap, p = mean_gap(own, rest, "flagged")
        yield p, "Flagged wrongly more often." * int(gap > RELATIVE_GAP * rest["flagged"].mean())


def _calibration_p(own: pd.DataFrame, rest: pd.DataFrame, is_classification: bool) -> float:
    """A small group that happens to have few outcomes also looks steady, so the model's own noise is a floor."""
    gap, p = mean_gap(own, rest, "missed")
    if not is_classification:
        return p
    noise = math.sqrt((own["predicted"] * (1 - own["predicted"])).sum()) / len(own)
    return max(p, metrics.p_value(gap, noise))
