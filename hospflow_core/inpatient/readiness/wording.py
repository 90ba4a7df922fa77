"""Telling a decision that a patient is ready from a forecast of it.

The barrier classifier clears "not medically ready" for both, since either makes leaving likelier.
"""

import re

_DAY = r"(mon|tues?|wed(nes)?|thur?s?|fri|satur|sun)(day)?"
_AHEAD = re.compile(
    rf"""\b(today|tonight|tomorrow|tmrw?|tmw|this\ (morning|afternoon|evening|am|pm|weekend)|later|soon|next\ week
    |in\ (the\ )?(am|morning)|(?<!since\ ){_DAY}|(in|within)\ (\d|a\ |one|two|three|the\ next)\w*|edd|\d+/\d+
    |if|once|when|after|until|pending|provided|assuming|anticipat\w+|expect\w*|likely|possibl[ey]|probabl[ey]
    |hop\w+|aim\w*|plan\w*|goal|target\w*|may|might|should|will|nearly|almost|nearing|approaching)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_DECIDED = re.compile(
    r"""\b((med(ically)?|clinically|surgically)\ (ready|rdy|stable|fit|cleared|optimi[sz]ed)|m[fors]fd|nctr
    |(ready|fit|stable|cleared|ok(ay)?|safe)\ (for|to)\ (discharge|d/?c|home|go|leave|transfer)
    |no\ (criteria|reason)\ to\ reside)\b""",
    re.IGNORECASE | re.VERBOSE,
)
# What may follow a decision and leave it standing: "fit today", "ready once a bed is found".
_HARMLESS = re.compile(
    r"""\b(today|this\ (morning|afternoon|am|pm)|(since|as\ of)\ \S+|after\ (review|rounds?)
    |(once|when|pending|awaiting|but|and|waiting)\b.*\b(beds?|placement|snf|facility|rehab|auth\w*|insurance|funding
    |transport\w*|ride|equipment|dme|care|poc|family|guardian\w*|housing|accept\w*)\b.*)""",
    re.IGNORECASE | re.VERBOSE,
)
_CONDITION = re.compile(r"^\W*(if|once|when|provided|assuming)\b", re.IGNORECASE)


def is_forecast(sentence: str) -> bool:
    """Such as "Home tomorrow" or "Fit for discharge once afebrile", but not "Medically ready, SNF tomorrow"."""
    clauses = re.split(r"[,;:]|\s[-–]\s", sentence)
    if any(_CONDITION.match(_HARMLESS.sub("", clause)) for clause in clauses):
        return True
    if decided := [clause for clause in clauses if _DECIDED.search(clause)]:
        return all(_AHEAD.search(_HARMLESS.sub("", clause)) for clause in decided)
    return bool(_AHEAD.search(re.sub(r"^\W*plan\W*:", "", sentence, flags=re.IGNORECASE)))
