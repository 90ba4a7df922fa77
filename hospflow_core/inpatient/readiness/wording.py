"""Telling a clinician's decision that a patient is ready from a forecast, a wish, or a word on their condition.

The barrier classifier clears "not medically ready" for all of these, since each makes leaving likelier.
"""

import re
from functools import partial

from hospflow_core.text.assertion import assertion
from hospflow_core.text.layout import statements

_words = partial(re.compile, flags=re.IGNORECASE | re.VERBOSE)

_AHEAD = _words(
    r"""\b(today|tonight|tomorrow|tmrw?|tmw|this\ (morning|afternoon|evening|am|pm|weekend)|later|soon|next\ week
    |in\ (the\ )?(am|morning)|(mon|tues?|wed(nes)?|thur?s?|fri|satur|sun)(day)?|edd|\d+/\d+
    |(in|within)\ (\d|a\ |one|two|three|the\ next)\w*|if|once|when|after|until|pending|provided|assuming
    |anticipat\w+|expect\w*|likely|possibl[ey]|probabl[ey]|hop\w+|aim\w*|plan\w*|goal|target\w*|may|might|should|will
    |nearly|almost|nearing|approaching|close\ to)\b"""
)
_READY = _words(
    r"""\b((med(ically)?|clinically|surgically)\ (ready|rdy|stable|fit|cleared|optimi[sz]ed)|m[fors]fd|nctr
    |(ready|fit|stable|cleared|ok(ay)?|safe)\ (for|to)\ (discharge|d/?c|home|go|leave|transfer)
    |no\ (criteria|reason)\ to\ reside|no\ longer\ (needs|requires|meets)\ (acute|inpatient)|alc|dtoc)\b"""
)
# What leaves a decision standing: "fit today", "ready since Monday", "ready once a bed is found".
_HARMLESS = _words(
    r"""\b(today|this\ (morning|afternoon|am|pm)|(since|as\ of)\ \S+|after\ (review|rounds?)
    |(once|when|pending|awaiting|and|waiting)\b.*\b(beds?|placement|snf|facility|rehab|auth\w*|insurance|funding|pt|ot
    |transport\w*|ride|equipment|dme|care|poc|family|guardian\w*|housing|accept\w*)\b.*)"""
)
_CONDITION = _words(r"^\W*(if|once|when|provided|assuming)\b")
# A form's answer stays with its question.
_CLAUSE_ENDS = _words(r"[,;]|(?<!ready)(?<!discharge):|\s[-–]\s|\bbut\b")
_NOT_THE_TEAMS_WORD = _words(
    r"""\b(patient|pt|s?he|family|wife|husband|son|daughter)\ (states?|says?|feels?|reports?|thinks?|wants?)\b
    (?!.*\b(doctor|dr|md|team)\b.*\b(ready|cleared))|\bdefer\w*\b|\b(criteria|goals?):"""
)
_WITHIN_THE_HOSPITAL = _words(
    r"""\btransfer\w*\ (to|out\ of|from)\ (the\ |a\ )?
    (floor|ward|tele\w*|step.?down|med.?surg|[a-z]?icu|[hpc][cd]u|itu)\b"""
)
_UNMISTAKABLE = _words(r"\b(m[fors]fd|nctr|med(ically)?\ ready|(designated|now|remains)\ alc)\b(?!\s*[:?])")
_ONLY_STABLE = _words(r"\b(med(ically)?|clinically)\ stable\b(?!\ (for|to)\b)")


def plain_decision(note: str) -> str | None:
    """The first sentence with a term that has one meaning, such as "MFFD". It is for what the classifier misses."""
    for found in _UNMISTAKABLE.finditer(note):
        for part in statements(note):
            sentence = note[part.start : part.end]
            is_stated = part.start <= found.start() < part.end and not any(assertion(note, *found.span()))
            if is_stated and is_decision(sentence, names_a_wait=False):
                return sentence
    return None


def says_ready(sentence: str) -> bool:
    return any(not any(assertion(sentence, *found.span())) for found in _READY.finditer(sentence))


def is_decision(sentence: str, *, names_a_wait: bool) -> bool:
    """A bare "medically stable" is one only in a note that `names_a_wait`, as for a facility bed."""
    clauses = _CLAUSE_ENDS.split(re.sub(r"(?i)^\W*plan\W*:", "", sentence))
    if _NOT_THE_TEAMS_WORD.search(sentence) or any(
        _CONDITION.match(_HARMLESS.sub("", one)) for one in clauses
    ):
        return False
    if _WITHIN_THE_HOSPITAL.search(sentence):
        return False
    if _ONLY_STABLE.search(sentence) and not (names_a_wait or _READY.search(_ONLY_STABLE.sub("", sentence))):
        return False
    if on_readiness := [one for one in clauses if _READY.search(one)]:
        return not all(_AHEAD.search(_HARMLESS.sub("", one)) for one in on_readiness)
    return not any(_AHEAD.search(re.sub(r"(?i)\bsince \S+", "", one)) for one in clauses)
