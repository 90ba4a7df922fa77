"""The paper's comparison: a random forest on TF-IDF."""

from __future__ import annotations

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.learning.challengers.forest import Forest
from hospflow_core.learning.examples import Examples
from hospflow_core.readmission.readers.phrases import Phrases, association
from hospflow_core.readmission.readers.reader import Reader, Span, texts_in

MOST_PHRASES = 300


class PhraseForest(Reader):
    """Its spans are SHAP values. Those of phrases that a note lacks have no place in it, and join the base."""

    method = "TF-IDF random forest"

    def fit(self, examples: Examples, later: Examples | None = None) -> Self:
        phrases, counts = Phrases.common_in(examples)
        chosen = np.sort(
            np.argsort(-association(counts.sign(), examples.outcome), kind="stable")[:MOST_PHRASES]
        )
        self.phrases = phrases.only(chosen)
        self.rarity = 1 + np.log(len(examples) / counts[:, chosen].sign().sum(axis=0))
        self.forest = Forest().fit(replace(examples, inputs=self._tf_idf(texts_in(examples.inputs))))
        return self

    def score(self, inputs: pd.DataFrame) -> np.ndarray:
        return self.forest.score(self._tf_idf(texts_in(inputs)))

    def spans(self, notes: str) -> list[Span]:
        row = self._tf_idf([notes])
        shares = self.forest.explain(row).reindex(columns=row.columns, fill_value=0)
        return self.phrases.spans(notes, shares.to_numpy()[0])

    def _tf_idf(self, texts: list[str]) -> pd.DataFrame:
        return pd.DataFrame(np.log1p(self.phrases.counts(texts).toarray()) * self.rarity).rename(columns=str)
