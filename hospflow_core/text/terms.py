"""A note as a model reads it: no names, numbers, dates or headings, and each word marked by how it is stated."""

from functools import lru_cache
from typing import NamedTuple

from hospflow_core.text import tokens
from hospflow_core.text.assertion import flag_words
from hospflow_core.text.cues import FAMILY, HYPOTHETICAL, NEGATED
from hospflow_core.text.layout import Statement, statements
from hospflow_core.text.names import named

GAP = ""
_MARKINGS = {HYPOTHETICAL: "hypothetical", FAMILY: "family", NEGATED: "denied"}  # the first that applies
# Words that only carry a finding, or whose meaning the marking has taken over.
_CARRIERS = """a an the he she they his her their it its this that there who which patient pt also and or but if
    is was are were be been has had have does did will no not without denies denied deny reports reported endorses
    describes noted notable include includes evidence any presents presented presenting comes came"""
_AGE_AND_SEX = "year yr old yo y/o man woman male female gentleman lady"  # the record has them
_UNREAD = {*tokens.MARKS, tokens.NUMBER, *_CARRIERS.split(), *_AGE_AND_SEX.split()}
# No phrase starts or ends with one of these.
LINKS = frozenset(["of", "in", "on", "at", "to", "for", "with", "by", "from", "as", "over", "per"])


class Place(NamedTuple):
    start: int
    end: int
    statement: Statement


def terms(text: str) -> list[str]:
    """For each token, `fever`, `denied:fever`, or a `GAP` where it is not read. A gap follows each statement."""
    written: list[str] = []
    words: list[str] = []
    flags: list[int] = []
    for statement in statements(text):
        own = tokens.TOKEN.findall(text, statement.start, statement.end)
        plain = list(map(tokens.plain, own))
        written += [*own, tokens.STOP]
        words += [*plain, tokens.STOP]
        flags += [*flag_words(plain, statement), 0]
    read = list(map(_term, words, flags))
    for place in named(written, words):
        read[place] = GAP
    for place in [place for place, word in enumerate(words) if word in LINKS]:
        if not (place and read[place - 1] and read[place + 1]):
            read[place] = GAP
    return read


def places(text: str) -> list[Place]:
    """Where each of `terms` stands."""
    return [
        Place(start, end, statement)
        for statement in statements(text)
        for start, end in (
            *(token.span() for token in tokens.TOKEN.finditer(text, statement.start, statement.end)),
            (statement.end, statement.end),
        )
    ]


def stated(term: str) -> str:
    """`denied`, `hypothetical` or `family`; empty where the term is the patient's own."""
    return term.rpartition(":")[0]


def word_of(term: str) -> str:
    return term.rpartition(":")[2]


@lru_cache(maxsize=200_000)
def _term(word: str, flags: int) -> str:
    if word in _UNREAD:
        return GAP
    return next((f"{marking}:{word}" for flag, marking in _MARKINGS.items() if flags & flag), word)
