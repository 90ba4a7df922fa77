"""The network of Craig et al. (2017): embedding, trigram convolution, max pooling and one dense output.

It is trained in Keras and scored in NumPy. Each filter keeps only its best trigram, so the score is
exactly the bias plus one attribution for each of those trigrams.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.estimator import logit
from hospflow_core.learning.neural import seeded_keras
from hospflow_core.learning.sampling import in_sample
from hospflow_core.readmission.combination import fitted_loss
from hospflow_core.readmission.readers.reader import Reader, Span, texts_in
from hospflow_core.readmission.readers.vectors import word_vectors
from hospflow_core.readmission.readers.vocabulary import Vocabulary

WIDTH, FILTERS = 24, 32
BATCH_CASES, BATCH_TERMS = 64, 60_000
MOST_EPOCHS, PATIENCE = 8, 2
MOST_CHARACTERS = 20_000_000  # of training text
QUIET = 8e-3  # the penalty on firing, which keeps a filter silent on ordinary words
LEARNING_RATE, DROPOUT, VECTOR_LENGTH = 5e-3, 0.2, 0.5


class NoteNetwork(Reader):
    """`pretrained` says whether to start from the site's word vectors; None leaves that to the validation set."""

    method = "Convolutional network"

    def __init__(self, pretrained: bool | None = None, epochs: int = 3) -> None:
        self.pretrained, self.epochs = pretrained, epochs

    def learn(self, train: Dataset, validation: Dataset | None = None) -> Self:
        train = _affordable(train)
        texts = texts_in(train.features)
        self.vocabulary_ = Vocabulary().fit(texts, train.groups)
        self.pretrained_, self.epochs_ = bool(self.pretrained), self.epochs
        documents = [self.document(text)[0] for text in texts]
        if validation is None:  # the weights are in Keras's order
            *_, self.weights_ = _epochs(
                self._start(documents, self.pretrained_), documents, train, self.epochs
            )
        else:
            self._tune(documents, train, _affordable(validation))
        self.__dict__.pop("_tables", None)
        return self

    def tuned(self) -> Self:
        return type(self)(self.pretrained_, self.epochs_)

    def _score(self, X: pd.DataFrame) -> np.ndarray:
        return _scores([self.document(text)[0] for text in texts_in(X)], self._tables, self.weights_)

    def spans(self, notes: str) -> list[Span]:
        return [span for span in self.by_filter(notes) if span.attribution]

    def by_filter(self, notes: str) -> list[Span]:
        """Each filter's best trigram, the last if several tie, less any gap at its ends."""
        document, places = self.document(notes)
        firing = _firing(document, self._tables)
        centres = len(firing) - firing[::-1].argmax(axis=0)
        attributions = firing.max(axis=0) * self.weights_[3][:, 0].astype(float)
        firsts, ends = (
            places[centres] - (document[centres - 1] > 0),
            places[centres] + (document[centres + 1] > 0) + 1,
        )
        return list(map(Span, firsts.tolist(), ends.tolist(), attributions.tolist()))

    def document(self, notes: str) -> tuple[np.ndarray, np.ndarray]:
        """The known terms with one gap between phrases, so that no trigram spans two; and their places."""
        numbers = self.vocabulary_.numbers(notes)
        places = np.flatnonzero(numbers)
        after_gap = ~self.vocabulary_.joined(numbers)[places - 1]
        positions = np.arange(len(places)) + np.cumsum(after_gap)
        document, origins = np.zeros((2, max(len(places) + after_gap.sum() + 1, 3)), np.int32)
        document[positions], origins[positions] = numbers[places], places
        return document, origins

    def _start(self, documents: list[np.ndarray], pretrained: bool) -> np.ndarray:
        noise = np.random.default_rng(0).normal(0, 0.03, (len(self.vocabulary_), WIDTH)).astype(np.float32)
        return (
            noise + VECTOR_LENGTH * word_vectors(documents, len(self.vocabulary_), WIDTH)
            if pretrained
            else noise
        )

    def _tune(self, documents: list[np.ndarray], train: Dataset, validation: Dataset) -> None:
        """Keep the start and the epoch that do best on the validation set."""
        check, best = [self.document(text)[0] for text in texts_in(validation.features)], np.inf
        for pretrained in (True, False) if self.pretrained is None else (self.pretrained,):
            losses = []
            for weights in _epochs(self._start(documents, pretrained), documents, train, MOST_EPOCHS):
                losses.append(fitted_loss(_scores(check, _by_position(weights), weights), validation.outcome))
                if losses[-1] < best:
                    best, self.epochs_ = losses[-1], len(losses)
                    self.weights_, self.pretrained_ = weights, pretrained
                if len(losses) - np.argmin(losses) > PATIENCE:
                    break

    @cached_property
    def _tables(self) -> np.ndarray:
        return _by_position(self.weights_)


