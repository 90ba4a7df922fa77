"""The case-mix task. A case is one abstract."""

from datetime import date

import pandas as pd

from hospflow_core.errors import HospFlowError, NoHistoryError
from hospflow_core.inpatient.case_mix import publish, published
from hospflow_core.inpatient.case_mix.model import CaseMixModel
from hospflow_core.inpatient.case_mix.published import BIRTH_WEIGHT, INPUTS
from hospflow_core.learning.examples import Examples
from hospflow_core.learning.task import Run, Task, numbered
from hospflow_core.workspace.results import Result

MOST_LEARNED, MOST_COMPARED = 1_000_000, 400_000
_CODED = [name for name in INPUTS if name != BIRTH_WEIGHT]
_PUBLISHED = (
    published.SUMMARY,
    published.OBSERVED,
    published.ACCURACY,
    published.DRIVERS,
    published.TREE,
    published.CHOICES,
)


class CaseMix(Task):
    name = "case-mix"
    served, row = published.OBSERVED, published.CaseMixRow
    table = "abstracts"
    reads = ("abstracts",)

    def examples(self, run: Run) -> Examples:
        rows = _read(run, "abstract_id, nights", "abstracts WHERE nights IS NOT NULL ORDER BY abstract_id")
        if rows.empty:
            raise NoHistoryError("No abstract has its `nights`.")
        return Examples(rows[["abstract_id"]], rows[list(INPUTS)], rows["nights"].to_numpy())

    def train(self, run: Run) -> CaseMixModel:
        return CaseMixModel().fit(
            run, self.examples(run).at_most(MOST_COMPARED if run.compare else MOST_LEARNED)
        )

    def past_cases(self, run: Run, first: date, last: date) -> pd.DataFrame:
        raise HospFlowError(
            "Abstracts have no dates to replay. Use `hospflow predict case-mix --input FILE`."
        )

    def present_cases(self, run: Run) -> pd.DataFrame:
        keys = run.facts.query("SELECT abstract_id FROM abstracts ORDER BY abstract_id")
        return numbered(keys.assign(as_of=run.facts.moment))

    def given_cases(self, run: Run, keys: pd.DataFrame) -> pd.DataFrame:
        return numbered(keys)

    def inputs(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        source = "cases JOIN abstracts USING (abstract_id) ORDER BY case_id"
        return _read(run, "case_id", source, cases=cases[["case_id", "abstract_id"]])[list(INPUTS)]

    def predict(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        found = run.model(self.name).predict(self.inputs(run, cases))
        return cases[["abstract_id"]].join(found[["expected_nights", "median_nights", "p10", "p90"]])

    def publish(self, run: Run) -> dict[Result, pd.DataFrame]:
        """Abstracts come monthly and may run to millions, so only what has changed is worked out again."""
        model = run.model(self.name)
        fingerprint = f"{_fingerprint(run)} {model.fingerprint}"
        last = {result: rows for result in _PUBLISHED if (rows := run.result(result)) is not None}
        last_fingerprint = last[published.SUMMARY].at[0, "fingerprint"] if last else ""
        if last_fingerprint == fingerprint:
            return last
        examples = self.examples(run)
        if not last_fingerprint.endswith(model.fingerprint):
            last = publish.of_model(model, examples)
        return last | publish.of_abstracts(model, examples, fingerprint)


def _read(run: Run, keys: str, source: str, **given: pd.DataFrame) -> pd.DataFrame:
    """`keys` and the inputs. Codes come as categories, since millions of rows of text take gigabytes."""
    types = "".join(
        f"""CREATE TEMP TYPE {name}_code AS ENUM (
                SELECT DISTINCT {name} FROM abstracts WHERE {name} IS NOT NULL ORDER BY {name});"""
        for name in _CODED
    )
    codes = ", ".join(f"{name}::{name}_code AS {name}" for name in _CODED)
    weight = (
        f"nullif({BIRTH_WEIGHT}, 0) AS {BIRTH_WEIGHT}"  # abstracts give all but newborns a weight of zero
    )
    return run.facts.query(f"{types} SELECT {keys}, {codes}, {weight} FROM {source}", **given)


def _fingerprint(run: Run) -> str:
    sql = f"SELECT bit_xor(hash(abstract_id, nights, {', '.join(INPUTS)})) FROM abstracts"
    return str(run.facts.query(sql).iloc[0, 0])
