"""The case-mix task. A case is one abstract."""

from datetime import date

import pandas as pd

from hospflow_core.errors import HospFlowError
from hospflow_core.inpatient.case_mix import publish, published
from hospflow_core.inpatient.case_mix.features import abstract_features, feature_names, labelled_abstracts
from hospflow_core.inpatient.case_mix.model import CaseMixModel
from hospflow_core.learning.task import Outcome, Run, Task, numbered
from hospflow_core.workspace.facts import Facts, identifier
from hospflow_core.workspace.results import Result

_PUBLISHED = (
    published.SUMMARY,
    published.OBSERVED,
    published.ACCURACY,
    published.DRIVERS,
    published.TREE,
    published.CHOICES,
)


NIGHTS = Outcome(
    "case-mix",
    "Case mix",
    "regression",
    column="expected_nights",
    cases="stays",
    wording="nights",
    use="Compares observed with expected stay across services, from coded abstracts.",
    limits="Its inputs are coded after discharge, so it is no forecast. Abstracts have no dates, so it "
    "is judged on fifths of them drawn by lot.",
)


class CaseMix(Task):
    model, outcomes = CaseMixModel, (NIGHTS,)
    table, tables = "abstracts", ("abstracts",)
    served, row = published.OBSERVED, published.CaseMixRow

    def feature_label(self, run: Run, name: str) -> str:
        return published.title(name)

    def past_cases(self, run: Run, first: date, last: date) -> pd.DataFrame:
        raise HospFlowError(
            "Abstracts have no dates to replay. Use `hospflow predict case-mix --feature FILE`."
        )

    def present_cases(self, run: Run) -> pd.DataFrame:
        keys = run.facts.query("SELECT abstract_id FROM abstracts ORDER BY abstract_id")
        return numbered(keys.assign(as_of=run.facts.moment))

    def given_cases(self, run: Run, keys: pd.DataFrame) -> pd.DataFrame:
        return numbered(keys)

    def features(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        return abstract_features(run.facts, cases)

    def predict(self, run: Run, cases: pd.DataFrame) -> pd.DataFrame:
        found = run.model(CaseMixModel).predict(self.features(run, cases))
        return cases[["abstract_id"]].join(found[["expected_nights", "median_nights", "p10", "p90"]])

    def publish(self, run: Run) -> dict[Result, pd.DataFrame]:
        """Abstracts come monthly and may run to millions, so only what has changed is worked out again."""
        model = run.model(CaseMixModel)
        facts = run.facts.without(model.held_back)
        fingerprint = f"{_fingerprint(facts)} {model.fingerprint}"
        last = {result: rows for result in _PUBLISHED if (rows := run.result(result)) is not None}
        last_fingerprint = (
            last[published.SUMMARY].at[0, "fingerprint"] if len(last) == len(_PUBLISHED) else ""
        )
        if last_fingerprint == fingerprint:
            return last
        dataset = labelled_abstracts(facts)
        if not last_fingerprint.endswith(model.fingerprint):
            last = publish.of_model(model, dataset)
        return last | publish.of_abstracts(model, dataset, fingerprint)


def _fingerprint(facts: Facts) -> str:
    columns = ", ".join(map(identifier, feature_names(facts)))
    sql = f"SELECT bit_xor(hash(abstract_id, nights, {columns})) FROM abstracts"
    return str(facts.query(sql).iloc[0, 0])
