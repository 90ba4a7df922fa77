"""Where a clinical phrase starts and ends among a note's terms, and whether it is a finding at all."""

from hospflow_core.text.terms import GAP, LINKS, stated, word_of

LONGEST = 8  # words on each side of those asked about

_BINDING = {"of", "at"}  # "shortness of breath at rest" is one finding
_PLACING = {"in", "on"}  # so is "pain in legs", where the legs alone would be none
_ROUTINE_WORDS = """normal equal equally intact regular unremarkable symmetric symmetrical warm moist supple nontender
    conversant appears unchanged uncomplicated tolerated expected planned
    discussed reviewed answered signed seen met spoke informed updated reassess following listed resting sitting moves
    asking bring arrange"""
_VAGUE_WORDS = """rest recent months weeks days day week month today yesterday tomorrow morning overnight home hospital
    ongoing concerns team admitted admission discharge came comes started treatment course plan continue current
    management well better little same about both sides all up out left right new other time times since still after
    before then again more less some any within two one medical history note"""
_ROUTINE, _VAGUE = frozenset(_ROUTINE_WORDS.split()), frozenset(_VAGUE_WORDS.split()) | LINKS


def whole_phrase(terms: list[str], first: int, end: int) -> tuple[int, int]:
    """From "rest" or "breath" to all of "shortness of breath at rest". It never starts or ends with a link."""
    manner = stated(terms[first])

    def joins(place: int, links: set[str]) -> bool:
        term = terms[place] if 0 <= place < len(terms) else GAP
        return term != GAP and stated(term) == manner and word_of(term) not in LINKS - links

    first, end = left, right = _trimmed(terms, first, end)
    while first - left < LONGEST and joins(left - 1, _BINDING | _PLACING):
        left -= 1
    while right - end < LONGEST and joins(right, _BINDING):
        right += 1
    return _trimmed(terms, left, right)


def _trimmed(terms: list[str], left: int, right: int) -> tuple[int, int]:
    while right - left > 1 and word_of(terms[left]) in LINKS:
        left += 1
    while right - left > 1 and word_of(terms[right - 1]) in LINKS:
        right -= 1
    return left, right


def is_finding(terms: list[str]) -> bool:
    """False for a normal examination, the team's routine, and words too vague to say anything of a patient."""
    words = set(map(word_of, terms))
    return words.isdisjoint(_ROUTINE) and not words <= _VAGUE
