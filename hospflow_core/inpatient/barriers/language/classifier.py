"""Two linear models: which barriers a sentence speaks of, and then, with each masked in turn, in what state.

Masking lets "awaiting a ride" teach what "awaiting a PICC" means. Features are hashed, so no sentence is stored.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.feature_extraction import FeatureHasher
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from hospflow_core.inpatient.barriers import catalogue
from hospflow_core.inpatient.barriers.language import corpus
from hospflow_core.inpatient.barriers.language.corpus import CLEARED, NOT_NOW, OPEN, Example
from hospflow_core.inpatient.barriers.language.features import (
    Featurizer,
    Passage,
    Sentence,
    passages,
    sequel,
    topic_features,
    word_features,
)
from hospflow_core.inpatient.barriers.language.mentions import Mentions
from hospflow_core.inpatient.barriers.language.words import Speller, split, word_classes

STATES = (OPEN, CLEARED, NOT_NOW)
# The chances from which a sentence raises a barrier, and clears it. A false milestone hides a real barrier, so clearing
# takes more. On held-out styles, clinical findings in prose were right less often; chart rows show those anyway.
WAITING, CLINICAL = (0.5, 0.6), (0.72, 0.75)
WAITING_CATEGORIES = ("transition", "consults", "procedures")
ON_TOPIC_FROM = 0.1  # below this, the state is not worked out

_HASHER = FeatureHasher(2**21, alternate_sign=False, dtype=np.float64)
_MARGIN_TO_LOG_ODDS, _NEGLIGIBLE = 4, 0.002
_NEARLY_ON_TOPIC = -3  # log odds from which a barrier that is named but not labelled counts as not now
_SHORT_SENTENCE = 10  # added to each squared norm, so that one word alone is not taken as sure


class Reading(NamedTuple):
    barrier: str
    on_topic: float
    open: float  # the chance that it is on this topic and says that the barrier is there
    cleared: float
    state: str | None  # OPEN or CLEARED, where it is sure enough


class _Question(NamedTuple):
    """All that a barrier's state is read from. Notes repeat themselves, so many passages ask the same."""

    text: str
    sequel: tuple[str, ...]
    column: int  # the barrier's


class Weights:
    """Linear scores over the hashed features that training saw."""

    def __init__(self, columns: np.ndarray, coefficients: np.ndarray, intercepts: np.ndarray) -> None:
        kept = sparse.coo_array(np.where(np.abs(coefficients) < _NEGLIGIBLE, 0, coefficients).T)
        self.features, self.outputs = columns[kept.row].astype(np.int32), kept.col.astype(np.int16)
        self.values, self.intercepts = kept.data.astype(np.float32), intercepts

    @cached_property
    def _matrix(self) -> sparse.csr_array:
        shape = (_HASHER.n_features, len(self.intercepts))
        return sparse.csr_array((self.values, (self.features, self.outputs)), shape)

    def __call__(self, features: sparse.csr_array) -> np.ndarray:
        return (features @ self._matrix).toarray() + self.intercepts


