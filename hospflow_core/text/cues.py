"""The words by which a clinician denies a finding, supposes it, or gives it to a relative or the past."""

from itertools import product
from typing import NamedTuple

NEGATED, HYPOTHETICAL, FAMILY, HISTORICAL = 1, 2, 4, 8
EVERY = NEGATED | HYPOTHETICAL | FAMILY | HISTORICAL


class Cue(NamedTuple):
    """Which flags a phrase sets on the words after it and before it, and which it brings to an end."""

    after: int = 0
    before: int = 0
    ends: int = 0


def spelled_out(*patterns: str) -> list[str]:
    """Patterns are separated by commas; `a|b` is either word, and `a|` may be left out."""
    slots = ([slot.split("|") for slot in one.split()] for several in patterns for one in several.split(","))
    return [" ".join(filter(None, words)) for choices in slots for words in product(*choices)]


_BE = "is|was|are|were|been|be"
_RELATIVE = (
    "mother|father|mom|dad|parent|parents|sister|sisters|brother|brothers|sibling|siblings|son|daughter|"
    "aunt|uncle|cousin|grandmother|grandfather|grandparents|wife|husband|spouse|partner|roommate|mum|"
    "niece|nephew|grandson|granddaughter|boyfriend|girlfriend|friend|neighbor|neighbour"
)
RELATIVES = frozenset(spelled_out(_RELATIVE, _RELATIVE.replace("|", "'s|") + "'s"))
BEFORE_A_RELATIVE = frozenset(
    spelled_out(
        "his|her|their|the|a|one|both|two|patient's|pt's|older|younger|elder|adult|twin|late|maternal|paternal"
    )
)
# A relative who does one of these is speaking of the patient, or looking after them.
AS_WITNESS_OR_CARER = frozenset(
    spelled_out(
        "report|reports|reported|reporting|says|said|states|stated|notes|noted|notices|noticed|describes|described",
        "feels|felt|thinks|thought|believes|tells|told|mentions|mentioned|confirms|confirmed|endorses|observed|saw",
        "denies|denied|found|finds|called|calls|phoned|brought|brings|asks|asked|requests|requested|wants|agrees",
        "concerned|concern|concerns|worried|worries|aware|updated|informed|notified|present|bedside|visited|visiting",
        "helps|assists|manages|manage|cares|provides|gives|changes|will|taught|educated|instructed|him|patient|pt",
    )
)
# Words that leave a cue waiting for its list: "denies any of the following symptoms:".
FILLERS = frozenset(
    spelled_out(
        "any|all|of|the|these|following|below|symptom|symptoms|sign|signs|evidence|history|complaints|findings|or",
        "have|has|had|having|you|report|reported|experience|experiencing|notice|develop|recent|current|for|to|:",
    )
)
_SEEN = "seen|present|identified|noted|found|detected|appreciated|observed|visualized|evident|demonstrated|elicited"

_RULES = {
    Cue(after=NEGATED, ends=NEGATED): spelled_out(
        "no|not|without|w/o|never|neither|nor|denies|denied|deny|denying|cannot",
        "doesn't|didn't|don't|isn't|wasn't|aren't|weren't|hasn't|hadn't|haven't|won't|can't",
        "negative|neg|unremarkable for, free|absence|resolution of, rules|ruled out for|, rather than",
        f"{_BE}|: otherwise|also| negative for, pertinent| negatives, nil, none of",
        "fails|failed to show|reveal|demonstrate, quit",
        "not|don't think|believe|feel that| the| he|she|patient|there is|has|was",
    ),
    Cue(before=NEGATED, ends=NEGATED): spelled_out(
        f"{_BE} now|subsequently|also|all|both| negative|absent|denied|excluded|unlikely",
        f"{_BE} now|subsequently|also|effectively| ruled out, ruled out .|), resolved, free .",
        f"{_BE}|: not {_SEEN}, {_BE} no longer {_SEEN}, negative|absent|neg .",
        ": none|negative|absent|nil, : no|denies|denied|never|neg .",
    ),
    Cue(after=HYPOTHETICAL): spelled_out(
        "if|unless|whether, in case|event of|, in the event, should he|she|they|you|there|any|symptoms",
        "should the| patient, watch|monitor|observe|look|evaluate|assess|screen out|closely| for",
        "return|call also|back| for|with any|worsening|new|increased|increasing|fever|fevers|signs, return precautions",
        "return to the| er|ed|emergency|hospital room|department| for|with, seek medical|immediate care|attention",
        "call|notify|contact the|your|his|her| doctor|office|physician|clinic|md|gp|surgeon for|with",
        "call|return for|with :, seek help|advice|care",
        "as needed for, prn for, risk|risks of|for, to prevent|avoid, rule out, r/o, prophylaxis for|against",
    ),
    Cue(before=HYPOTHETICAL): spelled_out("prophylaxis|precautions"),
    Cue(after=FAMILY): spelled_out(
        "family history|hx|h/o, fh|fhx",
        f"{_RELATIVE} also|who| has|had|have|with|died|suffers|suffered|developed|:",
        f"{_RELATIVE} {_BE} diagnosed|treated|hospitalized",
    ),
    Cue(before=FAMILY): spelled_out(f"in his|her|their|a|the|both| maternal|paternal| {_RELATIVE}|family"),
    Cue(after=HISTORICAL): spelled_out(
        "history|hx of, h/o|pmh|s/p|previous|previously|former|remote, status post",
        "past medical|surgical| history, prior",
    ),
    Cue(before=HISTORICAL): spelled_out("years|year|months ago, in the past, as a child"),
    # These look like cues and are none: the finding stands.
    Cue(ends=NEGATED): spelled_out(
        "no|without significant|interval|much|further| change|improvement|increase|decrease|relief in|of|from",
        "not only|improved|improving|resolved|controlled|certain|sure|clear, not yet|fully|completely resolved",
        "not|cannot|can't be|been| ruled|rule out, not|cannot|can't be|been| excluded|exclude",
        "without difficulty|incident, gram negative, partially|nearly|almost resolved, with and|or without",
    ),
    Cue(): spelled_out(
        "prior to, history of present, day|days|week|weeks|hour|hours history of, whether or not, following",
        f"{_RELATIVE} has|had noticed|noted|reported|found|been|called",
    ),
    Cue(ends=NEGATED | HISTORICAL): spelled_out(
        "but|however|although|though|except|nevertheless|whereas|which|who|because|so|until|while|still",
        "aside|apart from, other than, secondary|due|owing to, cause|source|etiology|reason of|for, despite",
        "positive, positives, notable|significant|remarkable for, complains|complained|complaining of",
        "reports|endorses|admits|presents|presented|presenting|continues|remains|developed|awaiting|needs",
    ),
    Cue(ends=HISTORICAL): spelled_out("now|today|currently|admitted"),
    Cue(ends=EVERY & ~HYPOTHETICAL): spelled_out(
        "he|she|patient|pt|there is|was|has|had|does|did|will|are|were, and is|was|has|had|will|he|she|his|her"
    ),
}

CUES = {phrase: cue for cue, phrases in _RULES.items() for phrase in phrases}
CUES["negative ,"] = Cue(before=NEGATED, ends=NEGATED)
