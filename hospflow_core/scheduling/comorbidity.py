"""How many of Elixhauser's conditions a patient had been coded with, in the stays of the two years before a case."""

import numpy as np
import pandas as pd

from hospflow_core.workspace.facts import Facts

MOST_STAYS = 50  # it keeps a placeholder id with thousands from being quadratic
# The milder and graver forms of one condition count once.
_GRADES = {r" (un)?complicated$": "", r"^(Metastatic cancer|Solid tumor).*": "Cancer"}
_CODE = "upper(replace(code, '.', ''))"


def comorbidities(facts: Facts, cases: pd.DataFrame) -> np.ndarray:
    """Row for row, from `case_id`, `patient_id` and `as_of`. It is missing where no diagnosis was known."""
    codes = facts.query(
        f"SELECT DISTINCT system, {_CODE} AS bare FROM codes WHERE system IN ('icd9', 'icd10')"
    )
    if codes.empty:
        return np.full(len(cases), np.nan)
    counts = facts.query(
        f"""WITH recent AS (
                SELECT case_id, as_of, stay_id FROM {facts.seen("stays", "patient_id", latest=MOST_STAYS)}
                WHERE admitted_at >= as_of - INTERVAL 2 YEAR)
            SELECT case_id, count(DISTINCT condition) AS conditions
            FROM {facts.seen("codes", "stay_id", "recent")} coded
            JOIN meanings ON meanings.system = coded.system AND bare = {_CODE} GROUP BY case_id""",
        cases=cases[["case_id", "patient_id", "as_of"]],
        meanings=codes.join(_conditions(codes)),
    )
    return counts.set_index("case_id")["conditions"].reindex(cases["case_id"]).to_numpy(float)


def _conditions(codes: pd.DataFrame) -> pd.Series:
    """By the label of each code, its conditions in Quan's definitions: none, one or several."""
    from pycomorb import comorbidity

    versions = codes["system"].map({"icd9": "ICD-9", "icd10": "ICD-10"})
    coded = pd.DataFrame({"id": codes.index, "code": codes["bare"], "version": versions})
    flags = comorbidity(
        "elixhauser", coded, "id", icd_version="icd9_10", icd_version_col="version", return_categories=True
    )
    flags = flags.set_index("id").filter(regex="^(?!Elixhauser)")
    rows, columns = np.nonzero(flags.to_numpy(int))
    conditions = pd.Series(flags.columns[columns], flags.index[rows], name="condition", dtype="str")
    return conditions.replace(_GRADES, regex=True)