class BarrierClassifier:
    def __init__(self, catalogue_source: str) -> None:
        self.catalogue_source = catalogue_source

    def fit(self, examples: Sequence[Example]) -> Self:
        self.known_words = _known_words(one.text for one in examples if one.is_whole)
        by_example = [passages(one.text) for one in examples]
        sentences = self._sentences(chain.from_iterable(by_example))
        labelled = {key for one in examples for key, state in one.labels.items() if state}
        self.barriers = [key for key in catalogue.parsed(self.catalogue_source).barriers if key in labelled]
        self.topics = self._fit_topics(examples, [[sentences[one.text] for one in own] for own in by_example])
        self.states = self._fit_states(examples, by_example, sentences)
        return self

    def read(self, asked: Sequence[Passage]) -> list[list[Reading]]:
        """For each passage, every barrier that it may be speaking of."""
        if not asked:
            return []
        sentences = self._sentences(asked)
        row_of = {text: row for row, text in enumerate(sentences)}
        on_topic = expit(self._topic_scores(list(sentences.values())))[[row_of[one.text] for one in asked]]
        rows, columns = np.nonzero(on_topic >= ON_TOPIC_FROM)
        questions = [
            self._question(asked[row], column, sentences)
            for row, column in zip(rows.tolist(), columns.tolist(), strict=True)
        ]
        chances = on_topic[rows, columns, None] * self._state_probabilities(questions, sentences)
        readings: list[list[Reading]] = [[] for _ in asked]
        barriers = catalogue.parsed(self.catalogue_source).barriers
        for row, column, (is_open, is_cleared, _) in zip(rows, columns, chances.tolist(), strict=True):
            key = self.barriers[column]
            raises, clears = WAITING if barriers[key].category in WAITING_CATEGORIES else CLINICAL
            state = OPEN if is_open >= raises else CLEARED if is_cleared >= clears else None
            readings[row].append(Reading(key, on_topic[row, column], is_open, is_cleared, state))
        return readings

    @cached_property
    def _featurizer(self) -> Featurizer:
        mentions = Mentions(catalogue.parsed(self.catalogue_source))
        return Featurizer(mentions, Speller([*self.known_words, *word_classes(), *chain(*mentions.phrases)]))

    def _sentences(self, asked: Iterable[Passage]) -> dict[str, Sentence]:
        return {text: self._featurizer.sentence(text) for text in dict.fromkeys(chain.from_iterable(asked))}

    def _question(self, passage: Passage, column: int, sentences: dict[str, Sentence]) -> _Question:
        return _Question(passage.text, sequel(sentences[passage.following], self.barriers[column]), column)

    def _state_probabilities(self, questions: list[_Question], sentences: dict[str, Sentence]) -> np.ndarray:
        if not questions:
            return np.ones((0, len(STATES)))
        row_of = {one: row for row, one in enumerate(dict.fromkeys(questions))}
        states = expit(self.states(self._state_features(list(row_of), sentences)))
        return (states / states.sum(axis=1, keepdims=True))[[row_of[one] for one in questions]]

    def _topic_scores(self, sentences: list[Sentence]) -> np.ndarray:
        scores = self.topics(_scaled(_hashed(map(topic_features, sentences))))
        return np.where([[bool(one.words)] for one in sentences], scores, -np.inf)

    def _fit_topics(self, examples: Sequence[Example], sentences: list[list[Sentence]]) -> Weights:
        merged = (
            {name: value for one in own for name, value in topic_features(one).items()} for own in sentences
        )
        columns, features = _in_use(_scaled(_hashed(merged)))
        weights, is_whole = np.array([(one.weight, one.is_whole) for one in examples], float).T
        models = []
        for key in self.barriers:
            labels = [one.labels.get(key) for one in examples]
            is_about = np.array(labels, bool)
            counts = weights * np.where(is_about, 2, np.maximum(is_whole, [label == "" for label in labels]))
            models.append(
                LinearSVC(C=0.5, tol=0.05, dual=True, random_state=0).fit(features, is_about, counts)
            )
        return _weights(columns, models, _MARGIN_TO_LOG_ODDS)

    def _fit_states(
        self, examples: Sequence[Example], by_example: list[list[Passage]], sentences: dict[str, Sentence]
    ) -> Weights:
        """Where an example has several sentences, a label belongs to the one that is most on its topic."""
        scores = dict(zip(sentences, self._topic_scores(list(sentences.values())), strict=True))
        columns_of = {key: column for column, key in enumerate(self.barriers)}
        labelled = [
            ((max(own, key=lambda one: scores[one.text][column]), column), state, example.weight)
            for example, own in zip(examples, by_example, strict=True)
            for key, state in example.labels.items()
            if own and state and (column := columns_of.get(key)) is not None
        ]
        labelled += [
            ((one, columns_of[key]), NOT_NOW, example.weight)
            for example, own in zip(examples, by_example, strict=True)
            for one in own
            for key in {mention.barrier for mention in sentences[one.text].mentions} - example.labels.keys()
            if example.is_whole and key in columns_of and scores[one.text][columns_of[key]] > _NEARLY_ON_TOPIC
        ]
        pairs, states, weights = zip(*sorted(labelled), strict=True)
        questions = [self._question(passage, column, sentences) for passage, column in pairs]
        columns, features = _in_use(self._state_features(questions, sentences))
        # The default tolerance takes three times as long, and moves the weights by half a per cent.
        regression = LogisticRegression(solver="liblinear", dual=True, tol=1, random_state=0)
        models = [
            clone(regression).fit(features, np.array(states) == one, np.array(weights)) for one in STATES
        ]
        return _weights(columns, models, 1)

    def _state_features(self, questions: list[_Question], sentences: dict[str, Sentence]) -> sparse.csr_array:
        words = list(dict.fromkeys(word for one in questions for word in sentences[one.text].words))
        by_word = self.topics(_hashed(dict.fromkeys(word_features(word), 1.0) for word in words))
        topic_scores = dict(zip(words, by_word, strict=True))

        def features(question: _Question) -> dict[str, float]:
            sentence, column = sentences[question.text], question.column
            anchor = max(
                range(len(sentence.words)), key=lambda at: topic_scores[sentence.words[at]][column], default=0
            )
            return self._featurizer.state(sentence, question.sequel, self.barriers[column], anchor)

        return _hashed(map(features, questions))


def shipped_examples(without: Iterable[str] = ()) -> list[Example]:
    """The corpus, less any styles that are held out, and the filled frames."""
    styles = corpus.styles()
    return [
        *(one for style in styles if style not in without for one in styles[style]),
        *corpus.from_frames(),
    ]


def _known_words(texts: Iterable[str]) -> list[str]:
    """The commonest first."""
    words, counts = np.unique([word for text in texts for word in split(text)[0]], return_counts=True)
    return words[np.argsort(-counts, kind="stable")].tolist()


def _hashed(features: Iterable[dict[str, float]]) -> sparse.csr_array:
    return sparse.csr_array(_HASHER.transform(features))


def _scaled(features: sparse.csr_array) -> sparse.csr_array:
    return sparse.diags_array(((features * features).sum(axis=1) + _SHORT_SENTENCE) ** -0.25) @ features


def _in_use(features: sparse.csr_array) -> tuple[np.ndarray, sparse.csr_array]:
    """Without the columns that no row has, and which those that remain are."""
    is_used = np.bincount(features.indices) > 0
    columns, places = np.flatnonzero(is_used), (is_used.cumsum() - 1)[features.indices]
    indices = (places.astype(np.int32), features.indptr.astype(np.int32))
    return columns, sparse.csr_array((features.data, *indices), (features.shape[0], len(columns)))


def _weights(
    columns: np.ndarray, models: list[LinearSVC] | list[LogisticRegression], scale: float
) -> Weights:
    coefficients = scale * np.vstack([model.coef_ for model in models])
    return Weights(columns, coefficients, scale * np.concatenate([model.intercept_ for model in models]))
