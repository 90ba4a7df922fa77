"""Where a sentence names a barrier, by the phrases of vocabulary.toml, and what any value beside it says."""

import re
from collections import defaultdict
from functools import cache
from typing import NamedTuple

import numpy as np

from hospflow_core.inpatient.barriers.catalogue import Catalogue
from hospflow_core.inpatient.barriers.language.words import data, singular, split
from hospflow_core.inpatient.barriers.measures import in_first_unit
from hospflow_core.text.cues import spelled_out
from hospflow_core.text.tokens import NUMBER, STOP

ABOUT, OPEN, CLEAR, HINT = "about", "open", "clear", "hint"
VALUE_WITHIN = 7  # words after a measure's name

_TERM = re.compile(r"<\w+>")
_VALUE = re.compile(r"\d+(?:\.\d+)?")
_BEFORE_AN_OLD_VALUE = frozenset(spelled_out("from|was|baseline|goal|target|peak|peaked|(|x|q|day|for"))
_AFTER_NO_VALUE = frozenset(spelled_out("hour|hours|hr|hrs|h|day|days|am|pm|units|l|mg|meq|g"))


class Mention(NamedTuple):
    first: int
    end: int
    barrier: str
    kind: str  # which of the barrier's lists holds the phrase


class Entry(NamedTuple):
    family: str
    phrases: dict[str, list[str]]  # by kind


@cache
def vocabulary() -> dict[str, Entry]:
    return {
        key: Entry(family, {kind: spelled_out(written) for kind, written in lists.items()})
        for family, barriers in data("vocabulary").items()
        for key, lists in barriers.items()
    }


class Mentions:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.phrases: dict[tuple[str, ...], list[tuple[str, str]]] = defaultdict(list)
        for key, entry in vocabulary().items():
            for kind, phrases in entry.phrases.items():
                for words in dict.fromkeys(map(_as_words, phrases)) if key in catalogue.barriers else ():
                    self.phrases[words].append((key, kind))
        for phrase in spelled_out(data("words")["no_barrier"]):
            self.phrases[_as_words(phrase)].append(("", ABOUT))
        self.beginnings = {words[:end] for words in self.phrases for end in range(1, len(words) + 1)}
        named = {word for words in self.phrases for word in words if word[0] == "<"}
        self.terms = sorted(term for term in named if term[1:-1] in catalogue.terms)
        self._forms: dict[str, list[str]] = {}

    def __call__(self, words: list[str]) -> list[Mention]:
        """In order. A phrase inside a longer one is left out: "tube" says nothing in "chest tube"."""
        forms, found = list(map(self._forms_of, words)), []
        for first in range(len(words)):
            begun: list[tuple[str, ...]] = [()]
            for end in range(first + 1, len(words) + 1):
                begun = [
                    (*one, form)
                    for one in begun
                    for form in forms[end - 1]
                    if (*one, form) in self.beginnings
                ]
                if not begun:
                    break
                found += [Mention(first, end, *said) for one in begun for said in self.phrases.get(one, ())]
        return [
            one
            for one in dict.fromkeys(found)
            if one.barrier and not any(_covers(other, one) for other in found)
        ]

    def _forms_of(self, word: str) -> list[str]:
        if word not in self._forms:
            terms = [term for term in self.terms if len(word) > 2 and self.catalogue.find(term, word)]
            self._forms[word] = [singular(word), *terms]
        return self._forms[word]

    def value(self, mention: Mention, words: list[str], numbers: list[str]) -> str:
        """`bad` or `good` for the present value of a measure, by the catalogue's limits: "Cr 3.1 -> 1.2" is good."""
        rule = next((rule for rule in self.catalogue.barriers[mention.barrier].raised if rule.measure), None)
        if rule is None or not numbers:
            return ""
        measure, verdict = self.catalogue.measures[rule.measure], ""
        for place in range(mention.end, min(mention.end + VALUE_WITHIN, len(words))):
            if words[place] == STOP or (
                verdict and words[place] == "," and words[place + 1 : place + 2] != ["now"]
            ):
                break
            is_old = verdict and words[place - 1] in _BEFORE_AN_OLD_VALUE
            if (
                words[place] != NUMBER
                or is_old
                or not _AFTER_NO_VALUE.isdisjoint(words[place + 1 : place + 2])
            ):
                continue
            written = _VALUE.match(numbers[words[:place].count(NUMBER)])
            number = np.array([float(written[0]) if written else np.nan])
            if verdict and words[place - 1] not in ("to", "now", "today", NUMBER):
                break
            (converted,) = in_first_unit(self.catalogue, measure, "", number)
            converted = number[0] if np.isnan(converted) else converted  # prose seldom gives a unit
            verdict = "bad" if converted < rule.below or converted > rule.above else "good"
        return verdict


def _as_words(phrase: str) -> tuple[str, ...]:
    parts = [[part] if part == NUMBER or _TERM.fullmatch(part) else split(part)[0] for part in phrase.split()]
    return tuple(singular(word) for words in parts for word in words)


def _covers(longer: Mention, other: Mention) -> bool:
    is_inside = longer.first <= other.first and other.end <= longer.end
    is_same_place = longer[:2] == other[:2]
    if is_same_place:
        return longer.barrier == other.barrier and other.kind == HINT != longer.kind
    return is_inside and longer.kind != HINT
