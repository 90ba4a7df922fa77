"""Whether a note states a finding as the patient's own, after Chapman and Harkema's ConText.

A cue such as "denies" reaches to the end of its sentence, or to a word such as "but" that turns it.
A section, a lead-in and an unticked box each govern a whole statement.
"""

from functools import lru_cache
from typing import NamedTuple

from hospflow_core.text import cues, sections, tokens
from hospflow_core.text.cues import CUES, EVERY, FAMILY, HISTORICAL, HYPOTHETICAL, NEGATED, Cue
from hospflow_core.text.layout import Statement, statements

_BY_SECTION = {
    sections.FAMILY_HISTORY: FAMILY,
    sections.PAST_HISTORY: HISTORICAL,
    sections.WARNINGS: HYPOTHETICAL,
}
_UNFINISHED = {phrase[:place] for phrase in CUES for place, letter in enumerate(phrase) if letter == " "}
_NOTABLE = {phrase.split()[0] for phrase in CUES} | cues.RELATIVES | {tokens.STOP, ":", "(", ")"}
_NO_CUE = Cue()
_REACH_BACK = 8


class Assertion(NamedTuple):
    negated: bool
    hypothetical: bool
    family: bool
    historical: bool

    @classmethod
    def of(cls, flags: int) -> "Assertion":
        return cls(*(bool(flags & flag) for flag in (NEGATED, HYPOTHETICAL, FAMILY, HISTORICAL)))


def assertion(text: str, start: int, end: int) -> Assertion:
    """How `text[start:end]` is stated. A cue inside it, as in "no ride", is part of the finding."""
    for statement in statements(text):
        if statement.end > start and statement.start < end:
            found = list(tokens.TOKEN.finditer(text, statement.start, statement.end))
            flags = flag_words([tokens.plain(token[0]) for token in found], statement)
            own = (flag for token, flag in zip(found, flags, strict=True) if token.end() > start)
            return Assertion.of(next(own, 0))
    return Assertion.of(0)


def flag_words(words: list[str], statement: Statement) -> list[int]:
    """The flags of each of a statement's plain tokens."""
    throughout = _BY_SECTION.get(statement.section, 0) | (NEGATED if statement.answer is False else 0)
    governed = _passed_on(statement.lead) if statement.lead else 0
    flags = _flags([*words, tokens.STOP], governed)[:-1]
    return [flag | throughout for flag in flags] if throughout else flags


@lru_cache(maxsize=1000)
def _passed_on(lead: str) -> int:
    """What a lead-in says of its list. "Not ready for discharge:" has spent its "not"; "Denies any of:" has not."""
    words = [*tokens.words_in(lead), ":", "item", tokens.STOP]
    flags = _flags(words, 0, labels_end_cues=False)
    spent = any(
        flag & NEGATED for word, flag in zip(words[:-3], flags, strict=False) if word not in cues.FILLERS
    )
    return flags[-2] & ~NEGATED if spent else flags[-2]


def _flags(words: list[str], governed: int, labels_end_cues: bool = True) -> list[int]:
    flags: list[int] = []
    active, outside_brackets, clause = governed, governed, 0
    for place in [place for place, word in enumerate(words) if word in _NOTABLE]:
        since_cue = place - len(flags)
        if since_cue < 0:
            continue
        flags += [active] * since_cue
        (after, before, ends), end = _cue_at(words, place)
        if words[place] in cues.RELATIVES and _is_about_the_relative(words, clause, place):
            after |= FAMILY
        if before:
            for earlier in range(_subject(words, clause, place), place):
                flags[earlier] |= before
        match words[end - 1]:
            case tokens.STOP:
                ends, after, outside_brackets = EVERY, governed, governed
            case ":" if since_cue and not after and labels_end_cues:  # unlike "denies: fever, chills"
                is_lead_in = cues.FILLERS.issuperset(words[place - since_cue : place])
                ends = 0 if is_lead_in else EVERY & ~governed
            case "(":
                outside_brackets = active
            case ")":
                active = outside_brackets
        if ends:
            active, clause = active & ~ends, end
        flags += [active] * (end - place)
        active |= after
    return flags


def _is_about_the_relative(words: list[str], clause: int, place: int) -> bool:
    """So is "Her brother struggles with debt", but not "Her brother says that she is confused"."""
    is_subject = place - clause <= _REACH_BACK and cues.BEFORE_A_RELATIVE.issuperset(words[clause:place])
    return is_subject and cues.AS_WITNESS_OR_CARER.isdisjoint(words[place + 1 : place + 5])


def _cue_at(words: list[str], place: int) -> tuple[Cue, int]:
    """The longest cue that starts here, and the place after it."""
    phrase, end = words[place], place + 1
    found = CUES.get(phrase, _NO_CUE), end
    while phrase in _UNFINISHED and end < len(words):
        phrase, end = f"{phrase} {words[end]}", end + 1
        if phrase in CUES:
            found = CUES[phrase], end
    return found


def _subject(words: list[str], clause: int, place: int) -> int:
    """Where the words start that a cue such as "was ruled out" speaks of."""
    first = max(clause, place - _REACH_BACK)
    commas = [earlier for earlier in range(first, place - 1) if words[earlier] == ","]
    is_list = words[place] in ("are", "were")
    return commas[-1] + 1 if commas and not is_list else first
