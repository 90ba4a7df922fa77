"""What the network has learned: each strong filter, with the phrases that fire it most."""

import pandas as pd

from hospflow_core.learning.dataset import Dataset
from hospflow_core.readmission.readers.network import NoteNetwork
from hospflow_core.readmission.readers.reader import texts_in
from hospflow_core.readmission.readers.vocabulary import read
from hospflow_core.text.terms import stated, word_of

MOST_CASES, MOST_FILTERS, MOST_PHRASES = 5000, 12, 5
FEWEST_PATIENTS = 11  # a rarer phrase could tell of one patient
COLUMNS = {
    "filter": "int",
    "strength": "float",
    "phrase": "str",
    "stated": "str",
    "share": "float",
    "patients": "int",
}


def strong_filters(network: NoteNetwork | None, dataset: Dataset) -> pd.DataFrame:
    """A filter's `strength` is the standard deviation of its attribution, as in the paper."""
    if network is None:
        return pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)
    dataset, rows = dataset.sample(MOST_CASES), []
    for patient, text in zip(dataset.groups, texts_in(dataset.features), strict=True):
        terms = read(text)
        for number, (first, end, share) in enumerate(network.by_filter(text), 1):
            rows.append(
                (number, " ".join(map(word_of, terms[first:end])), stated(terms[first]), share, patient)
            )
    fired = pd.DataFrame(rows, columns=["filter", "phrase", "stated", "share", "patient"])
    strengths = fired.groupby("filter")["share"].std().nlargest(MOST_FILTERS).rename("strength")
    phrases = (
        fired[fired["share"] != 0]
        .groupby(["filter", "phrase", "stated"], as_index=False)
        .agg(share=("share", "mean"), patients=("patient", "nunique"))
        .join(strengths, on="filter", how="inner")
    )
    common = phrases[phrases["patients"] >= FEWEST_PATIENTS]
    ranked = common.sort_values(["strength", "share"], key=abs, ascending=False)
    return ranked.groupby("filter").head(MOST_PHRASES)[list(COLUMNS)].reset_index(drop=True)
