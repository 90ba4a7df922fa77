"""The paper's comparison: a random forest on TF-IDF."""

from __future__ import annotations

from typing import Self

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfTransformer

from hospflow_core.learning.challengers.forest import Forest
from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.estimator import BASE
from hospflow_core.readmission.notes import NOTES
from hospflow_core.readmission.readers.phrases import Phrases, association
from hospflow_core.readmission.readers.reader import Reader, Span, texts_in

MOST_PHRASES = 300


class PhraseForest(Reader):
    """Its spans hold SHAP values. Those of phrases that a note lacks have no place in it, and join the base."""

    method = "TF-IDF random forest"

    def learn(self, train: Dataset, validation: Dataset | None = None) -> Self:
        phrases, counts = Phrases.common_in(train)
        chosen = np.sort(np.argsort(-association(counts.sign(), train.outcome), kind="stable")[:MOST_PHRASES])
        self.phrases_ = phrases.only(chosen)
        self.tf_idf_ = (
            TfidfTransformer(norm=None, sublinear_tf=True).fit(counts[:, chosen]) if len(chosen) else None
        )
        self.forest_ = Forest().learn(train.with_features(self._tf_idf(texts_in(train.features))))
        return self

    def _score(self, X: pd.DataFrame) -> np.ndarray:
        return self.forest_.decision_function(self._tf_idf(texts_in(X)))

    def _explain(self, X: pd.DataFrame) -> pd.DataFrame:
        in_notes = np.array(
            [sum(span.attribution for span in self.spans(text)) for text in texts_in(X)], float
        )
        return pd.DataFrame({NOTES: in_notes, BASE: self._score(X) - in_notes})

    def spans(self, notes: str) -> list[Span]:
        row = self._tf_idf([notes])
        attributions = self.forest_.explain(row).reindex(columns=row.columns, fill_value=0)
        return self.phrases_.spans(notes, attributions.to_numpy()[0])

    def _tf_idf(self, texts: list[str]) -> pd.DataFrame:
        counts = self.phrases_.counts(texts)
        return pd.DataFrame((self.tf_idf_.transform(counts) if self.tf_idf_ else counts).toarray()).rename(
            columns=str
        )
