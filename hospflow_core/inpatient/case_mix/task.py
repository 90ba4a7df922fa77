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
    published.SKETCH,
)
SKETCHED, SLIGHT_CHANGE = 20_000, 0.01


NIGHTS = Outcome(
    "case-mix",
    "Case mix",
    "regression",
    column="expected_nights",
    cases="stays",
    wording="nights",
    use="Compares observed with expected stay across services, from coded abstracts.",
    limits="Its inputs are coded after discharge, so it is no forecast. It is judged on later months "
    "where the abstracts have discharge dates, and otherwise on fifths of them drawn by lot.",
)


class CaseMix(Task):
    model, outcomes = CaseMixModel, (NIGHTS,)
    table, tables = "abstracts", ("abstracts",)
    served, row = published.OBSERVED, published.CaseMixRow

    def feature_label(self, run: Run, name: str) -> str:
        return published.title(name)

    def past_cases(self, run: Run, first: date, last: date) -> pd.DataFrame:
        raise HospFlowError(
            "Abstracts are coded after the stay, so there is nothing to replay. "
            "Use `hospflow predict case-mix --input FILE`."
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
        """Abstracts may run to millions, so the comparison stands until they or the model have really changed."""
        model = run.model(CaseMixModel)
        facts = run.facts.without(model.held_back)
        last = {result: rows for result in _PUBLISHED if (rows := run.result(result)) is not None}
        is_same_model = (
            len(last) == len(_PUBLISHED) and last[published.SUMMARY].at[0, "fingerprint"] == model.fingerprint
        )
        sketch = _sketch(facts)
        if is_same_model and _are_alike(sketch, last[published.SKETCH]):
            return last
        dataset = labelled_abstracts(facts)
        of_model = last if is_same_model else publish.of_model(model, dataset)
        return of_model | publish.of_abstracts(model, dataset) | {published.SKETCH: sketch}


def _sketch(facts: Facts) -> pd.DataFrame:
    """The lowest hashes of the rows: a stable sample, which changes in the same share as they all do."""
    columns = ", ".join(map(identifier, feature_names(facts)))
    return facts.query(
        f"""SELECT hash(abstract_id, nights, discharged_on, {columns}) AS hash FROM abstracts
            ORDER BY hash LIMIT {SKETCHED}"""
    )


def _are_alike(sketch: pd.DataFrame, before: pd.DataFrame) -> bool:
    """Among few abstracts, where the sketch holds them all, any change counts."""
    changed = len(set(sketch["hash"]) ^ set(before["hash"])) / 2
    return changed <= (SLIGHT_CHANGE * SKETCHED if len(sketch) == SKETCHED else 0)
