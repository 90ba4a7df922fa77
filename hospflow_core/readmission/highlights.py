"""From a model's spans to phrases in the note as it was written."""

from collections.abc import Callable
from typing import NamedTuple

from hospflow_core.readmission.notes import BETWEEN_NOTES
from hospflow_core.readmission.readers.reader import Span
from hospflow_core.readmission.readers.vocabulary import read
from hospflow_core.text.layout import Layout
from hospflow_core.text.terms import GAP, LINKS, stated, word_of

SMALLEST_SHOWN = 0.2  # in log odds; weaker phrases are mostly a note's routine wording
SHORT_CLAUSE = 5  # words
CLAUSE_WORDS, SENTENCE_TOKENS = 3, 30  # on each side of a phrase


class Highlight(NamedTuple):
    """`text[start:end]` adds `share` to the log odds. A case's highlights never overlap, and hold all its spans."""

    note: int  # the note's place among those read
    start: int
    end: int
    share: float
    stated: str  # denied, hypothetical or family; empty where it is the patient's own
    section: str
    phrase: str
    clause: str  # the phrase with the few words that make sense of it
    before: str  # the rest of its sentence
    after: str


def highlights(notes: str, spans: list[Span]) -> list[Highlight]:
    """The largest share first."""
    if not spans:
        return []
    terms = read(notes)
    spans = _pooled(_merged([_whole(span, terms) for span in spans]), terms)
    found, offset = [], 1
    for number, text in enumerate(notes.split(BETWEEN_NOTES)):
        layout = Layout(text)
        own_terms = terms[offset : offset + len(layout.spans)]
        found += [
            _placed(Span(first - offset, end - offset, share), number, text, layout, own_terms)
            for first, end, share in spans
            if 0 <= first - offset < len(own_terms)
        ]
        offset += len(own_terms) + 1
    return sorted(found, key=lambda highlight: -abs(highlight.share))


def _placed(span: Span, note: int, text: str, layout: Layout, terms: list[str]) -> Highlight:
    first, end, share = span
    phrase = layout.characters(first, end)
    clause = layout.characters(*_clause(first, end, CLAUSE_WORDS, terms))
    sentence = layout.characters(*_widened(first, end, SENTENCE_TOKENS, len(terms), layout.in_sentence))
    return Highlight(
        note,
        phrase.start,
        phrase.stop,
        share,
        stated(terms[first]),
        layout.section(first),
        phrase=text[phrase],
        clause=" ".join(text[clause].split()),
        before=text[sentence.start : phrase.start].lstrip(", "),
        after=text[phrase.stop : sentence.stop],
    )


def _whole(span: Span, terms: list[str]) -> Span:
    """A span of "blood pressure" grows to all of "low blood pressure", where its clause is that short.

    In a longer clause it goes as far as the nearest word such as "of", so that "leg" is "left leg edema".
    """
    first, end = _clause(span.first, span.end, SHORT_CLAUSE, terms)
    if end - first > SHORT_CLAUSE:
        words = {place for place in range(first, end) if word_of(terms[place]) not in LINKS}
        first, end = _widened(span.first, span.end, CLAUSE_WORDS, len(terms), words.__contains__)
    return Span(first, end, span.attribution)


def _clause(first: int, end: int, most: int, terms: list[str]) -> tuple[int, int]:
    manner = stated(terms[first])
    return _widened(
        first, end, most, len(terms), lambda place: terms[place] != GAP and stated(terms[place]) == manner
    )


def _widened(first: int, end: int, most: int, size: int, belongs: Callable[[int], bool]) -> tuple[int, int]:
    """These tokens, and up to `most` on each side that belong with them."""
    left, right = first, end
    while left > max(first - most, 0) and belongs(left - 1):
        left -= 1
    while right < min(end + most, size) and belongs(right):
        right += 1
    return left, right


def _pooled(spans: list[Span], terms: list[str]) -> list[Span]:
    """A phrase that several notes repeat is counted once, where it was last written."""
    latest: dict[tuple[str, ...], Span] = {}
    for span in spans:
        phrase = tuple(terms[span.first : span.end])
        latest[phrase] = span._replace(
            attribution=span.attribution + (latest[phrase].attribution if phrase in latest else 0)
        )
    return list(latest.values())


def _merged(spans: list[Span]) -> list[Span]:
    """Spans that share a word become one."""
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.first < merged[-1].end:
            last = merged.pop()
            span = Span(last.first, max(last.end, span.end), last.attribution + span.attribution)
        merged.append(span)
    return merged
