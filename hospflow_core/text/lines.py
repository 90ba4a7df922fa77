"""A note's lines as their writer meant them, and the sentences and form fields on each."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hospflow_core.text.sections import section_of
from hospflow_core.text.tokens import SHORT_FORMS

WRAPS_FROM = 55  # characters: a shorter line was ended on purpose
BOX = r"\[[ xX✓✔*+_-]?\]|\([ xX+−–-]\)|[☐☑☒□■✓✔✅✗✘❌]"
YES_OR_NO = r"(?i:yes|no|y|n|true|false)"

_LINE = re.compile(
    rf"([ \t]*+)(?:([-*–—>#]++(?!ve\b|\d)|[•·◦▪o](?=\s)|[•·◦▪]|\d\d?[.)](?=\s))[ \t]*+|(?={BOX})())?(.*)"
)
_UNFINISHED = re.compile(
    r"(?:,|\b(?:not?|of|for|and|n?or|with|without|to|the|an?|any|is|are|was|has|have|been|denies|denied|if"
    r"|awaiting|needs|include|includes|following|by|from|until))$"
)
_LABEL = r"[A-Z][\w/&'’ -]{0,40}[:?]"
_STARTS_WITH_LABEL = re.compile(r"[^\W\d][\w/&'’ -]{0,40}:")
_CAPITALS = r"[A-Z][A-Z/& -]{2,50}:"
_NOT_SHORT_FORM = "".join(rf"(?<!\b{form}\.)" for form in SHORT_FORMS)
# Each branch starts with a set character, which keeps the search fast.
_BREAK = re.compile(
    rf"""\.{_NOT_SHORT_FORM}(?<!\.[A-Za-z]\.)(?:(?<!\b[A-Za-z]\.)(?<!\b[Pp]t\.)|(?![ ][a-z]))
            (?:[\s,]++|$|(?=[A-Z][a-z]{{2}}))                   # a full stop, but not Dr. or b.i.d. or C. difficile
       | !\s*+ | \?(?!\s*+(?:{YES_OR_NO}|(?i:none|denies|denied|not\ yet))\b|\s*+(?:{BOX}))(?<!\s\?)(?:\s++|$)
       | [:?]\s*+{YES_OR_NO}(?P<answered>)(?:\s*+[,;|]\s*+|\s++[-–—]\s++
            |\s++(?=\(|{_LABEL}|\w++:\s*+{YES_OR_NO}\b)|\s\s++)
       | [ \t,;](?<![:?][ \t])(?<![ \t][ \t])(?:(?<=[\t,;])\s*+|\s++)(?={_LABEL})   # the next field of a form
       | [ ](?<![:?\s][ ])[ ]++(?=[a-z][\w/-]*+(?:[ ][\w/-]++){{0,3}}:|\d\d?\)[ ])
       | \|\s*+ | •\s*+""",
    re.VERBOSE,
)
_RUN_ON_HEADING = re.compile(rf"(?<=[a-z])(?=[A-Z]{{4}}){_CAPITALS}|(?<=[a-z\d:,] )(?=[A-Z]{{2}}){_CAPITALS}")


class Line(NamedTuple):
    start: int  # after any bullet
    end: int
    indent: int
    bullet: str | None  # empty for a tick box
    after_blank: bool


def lines(text: str) -> list[Line]:
    """Wrapped lines are joined, so that wrapping cannot part "not" from "ready"."""
    found: list[Line] = []
    after_blank, last = False, ""
    for match in _LINE.finditer(text):
        indent, bullet, box, written = match.groups()
        if not (written := written.rstrip()):
            after_blank = after_blank or not match.start() or text[match.start() - 1] == "\n"
            continue
        start, bullet = match.start(4), box if bullet is None else bullet.strip("0123456789")[:1]
        if found and bullet is None and not after_blank and _goes_on(last, written):
            found[-1] = found[-1]._replace(end=start + len(written))
        else:
            found.append(Line(start, start + len(written), len(indent.expandtabs(4)), bullet, after_blank))
        after_blank, last = False, written
    return found


def _goes_on(last: str, line: str) -> bool:
    if last[-1] in ".:;!?" or _STARTS_WITH_LABEL.match(line) or section_of(last[:60]):
        return False
    if len(last) >= WRAPS_FROM and (line[0].islower() or (last.isupper() and line.isupper())):
        return not section_of(line[:60])
    may_be_wrapped = len(last) >= WRAPS_FROM or line[0].islower() or last.isupper()
    if may_be_wrapped and _UNFINISHED.search(last[-12:].lower() if last.isupper() else last[-12:]):
        return not re.search(r"[:?]\s*no$", last[-8:], re.IGNORECASE)
    return line[0].islower() and last[0].isupper() and not _STARTS_WITH_LABEL.match(last)


def sentences(text: str, line: Line) -> Iterator[tuple[int, int]]:
    """Where each sentence or form field of a line starts and ends, without its full stop."""
    start = line.start
    for gap in _BREAK.finditer(text, line.start, line.end):
        yield from _apart_from_headings(text, start, gap.start("answered") if gap.lastgroup else gap.start())
        start = gap.end()
    yield from _apart_from_headings(text, start, line.end)


def _apart_from_headings(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Exports that lose line breaks run a heading on: "no painHOSPITAL COURSE:"."""
    if text.find(":", start, end) >= 0:
        for heading in _RUN_ON_HEADING.finditer(text, start + 1, end):
            if text[heading.start() - 1] != " " or section_of(heading[0]):
                yield start, heading.start()
                start = heading.start()
    if start < end:
        yield start, end
