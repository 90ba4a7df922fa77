"""The one reader of a note's layout: what it states, in which section, under which lead-in, ticked or not."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from hospflow_core.text.cues import RELATIVES
from hospflow_core.text.lines import BOX, YES_OR_NO, Line, lines, sentences
from hospflow_core.text.sections import BRIEF, section_of

LONGEST_ITEM = 7  # words, in a list that has no bullets
LONGEST_LEAD, DEEPEST_LIST = 160, 4  # characters, and levels

_BOX = re.compile(BOX)
_UNTICKED = re.compile(r"[\[(][ _−–-]?[\])]|[☐□✗✘❌]")
_ANSWER = re.compile(rf"(?:[:?=\t]|\s[-–—]|\s\s)\s{{0,20}}({YES_OR_NO})$")
_LABEL = re.compile(r"[*_]{0,2}([^\W\d][\w/&'’ -]{0,50})[*_]{0,2}:[*_]{0,2}[\s,]*+")
_NOTHING_TO_TELL = re.compile(
    r"(?i)(?:is |was |reviewed,? (?:and )?)?(?:non-? ?contributory|n/?[ac]|none|nil|negative|unremarkable|unknown"
    r"|not (?:pertinent|relevant|significant|contributory|on file)|nk[df]?a)\b(?! for)|reviewed$"
)
_ABOUT_THE_PATIENT = re.compile(
    r"(?i)(?:the |this )?(?:patient|pt|mrs?|ms|today|currently|overall|on exam\w*)\b(?!['’])|(?:this |an? )?\d+[ -]?y"
)
_A_SENTENCE = re.compile(r"(?i)(?:he|she|they|we|i|the|there|will)\b")
_INTRODUCES = re.compile(
    r"(?i)(?::[*_-]*|\b(?:have|has|for|of|denies|denied|includes?|following|needs|awaiting|if))$"
)
_EDGES = " \t\r\n,;:*_"


class Statement(NamedTuple):
    """A sentence, a list's item or a form's field. `text[start:end]` leaves out its box or its yes or no."""

    start: int
    end: int
    section: str  # empty where the heading is unknown, or there is none
    lead: str  # the heading on its line, or the lead-in over its list
    answer: bool | None  # whether it is ticked or answered yes; None for plain prose

    def on_its_own(self, text: str) -> str:
        """The statement on one line, with all that its place in the note says of it."""
        lead = self.lead or (self.section.capitalize() if self.section in BRIEF else "")
        answer = "" if self.answer is None else "yes" if self.answer else "no"
        return " ".join(": ".join(filter(None, (lead, text[self.start : self.end], answer))).split())


@dataclass
class _Lead:
    words: str
    line: Line
    first_item: Line | None = None

    def governs(self, line: Line, written: str) -> bool:
        first = self.first_item = self.first_item or line
        if line.indent > self.line.indent + (line.bullet is None):
            return True
        if line.bullet is not None:
            return line.bullet == first.bullet != self.line.bullet
        is_item = len(written.split()) <= LONGEST_ITEM and ":" not in written
        is_prose = _ABOUT_THE_PATIENT.match(written) or _A_SENTENCE.match(written)
        in_same_list = first.bullet is None is self.line.bullet and first.indent <= line.indent
        return in_same_list and is_item and not is_prose and (line is first or not line.after_blank)


def statements(text: str) -> list[Statement]:
    return list(_Reader(text).read())


class _Reader:
    def __init__(self, text: str) -> None:
        self.text, self.section = text, ""
        self.leads: list[_Lead] = []
        self.is_inline = False  # the section began on its heading's own line
        self.has_begun = False  # something has been stated in it

    def read(self) -> Iterator[Statement]:
        for line in lines(self.text):
            written = self.text[line.start : line.end]
            while self.leads and not self.leads[-1].governs(line, written):
                self.leads.pop()
            if self.section in BRIEF and self._has_ended(line, written):
                self.section = ""
            if section := section_of(written[:60]):
                self._open(section)
                self.leads = [_Lead(written.strip(_EDGES), line)]
            else:
                yield from self._line(line)

    def _has_ended(self, line: Line, written: str) -> bool:
        label = _LABEL.match(written)
        if line.bullet is not None or (label and RELATIVES.intersection(label[1].lower().split())):
            return self.has_begun and line.after_blank and line.bullet == "#"
        return bool(label) or (self.has_begun and (line.after_blank or (self.is_inline and not line.indent)))

    def _open(self, section: str, is_inline: bool = False) -> None:
        self.section, self.is_inline, self.has_begun, self.leads = section, is_inline, False, []

    def _line(self, line: Line) -> Iterator[Statement]:
        text, last = self.text, ""
        for start, end in sentences(text, line):
            last, heading = text[start:end], ""
            if ":" in last and (label := _LABEL.match(text, start, end)) and self._is_heading(label, end):
                self._open(section_of(label[1]), is_inline=label.end() < line.end)
                start, heading = label.end(), label[1]
            elif self.section in BRIEF and _ABOUT_THE_PATIENT.match(last) and self.has_begun:
                self.section = ""
            lead = ": ".join(one.words for one in self.leads) if self.leads else heading
            for statement in self._fields(start, end, lead):
                yield statement
                self.has_begun = True
            if self.section in BRIEF and _NOTHING_TO_TELL.match(text, start, end):
                self.section, self.leads = "", []
        if _INTRODUCES.search(last[-15:]) and len(self.leads) < DEEPEST_LIST:
            self.leads.append(_Lead(last.strip(_EDGES)[-LONGEST_LEAD:], line))

    def _is_heading(self, label: re.Match[str], end: int) -> bool:
        """A known heading, or a label in capitals with nothing after it. "FEVER: none" is a statement."""
        if _ANSWER.match(self.text, label.end(1), end):
            return False
        if not section_of(label[1]) and label[1].isupper() and label[1].lower() not in RELATIVES:
            self.section = "" if self.section in BRIEF or len(label[1]) > 4 else self.section
        return bool(section_of(label[1]))

    def _fields(self, start: int, end: int, lead: str) -> Iterator[Statement]:
        if boxes := list(_BOX.finditer(self.text, start, end)):
            return self._boxed(start, end, lead, boxes)
        if answer := _ANSWER.search(self.text, max(start, end - 30), end):
            return self._stated(start, answer.start(), lead, answer[1][0] in "yYtT")
        return self._stated(start, end, lead, None)

    def _boxed(self, start: int, end: int, lead: str, boxes: list[re.Match[str]]) -> Iterator[Statement]:
        """A box belongs to the words after it, unless the last has none: "fever (-), cough (+)"."""
        ticks = [not _UNTICKED.match(box[0]) for box in boxes]
        gaps = list(
            zip([start, *(box.end() for box in boxes)], [*(box.start() for box in boxes), end], strict=True)
        )
        words = [self.text[left:right].strip(_EDGES + "/").lower() for left, right in gaps]
        if {"yes", "y"} & set(words[1:]) and {"no", "n"} & set(words[1:]):
            chosen = [word for word, tick in zip(words[1:], ticks, strict=True) if tick]
            if chosen:  # a question left blank states nothing
                yield from self._stated(*gaps[0], lead, chosen[0] in ("yes", "y"))
            return
        if words[-1]:
            yield from self._stated(*gaps[0], lead, None)
            if ":" in self.text[slice(*gaps[0])][-3:]:
                lead = self.text[slice(*gaps[0])].strip(_EDGES)[-LONGEST_LEAD:]
        for gap, tick in zip(gaps[1:] if words[-1] else gaps[:-1], ticks, strict=True):
            answer = _ANSWER.search(self.text[slice(*gap)].rstrip(_EDGES)[-30:])
            yield from self._fields(*gap, lead) if answer and tick else self._stated(*gap, lead, tick)

    def _stated(self, start: int, end: int, lead: str, answer: bool | None) -> Iterator[Statement]:
        written = self.text[start:end]
        if bare := written.strip(_EDGES + "?"):
            start += written.index(bare)
            yield Statement(start, start + len(bare), self.section, lead, answer)
