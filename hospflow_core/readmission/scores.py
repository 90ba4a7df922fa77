"""Each case's score and highlights. Reading notes is slow, so a case that has not changed keeps those it had."""

import numpy as np
import pandas as pd

from hospflow_core.learning.estimator import BASE, expit
from hospflow_core.learning.fingerprint import source_digest
from hospflow_core.learning.reasons import top_reasons
from hospflow_core.learning.task import Run
from hospflow_core.readmission import published
from hospflow_core.readmission.cases import stages
from hospflow_core.readmission.highlights import Highlight, highlights
from hospflow_core.readmission.model import ReadmissionModel
from hospflow_core.readmission.notes import NOTES
from hospflow_core.readmission.readers.reader import texts_in
from hospflow_core.readmission.reasons import say

_HIGHLIGHT = {"stay_id": "str", **Highlight.__annotations__}


def scored(run: Run, cases: pd.DataFrame, features: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By `stay_id`: the scores with their `digest`, and the highlights of the cases that are `listed`."""
    model = run.model(ReadmissionModel)
    cases = cases[["stay_id", "listed"]].assign(stage=stages(cases))
    rests_on = features.assign(case=cases["stage"], listed=cases["listed"], by=model.signature)
    cases["digest"] = pd.util.hash_pandas_object(rests_on.assign(code=source_digest(__name__)), index=False)

    kept, marked = run.result(published.SCORES), run.result(published.HIGHLIGHTS)
    if kept is None or marked is None or cases.empty:
        return _scores(model, cases, features), _highlights(model, cases, features)
    kept = kept.drop(columns=["patient_id", "unit"]).merge(cases[["stay_id", "digest"]])
    marked = marked.loc[marked["stay_id"].isin(kept["stay_id"]), list(_HIGHLIGHT)]
    if (is_new := ~cases["stay_id"].isin(kept["stay_id"])).any():
        kept = pd.concat([kept, _scores(model, cases[is_new], features[is_new])])
        marked = pd.concat([marked, _highlights(model, cases[is_new], features[is_new])])
    return kept, marked


def _scores(model: ReadmissionModel, cases: pd.DataFrame, features: pd.DataFrame) -> pd.DataFrame:
    attributions = model.attributions(features, cases["stage"])
    starting, from_notes = attributions.reindex(columns=[BASE, NOTES], fill_value=0.0).to_numpy().T
    log_odds = attributions.sum(axis=1).to_numpy(float)
    chances, usual = expit(log_odds), model.usual_rate
    bands = [published.HIGH, published.MEDIUM]
    return cases[["stay_id", "digest"]].assign(
        p_readmit=chances,
        band=np.select([chances > published.HIGH_FROM * usual, chances > usual], bands, published.LOW),
        lace=features["lace"],
        reasons=pd.Series(top_reasons(attributions, features, say), cases.index, object),
        starting_share=starting,
        structured_share=log_odds - starting - from_notes,
        notes_share=from_notes,
    )


def _highlights(model: ReadmissionModel, cases: pd.DataFrame, features: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (case.stay_id, *highlight)
        for case, text in zip(cases.itertuples(), texts_in(features), strict=True)
        if case.listed
        for highlight in highlights(text, model.spans(text, case.stage))
    ]
    return pd.DataFrame(rows, columns=list(_HIGHLIGHT)).astype(_HIGHLIGHT)
