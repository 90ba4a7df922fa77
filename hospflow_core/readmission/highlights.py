"""From a model's attributions to whole phrases in the note as it was written."""

import re
from typing import NamedTuple

from hospflow_core.readmission.notes import BETWEEN_NOTES
from hospflow_core.readmission.readers.reader import Span
from hospflow_core.readmission.readers.vocabulary import read
from hospflow_core.text.phrases import is_finding, whole_phrase
from hospflow_core.text.terms import Place, places, stated

SMALLEST_SHOWN = 0.2  # in log odds
ROUTINE = "routine"  # wording that is no finding: it counts towards the score, and is never shown
MOST_AROUND = 160  # characters of its sentence on each side of a phrase
_ANSWER = re.compile(r" ?[?:] *(yes|no|y|n)\b", re.IGNORECASE)


class Highlight(NamedTuple):
    """`text[start:end]` adds `share` to the log odds. A case's highlights never overlap, and hold all its spans."""

    note: int  # the note's place among those read
    start: int
    end: int
    share: float
    stated: str  # denied, hypothetical, family or routine; empty for a finding of the patient's own
    section: str
    phrase: str
    clause: str  # the phrase on one line
    before: str  # the rest of its sentence
    after: str


def highlights(notes: str, spans: list[Span]) -> list[Highlight]:
    """The largest share first."""
    if not spans:
        return []
    terms = read(notes)
    spans = _pooled(
        _merged([Span(*whole_phrase(terms, first, end), share) for first, end, share in spans]), terms
    )
    found, offset = [], 1
    for number, text in enumerate(notes.split(BETWEEN_NOTES)):
        length = len(read(text)) - 2  # without the gaps around it
        if own_spans := [span for span in spans if 0 <= span.first - offset < length]:
            own = places(text)
            found += [
                _placed(number, text, own[first - offset : end - offset], terms[first:end], share)
                for first, end, share in own_spans
            ]
        offset += length + 1
    return sorted(found, key=lambda highlight: -abs(highlight.share))


def _placed(note: int, text: str, own: list[Place], terms: list[str], share: float) -> Highlight:
    start, end, statement = own[0].start, own[-1].end, own[0].statement
    answer = _ANSWER.match(text, statement.end)  # a form's question says nothing without it
    return Highlight(
        note,
        start,
        end,
        share,
        stated(terms[0]) if is_finding(terms) else ROUTINE,
        statement.section,
        phrase=text[start:end],
        clause=" ".join(text[start:end].split()),
        before=text[max(statement.start, start - MOST_AROUND) : start],
        after=text[end : min(answer.end() if answer else statement.end, end + MOST_AROUND)],
    )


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