def keras_network(embedding: np.ndarray, bias: float = 0) -> Any:
    keras = seeded_keras()
    layers = keras.layers
    numbers = keras.Input((None,), dtype="int32")
    vectors = layers.Embedding(*embedding.shape, weights=[embedding])(numbers)
    trigrams = layers.Conv1D(FILTERS, 3, activation="relu")(vectors)
    on_a_word = keras.ops.cast(keras.ops.expand_dims(numbers[:, 1:-1] > 0, -1), "float32")
    pooled = layers.GlobalMaxPooling1D()(trigrams * on_a_word)
    pooled = layers.Dropout(DROPOUT)(layers.ActivityRegularization(l1=QUIET)(pooled))
    return keras.Model(numbers, layers.Dense(1, bias_initializer=keras.initializers.Constant(bias))(pooled))


def padded(documents: list[np.ndarray]) -> np.ndarray:
    batch = np.zeros((len(documents), max(map(len, documents))), np.int32)
    for row, document in zip(batch, documents, strict=True):
        row[: len(document)] = document
    return batch


def _epochs(
    embedding: np.ndarray, documents: list[np.ndarray], dataset: Dataset, epochs: int
) -> Iterator[list[np.ndarray]]:
    """Train, and yield the weights after each epoch."""
    keras = seeded_keras()
    network = keras_network(embedding, float(logit(dataset.outcome.mean())))
    network.compile(keras.optimizers.Adam(LEARNING_RATE), keras.losses.BinaryCrossentropy(from_logits=True))
    outcome, shuffle = dataset.outcome.astype(np.float32), np.random.default_rng(0)
    for _ in range(epochs):
        for rows in _batches(np.array([len(document) for document in documents]), shuffle):
            network.train_on_batch(padded([documents[row] for row in rows]), outcome[rows])
        yield network.get_weights()


def _batches(lengths: np.ndarray, shuffle: np.random.Generator) -> list[list[int]]:
    """Cases of like length go together, so that a long note is read whole and little is padding."""
    batches: list[list[int]] = [[]]
    longest = 0
    for row in np.argsort(lengths * shuffle.uniform(1, 1.3, len(lengths))):
        longest = max(longest, lengths[row])
        if batches[-1] and (len(batches[-1]) == BATCH_CASES or longest * len(batches[-1]) > BATCH_TERMS):
            batches.append([])
        batches[-1].append(row)
    return [batches[place] for place in shuffle.permutation(len(batches))]


def _affordable(dataset: Dataset) -> Dataset:
    sizes = np.array([len(text) for text in texts_in(dataset.features)])
    return dataset[in_sample(dataset.groups, MOST_CHARACTERS, sizes)]


def _by_position(weights: list[np.ndarray]) -> np.ndarray:
    """What each term gives each filter as the first, middle or last of a trigram. A gap is never the middle."""
    embedding, kernel, bias, *_ = weights
    tables = embedding @ kernel
    tables[1] += bias
    tables[1, 0] = -np.inf
    return tables


def _firing(document: np.ndarray, tables: np.ndarray) -> np.ndarray:
    return np.maximum(tables[0][document[:-2]] + tables[1][document[1:-1]] + tables[2][document[2:]], 0)


def _scores(documents: list[np.ndarray], tables: np.ndarray, weights: list[np.ndarray]) -> np.ndarray:
    pooled = np.array([_firing(document, tables).max(axis=0) for document in documents], float)
    return pooled.reshape(-1, FILTERS) @ weights[3][:, 0] + float(weights[4][0])
