"""The sections of a clinical note, recognised by their headings."""

import re
from functools import lru_cache

FAMILY_HISTORY, PAST_HISTORY, WARNINGS = "family history", "past history", "warnings"
# Notes often go on from these with no new heading, so they end as soon as there is a sign that they have.
BRIEF = (FAMILY_HISTORY, PAST_HISTORY, WARNINGS, "allergies")

_NAMES = {
    "diagnoses": "diagnosis|diagnoses|problem list|problems|impression|imp",
    "present illness": "present illness|hpi|hpc|chief complaint|presenting complaint|reason for admission"
    "|subjective|brief history|interval history",
    PAST_HISTORY: "medical history|surgical history|past history|pmh|pmhx|psh|pshx|psychiatric history",
    FAMILY_HISTORY: "family history|family medical history|family hx|fam hx|fh|fhx",
    "social history": "social history|social hx|social|shx|habits",
    "allergies": "allergies",
    "examination": "examination|exam|o/e|objective|vital signs|review of systems|ros",
    "results": "laboratory data|labs|laboratory|results|imaging|studies|investigations",
    "procedures": "procedure|procedures|procedures performed|operations",
    "course": "course|assessment|assessment and plan|assessment/plan|assessment & plan|a/p|a&p",
    "medicines": "medications|meds|medicines|medications on discharge",
    "condition": "condition|condition on discharge|condition at discharge|prognosis|disposition",
    "instructions": "instructions|follow up|followup|plan|diet|activity",
    WARNINGS: "return precautions|warning signs|when to call|reasons to return|safety netting|red flags",
}
_SECTIONS = {heading: name for name, known in _NAMES.items() for heading in known.split("|")}
_QUALIFIERS = re.compile(
    r"(?:(?:past|brief|hospital|discharge|admission|admitting|final|principal|primary|secondary|physical|home"
    r"|current|pertinent|relevant|significant|other|history of|on|the|patient) )*"
)


@lru_cache(maxsize=10_000)
def section_of(heading: str) -> str:
    """Empty unless the words are a known heading, such as "Brief hospital course"."""
    words = " ".join(heading.lower().replace("-", " ").strip("*#_=: \t").split())
    qualifiers = _QUALIFIERS.match(words)
    return _SECTIONS.get(words) or _SECTIONS.get(words[qualifiers.end() if qualifiers else 0 :], "")
