"""A note as a model reads it: no names, numbers, dates or headings, and each word marked by how it is stated."""

from functools import lru_cache

from hospflow_core.text import tokens
from hospflow_core.text.assertion import flag_words
from hospflow_core.text.cues import FAMILY, HYPOTHETICAL, NEGATED
from hospflow_core.text.names import named
from hospflow_core.text.sections import headings

GAP = ""
_MARKINGS = {HYPOTHETICAL: "hypothetical", FAMILY: "family", NEGATED: "denied"}  # the first that applies
# Words that only carry a finding, or whose meaning the marking has taken over.
_CARRIERS = """a an the he she they his her their it its this that there who which patient pt also and or but if
    is was are were be been has had have does did will no not without denies denied deny reports reported endorses
    describes noted notable include includes evidence"""
_UNREAD = {*tokens.MARKS, tokens.NUMBER, *_CARRIERS.split()}
# No phrase starts or ends with one of these.
LINKS = frozenset(["of", "in", "on", "at", "to", "for", "with", "by", "from", "as", "over", "per"])


def terms(text: str) -> list[str]:
    """One term for each token: `fever`, `denied:fever`, or a `GAP` where the token is not read."""
    written = tokens.split(text)
    words = list(map(tokens.plain, written))
    sections = headings(written, words)
    read = list(map(_term, words, flag_words(words, sections)))
    for place in named(written, words):
        read[place] = GAP
    for _, first, end in sections:
        read[first:end] = [GAP] * (end - first)
    for place in [place for place, word in enumerate(words) if word in LINKS]:
        if not (0 < place < len(read) - 1 and read[place - 1] and read[place + 1]):
            read[place] = GAP
    return read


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
