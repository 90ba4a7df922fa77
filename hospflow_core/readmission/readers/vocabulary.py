"""From notes to numbers: the terms that a model knows, and where they stand."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from itertools import repeat
from typing import Self

import numpy as np
import pandas as pd

from hospflow_core.readmission.notes import BETWEEN_NOTES
from hospflow_core.text.terms import GAP, stated, terms

FEWEST_PATIENTS = 5  # a rarer word teaches little, and may be somebody's name
MOST_TERMS = 30_000

_cached: ContextVar[dict[str, list[str]] | None] = ContextVar("cached", default=None)


@contextmanager
def reading_each_note_once() -> Iterator[None]:
    """Several models read the same notes. Outside this block no note is kept."""
    token = _cached.set({})
    try:
        yield
    finally:
        _cached.reset(token)


def read(notes: str) -> list[str]:
    """The terms of a case's notes, with a gap before each note and after the last."""
    cached, found = _cached.get(), [GAP]
    for note in notes.split(BETWEEN_NOTES):
        if cached is not None and note not in cached:
            cached[note] = terms(note)
        found += terms(note) if cached is None else cached[note]
        found.append(GAP)
    return found


class Vocabulary:
    """Numbers the terms from 1. A gap, and any term too rare to be known, is 0."""

    def fit(self, texts: Iterable[str], patients: Iterable[str]) -> Self:
        used: dict[str, set[str]] = {}
        for text, patient in zip(texts, patients, strict=True):
            used.setdefault(patient, set()).update(read(text))
        counts: Counter[str] = Counter()
        for own in used.values():
            counts.update(own)
        common = [term for term, count in counts.items() if count >= FEWEST_PATIENTS and term != GAP]
        self.terms = [GAP, *sorted(common, key=lambda term: (-counts[term], term))[:MOST_TERMS]]
        return self

    def __len__(self) -> int:
        return len(self.terms)

    def numbers(self, notes: str) -> np.ndarray:
        found = read(notes)
        return np.fromiter(map(self._places.get, found, repeat(0)), np.int32, len(found))

    def joined(self, numbers: np.ndarray) -> np.ndarray:
        """Whether each term and the next may share a phrase: both are known, and stated in the same way."""
        manner = self._manners[numbers]
        return (manner[:-1] == manner[1:]) & (numbers[:-1] > 0) & (numbers[1:] > 0)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {term: place for place, term in enumerate(self.terms)}

    @cached_property
    def _manners(self) -> np.ndarray:
        return pd.factorize(np.array([stated(term) for term in self.terms], dtype=object))[0]
