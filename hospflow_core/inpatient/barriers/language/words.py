"""A sentence as the classifier's words: shorthand written out, one spelling, and typing slips put right."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from hospflow_core.text.tokens import NUMBER, TOKEN, plain

SHORTEST_CORRECTED = 6  # letters: a shorter word is too like other words

_SIGNS = {
    "->": " to ", "-->": " to ", "=>": " to ", "→": " to ", "&": " and ", " + ": " and ", "@": " at ",
    " - ": ", ", " – ": ", ", "—": ", ", "n't": " not", "n’t": " not", "↑": " high ", "↓": " low ",
    "1:1": "one to one", "o2": " oxygen", "spo2": "sats", "sao2": "sats", "w/": "with ", "2/2": "because",
    "can't": "can not", "won't": "will not",
}  # fmt: skip
_SIGN = re.compile(
    r"-?->|=>|[→&@—↑↓]| [-–+] |\b(?:can|won)'t|n['’]t\b|\b(?:1:1|s[pa]o2|o2|2/2)\b|\bw/(?![oc]\b)"
)
_THERAPIST = re.compile(r"\bPT\b")  # "Pt" and "pt" are the patient
_BRITISH = re.compile(r"(?<=[a-z])(?:ae|oe)(?=[a-z]{2})|(?<=[a-z]{4})is(?=(?:e|ed|es|er|ing|ation)$)")
_YEAR = re.compile(r"(?:\d\d?/)?(?:19[5-9]\d|20[0-4][1-9]|2010|2020)")
_PLAIN_WORDS = ("does", "goes", "advis", "revis", "supervis", "exercis", "promis", "otherwis")


@cache
def data(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


def split(text: str) -> tuple[list[str], list[str]]:
    """The words, with `NUMBER` for each number, and those numbers as written."""
    if not text.isupper():
        text = _THERAPIST.sub("physio", text)
    written = TOKEN.findall(_SIGN.sub(lambda sign: _SIGNS[sign[0]], text.lower()))
    words = [word for token in written for word in _standard(token)]
    return words, [token for token in written if _standard(token) == [NUMBER]] if NUMBER in words else []


@lru_cache(maxsize=100_000)
def _standard(token: str) -> list[str]:
    word = "maybe" if token == "?" else "year" if _YEAR.fullmatch(token) else plain(token)
    if not word.startswith(_PLAIN_WORDS):
        word = _BRITISH.sub(lambda letters: "iz" if letters[0] == "is" else "e", word)
    return data("words")["shorthand"].get(word, word).split()


@lru_cache(maxsize=100_000)
def singular(word: str) -> str:
    word = word.removesuffix("'s")
    return word[:-1] if len(word) > 4 and word[-1] == "s" and word[-2] not in "sui" else word


@cache
def word_classes() -> dict[str, str]:
    classes = data("words")["classes"].items()
    return {word: name for name, words in reversed(classes) for word in split(words)[0]}


class Speller:
    """Takes an unknown word for the commonest known one that is one slip away: "awaitng" for "awaiting"."""

    def __init__(self, words: Iterable[str]) -> None:
        self.known = Counter(words)
        self.near: dict[str, str] = {}
        for word, _ in reversed(self.known.most_common()):
            if len(word) >= SHORTEST_CORRECTED:
                self.near |= dict.fromkeys(_shortened(word), word)

    def __call__(self, word: str) -> str:
        if word in self.known or len(word) < SHORTEST_CORRECTED - 1:
            return word
        tried = _shortened(word) if len(word) >= SHORTEST_CORRECTED else [word]
        near = (self.near[short] for short in tried if short in self.near)
        return next((other for other in near if not _may_be_another_word(word, other)), word)


def _may_be_another_word(word: str, other: str) -> bool:
    """Short words that differ in a letter, such as "vetted" and "vented", are seldom slips."""
    return len(word) == len(other) < 9 and sorted(word) != sorted(other)


def _shortened(word: str) -> Iterator[str]:
    """The word, and the word without each letter but its first."""
    yield word
    yield from (word[:place] + word[place + 1 :] for place in range(1, min(len(word), 30)))
