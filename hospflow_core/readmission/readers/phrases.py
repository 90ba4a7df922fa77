"""Phrases of one to three terms, as the columns of a sparse matrix."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from hospflow_core.learning.dataset import Dataset
from hospflow_core.readmission.readers.reader import Span, texts_in
from hospflow_core.readmission.readers.vocabulary import Vocabulary
from hospflow_core.text.terms import LINKS, word_of

LONGEST, FEWEST_CASES, CHUNK = 3, 10, 2000


class Phrases:
    """A phrase's key is its terms' numbers, read as the digits of one number."""

    def __init__(self, vocabulary: Vocabulary, keys: np.ndarray) -> None:
        self.vocabulary, self.keys = vocabulary, keys

    @classmethod
    def common_in(cls, dataset: Dataset) -> tuple[Phrases, sparse.csr_array]:
        """The phrases that several cases share, and their counts."""
        texts = texts_in(dataset.features)
        phrases = cls(Vocabulary().fit(texts, dataset.groups), np.empty(0, np.int64))
        chunks = [phrases._in_chunk(texts[first : first + CHUNK]) for first in range(0, len(texts), CHUNK)]
        rows = np.concatenate([found + number * CHUNK for number, (found, _) in enumerate(chunks)])
        columns, phrases.keys = pd.factorize(np.concatenate([keys for _, keys in chunks]), sort=True)
        counts = _counted(rows, columns, (len(texts), len(phrases.keys)))
        cases = np.bincount(counts.indices, minlength=len(phrases.keys))
        common = np.flatnonzero((cases >= FEWEST_CASES) & ~phrases._dangling())
        return phrases.only(common), counts[:, common]

    def only(self, columns: np.ndarray) -> Phrases:
        return Phrases(self.vocabulary, self.keys[columns])

    @property
    def lengths(self) -> np.ndarray:
        return 1 + np.searchsorted(len(self.vocabulary) ** np.arange(1, LONGEST), self.keys, "right")

    def counts(self, texts: list[str]) -> sparse.csr_array:
        blocks = []
        for first in range(0, len(texts) or 1, CHUNK):
            chunk = texts[first : first + CHUNK]
            rows, keys = self._in_chunk(chunk)
            columns = self._columns.get_indexer(keys)
            blocks.append(_counted(rows[columns >= 0], columns[columns >= 0], (len(chunk), len(self.keys))))
        return sparse.vstack(blocks, format="csr")

    def spans(self, notes: str, attributions: np.ndarray) -> list[Span]:
        """Each phrase that the notes hold gets its attribution once, where it was last written."""
        spans: dict[int, Span] = {}
        for length, firsts, keys in self._occurrences(self.vocabulary.numbers(notes)):
            for first, column in zip(firsts.tolist(), self._columns.get_indexer(keys).tolist(), strict=True):
                if column >= 0:
                    spans[column] = Span(first, first + length, float(attributions[column]))
        return list(spans.values())

    @cached_property
    def _columns(self) -> pd.Index:
        return pd.Index(self.keys)

    def _dangling(self) -> np.ndarray:
        """Which phrases start or end with a link, such as "of"."""
        links = np.array([word_of(term) in LINKS for term in self.vocabulary.terms])
        base = len(self.vocabulary)
        return links[self.keys % base] | links[self.keys // base ** (self.lengths - 1)]

    def _in_chunk(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The row and the key of every phrase in these texts."""
        numbers = [self.vocabulary.numbers(text) for text in texts or [""]]
        rows = np.repeat(np.arange(len(numbers), dtype=np.int32), [len(own) for own in numbers])
        _, firsts, keys = zip(*self._occurrences(np.concatenate(numbers)), strict=True)
        return rows[np.concatenate(firsts)], np.concatenate(keys)

    def _occurrences(self, numbers: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        joined, firsts = self.vocabulary.joined(numbers), np.flatnonzero(numbers)
        keys = numbers[firsts].astype(np.int64)
        for length in range(1, LONGEST + 1):
            yield length, firsts, keys
            goes_on = joined[firsts + length - 1]
            firsts = firsts[goes_on]
            keys = keys[goes_on] * len(self.vocabulary) + numbers[firsts + length]


def _counted(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    places = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((np.ones(len(rows), np.float32), places), shape)


def association(present: sparse.csr_array, outcome: np.ndarray) -> np.ndarray:
    """For each phrase, by how many standard errors its cases' outcomes differ from the others'."""
    cases, rate = np.asarray(present.sum(axis=0)), outcome.mean()
    spread = np.sqrt(cases * (1 - cases / len(outcome)) * rate * (1 - rate))
    return np.abs(present.T @ (outcome - rate)) / np.maximum(spread, 1e-9)
